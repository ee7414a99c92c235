package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// inGlobalStores runs a test under each package manager that has one.
func inGlobalStores(t *testing.T, test func(t *testing.T, shared jsManager)) {
	testkit.Slow(t)
	const pnpm = "enableGlobalVirtualStore: true\npackages: [packages/*]\n"
	byVariable := jsBun(jsBunNew, jsIsolated)
	byVariable.env = []string{"BUN_INSTALL_GLOBAL_STORE=1"}
	for name, m := range map[string]jsManager{
		"pnpm 10": jsPNPM(jsPNPM10).with(jsWorkspace, pnpm),
		"pnpm 12": jsPNPM(jsPNPM12).with(jsWorkspace, pnpm),
		"bun 1.3": jsBun(jsBunOld, jsIsolated+"\nglobalStore = true"),
		"bun 1.5": byVariable,
	} {
		t.Run(name, func(t *testing.T) {
			skipOlderJSTool(t, name)
			t.Parallel()
			test(t, m)
		})
	}
}

func TestGlobalStoreIsNeverWritten(t *testing.T) {
	inGlobalStores(t, func(t *testing.T, m jsManager) {
		l := newJSLab(t, "left-pad", "is-number")
		l.depend(jsDependencies)
		l.install(m)
		refuses := func(commands ...string) {
			t.Helper()
			before := l.store.Snapshot()
			for _, command := range commands {
				l.says(command, 1, l.store.Dir, "--unshare", "left-pad")
			}
			l.store.Unchanged(before)
		}
		refuses("scan --mode agent", "apply", "apply --dry-run", "apply --force")
		l.says("apply", 1, "--mode native`, or run apply --unshare")
		if got := l.Try("apply", "--json").JSON(`events.#(errorCode=="apply_failed")#.action`).Raw; strings.Count(got, "failed") != 2 {
			t.Errorf("the direct and the transitive package gave %s", got)
		}
		l.attests()
		l.Run("rollback") // there is nothing to write

		// Someone else has patched the store.
		l.Write(testkit.Files{"node_modules/left-pad/index.js": l.patches["left-pad"].Patched["index.js"]})
		refuses("apply", "rollback", "rollback --dry-run")
	})
}

func TestUnknownStoreIsRefused(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "left-pad")
	entry := &testkit.Project{T: t, Dir: l.store.Path("0f/node_modules/left-pad")}
	entry.Write(l.patches["left-pad"].Pristine)
	l.Write(testkit.Files{"node_modules/.keep": ""})
	if err := os.Symlink(entry.Dir, l.Path("node_modules/left-pad")); err != nil {
		t.Fatal(err)
	}
	l.record("left-pad")
	l.says("apply", 1, "apply_failed", entry.Dir)
	l.says("apply --unshare", 1, "cannot be unshared")
	l.loads("left-pad")
}

func TestUnshare(t *testing.T) {
	inGlobalStores(t, func(t *testing.T, m jsManager) {
		const modules = "left-pad is-odd ./packages/member"
		l := newJSLab(t, "is-odd", "is-number", "semver")
		l.depend(jsDependencies+`, "semver": "5.7.2"`, `"workspaces": ["packages/*"]`)
		l.Write(testkit.Files{
			"packages/member/package.json": `{"name": "member", "dependencies": {"alias": "npm:is-odd@3.0.1"}}`,
			"packages/member/index.js":     "require('alias')",
		})
		l.install(m)
		before, store := l.Snapshot(".socket"), l.store.Snapshot()
		command := func() string { return l.Exec(l.Path("node_modules/.bin/semver"), "1.0.0").Stdout }

		l.record("is-number")
		l.Run("apply", "--unshare", "--dry-run")
		l.Unchanged(before, ".socket")
		l.Run("apply", "--unshare")
		l.loads(modules, "is-number")
		l.says("apply", 0, "already_patched")

		l.record("is-odd", "semver")
		l.Run("apply", "--unshare")
		l.loads(modules, "is-odd", "is-number")
		l.attests("is-odd", "is-number", "semver")
		if got := command(); got != "semver\n1.0.0\n" {
			t.Errorf("the command prints %q", got)
		}
		l.store.Unchanged(store)

		l.Run("rollback", l.patches["is-odd"].UUID)
		l.loads(modules, "is-number")
		l.Run("rollback")
		l.Unchanged(before, ".socket")

		// An install may or may not take the links back; either way a rerun mends it.
		l.Run("apply", "--unshare")
		l.install(m)
		l.Run("apply", "--unshare")
		l.loads(modules, "is-odd", "is-number")

		// The member's link is left dangling.
		l.Remove("node_modules")
		l.install(m)
		l.loads(modules)
		l.attests()
	})
}

func TestHostedPinIsAttestedOnlyOnceInstalled(t *testing.T) {
	inGlobalStores(t, func(t *testing.T, m jsManager) {
		l := newJSLab(t, "left-pad", "is-number")
		l.depend(jsDependencies)
		l.install(m)
		other := l.neighbour()
		other.depend(jsDependencies)
		other.install(m)

		l.Run("scan", "--mode", "hosted")
		if r := l.attests(); strings.Count(r.Stdout, `"not_applied"`) != 2 {
			t.Errorf("before the install:\n%s", r.Output())
		}
		// Installing over the old tree leaves its entries behind.
		m.files = nil
		l.install(m, "--frozen-lockfile")
		l.loads("left-pad is-odd", "left-pad", "is-number")
		l.attests("left-pad", "is-number")
		other.loads("left-pad is-odd")
	})
}
