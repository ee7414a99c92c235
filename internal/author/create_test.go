package author_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const x = "pkg:npm/x@1.0.0"

func TestEditsReachEveryCopyAndRollBack(t *testing.T) {
	p := newProject(t, "1.0.0")
	pristine := p.Snapshot(".socket")
	p.Write(testkit.Files{nested + "/index.js": "fixed\n", nested + "/new/empty.js": ""})
	edited := p.Snapshot()
	p.ok("create", "x", "--dry-run")
	p.Unchanged(edited)

	report := p.ok("create", "x")
	if got := report.Get("events.0.files.#.path|@ugly").Raw; got != `["package/index.js","package/new/empty.js"]` {
		t.Fatalf("files = %s", got)
	}
	p.holds(testkit.Files{top + "/index.js": "fixed\n", top + "/new/empty.js": ""})
	created := p.Snapshot()
	p.ok("create", "x")
	p.Unchanged(created)

	p.ok("rollback", "--offline")
	p.Remove(top+"/new", nested+"/new")
	p.Unchanged(pristine, ".socket")
}

// Other projects pin the id, so it must not change between releases.
func TestIDDependsOnContentAlone(t *testing.T) {
	const want = "375770b2-1275-45f4-a52d-f389307d4e14"
	for name, args := range map[string][]string{
		"edits": {"x", "--vuln", "cve-2099-1234," + strings.ToUpper(ghsa)},
		"diff":  {x, "--vuln", ghsa, "--vuln", "CVE-2099-1234", "--from"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "1.0.0")
			if name == "diff" {
				p.Write(testkit.Files{"fix.diff": diffOf("src/index.js", index, "fixed\n")})
				args = append(args, p.Path("fix.diff"))
			} else {
				p.Write(testkit.Files{top + "/index.js": "fixed\n"})
			}
			if got := p.ok(append([]string{"create"}, args...)...).Get("events.0.uuid").Str; got != want {
				t.Errorf("uuid = %s", got)
			}
		})
	}
}

func TestCreateRefusals(t *testing.T) {
	p := newProject(t, "2.0.0")
	p.refused("package_not_found", `"z"`, "create", "z")
	p.refused("package_ambiguous", "pkg:npm/x@2.0.0", "create", "x")
	p.refused("no_changes", "@s/y", "create", "@s/y")
	p.refused("invalid_advisory", `"CVE-1"`, "create", "@s/y", "--vuln", "CVE-1")
	p.refused("diff_unreadable", "none.diff", "create", "@s/y", "--from", p.Path("none.diff"))
	p.refused("file_not_found", `"none.js"`, "create", "@s/y", "none.js")
	p.refused("offline", ".tgz", "create", "@s/y", "--offline")

	p.Write(testkit.Files{top + "/index.js": "fixed\n", top + "/run.sh": ""})
	p.feed.Fault("/registry/", 1, http.StatusOK, string(testkit.Tarball(t, "package/", testkit.Files{"index.js": ""})))
	p.refused("integrity_mismatch", "package-lock.json", "create", x)
	manifest := p.Read(top + "/package.json")
	p.Write(testkit.Files{"fix.diff": diffOf("package.json", manifest, strings.Replace(manifest, "1.0.0", "1.0.1", 1))})
	p.refused("change_unsupported", `call itself "x@1.0.1"`, "create", x, "--from", p.Path("fix.diff"))
	p.Write(testkit.Files{"fix.diff": diffOf("src/index.ts", "a\n", "b\n")})
	p.refused("diff_does_not_apply", "no code", "create", x, "--from", p.Path("fix.diff"))
	if p.Exists(".socket") {
		t.Error("a refusal left .socket behind")
	}
	if got := p.ok("create", x, "index.js").Get("events.0.files.#").Int(); got != 1 {
		t.Errorf("%d files, want the one named", got)
	}
}

func TestCopiesEditedDifferently(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.Write(testkit.Files{top + "/index.js": "a\n", nested + "/index.js": "b\n"})
	p.refused("copies_differ", nested, "create", "x")
}

func TestAdvisoryCanBeTakenBack(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.Write(testkit.Files{top + "/index.js": "fixed\n"})
	p.ok("create", "x", "--vuln", "CVE-2099-1234")
	p.ok("create", "x", "--vuln", ghsa, "--force")
	if got := p.record(x).Get("vulnerabilities|@keys").Raw; got != `["`+ghsa+`"]` {
		t.Errorf("advisories = %s", got)
	}
}

func TestVendoredPatchNeedsNoServiceAndCanBeRevised(t *testing.T) {
	p := newProject(t, "1.0.0")
	lock := p.Read("package-lock.json")
	p.Write(testkit.Files{top + "/index.js": "first\n"})
	first := p.ok("create", "x").Get("events.0.uuid").Str
	p.ok("vendor", "--vendor-source", "service")
	p.Write(testkit.Files{top + "/index.js": "second\n"})
	report := p.ok("create", "x")
	if !strings.Contains(p.Read("package-lock.json"), report.Get("events.0.uuid").Str) ||
		p.Exists(".socket/vendor/npm/"+first) || report.Get("warnings").Exists() {
		t.Fatalf("the pin did not move cleanly: %s", report)
	}
	p.ok("vendor", "--check")
	p.ok("vendor", "--revert")
	p.holds(testkit.Files{"package-lock.json": lock})
	if asked := p.feed.Requests("/patch/"); len(asked) > 0 {
		t.Errorf("the service was asked %v", asked)
	}
}

func TestServeNeedsWholePatches(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.refused("manifest_not_found", "no patch", "serve", "--dry-run")
	p.Write(testkit.Files{top + "/index.js": "fixed\n"})
	p.ok("create", "x")
	report := p.ok("serve", "--dry-run", "--offline")
	if !report.Get("events.0.details.archive").Bool() || report.Get("warnings.0.code").Str != "archive_from_install" {
		t.Errorf("offline: %s", report)
	}
	p.refused("listen_failed", "--listen", "serve", "--listen", strings.TrimPrefix(p.feed.URL, "http://"))
	p.Remove(".socket/blobs")
	p.refused("missing_blob", x, "serve", "--dry-run")
}
