package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// withBun runs a release that writes version 1 of bun.lock and one that writes 2.
func withBun(t *testing.T, test func(t *testing.T, tool []string, version string)) {
	testkit.Slow(t)
	for _, version := range testkit.Versions(jsBunNew, jsBunOld) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, []string{testkit.Bun(t, version)}, version)
		})
	}
}

// bunWorkspace has aliases, peers, a second version of pad and its own
// directories. The member's dependencies come on top.
func bunWorkspace(linker, dependencies string) testkit.Files {
	return testkit.Files{
		"bunfig.toml": "[install]\nglobalStore = false\nlinker = \"" + linker + "\"\n",
		"package.json": `{"name": "app", "workspaces": {"packages": ["apps/*"], "catalog": {"pad": "^1.0.0"}},
			"dependencies": {"alias": "npm:pad@1.3.0", "host": "1.0.0", "masked": "1.0.0", "mid": "1.0.0", "mine": "file:mine", "pad": "catalog:"}}`,
		"mine/package.json":   `{"name": "mine", "version": "1.0.0"}`,
		"apps/a/package.json": `{"name": "a", "version": "1.0.0", "dependencies": {` + dependencies + `"pad": "^2.0.0"}}`,
	}
}

func TestBunEveryTransition(t *testing.T) {
	withBun(t, func(t *testing.T, tool []string, version string) {
		testkit.Proves(t, "Bun", version, "agent", "vendored", "hosted")
		dependencies := map[string]string{jsBunNew: `"plug": "1.0.0", "host": "2.0.0", `}[version]
		for _, linker := range []string{"hoisted", "isolated"} {
			newLockLab(t, tool, bunWorkspace(linker, dependencies)).everyTransition(func(*lockLab) {})
		}
	})
}

func TestBunRewritesAPinnedLock(t *testing.T) {
	withBun(t, func(t *testing.T, tool []string, _ string) {
		for _, mode := range []string{"hosted", "vendored"} {
			newLockLab(t, tool, bunWorkspace("hoisted", "")).survivesARewrite(mode, "add", "late@2.0.0")
		}
	})
}

func TestBunAndTheReferenceClient(t *testing.T) {
	withBun(t, func(t *testing.T, tool []string, _ string) {
		newLockLab(t, tool, singleLockedProject()).tradesWithTheReference()
	})
}

func TestBunOlderHostsWhatItCannotVendor(t *testing.T) {
	testkit.MatrixOnly(t)
	testkit.Slow(t)
	l := newLockLab(t, []string{testkit.Bun(t, jsBunOld)}, bunWorkspace("isolated", `"plug": "1.0.0", `))
	if r := l.Try("scan", "--mode", "vendored", "--yes"); r.Code != 1 || !strings.Contains(r.Output(), "apps/a depends on pkg:npm/plug") {
		t.Fatalf("exit %d:\n%s", r.Code, r.Output())
	}
	l.checkout(l.sources()).manage("install", "--frozen-lockfile")
	l.scan("hosted")
	l.installs(true)
}

func TestBunKeepsTheUsersPatch(t *testing.T) {
	withBun(t, func(t *testing.T, tool []string, _ string) {
		l := newLockLab(t, tool, testkit.Files{
			"pad.patch":    lockLabOwnPatch,
			"package.json": `{"dependencies": {"mid": "1.0.0", "pad": "1.3.0"}, "patchedDependencies": {"pad@1.3.0": "pad.patch"}}`,
		})
		for _, mode := range []string{"hosted", "vendored"} {
			r, clone := l.Try("scan", "--mode", mode, "--yes"), l.checkout(l.sources())
			clone.manage("install", "--frozen-lockfile")
			if !strings.Contains(r.Output(), "patchedDependencies") || clone.Read("node_modules/pad/own.js") != "// mine\n" ||
				!strings.HasSuffix(clone.Read("node_modules/mid/index.js"), testkit.Mark) {
				t.Errorf("%s: want pad refused and mid patched:\n%s", mode, r.Output())
			}
		}
	})
}

func TestBunBinaryLockHasAWayOut(t *testing.T) {
	withBun(t, func(t *testing.T, tool []string, _ string) {
		files := singleLockedProject()
		files["bunfig.toml"] = "[install]\nsaveTextLockfile = false\n"
		l := newLockLab(t, tool, files)
		l.Remove("bunfig.toml")
		start := l.sources()
		r := l.Try("scan", "--mode", "vendored", "--yes")
		l.is(start)
		_, rest, found := strings.Cut(r.Output(), "convert it with `bun ")
		if r.Code != 1 || !found {
			t.Fatalf("exit %d:\n%s", r.Code, r.Output())
		}
		command, _, _ := strings.Cut(rest, "`")
		l.manage(strings.Fields(command)...)
		l.scan("vendored")
		l.installs(true)
	})
}
