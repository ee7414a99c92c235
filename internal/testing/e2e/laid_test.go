package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// A laidSite is an npm project laid out by hand, for tests of our own
// behaviour that need many projects and no package manager.
type laidSite struct {
	*testkit.Project
	feed  *testkit.Feed
	fixes map[string]*testkit.Patch // by package name
}

func newLaidSite(t *testing.T, names ...string) laidSite {
	t.Helper()
	s := laidSite{feed: testkit.NewFeed(t), fixes: map[string]*testkit.Patch{}}
	s.Project = testkit.NewProject(t, s.feed)
	entries := []string{`    "": {"name": "app"}`}
	for _, name := range names {
		pristine := testkit.Files{"package.json": `{"name": "` + name + `", "version": "1.0.0"}`, "index.js": "flawed " + name + "\n", "util.js": "util\n"}
		s.fixes[name] = testkit.MakePatch(t, "pkg:npm/"+name+"@1.0.0", pristine, testkit.Files{"index.js": "fixed " + name + "\n", "lib/guard.js": "guard\n"})
		s.feed.Add(s.fixes[name])
		entries = append(entries, fmt.Sprintf(`    "node_modules/%[1]s": {
      "version": "1.0.0",
      "resolved": "%[3]s/%[1]s/-/%[1]s-1.0.0.tgz",
      "integrity": %[2]q
    }`, name, patch.SRI([]byte(name)), s.feed.URL))
	}
	s.Write(testkit.Files{
		"package.json":      `{"name": "app", "version": "1.0.0", "scripts": {"postinstall": "socket-patch apply"}}`,
		"package-lock.json": "{\n  \"lockfileVersion\": 3,\n  \"packages\": {\n" + strings.Join(entries, ",\n") + "\n  }\n}\n",
	})
	s.reinstall()
	return s
}

// reinstall gives every package its published files.
func (s laidSite) reinstall() {
	s.Remove("node_modules")
	for name, fix := range s.fixes {
		for file, text := range fix.Pristine {
			s.Write(testkit.Files{"node_modules/" + name + "/" + file: text})
		}
	}
}

// source says where the lock gets a package: registry, hosted or vendored. A
// vendored archive must be there and have the lock's digest.
func (s laidSite) source(name string) string {
	s.T.Helper()
	entry := jsonedit.Get(s.Read("package-lock.json"), "packages", "node_modules/"+name)
	archive, vendored := strings.CutPrefix(entry.Get("resolved").Str, "file:")
	switch {
	case vendored && patch.SRI([]byte(s.Read(archive))) != entry.Get("integrity").Str:
		return "a damaged archive"
	case vendored:
		return "vendored"
	case strings.HasPrefix(archive, s.feed.URL+"/patch/"):
		return "hosted"
	}
	return "registry"
}

// fails runs a command that must exit 1, say all of mentions, and change nothing.
func (s laidSite) fails(command string, mentions ...string) {
	s.T.Helper()
	before := s.Snapshot()
	r := s.Try(strings.Fields(command)...)
	if r.Code != 1 || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(r.Output(), m) }) {
		s.T.Errorf("%s should exit 1 and mention %q; it exited %d:\n%s", command, mentions, r.Code, r.Output())
	}
	s.Unchanged(before)
}
