package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

var pnpmReleases = map[int]string{7: "7.33.7", 8: "8.15.9", 9: "9.15.9", 10: jsPNPM10, 11: "11.29.1", 12: jsPNPM12}

// withPNPM runs the first of the major versions, or all of them in the matrix.
func withPNPM(t *testing.T, majors []int, test func(t *testing.T, tool []string, major int)) {
	testkit.Slow(t)
	for _, major := range testkit.Versions(majors[0], majors[1:]...) {
		version := pnpmReleases[major]
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			tool := jsPNPM(version).command(t)[:1]
			if major == 11 {
				tool = []string{testkit.Node(t, "22.24.0"), tool[0]}
			}
			test(t, tool, major)
		})
	}
}

// pnpmWorkspace has aliases, a catalog, peer variants, an override and a patch
// of its own, a second version of pad, and its own directories.
func pnpmWorkspace(major int) testkit.Files {
	workspace, settings, pad := "packages:\n  - apps/*\n", "", "^1.0.0"
	if major >= 9 {
		workspace, pad = workspace+"catalog:\n  pad: ^1.0.0\n", "catalog:"
	}
	if major >= 10 {
		workspace += "overrides:\n  late: 2.0.0\npatchedDependencies:\n  pad@1.3.0: pad.patch\n"
	} else {
		settings = `, "pnpm": {"overrides": {"late": "2.0.0"}, "patchedDependencies": {"pad@1.3.0": "pad.patch"}}`
	}
	return testkit.Files{
		"pnpm-workspace.yaml": workspace,
		"pad.patch":           lockLabOwnPatch,
		"package.json":        `{"name": "app", "dependencies": {"masked": "1.0.0", "mid": "latest", "mine": "file:mine", "pad": "^1.2.0"}` + settings + "}\n",
		"mine/package.json":   `{"name": "mine", "version": "1.0.0"}`,
		"apps/a/package.json": `{"name": "a", "version": "1.0.0", "dependencies": {"alias": "npm:pad@1.3.0", "host": "1.0.0", "pad": "` + pad + `", "plug": "1.0.0"}}`,
		"apps/b/package.json": `{"name": "b", "dependencies": {"a": "workspace:*", "pad": "^2.0.0"}, "devDependencies": {"host": "2.0.0", "plug": "1.0.0"}}`,
	}
}

func singleLockedProject() testkit.Files {
	return testkit.Files{"package.json": "{\n  \"name\": \"app\",\n  \"dependencies\": {\n    \"alpha\": \"1.0.0\",\n    \"pad\": \"1.3.0\"\n  }\n}\n"}
}

func TestPNPMEveryTransition(t *testing.T) {
	withPNPM(t, []int{10, 7, 8, 9, 11, 12}, func(t *testing.T, tool []string, major int) {
		testkit.Proves(t, "pnpm", pnpmReleases[major], "agent", "vendored", "hosted")
		newLockLab(t, tool, pnpmWorkspace(major)).everyTransition(func(clone *lockLab) {
			if own := clone.Read("node_modules/pad/own.js"); own != "// mine\n" {
				t.Errorf("the user's patch is lost: %q", own)
			}
		})
	})
}

func TestPNPMRewritesAVendoredLock(t *testing.T) {
	withPNPM(t, []int{12, 8}, func(t *testing.T, tool []string, major int) {
		newLockLab(t, tool, pnpmWorkspace(major)).survivesARewrite("vendored", "add", "--workspace-root", "late@2.0.0")
	})
}

func TestPNPMAndTheReferenceClient(t *testing.T) {
	withPNPM(t, []int{12, 7, 8}, func(t *testing.T, tool []string, _ int) {
		newLockLab(t, tool, singleLockedProject()).tradesWithTheReference()
	})
}

// Overrides come before the lock and go after it. In between, whichever way a
// command is going, an install must fail or yield the patches.
func TestPNPMBetweenTwoFiles(t *testing.T) {
	withPNPM(t, []int{12, 10}, func(t *testing.T, tool []string, _ int) {
		l := newLockLab(t, tool, singleLockedProject())
		l.scan("hosted")
		hosted := l.sources()
		l.scan("vendored")
		vendored := l.sources()
		for _, first := range []string{"package.json", "pnpm-workspace.yaml"} {
			between := maps.Clone(vendored)
			maps.Copy(between, hosted)
			between[first] = vendored[first]
			clone := l.checkout(between)
			if clone.TryExec(tool[0], "install", "--frozen-lockfile").Code == 0 || clone.TryExec(tool[0], "install", "--no-frozen-lockfile").Code == 0 {
				clone.holds(true)
			}
		}
	})
}

func TestPNPMTrustIsOptional(t *testing.T) {
	withPNPM(t, []int{12}, func(t *testing.T, tool []string, _ int) {
		l := newLockLab(t, tool, singleLockedProject())
		r := l.Run("scan", "--mode", "hosted", "--yes", "--no-trust-lockfile-config")
		if l.Exists("pnpm-workspace.yaml") || !strings.Contains(r.Output(), "--trust-lockfile") {
			t.Fatalf("want advice and no workspace file:\n%s", r.Output())
		}
		clone := l.checkout(l.sources())
		clone.manage("install", "--frozen-lockfile", "--trust-lockfile")
		clone.holds(true)
	})
}

func TestPNPMWithoutALedger(t *testing.T) {
	withPNPM(t, []int{12}, func(t *testing.T, tool []string, _ int) {
		l := newLockLab(t, tool, singleLockedProject())
		start := l.sources()
		l.scan("vendored")
		l.Remove(".socket/vendor/state.json")
		l.leave()
		l.manage("update", "--recursive", "alpha", "mid", "pad", "@x/leaf")
		l.is(start)
	})
}
