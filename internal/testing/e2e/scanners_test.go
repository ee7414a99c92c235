package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// recipes returns the commands of the manual's page on scanners, up to its table.
func recipes(t *testing.T) (lines []string) {
	page, err := os.ReadFile("../../../docs/scanners.md")
	if err != nil {
		t.Fatal(err)
	}
	top, _, _ := strings.Cut(string(page), "## What a scanner sees")
	for _, block := range strings.Split(top, "```sh\n")[1:] {
		block, _, _ = strings.Cut(block, "\n```")
		lines = append(lines, strings.Split(block, "\n")...)
	}
	return lines
}

// followRecipes expects each scan to be silent on the patched advisory and to
// report a later one. The scans that begin as one of blind see neither, and
// those of an image are left out if there is none.
func followRecipes(t *testing.T, p *testkit.Project, typ, name string, blind ...string) {
	fixed := p.Run("list", "--json").JSON(`events.#(purl%"*` + name + `@*").details.vulnerabilities.0`)
	patched := scanners.Advisory{GHSA: fixed.Get("id").Str, CVE: fixed.Get("cves.0").Str, Type: typ, Name: name}
	later := scanners.Advisory{GHSA: "GHSA-next-next-next", CVE: "CVE-2099-99999", Type: typ, Name: name}
	p = p.With(scanners.Install(t, patched, later)...)
	const prelude = `program=$0; osv-scanner() { command osv-scanner "$@" --offline --verbosity error; }
		socket-patch() { "$program" "$@"; }; `
	for _, line := range recipes(t) {
		program, _, _ := strings.Cut(line, " ")
		if !slices.Contains([]string{"grype", "trivy", "osv-scanner"}, program) {
			p.Exec("bash", "-c", prelude+line, testkit.Binary(t))
			continue
		}
		if strings.Contains(line, "image.tar") && !p.Exists("../image.tar") {
			continue
		}
		r := p.TryExec("bash", "-c", prelude+line)
		reports := func(a scanners.Advisory) bool {
			return strings.Contains(r.Stdout, a.GHSA) || strings.Contains(r.Stdout, a.CVE)
		}
		isBlind := slices.ContainsFunc(blind, func(start string) bool { return strings.HasPrefix(line, start) })
		if reports(patched) || reports(later) == isBlind {
			t.Errorf("`%s` should be blind: %t; %s is patched; it gave:\n%s", line, isBlind, patched.GHSA, r.Output())
		}
	}
}

const osvDirectory = "osv-scanner scan source --config ../osv.toml ."

func TestScannersWithAVendoredRequirement(t *testing.T) {
	p := newPyProject(t)
	p.Write(testkit.Files{"requirements.txt": "leaf==2.0\nother==3.0\n"})
	if said := p.Run("scan", "--mode", "vendored").Output(); !strings.Contains(said, "socket-patch sbom") {
		t.Errorf("the pin hides leaf, but scan said:\n%s", said)
	}
	if said := p.Run("scan", "--mode", "vendored").Output(); strings.Contains(said, "socket-patch sbom") {
		t.Errorf("scan said so again:\n%s", said)
	}
	p.emptyVenv()
	p.Exec(p.uv, "pip", "install", "--python", p.python(), "-r", "requirements.txt")
	layer := testkit.Files{}
	for name, text := range p.ReadTree(".venv/lib") {
		layer["usr/local/lib/"+name] = text
	}
	p.Write(testkit.Files{"../image.tar": scanners.Image(t, "app:1.0", layer)})
	followRecipes(t, p.Project, "pypi", "leaf", "trivy fs", osvDirectory)
}

func TestScannersWithAGoModuleInAgentMode(t *testing.T) {
	g := newGoProject(t)
	g.Run("scan", "--mode", "agent")
	followRecipes(t, g.Project, "golang", goTwig, "grype dir", osvDirectory)
}
