package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// checkRecord hashes every file as RECORD says it should hash.
const checkRecord = `
import base64, hashlib, importlib.metadata as m
files = {str(f): f for name in ("demo-lib", "leaf") for f in m.files(name) if f.hash}
assert "demo_lib/guard/check.py" in files
for f in files.values():
    assert base64.urlsafe_b64encode(hashlib.sha256(f.read_binary()).digest()).decode().rstrip("=") == f.hash.value, f
`

func TestPythonAgentKeepsTheInstallTrue(t *testing.T) {
	p := newPyProject(t)
	p.start(t, pipPlain)("at first", "exposed")
	site := p.site()
	// Python never checks such bytecode against its source.
	compile := []string{"-m", "compileall", "-qf", "--invalidation-mode", "unchecked-hash", site}
	p.Exec(p.python(), compile...)
	record := p.Read(site + "/demo_lib-1.0.dist-info/RECORD")

	p.Run("scan", "--mode", "agent")
	p.expectImport("patched", p.python(), "patched")
	p.Exec(p.python(), "-c", checkRecord)
	p.Exec(p.python(), compile...)
	p.Run("rollback")
	p.expectImport("rolled back", p.python(), "exposed")
	if p.Read(site+"/demo_lib-1.0.dist-info/RECORD") != record || p.Exists(site+"/demo_lib/guard") {
		t.Errorf("the rollback left traces:\n%s", p.Read(site+"/demo_lib-1.0.dist-info/RECORD"))
	}

	if r := p.Run("apply", "--json"); r.JSON(`sidecars.#.files.#(action=="rewritten").path`).String() != `["demo_lib-1.0.dist-info/RECORD","leaf-2.0.dist-info/RECORD"]` {
		t.Errorf("sidecars: %s", r.JSON("sidecars"))
	}
	p.Exec(pyTool(t, pyPip), "--python", p.python(), "uninstall", "--yes", "demo-lib")
	if p.Exists(site + "/demo_lib") {
		t.Errorf("pip uninstall left %v", p.ReadTree(site+"/demo_lib"))
	}
}

func TestPythonAgentLeavesUVsCacheAlone(t *testing.T) {
	p := newPyProject(t)
	p.start(t, uvSetup(pyUV, ""))
	cache := &testkit.Project{T: t, Dir: p.home + "/cache/uv/archive-v0"}
	for _, mode := range []string{"hardlink", "symlink", "clone"} {
		p.emptyVenv()
		p.Exec(p.uv, "sync", "--locked", "--link-mode", mode)
		p.expectImport("linked by "+mode, p.python(), "exposed")
		before := cache.Snapshot()
		p.Run("scan", "--mode", "agent")
		p.expectImport("patched over "+mode, p.python(), "patched")
		p.Exec(p.python(), "-c", checkRecord)
		cache.Unchanged(before)
		p.Run("rollback")
		p.expectImport("rolled back over "+mode, p.python(), "exposed")
		cache.Unchanged(before)
	}
}

func TestPDMsCacheIsLeftAlone(t *testing.T) {
	p := newPyProject(t)
	p.Write(testkit.Files{"pdm.toml": "[install]\ncache = true\ncache_method = \"symlink\"\n"})
	reinstall := p.start(t, pdmSetup(pyOldPDM))
	reinstall("at first", "exposed")
	cache := &testkit.Project{T: t, Dir: p.home + "/cache/pdm/packages"}
	before, install := cache.Snapshot(), p.Snapshot(".socket")

	r := p.Try("scan", "--mode", "agent")
	if r.Code != 1 || !strings.Contains(r.Output(), "/cache/pdm/packages") || !strings.Contains(r.Output(), "pdm config install.cache_method hardlink") {
		t.Fatalf("exit %d:\n%s", r.Code, r.Output())
	}
	p.Unchanged(install, ".socket")

	p.Run("apply", "--unshare")
	p.expectImport("unshared", p.python(), "patched")
	p.Run("status")
	cache.Unchanged(before)
	p.Run("rollback")
	p.Unchanged(install, ".socket")

	p.Run("vendor", "--vendor-source", "build")
	reinstall("vendored from the cache", "patched")
	p.Run("vendor", "--revert")

	p.Write(testkit.Files{"pdm.toml": "[install]\ncache = true\ncache_method = \"hardlink\"\n"})
	reinstall("with the remedy", "exposed")
	before = cache.Snapshot()
	p.Run("apply")
	p.expectImport("patched over hard links", p.python(), "patched")
	cache.Unchanged(before)
}

func TestNPMAndPythonChangeInOneTransaction(t *testing.T) {
	p := newPyProject(t)
	p.Project = p.With("PYTHONDONTWRITEBYTECODE=1") // new bytecode is a change that stops an undo
	p.start(t, uvSetup(pyUV, ""))("at first", "exposed")
	p.Write(testkit.Files{"package.json": "{}", "node_modules/ms/package.json": `{"name": "ms", "version": "2.0.0"}`, "node_modules/ms/index.js": "1"})
	fix := p.NPMPatch("node_modules/ms", "index.js")
	p.feed.Add(fix)
	p.Run("scan", "--mode", "agent")
	p.expectImport("patched", p.python(), "patched")
	if !p.Patched("node_modules/ms", fix) {
		t.Fatal("ms is not patched")
	}
	p.Run("undo", "--yes")
	p.expectImport("undone", p.python(), "exposed")
	if !p.Pristine("node_modules/ms", fix) {
		t.Fatal("one undo does not take back both")
	}
}
