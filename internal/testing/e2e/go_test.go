package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

var goModes = []string{"agent", "vendored", "hosted"}

func TestGoEveryTransition(t *testing.T) {
	g := newGoProject(t)
	before := g.Snapshot(".socket")
	for _, mode := range []string{"agent", "vendored", "hosted", "agent", "hosted", "vendored", "agent"} {
		t.Log("to", mode)
		args := []string{}
		if mode == "agent" {
			args = append(args, "--unpin")
		}
		g.Exec("go", "mod", "download", goLeaf+"@v1.0.0", goTwig+"@v2.0.0")
		g.scan(mode, args...)
		g.vouch()
		g.prints("fixed fixed")
		testkit.Proves(t, "Go", g.VersionOf("go", "version"), mode)
		g.attests(2)
		if g.Exists(".socket/go-patches") != (mode == "agent") || g.Exists(".socket/vendor/golang") != (mode == "vendored") {
			t.Fatalf("another mode's copies were left: %v", g.Snapshot())
		}
		settled := g.Snapshot()
		g.scan(mode)
		g.Unchanged(settled)
	}
	patched := g.Snapshot()
	g.Run("rollback")
	g.Unchanged(before, ".socket")
	g.prints("flawed flawed")
	g.Exec("go", "mod", "verify")
	g.Run("undo")
	g.Unchanged(patched)
}

func TestGoNewerPatch(t *testing.T) {
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			before := g.Snapshot(".socket")
			g.scan(mode)
			newer := g.offer(goLeaf, "v1.0.0", "better")
			g.Run("get", newer.UUID, "--mode", mode)
			g.prints("better fixed")
			g.Run("remove", newer.UUID)
			g.Run("remove", g.twig.UUID)
			g.Unchanged(before, ".socket")
		})
	}
}

func TestGoRestoresEveryByte(t *testing.T) {
	g := newGoProject(t)
	g.restoresInAnyOrder(t, goModes, []string{"go.mod", "go.sum"}, g.leaf, g.twig)
}

func TestGoKeepsTheUsersReplace(t *testing.T) {
	g := newGoProject(t)
	g.Write(testkit.Files{"go.mod": goAppMod + "replace " + goLeaf + " => " + goLeaf + " v1.1.0\n"})
	g.Exec("go", "mod", "tidy")
	before := g.Snapshot(".socket")
	g.says(1, "get --json --mode agent "+g.leaf.UUID, "go.mod replaces")
	g.says(1, "get --json --mode vendored "+g.leaf.UUID, "go.mod replaces")
	g.says(0, "get --json --mode hosted "+g.leaf.UUID, "redirect_golang_replace_conflict")
	g.Unchanged(before, ".socket")
}

func TestGoAgentMendsDrift(t *testing.T) {
	g := newGoProject(t)
	g.scan("agent")
	patched, dir := g.Snapshot(), ".socket/go-patches/"+goTwig+"@v2.0.0"
	for _, damage := range []func(){
		func() { g.Remove(dir) },
		func() { g.Write(testkit.Files{dir + "/word.go": g.twig.Pristine["word.go"]}) },
		func() { g.replace("go.mod", "\nreplace "+goTwig+" v2.0.0 => ./"+dir+"\n", "") },
	} {
		damage()
		g.says(1, "apply --check", goTwig)
		g.Run("apply", "--offline")
		g.Unchanged(patched)
	}
	g.Remove(dir)
	g.Run("rollback")
	if g.Read("go.mod") != goAppMod || g.Exists(".socket/go-patches") {
		t.Errorf("rollback left %v", g.Snapshot())
	}
}

func TestGoWorkspace(t *testing.T) {
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			g.Write(testkit.Files{"go.work": "go 1.21\n\nuse ./app\n", "app/go.mod": goAppMod, "app/go.sum": g.Read("go.sum"), "app/main.go": goAppMain})
			g.Remove("go.mod", "go.sum", "main.go")
			g.command = []string{"go", "run", "-mod=readonly", "./app"}
			before := g.Snapshot(".socket")
			g.scan(mode)
			g.vouch()
			g.prints("fixed fixed")
			g.attests(2)
			g.Run("remove", g.leaf.UUID)
			g.Run("remove", g.twig.UUID)
			g.Unchanged(before, ".socket")
		})
	}
}

func TestGoBuildsItsOwnArtifacts(t *testing.T) {
	g := newGoProject(t)
	sums := g.Read("go.sum")
	g.Run("get", g.twig.UUID, "--mode", "vendored", "--vendor-source", "build")
	g.emptyCache()
	g.replace("go.sum", "v1.0.0 h1:", "v1.0.0 h1:x")
	g.says(1, "get --mode vendored --vendor-source build "+g.leaf.UUID, "digest")
	g.Write(testkit.Files{"go.sum": sums})
	g.Run("get", g.leaf.UUID, "--mode", "vendored", "--vendor-source", "build")
	g.prints("fixed fixed")
	g.Exec("go", "mod", "tidy")
	g.emptyCache()
	g.Run("vendor", "--revert", "--offline")
	if g.Read("go.sum") != sums {
		t.Errorf("the hashes that tidy dropped did not come back:\n%s", g.Read("go.sum"))
	}
}

func TestGoGlobal(t *testing.T) {
	g := newGoProject(t)
	g.says(0, "get --global --json "+g.leaf.UUID)
	if r := g.Exec("go", "run", "."); !strings.Contains(r.Stderr, "fixed flawed") || g.Read("go.mod") != goAppMod {
		t.Errorf("got %s", r.Output())
	}
	g.says(0, "rollback --global --json", "go_mod_verify_fails")
	g.Exec("go", "mod", "verify")
}

func TestGoFromTheReferenceClient(t *testing.T) {
	for _, modes := range []string{"agent", "agent vendored", "hosted", "hosted vendored"} {
		t.Run(modes, func(t *testing.T) {
			g := newGoProject(t)
			before := g.Snapshot(".socket")
			for mode := range strings.FieldsSeq(modes) {
				g.reference("scan", "--mode", mode)
			}
			g.vouch()
			g.prints("fixed fixed")
			g.says(0, "list", g.leaf.UUID, g.twig.UUID)
			g.attests(2)
			g.Run("get", g.leaf.UUID, "--mode", map[bool]string{true: "hosted", false: "vendored"}[strings.HasSuffix(modes, "vendored")])
			g.prints("fixed fixed")
			g.Run("remove", g.leaf.UUID)
			g.Run("remove", g.twig.UUID)
			g.Unchanged(before, ".socket")
		})
	}
}

func TestGoToTheReferenceClient(t *testing.T) {
	g := newGoProject(t)
	before := g.Snapshot(".socket")
	g.scan("agent")
	g.reference("apply", "--check")
	g.reference("rollback")
	g.Unchanged(before, ".socket")

	g.Run("apply")
	g.Run("vendor")
	vendored := g.Snapshot(".socket")
	g.reference("vendor")
	g.Unchanged(vendored, ".socket")
	if r := g.reference("vendor", "--revert"); !strings.Contains(r.Stdout, "takeover_not_restored") {
		t.Errorf("the takeover was not recorded:\n%s", r.Stdout)
	}
	g.Unchanged(before, ".socket")
}
