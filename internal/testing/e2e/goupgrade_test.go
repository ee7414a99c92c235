package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func (g *goProject) moveIntoWorkspace() {
	g.Write(testkit.Files{
		"go.work":    "go 1.22\n\nuse ./app\n",
		"app/go.mod": goAppMod, "app/go.sum": g.Read("go.sum"), "app/main.go": goAppMain,
	})
	g.Remove("go.mod", "go.sum", "main.go")
	g.command = []string{"go", "run", "./app"}
}

func TestGoUpgradeOutrunsThePatch(t *testing.T) {
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			g.publish(goLeaf, "v1.0.1", goSource(goLeaf, "flawed"))
			g.Run("get", g.leaf.UUID, "--mode", mode)
			g.vouch()
			g.Exec("go", "get", goLeaf+"@v1.0.1")
			g.says(1, "status", "v1.0.1 still has the flawed word.go")
			g.Exec("go", "get", goLeaf+"@v1.1.0")
			g.says(0, "status", "obsolete")
			if mode == "hosted" { // whose scan prunes nothing
				g.Run("fix")
			} else {
				g.scan(mode, "--prune")
				g.Run("remove", g.twig.UUID)
			}
			if mod := g.Read("go.mod") + g.Read("go.sum"); strings.Contains(mod, "socket") {
				t.Fatalf("the pin was left:\n%s", mod)
			}
			g.prints("newer flawed")
		})
	}
}

// No go.mod of the workspace names the newer version, and no go.sum has its hash.
func TestGoWorkspaceSelectsANewerVersion(t *testing.T) {
	const lib = "modules.example/lib"
	g := newGoProject(t)
	g.Run("get", g.leaf.UUID, "--mode", "vendored")
	sums := g.publish(lib, "v1.0.0", testkit.Files{
		"go.mod": "module " + lib + "\n\ngo 1.21\n\nrequire " + goLeaf + " v1.1.0\n", "lib.go": "package lib\n",
	}).sums
	g.Write(testkit.Files{
		"other/go.mod": "module other\n\ngo 1.21\n\nrequire " + lib + " v1.0.0\n", "other/go.sum": sums,
		"other/other.go": "package other\n\nimport _ \"" + lib + "\"\n",
		"side.work":      "go 1.21\n\nuse .\nuse ./other\n",
	})
	g.Run("status")
	if r := g.With("GOWORK=" + g.Path("side.work")).Try("status"); r.Code != 1 {
		t.Errorf("GOWORK was not read:\n%s", r.Output())
	}
	g.Project = g.With("GOWORK=")
	g.Write(testkit.Files{"go.work": g.Read("side.work")})
	g.says(1, "status", "lacks the go.mod of "+lib, "go mod download")
	g.Exec("go", "mod", "download")
	g.Remove("go.work.sum")
	g.says(1, "status", "the build uses "+goLeaf+" v1.1.0", "go work sync")
	g.Exec("go", "work", "sync")
	g.says(0, "status", "obsolete")
}

func TestGoEnvironmentBypassesThePin(t *testing.T) {
	g := newGoProject(t)
	g.moveIntoWorkspace()
	g.scan("vendored")
	g.Run("status")
	for _, setting := range []string{"GOWORK=off", "GOFLAGS=-modfile=other.mod"} {
		r := g.With("GOWORK=", setting).Try("status")
		if r.Code != 1 || !strings.Contains(r.Output(), "does not read go.work") {
			t.Errorf("%s: got %s", setting, r.Output())
		}
	}
}

func TestGoRespelledPinKeepsAWayBack(t *testing.T) {
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			before := g.Snapshot(".socket")
			g.Run("get", g.leaf.UUID, "--mode", mode)
			g.Exec("go", "mod", "tidy")
			_, target, _ := strings.Cut(strings.TrimSpace(g.Read("go.mod")), " => ")
			g.Exec("go", "mod", "edit", "-replace", goLeaf+"="+strings.Replace(target, " ", "@", 1))
			g.says(1, "status")
			g.Run("fix")
			g.Run("status")
			g.Run("remove", g.leaf.UUID)
			g.Unchanged(before, ".socket")
		})
	}
}
