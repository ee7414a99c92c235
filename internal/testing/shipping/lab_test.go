package shipping

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	flawed = "// one\n// two\n// three\n// four\nexports.state = 'flawed'\n"
	fixed  = "// one\n// two\n// three\n// four\nexports.state = 'fixed'\n"
	// ownDiff is a patch of the user's own, for any of the packages.
	ownDiff = "diff --git a/own.js b/own.js\n--- a/own.js\n+++ b/own.js\n@@ -1 +1 @@\n-// published\n+// mine\n"
)

// A tool is one version of a package manager.
type tool struct {
	name, version string
	// settings are lines for Yarn's file.
	settings string
}

var (
	npm11  = tool{name: "npm", version: "11.19.1"}
	pnpm10 = tool{name: "pnpm", version: "10.28.0"}
	yarn4  = tool{name: "yarn", version: "4.19.0"}
	bun    = tool{name: "bun", version: "1.5.0"}
)

func (m tool) String() string { return m.name + "@" + m.version }

func (m tool) program(t testing.TB) string {
	switch {
	case m.name == "yarn":
		return testkit.Yarn(t, m.version)
	case m.name == "bun":
		return testkit.Bun(t, m.version)
	case m.name == "pnpm" && strings.HasPrefix(m.version, "12."):
		platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
		return filepath.Join(testkit.NPMPackage(t, "@pnpm/exe."+platform, m.version), "pnpm")
	}
	return testkit.NPMTool(t, m.name, m.version, m.name)
}

func (m tool) frozen() string {
	if command := map[string]string{"npm": "npm ci", "yarn": "yarn install --immutable"}[m.name]; command != "" {
		return command
	}
	return m.name + " install --frozen-lockfile"
}

// A lab is a workspace whose member web uses leaf and, through user, @s/deep.
// It has a registry and a feed of its own, with patches for those two.
type lab struct {
	*testkit.Project
	tool     tool
	feed     *testkit.Feed
	registry *httptest.Server
	answers  map[string][]byte
	// authorization, if set, is what the registry asks of each request.
	authorization string
}

func packageFiles(name, version string) testkit.Files {
	dependencies := ""
	if name == "user" {
		dependencies = `, "dependencies": {"@s/deep": "^1.0.0"}`
	}
	return testkit.Files{
		"package.json": fmt.Sprintf("{\n  \"name\": %q, \"version\": %q%s\n}\n", name, version, dependencies),
		"index.js":     flawed + map[string]string{"1.0.1": "// newer\n"}[version],
		"own.js":       "// published\n",
		"bare.js":      "one\ntwo",
		"dos.js":       "one\r\ntwo\r\n",
	}
}

func newLab(t *testing.T, m tool) *lab {
	l := &lab{tool: m, feed: testkit.NewFeed(t), answers: map[string][]byte{}}
	l.Project = testkit.NewProject(t, l.feed)
	l.registry = httptest.NewServer(http.HandlerFunc(l.serve))
	t.Cleanup(l.registry.Close)
	for _, name := range []string{"leaf", "user", "@s/deep"} {
		l.publish(name, "1.0.0")
	}
	l.offer("leaf", testkit.Files{"index.js": fixed})
	l.offer("@s/deep", testkit.Files{"index.js": fixed})
	l.useTools()
	l.Write(testkit.Files{
		"package.json": "{\n  \"name\": \"app\",\n  \"private\": true,\n  \"workspaces\": [\n    \"web\"\n  ]\n}\n",
	})
	l.depend(map[string]string{"leaf": "1.0.0", "user": "^1.0.0"})
	switch m.name {
	case "pnpm":
		l.Write(testkit.Files{"pnpm-workspace.yaml": "packages:\n  - web\ninjectWorkspacePackages: true\n"})
	case "yarn":
		settings := "npmRegistryServer: " + l.registry.URL + "\nunsafeHttpWhitelist: [127.0.0.1]\n" + m.settings
		l.Write(testkit.Files{"yarn.lock": "", ".yarnrc.yml": settings})
	}
	return l
}

func (l *lab) depend(dependencies map[string]string) {
	type manifest struct {
		Name         string            `json:"name"`
		Version      string            `json:"version"`
		Dependencies map[string]string `json:"dependencies"`
	}
	text, _ := json.MarshalIndent(manifest{Name: "web", Version: "1.0.0", Dependencies: dependencies}, "", "  ")
	l.Write(testkit.Files{"web/package.json": string(text) + "\n"})
}

func (l *lab) serve(w http.ResponseWriter, r *http.Request) {
	switch answer := l.answers[r.URL.Path]; {
	case r.Header.Get("Authorization") != l.authorization:
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	case answer == nil:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(answer)
	}
}

// publish must be called while no package manager runs.
func (l *lab) publish(name string, versions ...string) {
	releases, times := map[string]any{}, map[string]string{}
	for _, version := range versions {
		files := packageFiles(name, version)
		address := "/" + name + "/-/" + path.Base(name) + "-" + version + ".tgz"
		l.answers[address] = testkit.Tarball(l.T, "package/", files)
		release := map[string]any{}
		_ = json.Unmarshal([]byte(files["package.json"]), &release)
		release["dist"] = map[string]string{
			"tarball": l.registry.URL + address, "integrity": patch.SRI(l.answers[address]),
		}
		releases[version] = release
		times[version] = "2020-01-01T00:00:00.000Z"
	}
	l.answers["/"+name], _ = json.Marshal(map[string]any{
		"name": name, "versions": releases, "time": times,
		"dist-tags": map[string]string{"latest": slices.Max(versions)},
	})
}

func (l *lab) offer(name string, changes testkit.Files) *testkit.Patch {
	p := testkit.MakePatch(l.T, "pkg:npm/"+name+"@1.0.0", packageFiles(name, "1.0.0"), changes)
	l.feed.Add(p)
	return p
}

// useTools puts the package manager on the PATH, with a Node.js that all of them accept.
func (l *lab) useTools() {
	bin := testkit.NewProject(l.T, nil)
	bin.Symlink(l.tool.name, l.tool.program(l.T))
	bin.Symlink("socket-patch", testkit.Binary(l.T))
	bin.Symlink("node", testkit.Node(l.T, "22.24.0"))
	l.Env = append(l.Env, "PATH="+bin.Dir+string(os.PathListSeparator)+os.Getenv("PATH"),
		"SOCKET_NPM_REGISTRY=", "BUN_CONFIG_REGISTRY="+l.registry.URL, "DO_NOT_TRACK=1", "YARN_ENABLE_TELEMETRY=0",
		"TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1")
	for _, prefix := range []string{"npm_config_", "pnpm_config_"} {
		l.Env = append(l.Env, prefix+"registry="+l.registry.URL,
			prefix+"update_notifier=false", prefix+"fetch_retries=0")
	}
	l.Project = l.withEmptyCaches()
}

func (l *lab) withEmptyCaches() *testkit.Project {
	p := l.Project
	for _, name := range []string{
		"HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "PNPM_HOME", "npm_config_cache",
		"BUN_INSTALL_CACHE_DIR", "YARN_GLOBAL_FOLDER",
	} {
		p = p.With(name + "=" + l.T.TempDir())
	}
	return p
}

// useTurbo puts turbo's own program on the PATH.
func (l *lab) useTurbo() {
	turbo := testkit.NPMTool(l.T, "turbo", "2.11.14", "turbo")
	search := l.Exec("sh", "-c", `printf %s "$PATH"`).Stdout
	l.Env = append(l.Env, "PATH="+search+string(os.PathListSeparator)+filepath.Dir(turbo))
	named := fmt.Sprintf("{\n  \"packageManager\": %q,\n", l.tool)
	l.Write(testkit.Files{
		"turbo.json":   `{"tasks": {}}`,
		"package.json": strings.Replace(l.Read("package.json"), "{\n", named, 1),
	})
}

func (l *lab) sh(script string) testkit.Result {
	l.T.Helper()
	return l.Exec("sh", "-ec", script)
}

func (l *lab) install() {
	l.T.Helper()
	l.sh(l.tool.name + " install")
}

// build replays a Dockerfile, which must succeed, on empty caches.
func (l *lab) build(dockerfile string) *testkit.Project {
	l.T.Helper()
	image, last := l.withEmptyCaches().Build(dockerfile)
	if last.Code != 0 {
		l.T.Fatalf("the build failed:\n%s\n%s", dockerfile, last.Output())
	}
	return image
}

// loads checks what web gets of both packages, when run in a project or in what was deployed of it.
func (l *lab) loads(p *testkit.Project, want string) {
	l.T.Helper()
	const script = `const user = require('module').createRequire(require.resolve('user'));` +
		`console.log(require('leaf').state, user('@s/deep').state)`
	node := "node"
	if l.tool.name == "yarn" {
		node = "yarn node"
	}
	got := p.Exec("sh", "-c", `if [ -d web ]; then cd web; fi; `+node+` -e "$0"`, script).Stdout
	if got != want+" "+want+"\n" {
		l.T.Errorf("the packages are %q, want %s", got, want)
	}
}

// sources returns the files that are the user's own.
func (l *lab) sources() testkit.Files {
	files := l.ReadTree(".")
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, ".socket/") || strings.HasPrefix(name, ".yarn/") ||
			strings.HasPrefix(name, ".pnp.") || strings.HasPrefix(name, ".git/") ||
			strings.Contains(name, "node_modules/")
	})
	return files
}
