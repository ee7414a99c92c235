package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// berryFiles make a lockLab a project of Yarn 4.
func berryFiles(settings string) testkit.Files {
	return testkit.Files{
		"yarn.lock": "",
		".yarnrc.yml": "nodeLinker: node-modules\nnpmRegistryServer: ${npm_config_registry}\n" +
			"unsafeHttpWhitelist: [127.0.0.1]\nenableImmutableInstalls: false\nenableHardenedMode: false\n" +
			"enableTelemetry: false\nenableGlobalCache: false\ncacheFolder: ${XDG_CACHE_HOME}/yarn\n" +
			"globalFolder: ${XDG_DATA_HOME}/yarn\ninstallStatePath: node_modules/.install-state.gz\n" + settings,
	}
}

func (l *lockLab) replace(name, old, with string) {
	l.T.Helper()
	if !strings.Contains(l.Read(name), old) {
		l.T.Fatalf("%s lacks %s:\n%s", name, old, l.Read(name))
	}
	l.Write(testkit.Files{name: strings.Replace(l.Read(name), old, with, 1)})
}

func (l *lockLab) statusFails(reason string) {
	l.T.Helper()
	if r := l.Try("status"); r.Code != 1 || !strings.Contains(r.Output(), reason) {
		l.T.Fatalf("status should fail with %q, and exits %d:\n%s", reason, r.Code, r.Output())
	}
}

func (l *lockLab) has(dir, want string) {
	l.T.Helper()
	if got := l.Read(dir + "/index.js"); got != want {
		l.T.Fatalf("%s has %q, want %q", dir, got, want)
	}
}

const (
	patchedPad = "// pad@1.3.0\n" + testkit.Mark
	newerPad   = "// pad@2.0.0\n"
)

func TestAVendoredPinLetsAnUpgradeThrough(t *testing.T) {
	testkit.Slow(t)
	for name, start := range map[string]func(*testing.T) ([]string, testkit.Files){
		"npm": func(t *testing.T) ([]string, testkit.Files) {
			return []string{testkit.Tool(t, "npm"), "--no-audit", "--cache", t.TempDir()}, nil
		},
		"pnpm": func(t *testing.T) ([]string, testkit.Files) {
			return jsPNPM(jsPNPM12).command(t)[:1], testkit.Files{jsWorkspace: "frozenLockfile: false\n"}
		},
		"yarn": func(t *testing.T) ([]string, testkit.Files) {
			return []string{testkit.Yarn(t, jsYarn4)}, berryFiles("")
		},
		"bun": func(t *testing.T) ([]string, testkit.Files) { return []string{testkit.Bun(t, jsBunNew)}, nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tool, more := start(t)
			files := singleLockedProject()
			maps.Copy(files, more)
			l := newLockLab(t, tool, files)
			l.scan("vendored")
			l.replace("package.json", `"pad": "1.3.0"`, `"pad": "2.0.0"`)
			l.statusFails("asks for pad 2.0.0")
			l.manage("install")
			l.has("node_modules/pad", newerPad)
			l.Run("fix")
			for name, text := range l.sources() {
				if strings.Contains(name+text, "pad-1.3.0.tgz") {
					t.Errorf("%s is left of the outrun pin:\n%s", name, text)
				}
			}
		})
	}
}

func TestYarnCatalogBesideAnotherVersion(t *testing.T) {
	testkit.Slow(t)
	files := berryFiles("catalog:\n  pad: ^1.0.0\n")
	files["package.json"] = "{\n  \"name\": \"app\",\n  \"workspaces\": [\n    \"b\"\n  ],\n" +
		"  \"dependencies\": {\n    \"mid\": \"1.0.0\",\n    \"pad\": \"catalog:\"\n  }\n}\n"
	files["b/package.json"] = `{"name": "b", "dependencies": {"pad": "^2.0.0"}}`
	l := newLockLab(t, []string{testkit.Yarn(t, jsYarn4)}, files)
	start := l.sources()
	l.scan("vendored")
	l.installs(true).has("b/node_modules/pad", newerPad)
	l.replace(".yarnrc.yml", "^1.0.0", "^2.0.0")
	l.statusFails("asks for pad ^2.0.0")
	l.replace(".yarnrc.yml", "^2.0.0", "^1.0.0")
	l.leave()
	l.is(start)
}

// The member's range has both versions, so a general override would take it back.
func TestPNPMLeavesANewerVersionAlone(t *testing.T) {
	withPNPM(t, []int{12, 9, 10, 11}, func(t *testing.T, tool []string, _ int) {
		l := newLockLab(t, tool, testkit.Files{
			jsWorkspace:      "packages: [b, c]\noverrides: {}\n",
			"package.json":   `{"name": "app", "dependencies": {"mid": "1.0.0", "pad": "^1.0.0"}}`,
			"b/package.json": `{"name": "b", "dependencies": {"pad": "2.0.0"}}`,
			"c/package.json": `{"name": "c", "peerDependencies": {"@x/leaf": "*"}, "peerDependenciesMeta": {
				"@x/leaf": {"optional": true}}}`,
		})
		l.replace("b/package.json", "2.0.0", ">=1.0.0")
		l.replace("pnpm-lock.yaml", "specifier: 2.0.0", "specifier: '>=1.0.0'")
		start := l.sources()
		l.Try("scan", "--mode", "vendored", "--yes")
		clone := l.checkout(l.sources())
		for _, command := range []string{"install --frozen-lockfile", "add --workspace-root late@2.0.0"} {
			clone.manage(strings.Fields(command)...)
			clone.has("node_modules/pad", patchedPad)
			clone.has("b/node_modules/pad", newerPad)
		}
		l.leave()
		l.is(start)
	})
}

func TestPNPMUpdateLeavesAWayBack(t *testing.T) {
	withPNPM(t, []int{10, 9}, func(t *testing.T, tool []string, _ int) {
		l := newLockLab(t, tool, testkit.Files{
			jsWorkspace:      "packages: [a]\ncatalog:\n  mid: ^1.0.0\n",
			"package.json":   `{"name": "app", "dependencies": {"mid": "catalog:", "pad": "^1.3.0"}}`,
			"a/package.json": `{"name": "a", "dependencies": {"alias": "npm:pad@^1.3.0"}}`,
		})
		l.scan("vendored")
		l.manage("update", "--recursive")
		l.statusFails("in place of your range")
		l.Run("fix")
		l.installs(true)
		l.Run("status")
		l.Run("vendor", "--revert")
		l.installs(false)
		manifests := l.Read("package.json") + l.Read("a/package.json")
		for _, spec := range []string{`"catalog:"`, `"^1.3.0"`, `"npm:pad@^1.3.0"`} {
			if !strings.Contains(manifests, spec) || strings.Contains(manifests, patch.VendorRoot) {
				t.Errorf("%s did not come back:\n%s", spec, manifests)
			}
		}
	})
}

// npmPinsHold proves both modes by `npm ci`, and the way back from them.
func npmPinsHold(l *lockLab, check func(clone *lockLab)) {
	start := l.sources()
	for _, mode := range []string{"hosted", "vendored"} {
		l.scan(mode)
		clone := l.checkout(l.sources())
		clone.manage("ci", "--cache", l.T.TempDir())
		clone.holds(true)
		check(clone)
	}
	l.leave()
	l.is(start)
}

func TestNPMPinsWhatTheProjectItselfBundles(t *testing.T) {
	testkit.Slow(t)
	l := newLockLab(t, []string{testkit.Tool(t, "npm"), "--no-audit"}, testkit.Files{
		"package.json": `{"dependencies": {"mid": "1.0.0", "pad": "1.3.0"}, "bundleDependencies": ["mid"]}`,
	})
	npmPinsHold(l, func(*lockLab) {})
}

func TestNPMKeepsTheUsersPatch(t *testing.T) {
	testkit.Slow(t)
	npm := []string{testkit.Node(t, "22.24.0"), testkit.NPMTool(t, "npm", "12.2.3", "npm"), "--no-audit"}
	l := newLockLab(t, npm, testkit.Files{
		"pad.patch": lockLabOwnPatch,
		"package.json": `{"dependencies": {"mid": "1.0.0", "pad": "1.3.0"},
			"patchedDependencies": {"pad@1.3.0": "pad.patch"}}`,
	})
	npmPinsHold(l, func(clone *lockLab) {
		if own := clone.Read("node_modules/pad/own.js"); own != "// mine\n" {
			t.Errorf("the user's patch is lost: %q", own)
		}
	})
}

// Which selector matches a catalog depends on the release, which package.json names.
func TestPNPMCatalogOfANamelessProject(t *testing.T) {
	withPNPM(t, []int{10, 9, 11, 12}, func(t *testing.T, tool []string, major int) {
		l := newLockLab(t, tool, testkit.Files{
			jsWorkspace: "packages: [.]\npmOnFail: ignore\ncatalog:\n  pad: ^1.0.0\n",
			"package.json": `{"packageManager": "pnpm@` + pnpmReleases[major] + `",
				"dependencies": {"mid": "1.0.0", "pad": "catalog:"}}`,
		})
		start := l.sources()
		l.scan("vendored")
		l.installs(true)
		l.leave()
		l.is(start)
	})
}

func TestPNPM12PinsAProjectsPeer(t *testing.T) {
	withPNPM(t, []int{12}, func(t *testing.T, tool []string, major int) {
		l := newLockLab(t, tool, testkit.Files{
			jsWorkspace: "pmOnFail: ignore\n",
			"package.json": `{"packageManager": "pnpm@` + pnpmReleases[major] + `", "peerDependencies": {"pad": "1"},
				"dependencies": {"mid": "1.0.0"}, "devDependencies": {"pad": "^1.3.0"}}`,
		})
		l.scan("vendored")
		l.installs(true)
	})
}

// Both branches add to the same tables of the settings and of pnpm's lock.
func TestTwoBranchesThatEachVendorMerge(t *testing.T) {
	testkit.Slow(t)
	for name, start := range map[string]func(*testing.T) ([]string, testkit.Files){
		"pnpm": func(t *testing.T) ([]string, testkit.Files) { return jsPNPM(jsPNPM12).command(t)[:1], nil },
		"yarn": func(t *testing.T) ([]string, testkit.Files) {
			return []string{testkit.Yarn(t, jsYarn4)}, berryFiles("")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tool, more := start(t)
			files := singleLockedProject()
			files[".gitignore"] = "node_modules\n"
			maps.Copy(files, more)
			l := newLockLab(t, tool, files)
			git := func(args ...string) int {
				identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
				return l.TryExec(testkit.Tool(t, "git"), append(identity, args...)...).Code
			}
			commit := func() {
				git("add", "--all")
				git("commit", "--message", "step")
			}
			git("init", "--initial-branch", "main")
			commit()
			branches := map[string][]string{"a": {"alpha@1.0.0", "pad@1.3.0"}, "b": {"mid@1.0.0", "@x/leaf@1.0.0"}}
			for branch, ids := range branches {
				git("checkout", "-b", branch, "main")
				for _, id := range ids {
					l.Run("get", "pkg:npm/"+id, "--mode", "vendored", "--yes")
				}
				commit()
			}
			git("checkout", "a")
			if git("merge", "b") == 0 || !strings.Contains(l.Read("package.json"), "<<<<<<<") {
				t.Fatal("the merge should conflict in package.json")
			}
			l.Run("fix")
			l.Remove(".git")
			l.installs(true)
			l.Run("vendor", "--revert")
			if got := l.Read("package.json"); got != files["package.json"] {
				t.Errorf("the way back left\n%s", got)
			}
			l.installs(false)
		})
	}
}

// Earlier releases, and the reference client, give Yarn a rule for the bare name.
func TestFixLiftsAResolutionThatHoldsAnUpgradeBack(t *testing.T) {
	testkit.Slow(t)
	files := singleLockedProject()
	maps.Copy(files, berryFiles(""))
	l := newLockLab(t, []string{testkit.Yarn(t, jsYarn4)}, files)
	l.scan("vendored")
	l.replace("package.json", `"pad@npm:1.3.0"`, `"pad"`)
	l.manage("up", "pad@2.0.0")
	l.has("node_modules/pad", patchedPad)
	l.statusFails("asks for pad 2.0.0")
	l.Run("fix")
	l.manage("install")
	l.has("node_modules/pad", newerPad)
}
