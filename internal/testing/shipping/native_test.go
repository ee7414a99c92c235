package shipping

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const unzipped = "nodeLinker: node-modules\n"

var npm12 = tool{name: "npm", version: "12.2.3"}

func yarn(version, settings string) tool {
	return tool{name: "yarn", version: version, settings: settings}
}

func each(t *testing.T, tools []tool, test func(*testing.T, *lab)) {
	for _, m := range tools {
		t.Run(m.String(), func(t *testing.T) {
			testkit.Slow(t)
			test(t, newLab(t, m))
		})
	}
}

func (l *lab) scan(mode string) {
	l.T.Helper()
	l.Run("scan", "--mode", mode, "--unpin", "--yes")
}

func (l *lab) failsWith(code string, args ...string) {
	l.T.Helper()
	if r := l.Try(append(args, "--json")...); r.Code != 1 || !strings.Contains(r.Stdout, `"`+code+`"`) {
		l.T.Fatalf("%v exits %d, and should fail with %s:\n%s", args, r.Code, code, r.Output())
	}
}

func (l *lab) is(want testkit.Files) {
	l.T.Helper()
	got := l.sources()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if got[name] != want[name] {
			l.T.Errorf("%s", udiff.Unified(name, name, want[name], got[name]))
		}
	}
}

// checkout commits the project, clones it as git for Windows would, and installs from the lock on empty caches.
func (l *lab) checkout() *testkit.Project {
	l.T.Helper()
	clone := testkit.NewProject(l.T, nil)
	clone.Env = l.withEmptyCaches().Env
	l.commit()
	clone.Exec("git", "clone", "-q", "-c", "core.autocrlf=true", l.Dir, ".")
	clone.Exec("sh", "-ec", l.tool.frozen())
	return clone
}

func (l *lab) commit() {
	l.T.Helper()
	testkit.Tool(l.T, "git")
	l.sh("git init -q -b main; git config user.name Test; git config user.email test@example.invalid")
	l.Write(testkit.Files{".git/info/exclude": "node_modules\n.yarn\n.pnp.*\n*.patch\n"})
	l.sh("git add -A; git commit -q --allow-empty -m change")
}

func TestNativeThereAndBack(t *testing.T) {
	tools := append([]tool{pnpm10, bun, npm12}, testkit.Versions(yarn("4.19.0", "compressionLevel: mixed\n"),
		tool{name: "pnpm", version: "8.15.9"}, tool{name: "pnpm", version: "9.15.9"},
		tool{name: "pnpm", version: "11.29.1"}, tool{name: "pnpm", version: "12.30.1"},
		tool{name: "bun", version: "1.3.14"}, yarn("2.4.2", ""), yarn("3.8.7", ""), yarn("4.0.2", unzipped))...)
	each(t, tools, func(t *testing.T, l *lab) {
		l.depend(map[string]string{"alias": "npm:leaf@1.0.0", "leaf": "1.0.0", "user": "^1.0.0"})
		changes := testkit.Files{"index.js": fixed, "bare.js": "one\nthree", "new ü.js": "new\n"}
		if l.tool.String() != "bun@1.3.14" { // which cannot make a directory
			changes["lib/new.js"] = "new\n"
		}
		if l.tool.name != "yarn" {
			changes["dos.js"] = "one\r\nthree\r\n"
		}
		revised := l.offer("leaf", changes)
		l.install()
		l.publish("@s/deep", "1.0.0", "1.0.1") // which the way back must not drift to
		before := l.sources()

		l.scan("native")
		l.failsWith(codes.NativeInstallNeeded, "status")
		l.Run("undo", "--yes")
		l.is(before)
		l.scan("native")
		l.install()
		l.Run("status")
		l.Run("get", revised.UUID, "--mode", "native", "--yes")
		l.install()
		l.loads(l.Project, "fixed")
		if got := l.Run("vex", "--product", "pkg:npm/app@1").JSON("statements.#").Int(); got != 2 {
			t.Errorf("vex makes %d statements", got)
		}
		wired := l.sources()
		l.Run("get", revised.UUID, "--mode", "native", "--yes")
		l.is(wired)

		clone := l.checkout()
		l.loads(clone, "fixed")
		clone.Run("status")

		l.Run("remove", "leaf", "--yes")
		l.Run("rollback", "--yes")
		l.is(before)
		if l.Exists(".socket/native") {
			t.Errorf("left behind: %v", l.ReadTree(".socket/native"))
		}
		l.install()
		l.is(before)
		l.loads(l.Project, "flawed")
	})
}

func TestNativeToAndFromEveryMode(t *testing.T) {
	each(t, testkit.Versions(bun, pnpm10, npm12, yarn("4.19.0", unzipped)), func(t *testing.T, l *lab) {
		l.install()
		before := l.sources()
		for _, mode := range []string{"native", "vendored", "native", "hosted", "native", "agent", "native"} {
			if mode == "hosted" && l.tool.name == "yarn" {
				continue // the feed has no digest of Yarn's zip
			}
			l.scan(mode)
			l.install()
			if mode == "agent" {
				l.Run("apply", "--offline")
			}
			modes := l.Run("status", "--json").JSON("events.#.details.mode").String()
			if modes != `["`+mode+`","`+mode+`"]` {
				t.Fatalf("in %s mode, status has %s", mode, modes)
			}
			l.loads(l.Project, "fixed")
		}
		l.Run("rollback", "--yes")
		l.is(before)
	})
}

func TestNativeIsCarriedByDeployTools(t *testing.T) {
	each(t, testkit.Versions(pnpm10, bun, npm12, yarn("4.19.0", unzipped)), func(_ *testing.T, l *lab) {
		l.useTurbo()
		l.install()
		l.scan("native")
		l.install()
		pruned := withoutOurLines(testkit.Recipe(t, "turbo prune"))
		l.loads(l.build(strings.Replace(pruned, pnpm10.frozen(), l.tool.frozen(), 1)), "fixed")
		if l.tool.name == "pnpm" {
			l.loads(l.build(withoutOurLines(testkit.Recipe(t, "pnpm deploy"))), "fixed")
		}
	})
}

func TestFixMendsNativeMode(t *testing.T) {
	each(t, testkit.Versions(pnpm10, bun, npm12, yarn4), func(t *testing.T, l *lab) {
		l.install()
		plain := l.sources()
		l.scan("native")
		l.install()
		wired, stored := l.sources(), l.ReadTree(".socket/native")
		mend := func(code string) {
			t.Helper()
			l.failsWith(code, "status")
			l.Run("fix", "--yes")
			l.install()
			l.Run("status")
		}

		l.Remove(".socket/native/state.json")
		mend(codes.NativeDiffDamaged)
		for name := range stored {
			if strings.HasPrefix(name, "leaf") {
				l.Write(testkit.Files{".socket/native/" + name: ownDiff})
			}
		}
		mend(codes.NativeDiffDamaged)
		l.is(wired)

		l.Write(plain)
		mend(codes.NotPinned)
		l.is(wired)

		// The new version has the flawed file, so the patch follows it.
		l.publish("leaf", "1.0.0", "1.0.2")
		l.depend(map[string]string{"leaf": "1.0.2", "user": "^1.0.0"})
		if l.tool.name == "pnpm" || l.tool.name == "npm" {
			l.failsWith(codes.PinHoldsBack, "status")
			l.Run("fix", "--yes")
		}
		l.install()
		mend(codes.PatchLeftBehind)
		l.loads(l.checkout(), "fixed")
	})
}

func TestTwoBranchesEachAddANativePatch(t *testing.T) {
	each(t, testkit.Versions(pnpm10, bun, npm12, yarn4), func(_ *testing.T, l *lab) {
		l.install()
		l.commit()
		l.sh("git branch other")
		for _, step := range [][2]string{{"other", "leaf"}, {"main", "@s/deep"}} {
			l.sh("git checkout -q " + step[0])
			l.Run("get", step[1], "--mode", "native", "--yes")
			l.install()
			l.commit()
		}
		l.sh("! git merge -q other")
		l.Run("fix", "--yes")
		l.install()
		l.Run("status")
		l.loads(l.checkout(), "fixed")
	})
}

func TestNativeKeepsTheUsersOwnPatch(t *testing.T) {
	each(t, testkit.Versions(bun, pnpm10, npm12, yarn("4.19.0", unzipped)), func(t *testing.T, l *lab) {
		file, own := "package.json", `"patchedDependencies": {"leaf@1.0.0": "own.diff"}`
		switch l.tool.name {
		case "yarn":
			own = `"resolutions": {"leaf": "patch:leaf@npm%3A1.0.0#~/own.diff"}`
		case "pnpm":
			own = `"pnpm": {"patchedDependencies": {"leaf": "own.diff"}}`
		}
		l.Write(testkit.Files{"own.diff": ownDiff, file: strings.Replace(l.Read(file), "{\n", "{\n  "+own+",\n", 1)})
		l.install()
		before := l.sources()
		l.failsWith(codes.NativeOwnPatch, "scan", "--mode", "native", "--yes")
		l.install()
		if got := l.Run("status", "--json").JSON("events.#.purl").String(); got != `["pkg:npm/@s/deep@1.0.0"]` {
			t.Errorf("the project has the patches %s", got)
		}
		l.Run("rollback", "--yes")
		l.is(before)

		// The refusal's advice gives the package both.
		l.install()
		l.Run("import", "--switch", "--yes")
		l.scan("native")
		l.install()
		l.Run("status")
		l.loads(l.Project, "fixed")
		for name, diff := range l.ReadTree(".socket/native") {
			if strings.HasPrefix(name, "leaf") && !strings.Contains(diff, "+// mine") {
				t.Errorf("%s has lost the user's change:\n%s", name, diff)
			}
		}
	})
}

func TestYarnsOwnRulesAndNewRanges(t *testing.T) {
	tools := testkit.Versions(yarn("4.19.0", "compressionLevel: mixed\n"), yarn("3.8.7", ""))
	each(t, tools, func(t *testing.T, l *lab) {
		const rule = "{\n  \"resolutions\": {\n    \"@s/deep\": \"~1.0.0\"\n  },\n"
		l.Write(testkit.Files{"package.json": strings.Replace(l.Read("package.json"), "{\n", rule, 1)})
		l.install()
		before := l.sources()
		if said := l.Try("scan", "--mode", "hosted", "--yes").Stderr; !strings.Contains(said, "--mode native") {
			t.Errorf("the refusal does not name native mode:\n%s", said)
		}
		l.scan("native")
		l.install()
		l.Run("status")

		l.depend(map[string]string{"leaf": "^1.0.0", "user": "^1.0.0"})
		l.install()
		l.failsWith(codes.NotPinned, "status")
		l.Run("fix", "--yes")
		l.install()
		l.Run("status")
		l.loads(l.Project, "fixed")

		l.depend(map[string]string{"leaf": "1.0.0", "user": "^1.0.0"})
		l.install()
		l.Run("rollback", "--yes")
		l.is(before)
	})
}

func TestNativeRefusesAnNPMThatWouldIgnoreIt(t *testing.T) {
	each(t, []tool{npm11}, func(_ *testing.T, l *lab) {
		l.install()
		before := l.sources()
		l.failsWith(codes.NativeUnsupported, "scan", "--mode", "native", "--yes")
		l.is(before)
	})
}
