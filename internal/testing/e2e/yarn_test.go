package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// yarnMonorepo asks for pad 1.3.0 by range, by alias and beside another version,
// for @x/num through odd, and for an optional package that names its platforms.
var yarnMonorepo = testkit.Files{
	"package.json": `{
  "name": "app",
  "private": true,
  "workspaces": [
    "web"
  ],
  "dependencies": {
    "alias": "npm:pad@1.3.0",
    "odd": "3.0.1",
    "pad": "^1.3.0"
  },
  "optionalDependencies": {
    "native": "1.0.0"
  }
}
`,
	"web/package.json": `{"name": "web", "version": "1.0.0", "dependencies": {"pad": "2.0.0"}}`,
	"check.js": `const from = name => require('module').createRequire(require.resolve(name));
console.log([require('pad'), require('alias'), from('odd')('@x/num'), require('native'), from('./web/package.json')('pad')].join(', '));`,
}

const (
	monorepoPublished = "pad@1.3.0, pad@1.3.0, @x/num@6.0.0, native@1.0.0, pad@2.0.0"
	monorepoPatched   = "pad@1.3.0 patched, pad@1.3.0 patched, @x/num@6.0.0 patched, native@1.0.0 patched, pad@2.0.0"
)

// yarnApp has only what the reference client can pin.
var yarnApp = testkit.Files{
	"package.json": "{\n  \"name\": \"app\",\n  \"dependencies\": {\n    \"@x/num\": \"6.0.0\",\n    \"odd\": \"3.0.1\"\n  }\n}\n",
	"check.js":     "console.log(require('@x/num'))",
}

const (
	appPublished = "@x/num@6.0.0"
	appPatched   = "@x/num@6.0.0 patched"
)

func eachYarn(t *testing.T, test func(t *testing.T, version string), versions ...string) {
	testkit.Slow(t)
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			if version == yarnOldBerry {
				testkit.MatrixOnly(t)
			}
			t.Parallel()
			test(t, version)
		})
	}
}

func TestYarnModes(t *testing.T) {
	eachYarn(t, func(t *testing.T, version string) {
		testkit.Proves(t, "Yarn", version, "agent", "vendored", "hosted")
		l := newYarnLab(t, version, yarnMonorepo)
		start := l.wiring()
		l.scan("agent")
		l.loads(monorepoPatched)

		l.scan("hosted")
		hosted := l.wiring()
		l.frozen(monorepoPatched)
		l.Run("vendor")
		l.frozen(monorepoPatched)
		l.Run("status")
		l.scan("hosted")
		l.expectWiring(hosted)
		l.Run("rollback", "--yes")
		l.expectWiring(start)
		l.loads(monorepoPublished)

		l.Run("vendor", "--vendor-source", "build")
		l.frozen(monorepoPatched)
		l.Run("apply", "--unpin")
		l.expectWiring(start)
		l.loads(monorepoPatched)
	}, yarnClassic, yarnOldBerry, yarnBerry)
}

func TestYarnPlugAndPlay(t *testing.T) {
	testkit.Slow(t)
	files := maps.Clone(yarnMonorepo)
	files[".yarnrc.yml"] = "nodeLinker: pnp\n"
	l := newYarnLab(t, yarnBerry, files)
	start := l.wiring()
	if r := l.Try("scan", "--mode", "agent", "--yes", "--json"); r.Code != 1 || !strings.Contains(r.Stdout, "yarn_pnp_unsupported") {
		t.Fatalf("agent mode exited with %d:\n%s", r.Code, r.Output())
	}
	for _, mode := range []string{"hosted", "vendored"} {
		l.scan(mode)
		l.frozen(monorepoPatched)
	}
	l.Run("vendor", "--revert")
	l.expectWiring(start)
}

func TestYarnCRLF(t *testing.T) {
	eachYarn(t, func(t *testing.T, version string) {
		l := newYarnLab(t, version, yarnMonorepo)
		start := l.wiring()
		for name, text := range start {
			start[name] = strings.ReplaceAll(text, "\n", "\r\n")
		}
		l.Write(start)
		l.scan("vendored")
		l.frozen(monorepoPatched)
		l.Run("vendor", "--revert")
		l.expectWiring(start)
	}, yarnClassic, yarnBerry)
}

// The way back must give the lock that Yarn would have written had there been no pin.
func TestYarnRewritesThePinnedLock(t *testing.T) {
	eachYarn(t, func(t *testing.T, version string) {
		l := newYarnLab(t, version, yarnApp)
		for _, step := range []struct{ mode, spec string }{{"vendored", "~6.0.0"}, {"hosted", "6.x"}} {
			l.scan(step.mode)
			l.Write(testkit.Files{"package.json": strings.NewReplacer(`"6.0.0"`, `"`+step.spec+`"`, `"~6.0.0"`, `"`+step.spec+`"`).Replace(l.Read("package.json"))})
			l.yarn("install")
			l.Run("remove", l.fixes[1].PURL, "--yes")
			l.frozen(appPublished)
		}
	}, yarnClassic, yarnBerry)
}

func TestYarnWithoutLedger(t *testing.T) {
	eachYarn(t, func(t *testing.T, version string) {
		l := newYarnLab(t, version, yarnApp)
		start := l.wiring()
		l.scan("vendored")
		l.Remove(".socket/vendor/state.json")
		if r := l.Run("vendor", "--revert", "--json"); !strings.Contains(r.Stdout, "lock_original_unknown") {
			t.Fatalf("no warning of the lost digest:\n%s", r.Output())
		}
		if version == yarnClassic {
			l.frozen(appPublished)
			return
		}
		l.yarn("install")
		l.loads(appPublished)
		l.expectWiring(start)
	}, yarnClassic, yarnBerry)
}

// package.json gains its rules before the lock changes and loses them after,
// so a crash leaves them beside a lock that does not answer them.
func TestYarnBerryBetweenItsFiles(t *testing.T) {
	testkit.Slow(t)
	l := newYarnLab(t, yarnBerry, yarnApp)
	l.scan("hosted")
	hosted := l.Read("yarn.lock")
	l.Run("vendor")
	l.Write(testkit.Files{"yarn.lock": hosted})
	if r := l.tryYarn("install", "--immutable"); r.Code == 0 {
		t.Fatalf("an immutable install succeeded:\n%s", r.Output())
	}
	l.yarn("install")
	l.loads(appPatched)
}

func TestYarnBerryKeepsTheUsersPatch(t *testing.T) {
	testkit.Slow(t)
	files := maps.Clone(yarnApp)
	files["package.json"] = `{"name": "app", "dependencies": {"@x/num": "patch:@x/num@npm%3A6.0.0#./own.patch", "odd": "3.0.1"}}`
	files["own.patch"] = "diff --git a/index.js b/index.js\n--- a/index.js\n+++ b/index.js\n@@ -1 +1,2 @@\n module.exports = '@x/num@6.0.0';\n+module.exports += ' mine';\n"
	l := newYarnLab(t, yarnBerry, files)
	start := l.wiring()
	for mode, refusal := range map[string]string{
		"hosted": "redirect_yarn_berry_unsupported_protocol", "vendored": "vendor_override_conflict", "agent": "your package manager applies",
	} {
		if r := l.Try("scan", "--mode", mode, "--yes", "--json"); !strings.Contains(r.Output(), refusal) {
			t.Errorf("%s mode exited with %d:\n%s", mode, r.Code, r.Output())
		}
		l.expectWiring(start)
	}
	l.loads("@x/num@6.0.0 mine")
}

func TestYarnLeavesTheUsersSource(t *testing.T) {
	eachYarn(t, func(t *testing.T, version string) {
		l := newYarnLab(t, version, testkit.Files{
			"package.json":      `{"name": "app", "dependencies": {"mine": "file:./mine", "odd": "3.0.1", "pad": "link:./pad"}}`,
			"mine/package.json": `{"name": "@x/num", "version": "6.0.0"}`,
			"mine/index.js":     "module.exports = 'my num'",
			"pad/package.json":  `{"name": "pad", "version": "1.3.0"}`,
			"pad/index.js":      "module.exports = 'my pad'",
			"check.js":          "console.log(require('mine'), require('pad'), require('@x/num'))",
		})
		if r := l.Try("scan", "--mode", "vendored", "--yes", "--json"); !strings.Contains(r.Stdout, "your own source") {
			t.Errorf("the user's source is not reported:\n%s", r.Output())
		}
		l.frozen("my num my pad " + appPatched)
	}, yarnClassic, yarnBerry)
}

// Each client must take up, and take back, what the other has pinned.
func TestYarnAndTheReferenceClient(t *testing.T) {
	eachYarn(t, func(t *testing.T, version string) {
		l := newYarnLab(t, version, yarnApp)
		reference, start := testkit.Reference(t), l.wiring()
		for mode, undo := range map[string][]string{"hosted": {"rollback", "--yes"}, "vendored": {"vendor", "--revert"}} {
			l.Exec(reference, "scan", "--mode", mode, "--yes", "--vendor-source", "build")
			if maps.Equal(l.wiring(), start) {
				t.Fatalf("the reference client pinned nothing in %s mode", mode)
			}
			l.Run(undo...)
			l.expectWiring(start)
			l.Remove(".socket")
		}
		l.scan("vendored")
		l.Exec(reference, "vendor", "--revert")
		l.expectWiring(start)
		l.scan("hosted")
		l.Exec(reference, "scan", "--mode", "vendored", "--yes", "--vendor-source", "build")
		l.Exec(reference, "vendor", "--revert")
		l.expectWiring(start)
	}, yarnClassic, yarnBerry)
}
