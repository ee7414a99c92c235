package scanners

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// A Case is a project with a patch, and its row in the manual's table.
type Case struct {
	// File is the row's first cell, without backquotes.
	File, Mode string
	// Type and Name are the patched package's, as its purl and the scanners' databases have them.
	Type, Name string
	// Said is the output of the command that brought the patch.
	Said string
	// Hide is an install directory to keep from the scanners, which would find the package there.
	Hide string
	// Modules is set if the files lie in subdirectories, where osv-scanner looks only when it is told to.
	Modules bool
}

// The words of the table.
const (
	seen    = "Seen"
	lost    = "Lost"
	notRead = "Not read"
)

var programs = []string{"grype", "trivy", "osv-scanner"}

// manual returns the commands of the page on scanners, and the text of its table.
func manual(t testing.TB) (recipes []string, table string) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "scanners.md"))
	if err != nil {
		t.Fatal(err)
	}
	top, table, _ := strings.Cut(string(page), "## What a scanner sees")
	for _, block := range strings.Split(top, "```sh\n")[1:] {
		block, _, _ = strings.Cut(block, "\n```")
		recipes = append(recipes, strings.Split(block, "\n")...)
	}
	return recipes, table
}

// rowOf returns what the table says of each program.
func rowOf(t testing.TB, table, file, mode string) []string {
	for line := range strings.Lines(strings.ReplaceAll(table, "`", "")) {
		cells := strings.Split(strings.Trim(line, "| \r\n"), " | ")
		if cells[0] == file && (cells[1] == "Any" || strings.Contains(strings.ToLower(cells[1]), mode)) {
			return cells[2:]
		}
	}
	t.Fatalf("the manual has no row for %s in %s mode", file, mode)
	return nil
}

// Follow runs the manual's recipes. No scan may report the patched advisory, and
// each must report a later one if and only if the table says that it sees the
// package. Those of an image are left out if there is no ../image.tar.
func Follow(p *testkit.Project, c Case) {
	t := p.T
	t.Helper()
	recipes, table := manual(t)
	row := rowOf(t, table, c.File, c.Mode)
	if warned := strings.Contains(c.Said, "socket-patch sbom"); warned != slices.Contains(row, lost) {
		t.Errorf("%s in %s mode is %v, and the command said:\n%s", c.File, c.Mode, row, c.Said)
	}
	if c.Mode == "agent" {
		declareManual(p, c.Type)
	}
	pattern := "*" + strings.NewReplacer(":", "/", "@", "").Replace(c.Name) + "@*"
	fixed := p.Run("list", "--json").JSON(`events.#(purl%"` + pattern + `").details.vulnerabilities.0`)
	patched := Advisory{GHSA: fixed.Get("id").Str, CVE: fixed.Get("cves.0").Str, Type: c.Type, Name: c.Name}
	later := Advisory{GHSA: "GHSA-next-next-next", CVE: "CVE-2099-99999", Type: c.Type, Name: c.Name}
	p = p.With(Install(t, patched, later)...)

	const prelude = `program=$0; osv-scanner() { command osv-scanner "$@" --offline --verbosity error; }
		socket-patch() { "$program" "$@"; }; `
	for _, line := range recipes {
		program := slices.Index(programs, strings.Fields(line)[0])
		want := seen
		switch {
		case program < 0:
			p.Exec("bash", "-c", prelude+line, testkit.Binary(t))
			continue
		case strings.Contains(line, "image.tar") && !p.Exists("../image.tar"):
			continue
		case strings.Contains(line, "sbom") && words[c.Type].osv == "": // no database has the ecosystem
			want = notRead
		case !strings.Contains(line, "sbom") && !strings.Contains(line, "image.tar"):
			want = row[program]
		}
		r := c.scan(p, prelude+line)
		if patched.IsIn(r.Stdout) || later.IsIn(r.Stdout) != (want == seen) {
			t.Errorf("%s in %s mode: `%s` should give %q, and not %s. It gave:\n%s",
				c.File, c.Mode, line, want, patched.GHSA, r.Output())
		}
	}
}

func (c Case) scan(p *testkit.Project, script string) testkit.Result {
	if c.Modules {
		script = strings.Replace(script, "osv.toml .", "osv.toml --recursive .", 1)
	}
	if c.Hide != "" {
		must(p.T, os.Rename(p.Path(c.Hide), p.Path("../hidden")))
		defer func() { must(p.T, os.Rename(p.Path("../hidden"), p.Path(c.Hide))) }()
	}
	return p.TryExec("bash", "-c", script)
}

// declareManual stands in for the install hook that an agent-mode patch needs to be attested.
func declareManual(p *testkit.Project, typ string) {
	const name = ".socket/manifest.json"
	p.Write(testkit.Files{name: jsonedit.Set(p.Read(name), `["`+typ+`"]`, "setup", "manual")})
}

// IsIn reports whether a scanner's output names the advisory.
func (a Advisory) IsIn(output string) bool {
	return strings.Contains(output, a.GHSA) || strings.Contains(output, a.CVE)
}
