package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	jsPNPM10    = "10.28.0"
	jsPNPM12    = "12.30.1"
	jsYarn1     = "1.22.22"
	jsYarn4     = "4.19.0"
	jsBunOld    = "1.3.14"
	jsBunNew    = "1.5.0"
	jsIsolated  = `linker = "isolated"`
	jsWorkspace = "pnpm-workspace.yaml"
)

// skipOlderJSTool leaves a case to the matrix if its name has an older release of a tool.
func skipOlderJSTool(t *testing.T, name string) {
	for _, older := range []string{"pnpm 7", "pnpm 10", "bun 1.3"} {
		if strings.HasPrefix(name, older) {
			testkit.MatrixOnly(t)
		}
	}
}

// Each project has a direct, a transitive and an aliased package to patch, and
// the user's own directory under the aliased one's name and version.
func TestAgentModeInEveryLayout(t *testing.T) {
	testkit.Slow(t)
	for name, m := range map[string]jsManager{
		"npm":               jsNPM(),
		"npm linked":        jsNPM("--install-strategy=linked"),
		"npm install-links": jsNPM("--install-links"),
		"pnpm 7":            jsPNPM("7.33.7"),
		"pnpm 10":           jsPNPM(jsPNPM10),
		"pnpm 12":           jsPNPM(jsPNPM12),
		"pnpm 12 hoisted":   jsPNPM(jsPNPM12).with(jsWorkspace, "nodeLinker: hoisted\n"),
		"pnpm 12 relocated": jsPNPM(jsPNPM12).with(jsWorkspace, "virtualStoreDir: ../virtual\n"),
		"yarn 1":            jsYarn(jsYarn1, ""),
		"yarn 4":            jsYarn(jsYarn4, "node-modules"),
		"yarn 4 pnpm":       jsYarn(jsYarn4, "pnpm"),
		"bun 1.3":           jsBun(jsBunOld, `linker = "hoisted"`),
		"bun 1.3 isolated":  jsBun(jsBunOld, jsIsolated+"\nglobalStore = false"),
		"bun 1.5":           jsBun(jsBunNew, `linker = "hoisted"`),
		"bun 1.5 isolated":  jsBun(jsBunNew, jsIsolated+"\nglobalStore = false"),
		"vlt":               jsVlt(),
		"deno":              jsDeno(),
	} {
		t.Run(name, func(t *testing.T) {
			skipOlderJSTool(t, name)
			t.Parallel()
			const modules = "left-pad is-odd published ms"
			l := newJSLab(t, "left-pad", "is-number", "ms")
			l.depend(jsDependencies + `, "published": "npm:ms@2.0.0", "ms": "file:./mine"`)
			l.Write(testkit.Files{"mine/package.json": `{"name": "ms", "version": "2.0.0"}`, "mine/index.js": l.patches["ms"].Pristine["index.js"]})
			l.install(m)
			before, store := l.Snapshot(".socket"), l.store.Snapshot()

			l.says("scan --mode agent", 0)
			l.loads(modules, "left-pad", "is-number", "ms")
			l.loads("ms")
			if tool := map[string]string{"vlt": "vlt", "deno": "Deno, npm packages"}[name]; tool != "" {
				command := m.command(t)
				command[len(command)-1] = "--version"
				testkit.Proves(t, tool, l.VersionOf(command...), "agent")
			}
			l.says("apply", 0, "already_patched", "first_party_source")
			l.attests("left-pad", "is-number") // not ms, while the user's source goes by that name
			l.store.Unchanged(store)

			l.Run("rollback")
			l.loads(modules)
			l.Unchanged(before, ".socket")
		})
	}
}

func TestAgentModeUnderPnpmPlugAndPlay(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "left-pad", "is-number")
	l.depend(jsDependencies)
	l.install(jsPNPM(jsPNPM10).with(jsWorkspace, "nodeLinker: pnp\nsymlink: false\n"))
	l.Run("scan", "--mode", "agent")
	l.loads("left-pad is-odd", "left-pad", "is-number")
}

func TestAgentModeRefusesYarnPlugAndPlay(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "left-pad")
	l.depend(jsDependencies)
	l.install(jsYarn(jsYarn4, "pnp"))
	l.record("left-pad")
	before := l.Snapshot()
	l.says("scan", 0, "yarn_pnp_unsupported")
	l.says("apply", 1, "yarn_pnp_unsupported", "nodeLinker")
	l.Unchanged(before)
	l.attests()
}

func TestAgentModeOnGlobalPackages(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "is-number")
	pnpm, yarn, bun := jsPNPM(jsPNPM10).command(t)[0], testkit.Yarn(t, jsYarn1), testkit.Bun(t, jsBunNew)
	dirs := []string{filepath.Dir(pnpm), filepath.Dir(yarn), filepath.Dir(bun), l.Path("pnpm"), os.Getenv("PATH")}
	l.Env = append(l.Env, "PATH="+strings.Join(dirs, string(os.PathListSeparator)), "YARN_REGISTRY="+jsRegistry(),
		"npm_config_prefix="+l.Path("npm"), "PNPM_HOME="+l.Path("pnpm"), "YARN_GLOBAL_FOLDER="+l.Path("yarn"), "BUN_INSTALL="+l.Path("bun"))
	l.Exec(testkit.Tool(t, "npm"), "install", "--global", "is-odd@3.0.1")
	l.Exec(pnpm, "add", "--global", "is-odd@3.0.1")
	l.Exec(yarn, "global", "add", "is-odd@3.0.1")
	l.Exec(bun, "add", "--global", "is-odd@3.0.1")
	const modules = "./npm/lib/node_modules/is-odd ./pnpm/global/5/node_modules/is-odd ./yarn/node_modules/is-odd ./bun/install/global/node_modules/is-odd"
	l.record("is-number")

	l.Run("apply", "--global-prefix", l.Path("npm/lib/node_modules"))
	l.loads(modules, "is-number")
	l.Run("apply", "--global")
	l.loads(modules, "is-number", "is-number", "is-number", "is-number")
	l.Run("rollback", "--global")
	l.loads(modules)
}

func TestFilesSymlinkedToACacheAreReplaced(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "left-pad")
	l.depend(jsDependencies)
	l.install(jsBun(jsBunNew, `linker = "hoisted"`), "--backend=symlink")
	before, store := l.Snapshot(".socket"), l.store.Snapshot()
	if file := before["node_modules/left-pad/index.js"]; !strings.HasPrefix(file, "link") {
		t.Fatalf("Bun installed %s", file)
	}
	l.Run("scan", "--mode", "agent")
	l.loads("left-pad", "left-pad")
	l.store.Unchanged(store)
	l.Run("rollback")
	l.Unchanged(before, ".socket")
}

func TestOwnSourceIsLeftAloneInEveryMode(t *testing.T) {
	testkit.Slow(t)
	const members = "packages: [packages/*]\n"
	for name, c := range map[string]struct {
		jsManager
		specifier string
	}{
		"npm workspace":  {jsNPM(), "*"},
		"pnpm workspace": {jsPNPM(jsPNPM12).with(jsWorkspace, members), "workspace:*"},
		"pnpm file":      {jsPNPM(jsPNPM12), "file:lib"},
		"yarn 1 file":    {jsYarn(jsYarn1, ""), "file:lib"},
		"yarn 1 link":    {jsYarn(jsYarn1, ""), "link:lib"},
		"yarn 4 portal":  {jsYarn(jsYarn4, "node-modules"), "portal:./lib"},
		"bun workspace":  {jsBun(jsBunNew, jsIsolated+"\nglobalStore = false"), "workspace:*"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newJSLab(t, "left-pad")
			dir := "lib/"
			if strings.HasSuffix(c.specifier, "*") {
				dir = "packages/lib/"
			}
			fix := l.patches["left-pad"]
			l.Write(testkit.Files{dir + "package.json": `{"name": "left-pad", "version": "1.3.0"}`, dir + "index.js": fix.Pristine["index.js"]})
			l.depend(`"left-pad": "`+c.specifier+`"`, `"workspaces": ["packages/*"]`)
			l.install(c.jsManager)
			before := l.Snapshot(".socket")
			for _, mode := range []string{"hosted", "vendored", "agent"} {
				r := l.Try("scan", "--mode", mode, "--json")
				if !strings.Contains(r.Stdout, "source") && !strings.Contains(r.Stdout, "workspace_member") {
					t.Errorf("%s mode gives no reason:\n%s", mode, r.Output())
				}
				l.Unchanged(before, ".socket")
				l.attests()
			}

			// It is still the user's when it happens to equal the patch.
			l.record("left-pad")
			l.Write(testkit.Files{"node_modules/left-pad/index.js": fix.Patched["index.js"]})
			l.attests()
			l.Run("rollback")
			l.loads("left-pad", "left-pad")
		})
	}
}

// After `npm link` the lock still names the published release, which may be pinned.
func TestLinkedCheckoutIsReportedInEveryMode(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "left-pad")
	checkout := l.neighbour()
	checkout.Write(l.patches["left-pad"].Pristine)
	l.depend(jsDependencies)
	l.install(jsNPM())
	l.store.Write(testkit.Files{"global/lib/.keep": ""})
	l.Exec("npm", "link", checkout.Dir)
	before := checkout.Snapshot()
	for _, mode := range []string{"agent", "hosted", "vendored"} {
		l.says("scan --mode "+mode, 0, "first_party_source", checkout.Dir)
		checkout.Unchanged(before)
		l.attests()
	}
}

func TestRollbackAfterARevisionReturnsWhatWasThere(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "left-pad", "is-number")
	l.depend(jsDependencies)
	l.install(jsNPM())
	l.Write(testkit.Files{"node_modules/left-pad/index.js": "console.log('edited')"})
	before := l.Snapshot(".socket")
	l.record("left-pad", "is-number")
	l.says("apply --strict", 1, "apply_failed")
	l.loads("left-pad is-odd", "edited", "is-number")
	l.says("apply", 0, "content_mismatch_overwritten")

	// As in CI, only node_modules and the committed files carry over.
	l.Remove(".socket/txn")
	l.offer("left-pad", "-2")
	l.offer("is-number", "-2")
	l.record("left-pad", "is-number")
	l.attests()
	l.says("apply --strict", 0)
	l.loads("left-pad is-odd", "left-pad-2", "is-number-2")
	l.Run("rollback")
	l.Unchanged(before, ".socket")
}

func TestEveryCopyMustBePatchedToBeAttested(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "is-number")
	l.depend(jsDependencies + `, "alias": "npm:is-number@6.0.0"`)
	l.install(jsNPM("--install-strategy=nested"))
	l.Run("scan", "--mode", "agent")
	l.loads("alias is-odd", "is-number", "is-number")
	l.attests("is-number")
	for _, dir := range []string{"alias", "is-odd/node_modules/is-number"} {
		l.Write(testkit.Files{"node_modules/" + dir + "/index.js": l.patches["is-number"].Pristine["index.js"]})
		if r := l.attests(); !strings.Contains(r.Stdout, "not_applied") {
			t.Errorf("with %s unpatched:\n%s", dir, r.Output())
		}
		l.Run("apply")
	}
}

func TestEveryLockEntryMustBePinnedToBeAttested(t *testing.T) {
	testkit.Slow(t)
	l := newJSLab(t, "is-number")
	l.depend(jsDependencies + `, "alias": "npm:is-number@6.0.0"`)
	l.install(jsNPM())
	alias := jsonedit.Get(l.Read("package-lock.json"), "packages", "node_modules/alias").Raw
	l.Remove("node_modules")
	for _, mode := range []string{"hosted", "vendored"} {
		l.Run("scan", "--mode", mode)
		l.Exec("npm", "ci")
		l.attests("is-number")
		l.Write(testkit.Files{"package-lock.json": jsonedit.Set(l.Read("package-lock.json"), alias, "packages", "node_modules/alias")})
		l.attests()
	}
}
