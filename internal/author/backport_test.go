package author_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	cve     = "CVE-2099-1234"
	fixed   = "one\ntwo\nguard(two)\nthree\n"
	waiting = ".socket/backport/npm+x@1.0.0+5.0.1"
)

// publish puts more releases of x in the registry, each with some files of its own.
func (p *project) publish(releases map[string]testkit.Files) {
	versions := map[string]any{}
	for version, changes := range releases {
		files := published("x", version)
		for name, text := range changes {
			files[name] = text
		}
		archive, route := testkit.Tarball(p.T, "package/", files), "/registry/x/-/x-"+version+".tgz"
		p.feed.Mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
		versions[version] = map[string]any{"dist": map[string]string{"tarball": p.feed.URL + route,
			"integrity": patch.SRI(archive)}}
	}
	p.feed.Mux.HandleFunc("/registry/x", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"versions": versions})
	})
}

// withFix publishes a fix in 5.0.1, of a release that has more than x 1.0.0.
func withFix(t *testing.T, nestedVersion string) *project {
	p := newProject(t, nestedVersion)
	p.publish(map[string]testkit.Files{
		"5.0.0": {"lib/b.js": "more\n"}, "5.0.1-rc.1": {"index.js": fixed},
		"5.0.1": {"lib/b.js": "more\n", "index.js": fixed, "README.md": "Fixed.\n"},
	})
	return p
}

func (p *project) attested(status, text string) {
	p.T.Helper()
	p.ok("vendor")
	p.ok("vex", "--product", "pkg:generic/app", "--output", p.Path("vex.json"))
	if document := p.Read("vex.json"); !strings.Contains(document, `"`+status+`"`) ||
		!strings.Contains(document, text) {
		p.T.Fatalf("want %s and %q in\n%s", status, text, document)
	}
}

func TestABackportIsUnderInvestigationUntilAccepted(t *testing.T) {
	p := withFix(t, "1.1.0")
	if got := p.ok("backport", "x", "--fixed-in", "5.0.1", "--vuln",
		cve).Get("backports.#.flawed").Raw; got != `["5.0.0","5.0.0"]` {
		t.Errorf("compared with %s", got)
	}
	p.holds(testkit.Files{top + "/index.js": fixed, nested + "/index.js": fixed, top + "/lib/b.js": "b\n"})
	p.attested("under_investigation", "backport of the fix in x 5.0.1")
	lock := p.Read("package-lock.json")
	p.ok("backport", "--accept", "x@1.0.0")
	p.ok("backport", "--accept", "x")
	p.attested("not_affected", "a person has accepted")
	p.holds(testkit.Files{"package-lock.json": lock})
}

func TestOnlyAYesAtThePromptAcceptsABackport(t *testing.T) {
	p := withFix(t, "1.0.0")
	command := []string{"backport", "x", "--fixed-in", "5.0.1", "--vuln", cve}
	before := p.Snapshot()
	for _, refusal := range []string{"\n", "n\n", "y"} { // the last is cut short
		if _, shown := p.typing(t.Context(), refusal, command...); !strings.Contains(shown, "+guard(two)") {
			t.Errorf("the diff is not shown:\n%s", shown)
		}
		p.Unchanged(before)
	}
	if code, shown := p.typing(t.Context(), "y\n", command...); code != 0 {
		t.Fatalf("exit %d:\n%s", code, shown)
	}
	p.attested("not_affected", "a person has accepted")
}

func TestAPortThatGivesTheFixedCodeNeedsNoMore(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.publish(map[string]testkit.Files{"1.0.1": {"index.js": fixed}})
	p.refused("package_not_published", "1.0.2", "backport", "x", "--fixed-in", "1.0.2")
	p.refused("no_changes", "below", "backport", "x", "--fixed-in", "1.0.0")
	p.feed.Fault("x-1.0.1.tgz", 1, http.StatusOK, string(testkit.Tarball(t, "package/", testkit.Files{"index.js": ""})))
	p.refused("integrity_mismatch", "1.0.1", "backport", "x", "--fixed-in", "1.0.1")
	p.ok("backport", "x", "--fixed-in", "1.0.1", "--vuln", cve)
	p.attested("not_affected", "as that release has it")
}

func TestTheTestMustFailBeforeAndPassAfter(t *testing.T) {
	testkit.Tool(t, "sh")
	p := withFix(t, "1.0.0")
	args := []string{"backport", "x", "--fixed-in", "5.0.1", "--vuln", cve, "--test"}
	before := p.Snapshot()
	for _, command := range []string{"true", "false", "no-such-program"} {
		if code, report := p.call(t.Context(), append(args, command)...); code != 1 ||
			report.Get("error.code").Str != "backport_test_failed" {
			t.Errorf("%s: exit %d: %s", command, code, report)
		}
		p.Unchanged(before, ".socket")
		if p.Exists(".socket/manifest.json") {
			t.Fatalf("%s: the patch is kept", command)
		}
	}
	p.ok(append(args, "grep -q guard "+top+"/index.js")...)
	p.attested("not_affected", "made a failing test pass")
}

func TestAConflictWaitsForContinue(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.publish(map[string]testkit.Files{
		"5.0.0": {"index.js": "run(all, of, it)\n"}, "5.0.1": {"index.js": "run(some, safely)\n"},
	})
	p.refused("not_found", "no backport waits", "backport", "--continue")
	before := p.Snapshot()
	args := []string{"backport", "x", "--fixed-in", "5.0.1", "--vuln", cve}
	if code, report := p.call(t.Context(), args...); code != 1 || report.Get("backports.0.directory").Str != waiting {
		t.Fatalf("exit %d: %s", code, report)
	}
	p.Unchanged(before, ".socket")
	p.refused("backport_conflict", "markers", "backport", "--continue")
	p.Write(testkit.Files{waiting + "/index.js": "one(\n", waiting + "/index.js~": ""})
	p.refused("backport_conflict", "not finished", "backport", "--continue")
	p.refused("backport_conflict", "you have edited", args...)
	p.Write(testkit.Files{waiting + "/index.js": fixed})
	p.ok("backport", "--continue")
	p.holds(testkit.Files{top + "/index.js": fixed})
	if p.Exists(".socket/backport") || p.Exists(top+"/index.js~") {
		t.Error("files are left over")
	}
	p.attested("under_investigation", cve)
}

func TestAnUpgradedDependencyMayBeTheFix(t *testing.T) {
	p := newProject(t, "2.0.0")
	needing := func(version, wanted, text string) testkit.Files {
		manifest := fmt.Sprintf(`{"name": "x", "version": %q, "dependencies": {"@s/y": %q}}`, version, wanted)
		return testkit.Files{"package.json": manifest, "index.js": text}
	}
	p.publish(map[string]testkit.Files{"5.0.0": needing("5.0.0", "1.0.0", index),
		"5.0.1": needing("5.0.1", "1.0.1", fixed)})
	code, report := p.call(t.Context(), "backport", "x@2.0.0", "--fixed-in", "5.0.1")
	if code != 1 || !strings.Contains(report.Raw, "upgrade of @s/y") {
		t.Errorf("exit %d: %s", code, report)
	}
	p.ok("backport", "x@2.0.0", "index.js", "--fixed-in", "5.0.1")
}

func TestFindings(t *testing.T) {
	grype := `{"artifact": {"name": %q, "version": %q}, "vulnerability": {"id": %q, "fix": {"versions": [%q]}}}`
	trivy := `{"PkgName": %q, "InstalledVersion": %q, "VulnerabilityID": %q, "FixedVersion": "0.1.0, %s"}`
	osv := `{"package": {"name": %q, "version": %q},
		"vulnerabilities": [{"id": %q, "affected": [{"ranges": [{"events": [{"introduced": "0"}, {"fixed": %q}]}]}]}]}`
	for frame, row := range map[string]string{
		`{"matches": [%s]}`: grype, `{"Results": [{}, {"Vulnerabilities": [%s]}]}`: trivy,
		`{"results": [{"packages": [%s]}]}`: osv,
	} {
		t.Run(frame[2:9], func(t *testing.T) {
			p := withFix(t, "1.0.0")
			rows := []string{
				fmt.Sprintf(row, "x", "1.0.0", cve, "5.0.1"), fmt.Sprintf(row, "x", "1.0.0", ghsa, ""),
				fmt.Sprintf(row, "@s/y", "1.0.0", cve, "1.2.0"), fmt.Sprintf(row, "z", "1.0.0", cve, "2.0.0"),
			}
			p.Write(testkit.Files{
				"package.json": `{"private": true, "dependencies": {"x": "^1.0.0", "@s/y": "^1.0.0"}}`,
				"found.json":   fmt.Sprintf(frame, strings.Join(rows, ",")),
			})
			for _, result := range []string{"ported", "already patched"} {
				want := `["just upgrade","` + result + `","no fix known","not in the project"]`
				if got := p.ok("backport", "--findings",
					p.Path("found.json")).Get("backports.#.result").Raw; got != want {
					t.Errorf("results = %s", got)
				}
			}
			p.holds(testkit.Files{top + "/index.js": fixed})
			p.refused("findings_invalid", "package.json", "backport", "--findings", p.Path("package.json"))
		})
	}
}
