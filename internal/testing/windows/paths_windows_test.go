package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// onShare returns a path as another machine would name it.
func onShare(t *testing.T, path string) string {
	shared := `\\localhost\` + strings.ToLower(path[:1]) + "$" + path[len("C:"):]
	if _, err := os.Stat(shared); err != nil {
		t.Skip("the drive is not shared:", err)
	}
	return shared
}

func TestEnvironmentOnAShare(t *testing.T) {
	p := pythonProject(t)
	p.Env = append(p.Env, "VIRTUAL_ENV="+onShare(t, p.Path(".venv")))
	p.run("scan", "--mode", "agent", "--yes")
	if !p.Patched(site, p.fix) {
		t.Fatal("the environment was passed over")
	}
	p.run("status")

	r := p.run("rollback", "--yes", "--json")
	if _, err := os.Stat(r.JSON("results.0.path").Str); err != nil {
		t.Errorf("rollback names no path that exists: %v\n%s", err, r.Stdout)
	}
	if r := p.try("status"); r.Code != 1 {
		t.Errorf("status passes an unpatched install:\n%s", r.Output())
	}
}

func TestProjectOnAShare(t *testing.T) {
	p := npmProject(t)
	p.install("node_modules/a")
	p.run("scan", "--mode", "agent", "--yes", "--cwd", onShare(t, p.Dir))
	if !p.Patched("node_modules/a", p.fix) {
		t.Error("the package is not patched")
	}
}

func TestEnvironmentInAnotherCaseIsInside(t *testing.T) {
	p := pythonProject(t)
	p.Env = append(p.Env, "VIRTUAL_ENV="+strings.ToLower(p.Path(".venv")))
	p.killAt(site+"/leaf.py", "scan", "--mode", "agent", "--yes")
	p.run("recover") // which would need --trust outside the project
	if !p.Patched(site, p.fix) {
		t.Error("the package is not patched")
	}
}

func TestGlobalPackagesOfBun(t *testing.T) {
	const installed = "bun/install/global/node_modules/a"
	p := npmProject(t)
	p.install(installed)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	p.Write(testkit.Files{"bun/bin/bun.exe": string(program), "elsewhere/.keep": ""})
	bin := filepath.FromSlash(p.Path("bun/bin"))
	p.Env = append(p.Env, "PATH="+bin, "TEST_BUN_BIN="+bin)
	p.run("scan", "--global", "--mode", "agent", "--ecosystems", "npm", "--yes", "--cwd", "elsewhere")
	if !p.Patched(installed, p.fix) {
		t.Fatal("the package was not found")
	}
	r := p.run("rollback", "--global", "--yes", "--json", "--cwd", "elsewhere")
	if _, err := os.Stat(r.JSON("results.0.path").Str); err != nil {
		t.Errorf("rollback names no path that exists: %v\n%s", err, r.Stdout)
	}
}
