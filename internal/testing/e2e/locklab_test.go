package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// lockLabReleases are a small registry, each with more of its package.json.
// All of version 1 have a patch.
var lockLabReleases = map[string]string{
	"pad@1.3.0":     `"deprecated": "use: another"`,
	"pad@2.0.0":     `"license": "MIT"`,
	"@x/leaf@1.0.0": `"engines": {"node": ">=4"}`,
	"mid@1.0.0":     `"dependencies": {"@x/leaf": "^1.0.0"}`,
	"masked@1.0.0":  `"dependencies": {"pad-cjs": "npm:pad@^1.0.0"}`,
	"host@1.0.0":    `"license": "MIT"`,
	"host@2.0.0":    `"license": "MIT"`,
	"plug@1.0.0":    `"peerDependencies": {"host": "*"}`,
	"alpha@1.0.0":   `"dependencies": {"mid": "^1.0.0"}`,
	"late@2.0.0":    `"license": "MIT"`,
}

// lockLabOwnPatch is a user's patch for pad@1.3.0.
const lockLabOwnPatch = `diff --git a/own.js b/own.js
index 1111111..2222222 100644
--- a/own.js
+++ b/own.js
@@ -1 +1 @@
-// published
+// mine
`

// A lockLab is a project of pnpm or Bun, with a registry and a feed of its own.
type lockLab struct {
	*testkit.Project
	feed *testkit.Feed
	tool []string // the program and the arguments that always come first
}

func newLockLab(t *testing.T, tool []string, files testkit.Files) *lockLab {
	l := &lockLab{feed: testkit.NewFeed(t), tool: tool}
	l.Project = testkit.NewProject(t, l.feed)
	registry := l.serveRegistry()
	l.Env = append(l.Env, "SOCKET_NPM_REGISTRY="+registry, "BUN_CONFIG_REGISTRY="+registry, "DO_NOT_TRACK=1")
	for _, prefix := range []string{"npm_config_", "pnpm_config_"} {
		l.Env = append(l.Env, prefix+"registry="+registry, prefix+"update_notifier=false", prefix+"fetch_retries=0")
	}
	l.Project = l.With(l.emptyCaches()...)
	l.Write(files)
	l.manage("install")
	return l
}

func (l *lockLab) serveRegistry() string {
	answers := map[string][]byte{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(answers[r.URL.Path])
	}))
	url := "http://" + server.Listener.Addr().String()
	versions, times := map[string]map[string]json.RawMessage{}, map[string]map[string]string{}
	for id, fields := range lockLabReleases {
		name, version := id[:len(id)-len("@1.0.0")], id[len(id)-len("1.0.0"):]
		fields = fmt.Sprintf(`"name": %q, "version": %q, %s`, name, version, fields)
		files := testkit.Files{"package.json": "{" + fields + "}", "index.js": "// " + id + "\n", "own.js": "// published\n"}
		file := "/" + name + "/-/" + path.Base(name) + "-" + version + ".tgz"
		answers[file] = testkit.Tarball(l.T, "package/", files)
		if versions[name] == nil {
			versions[name], times[name] = map[string]json.RawMessage{}, map[string]string{}
		}
		versions[name][version] = fmt.Appendf(nil, `{%s, "dist": {"tarball": %q, "integrity": %q}}`, fields, url+file, patch.SRI(answers[file]))
		times[name][version] = "2020-01-01T00:00:00.000Z"
		if version[0] == '1' {
			l.feed.Add(testkit.MakePatch(l.T, "pkg:npm/"+id, files, testkit.Files{"index.js": files["index.js"] + testkit.Mark}))
		}
	}
	for name := range versions {
		latest := map[string]string{"latest": slices.Max(slices.Collect(maps.Keys(versions[name])))}
		answers["/"+name], _ = json.Marshal(map[string]any{"name": name, "versions": versions[name], "time": times[name], "dist-tags": latest})
	}
	server.Start()
	l.T.Cleanup(server.Close)
	return url
}

func (l *lockLab) emptyCaches() (env []string) {
	home := l.T.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "PNPM_HOME", "BUN_INSTALL_CACHE_DIR"} {
		env = append(env, name+"="+home)
	}
	return env
}

func (l *lockLab) manage(args ...string) {
	l.T.Helper()
	l.Exec(l.tool[0], slices.Concat(l.tool[1:], args)...)
}

func (l *lockLab) scan(mode string) {
	l.T.Helper()
	l.Run("scan", "--mode", mode, "--yes")
}

func (l *lockLab) reference(args ...string) {
	l.T.Helper()
	l.Exec(testkit.Reference(l.T), append(args, "--yes")...)
}

// sources returns the project's own files and the vendored archives.
func (l *lockLab) sources() testkit.Files {
	files := l.ReadTree(".")
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, ".socket/") && !strings.HasSuffix(name, ".tgz")
	})
	return files
}

func (l *lockLab) is(want testkit.Files) {
	l.T.Helper()
	got := l.sources()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for name := range both {
		if got[name] != want[name] {
			l.T.Fatalf("%s differs:\n%s", name, udiff.Unified("want", "got", want[name], got[name]))
		}
	}
}

// checkout is a copy of files on a machine that has never installed anything.
func (l *lockLab) checkout(files testkit.Files) *lockLab {
	clone := &lockLab{testkit.NewProject(l.T, l.feed), l.feed, l.tool}
	clone.Env = slices.Concat(l.Env, l.emptyCaches())
	clone.Write(files)
	return clone
}

// installs proves the project by a frozen install in a fresh checkout.
func (l *lockLab) installs(patched bool) *lockLab {
	l.T.Helper()
	clone := l.checkout(l.sources())
	clone.manage("install", "--frozen-lockfile")
	clone.holds(patched)
	return clone
}

// holds looks at every installed copy of each release that has a patch.
func (l *lockLab) holds(patched bool) {
	l.T.Helper()
	found := 0
	err := fs.WalkDir(os.DirFS(l.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == "index.js" && strings.Contains(l.Read(name), "@1.") {
			if found++; strings.HasSuffix(l.Read(name), testkit.Mark) != patched {
				l.T.Errorf("patched should be %t for %s", patched, name)
			}
		}
		return err
	})
	if err != nil || found < 3 {
		l.T.Fatalf("found %d copies: %v", found, err)
	}
}

// everyTransition passes through each pair of modes and ends where it began.
// Each pinned state is proven once, and must then come about the same way again.
func (l *lockLab) everyTransition(proven func(clone *lockLab)) {
	l.T.Helper()
	states := map[string]testkit.Files{"": l.sources()}
	for _, mode := range []string{"hosted", "vendored", "hosted", "", "vendored", "", "agent", "hosted", "", "agent", "vendored", ""} {
		switch mode {
		case "":
			l.leave()
		case "agent":
			l.scan(mode)
			l.holds(true)
			continue
		default:
			l.scan(mode)
		}
		if states[mode] == nil {
			states[mode] = l.sources()
			proven(l.installs(true))
		}
		l.is(states[mode])
	}
}

// leave takes every patch out, one at a time.
func (l *lockLab) leave() {
	l.T.Helper()
	for _, id := range slices.Sorted(maps.Keys(lockLabReleases)) {
		if r := l.Try("remove", "pkg:npm/"+id, "--yes", "--json"); r.Code != 0 && !strings.Contains(r.Stdout, "not_found") {
			l.T.Fatalf("remove %s:\n%s", id, r.Output())
		}
	}
}

// survivesARewrite has the package manager write the pinned lock anew. The way
// back must then end where the same command ends without the pins.
func (l *lockLab) survivesARewrite(mode string, add ...string) {
	l.T.Helper()
	plain := l.checkout(l.sources())
	plain.manage(add...)
	l.scan(mode)
	l.manage(add...)
	l.installs(true)
	l.leave()
	l.installs(false)
	want := plain.sources()
	// pnpm sorts archives last, and forgets catalog entries that an override hides.
	if lock, ok := l.sources()["pnpm-lock.yaml"]; ok && slices.Equal(sortedLines(lock), sortedLines(want["pnpm-lock.yaml"])) {
		want["pnpm-lock.yaml"] = lock
	}
	l.is(want)
}

func sortedLines(lock string) []string {
	_, lock, _ = strings.Cut(lock, "\noverrides:")
	return slices.Sorted(strings.Lines(lock))
}

// tradesWithTheReference lets each client undo the other's pins.
func (l *lockLab) tradesWithTheReference() {
	l.T.Helper()
	start := l.sources()
	for _, mode := range []string{"hosted", "vendored"} {
		l.reference("scan", "--mode", mode)
		l.leave()
		l.is(start)
	}
	l.scan("vendored")
	l.reference("vendor", "--revert")
	l.is(start)
}
