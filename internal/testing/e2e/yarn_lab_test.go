package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	yarnClassic  = "1.22.22"
	yarnOldBerry = "4.0.2"
	yarnBerry    = "4.19.0"
)

// yarnReleases are the registry's packages, with what else their package.json
// says. The first three have a patch.
var yarnReleases = []struct{ name, version, more string }{
	{"pad", "1.3.0", `,"bin":"./index.js"`},
	{"@x/num", "6.0.0", ""},
	{"native", "1.0.0", `,"os":["!aix"]`},
	{"pad", "2.0.0", ""},
	{"odd", "3.0.1", `,"dependencies":{"@x/num":"^6.0.0"}`},
}

func yarnFiles(name, version, more string) testkit.Files {
	files := testkit.Files{
		"package.json": fmt.Sprintf(`{"name":%q,"version":%q%s}`, name, version, more),
		"index.js":     fmt.Sprintf("module.exports = '%s@%s';\n", name, version),
	}
	if name == "pad" {
		files["lib/größe.js"] = ""
	}
	return files
}

// A yarnLab is a project, a Yarn, and a feed that is the registry too.
type yarnLab struct {
	*testkit.Project
	version string
	fixes   []*testkit.Patch
}

func newYarnLab(t *testing.T, version string, files testkit.Files) *yarnLab {
	feed := testkit.NewFeed(t)
	l := &yarnLab{Project: testkit.NewProject(t, feed), version: version}
	registry := feed.URL + "/registry"
	l.Env = append(l.Env, "YARN_IGNORE_PATH=1", "YARN_ENABLE_TELEMETRY=0", "YARN_ENABLE_HARDENED_MODE=0", "YARN_ENABLE_IMMUTABLE_INSTALLS=0")
	if version == yarnClassic {
		l.Env = append(l.Env, "YARN_REGISTRY="+registry, "npm_config_registry="+registry, "YARN_DISABLE_SELF_UPDATE_CHECK=true")
	} else {
		l.Env = append(l.Env, "YARN_NPM_REGISTRY_SERVER="+registry, "YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1")
		l.Write(testkit.Files{"yarn.lock": "", ".yarnrc.yml": "nodeLinker: node-modules\n"})
	}
	serveYarnRegistry(t, feed)
	for _, r := range yarnReleases[:3] {
		pristine := yarnFiles(r.name, r.version, r.more)
		fix := testkit.MakePatch(t, "pkg:npm/"+r.name+"@"+r.version, pristine, testkit.Files{"index.js": pristine["index.js"] + "module.exports += ' patched';\n"})
		testkit.WithArchive(fix.Archive.Name, unevenTarball(t, fix.Patched))(fix)
		l.fixes = append(l.fixes, fix)
	}
	if version != yarnClassic {
		l.addChecksums()
	}
	feed.Add(l.fixes...)
	l.Write(files)
	l.yarn("install")
	return l
}

func serveYarnRegistry(t *testing.T, feed *testkit.Feed) {
	documents, answers := map[string]map[string]any{}, map[string][]byte{}
	for _, r := range yarnReleases {
		files := yarnFiles(r.name, r.version, r.more)
		archive, name := testkit.Tarball(t, "package/", files), r.name+"/-/"+path.Base(r.name)+"-"+r.version+".tgz"
		// A registry tidies the paths of programs.
		tidy := strings.Replace(files["package.json"], `"bin":"./index.js"`, `"bin":{"pad":"index.js"}`, 1)
		dist := fmt.Sprintf(`,"dist":{"tarball":%q,"shasum":%q,"integrity":%q}}`, feed.URL+"/registry/"+name, patch.SHA1(archive), patch.SRI(archive))
		if documents[r.name] == nil {
			documents[r.name] = map[string]any{}
		}
		documents[r.name][r.version], answers[name] = json.RawMessage(strings.TrimSuffix(tidy, "}")+dist), archive
		answers[r.name], _ = json.Marshal(map[string]any{
			"name": r.name, "versions": documents[r.name], "dist-tags": map[string]string{"latest": r.version},
			"time": map[string]string{r.version: "2020-01-01T00:00:00.000Z", "1.3.0": "2020-01-01T00:00:00.000Z"},
		})
	}
	feed.Mux.HandleFunc("/registry/", func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[strings.TrimPrefix(r.URL.Path, "/registry/")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(answer)
	})
}

// unevenTarball has all that shows in berry's checksum: members out of order,
// an empty directory, a program and a name that is not ASCII.
func unevenTarball(t *testing.T, files testkit.Files) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(w.WriteHeader(&tar.Header{Name: "package/", Typeflag: tar.TypeDir, Mode: 0o755}))
	must(w.WriteHeader(&tar.Header{Name: "package/empty/", Typeflag: tar.TypeDir, Mode: 0o755}))
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		h := &tar.Header{Name: "package/" + name, Mode: 0o664, Size: int64(len(files[name]))}
		if name == "index.js" {
			h.Mode = 0o744
		}
		must(w.WriteHeader(h))
		_, err := w.Write([]byte(files[name]))
		must(err)
	}
	must(w.Close())
	must(zipped.Close())
	return out.Bytes()
}

var yarnChecksums struct {
	sync.Once
	lock string
}

// addChecksums has Yarn itself say what the feed should announce.
func (l *yarnLab) addChecksums() {
	yarnChecksums.Do(func() {
		probe, asked := &yarnLab{Project: l.With(), version: yarnBerry}, map[string]string{}
		probe.Dir = l.T.TempDir()
		for i, fix := range l.fixes {
			probe.Write(testkit.Files{fix.Archive.Name: string(fix.Archive.Data)})
			asked[yarnReleases[i].name] = "file:./" + fix.Archive.Name
		}
		manifest, _ := json.Marshal(map[string]any{"dependencies": asked})
		probe.Write(testkit.Files{"package.json": string(manifest), "yarn.lock": ""})
		probe.yarn("install", "--mode=update-lockfile")
		yarnChecksums.lock = probe.Read("yarn.lock")
	})
	for _, fix := range l.fixes {
		found := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(fix.Archive.Name) + `.*?checksum: (\S+)`).FindStringSubmatch(yarnChecksums.lock)
		if found == nil {
			l.T.Fatalf("Yarn gave no checksum for %s", fix.Archive.Name)
		}
		testkit.WithDigests(ecosystems.Digests{YarnBerry10c0: found[1]})(fix)
	}
}

// tryYarn runs Yarn with an empty cache.
func (l *yarnLab) tryYarn(args ...string) testkit.Result {
	l.T.Helper()
	cache := "YARN_GLOBAL_FOLDER="
	if l.version == yarnClassic {
		cache = "YARN_CACHE_FOLDER="
	}
	return l.With(cache+l.T.TempDir()).TryExec(testkit.Yarn(l.T, l.version), args...)
}

func (l *yarnLab) yarn(args ...string) {
	l.T.Helper()
	if r := l.tryYarn(args...); r.Code != 0 {
		l.T.Fatalf("yarn %s exited with %d:\n%s\n%s", args, r.Code, r.Output(), l.Read("yarn.lock"))
	}
}

func (l *yarnLab) frozenFlag() string {
	if l.version == yarnClassic {
		return "--frozen-lockfile"
	}
	return "--immutable"
}

// frozen installs as in a fresh checkout, and expects what check.js then prints.
func (l *yarnLab) frozen(want string) {
	l.T.Helper()
	l.Remove("node_modules", "web/node_modules", ".yarn/install-state.gz", ".pnp.cjs")
	l.yarn("install", l.frozenFlag())
	l.loads(want)
}

func (l *yarnLab) loads(want string) {
	l.T.Helper()
	args := []string{"check.js"}
	if l.Exists(".pnp.cjs") {
		args = []string{"--require", "./.pnp.cjs", "check.js"}
	}
	if got := strings.TrimSpace(l.Exec(testkit.Tool(l.T, "node"), args...).Stdout); got != want {
		l.T.Fatalf("the project loads\n%s\nand not\n%s\n%s", got, want, l.Read("yarn.lock"))
	}
}

func (l *yarnLab) scan(mode string) testkit.Result {
	l.T.Helper()
	return l.Run("scan", "--mode", mode, "--yes", "--json")
}

// wiring returns the two files that pins change.
func (l *yarnLab) wiring() testkit.Files {
	return testkit.Files{"package.json": l.Read("package.json"), "yarn.lock": l.Read("yarn.lock")}
}

func (l *yarnLab) expectWiring(want testkit.Files) {
	l.T.Helper()
	for name, text := range want {
		if got := l.Read(name); got != text {
			l.T.Fatalf("%s is\n%s\nand not\n%s", name, got, text)
		}
	}
}
