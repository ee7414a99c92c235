package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// TestMain lets a copy of the test binary stand in for Bun.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "bun.exe" || os.Args[0] == "bun" {
		fmt.Println(os.Getenv("TEST_BUN_BIN"))
		return
	}
	os.Exit(m.Run())
}

// binary takes what `make wine` has built, since Wine has no go command.
func binary(t testing.TB) string {
	if path := os.Getenv("TEST_BINARY"); path != "" {
		return path
	}
	return testkit.Binary(t)
}

type project struct {
	*testkit.Project
	fix *testkit.Patch
}

func (p project) run(args ...string) testkit.Result {
	p.T.Helper()
	return p.Exec(binary(p.T), args...)
}

func (p project) try(args ...string) testkit.Result {
	p.T.Helper()
	return p.TryExec(binary(p.T), args...)
}

func newProject(t *testing.T, purl string, pristine, changes testkit.Files) project {
	t.Parallel()
	fix := testkit.MakePatch(t, purl, pristine, changes)
	return project{Project: testkit.NewProject(t, testkit.NewFeed(t, fix)), fix: fix}
}

func (p project) install(dir string) {
	for name, text := range p.fix.Pristine {
		p.Write(testkit.Files{dir + "/" + name: text})
	}
}

const token = "npm_s3cr3tT0ken"

// npmProject has one package in its lock, and has yet to install it.
func npmProject(t *testing.T) project {
	const manifest = `{"name": "a", "version": "1.0.0"}`
	p := newProject(t, "pkg:npm/a@1.0.0",
		testkit.Files{"package.json": manifest, "index.js": "flawed\n", "util.js": "flawed\n"},
		testkit.Files{"index.js": "fixed\n", "util.js": "fixed too\n"})
	p.Write(testkit.Files{
		".npmrc":       "//registry.example/:_authToken=" + token + "\r\n",
		"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {"a": "1.0.0"}}`,
		"package-lock.json": fmt.Sprintf(`{"lockfileVersion": 3, "packages": {
			"": {"name": "app", "dependencies": {"a": "1.0.0"}},
			"node_modules/a": {
				"version": "1.0.0", "resolved": "https://registry.example/a/-/a-1.0.0.tgz", "integrity": %q
			}}}`, patch.SRI([]byte("a"))),
	})
	return p
}

const site = ".venv/Lib/site-packages"

// pythonProject has one package installed in .venv.
func pythonProject(t *testing.T) project {
	p := newProject(t, "pkg:pypi/leaf@1.0", testkit.Files{
		"leaf.py":                     "flawed\n",
		"leaf-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: leaf\nVersion: 1.0\n",
		"leaf-1.0.dist-info/RECORD":   "leaf.py,,\n",
	}, testkit.Files{"leaf.py": "fixed\n"})
	p.install(site)
	p.Write(testkit.Files{".venv/pyvenv.cfg": "version = 3.12.0\n", "setup.py": ""})
	return p
}
