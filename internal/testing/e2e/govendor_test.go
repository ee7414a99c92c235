package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// newGoVendorProject builds from vendor/. Its third module has all that `go mod
// vendor` takes or leaves, and a patch that changes which packages it imports.
func newGoVendorProject(t *testing.T) *goProject {
	const deep = "modules.example/deep"
	g := newGoProject(t)
	source := testkit.Files{
		"go.mod": "module " + deep + "\n\ngo 1.20\n", "LICENSE": "Free.\n", "top.go": "package deep\n",
		"api/api.go":       "package api\n\nimport _ \"" + deep + "/old\"\n",
		"api/api_test.go":  "package api\n",
		"api/generate.go":  "//go:build ignore\n\npackage main\n\nimport _ \"modules.example/none\"\n",
		"api/plan9.go":     "//go:build plan9 && !ignore\n\npackage api\n",
		"api/notes.txt":    "Taken.\n",
		"api/data/a.txt":   "Embedded by the patch.\n",
		"api/data/_b.txt":  "Hidden.\n",
		"old/old.go":       "package old\n",
		"unused/unused.go": "package unused\n",
	}
	sums := g.publish(deep, "v1.0.0", source).sums
	g.offerChanges(deep, "v1.0.0", source, testkit.Files{
		"api/api.go": "package api\n\nimport (\n\t\"embed\"\n\t_ \"" + deep + "/internal/safe\"\n)\n\n" +
			"//go:embed data\nvar Data embed.FS\n",
		"api/api_test.go":       "package api // with a new test\n",
		"internal/safe/safe.go": "package safe\n",
		"unused/unused.go":      "package unused // mended too\n",
	})
	g.Write(testkit.Files{
		"go.mod": goAppMod + "\nrequire " + deep + " v1.0.0\n", "go.sum": g.Read("go.sum") + sums,
		"deep.go": "package main\n\nimport _ \"" + deep + "/api\"\n",
	})
	g.Exec("go", "mod", "tidy")
	g.Exec("go", "mod", "vendor")
	g.command = []string{"go", "run", "."}
	return g
}

func (g *goProject) vendorIsAsGoWritesIt(command ...string) {
	g.T.Helper()
	ours := g.Snapshot()
	g.Exec("go", command...)
	g.Unchanged(ours)
}

func TestGoVendorDirectoryIsKeptRight(t *testing.T) {
	g := newGoVendorProject(t)
	before := g.Snapshot(".socket")
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		t.Log("to", mode)
		g.scan(mode)
		g.vouch()
		g.prints("fixed fixed")
		g.attests(3) // on an empty cache
		g.vendorIsAsGoWritesIt("mod", "vendor")
		g.attests(3)
		g.emptyCache()
	}
	g.Run("rollback")
	g.Unchanged(before, ".socket")
}

func TestGoVendorDirectoryOfAWorkspace(t *testing.T) {
	g := newGoProject(t)
	g.moveIntoWorkspace()
	g.Exec("go", "work", "vendor")
	before := g.Snapshot(".socket")
	g.scan("vendored")
	g.vendorIsAsGoWritesIt("work", "vendor")
	g.Run("vendor", "--revert")
	g.Unchanged(before, ".socket")
}

func TestGoStaleVendorDirectory(t *testing.T) {
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			g.Exec("go", "mod", "vendor")
			g.scan(mode)
			right := g.Snapshot("go.mod", ".socket")
			g.emptyCache()
			for range 2 { // with an empty cache, and with a full one
				g.Write(testkit.Files{"vendor/" + goLeaf + "/word.go": g.leaf.Pristine["word.go"]})
				g.says(1, "status", "vendor/")
				g.Run("fix")
				g.Unchanged(right, "go.mod", ".socket")
				g.Exec("go", "mod", "download")
			}

			// Git may convert line ends in vendor/, and that changes no code.
			for name, text := range g.ReadTree("vendor") {
				g.Write(testkit.Files{"vendor/" + name: strings.ReplaceAll(text, "\n", "\r\n")})
			}
			g.Run("status")
		})
	}
}

func TestGoVendorDirectoryIsNeverSilentlyUnpatched(t *testing.T) {
	g := newGoProject(t)
	g.Exec("go", "mod", "vendor")
	g.command = []string{"go", "run", "."}
	g.scan("agent")
	for _, mode := range []driver.Mode{"hosted", "vendored", "agent"} {
		g.switchByHand(g.leaf, mode, "fixed fixed", "go.sum", g.command...)
	}
}
