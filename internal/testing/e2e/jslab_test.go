package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A jsManager installs with one release of a tool, and one layout.
type jsManager struct {
	// command returns the program and its arguments.
	command func(testing.TB) []string
	files   testkit.Files
	env     []string
}

func (m jsManager) with(name, text string) jsManager {
	m.files = testkit.Files{name: text}
	return m
}

func jsNPM(flags ...string) jsManager {
	return jsManager{command: func(t testing.TB) []string { return append([]string{testkit.Tool(t, "npm"), "install"}, flags...) }}
}

func jsPNPM(version string) jsManager {
	return jsManager{command: func(t testing.TB) []string {
		if strings.HasPrefix(version, "12.") { // a native program, which an install script would put in place
			platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
			return []string{filepath.Join(testkit.NPMPackage(t, "@pnpm/exe."+platform, version), "pnpm"), "install"}
		}
		return []string{testkit.NPMTool(t, "pnpm", version, "pnpm"), "install"}
	}}
}

// jsYarn takes no linker for Yarn classic.
func jsYarn(version, linker string) jsManager {
	env := []string{"YARN_REGISTRY=" + jsRegistry()}
	if linker != "" {
		env = []string{"YARN_NPM_REGISTRY_SERVER=" + jsRegistry(), "YARN_NODE_LINKER=" + linker}
	}
	return jsManager{
		command: func(t testing.TB) []string { return []string{testkit.Yarn(t, version), "install"} },
		files:   testkit.Files{"yarn.lock": ""},
		env:     env,
	}
}

func jsBun(version, settings string) jsManager {
	m := jsManager{command: func(t testing.TB) []string { return []string{testkit.Bun(t, version), "install", "--ignore-scripts"} }}
	return m.with("bunfig.toml", "[install]\n"+settings+"\n")
}

func jsVlt() jsManager {
	return jsManager{command: func(t testing.TB) []string {
		return []string{testkit.Node(t, "22.24.0"), testkit.NPMTool(t, "vlt", "1.0.0-rc.23", "vlt"), "install"}
	}}
}

func jsDeno() jsManager {
	return jsManager{command: func(t testing.TB) []string {
		platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
		if runtime.GOOS == "linux" {
			platform += "-glibc"
		}
		return []string{filepath.Join(testkit.NPMPackage(t, "@deno/"+platform, "2.9.6"), "deno"), "install"}
	}}
}

// A jsLab is a project, its machine's store and a feed. Each patch makes its
// package print its name when loaded, so Node itself says what is patched.
type jsLab struct {
	*testkit.Project
	store   *testkit.Project
	feed    *testkit.Feed
	patches map[string]*testkit.Patch
}

// is-odd brings is-number.
const jsDependencies = `"left-pad": "1.3.0", "is-odd": "3.0.1"`

func newJSLab(t *testing.T, names ...string) *jsLab {
	l := &jsLab{store: testkit.NewProject(t, nil), feed: testkit.NewFeed(t), patches: map[string]*testkit.Patch{}}
	l.Project = testkit.NewProject(t, l.feed)
	for _, name := range names {
		l.offer(name, "")
	}
	l.Env = append(l.Env,
		"DO_NOT_TRACK=1", "npm_config_ignore_scripts=true", "npm_config_prefer_offline=true",
		"npm_config_prefix="+l.store.Path("global"), "XDG_CACHE_HOME="+jsScratch(t), "XDG_DATA_HOME="+jsScratch(t),
		"npm_config_store_dir="+l.store.Dir, "pnpm_config_store_dir="+l.store.Dir, "npm_config_package_import_method=hardlink",
		"YARN_CACHE_FOLDER="+l.store.Dir, "YARN_GLOBAL_FOLDER="+l.store.Dir, "YARN_ENABLE_TELEMETRY=0",
		"BUN_INSTALL_CACHE_DIR="+l.store.Dir,
		"DENO_DIR="+l.store.Dir, "DENO_NO_UPDATE_CHECK=1", "VLT_TELEMETRY=0")
	return l
}

// offer adds a patch to the feed. Its package prints its name and the revision.
func (l *jsLab) offer(name, revision string) {
	release := map[string]struct{ version, main string }{
		"left-pad": {"1.3.0", "index.js"}, "is-odd": {"3.0.1", "index.js"}, "is-number": {"6.0.0", "index.js"},
		"ms": {"2.0.0", "index.js"}, "semver": {"5.7.2", "semver.js"},
	}[name]
	published := &testkit.Project{T: l.T, Dir: testkit.NPMPackage(l.T, name, release.version)}
	pristine := published.ReadTree(".")
	changes := testkit.Files{release.main: pristine[release.main] + "\nconsole.log('" + name + revision + "')\n"}
	l.patches[name] = testkit.MakePatch(l.T, "pkg:npm/"+name+"@"+release.version, pristine, changes)
	l.feed.Add(l.patches[name])
}

// neighbour returns another project on the same machine.
func (l *jsLab) neighbour() *jsLab {
	other := *l
	other.Project = testkit.NewProject(l.T, l.feed)
	other.Env = l.Env
	return &other
}

func (l *jsLab) depend(dependencies string, fields ...string) {
	fields = append(fields, `"name": "app", "version": "1.0.0", "private": true, "dependencies": {`+dependencies+`}`)
	l.Write(testkit.Files{"package.json": "{" + strings.Join(fields, ", ") + "}\n"})
}

func (l *jsLab) install(m jsManager, flags ...string) {
	l.T.Helper()
	for name, text := range m.files {
		if text != "" || !l.Exists(name) {
			l.Write(testkit.Files{name: text})
		}
	}
	command := append(m.command(l.T), flags...)
	l.With(m.env...).Exec(command[0], command[1:]...)
}

// record puts patches in the manifest without applying them.
func (l *jsLab) record(names ...string) {
	l.T.Helper()
	for _, name := range names {
		l.Run("get", l.patches[name].UUID, "--save-only")
	}
}

// loads requires the modules, and expects exactly the named patches to run.
func (l *jsLab) loads(modules string, want ...string) {
	l.T.Helper()
	args := []string{"-e", "for (const name of process.argv.slice(1)) require(name)"}
	if l.Exists(".pnp.cjs") {
		args = append(args, "-r", "./.pnp.cjs")
	}
	got := strings.Fields(l.Exec("node", append(args, strings.Fields(modules)...)...).Stdout)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		l.T.Fatalf("loading %s runs the patches of %v, want %v", modules, got, want)
	}
}

// attests expects a VEX document for exactly the named patches.
func (l *jsLab) attests(want ...string) testkit.Result {
	l.T.Helper()
	if name := ".socket/manifest.json"; l.Exists(name) { // in place of an install hook
		var manifest map[string]any
		if err := json.Unmarshal([]byte(l.Read(name)), &manifest); err != nil {
			l.T.Fatal(err)
		}
		manifest["setup"] = map[string]any{"manual": []string{"npm"}}
		text, _ := json.Marshal(manifest)
		l.Write(testkit.Files{name: string(text)})
	}
	output := filepath.Join(l.T.TempDir(), "vex.json")
	r := l.Try("vex", "--json", "--output", output)
	document, _ := os.ReadFile(output)
	for name, patch := range l.patches {
		attested := gjson.GetBytes(document, `statements.#(vulnerability.name=="`+patch.GHSA+`")`).Exists()
		if attested != slices.Contains(want, name) {
			l.T.Fatalf("%s is attested: %v\n%s", name, attested, r.Output())
		}
	}
	return r
}

// says runs a command and expects an exit code and some words.
func (l *jsLab) says(command string, code int, words ...string) {
	l.T.Helper()
	r := l.Try(append(strings.Fields(command), "--json")...)
	if r.Code != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.Output(), word) }) {
		l.T.Fatalf("%s: want exit %d and %q, got %d:\n%s", command, code, words, r.Code, r.Output())
	}
}

// jsScratch is a directory that a tool may still be writing to as the test
// ends, as vlt does from a detached process.
func jsScratch(t *testing.T) string {
	dir, err := os.MkdirTemp("", "js-cache-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// jsRegistry is npm's registry, for Yarn, which has a default of its own.
var jsRegistry = sync.OnceValue(func() string {
	out, _ := exec.Command("npm", "config", "get", "registry").Output()
	return strings.TrimRight(string(out), "/\r\n")
})
