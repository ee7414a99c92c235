package bench

import (
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	latency       = 30 * time.Millisecond
	filesPerPatch = 4
	unshared      = "node_modules/.socket-unshared"
)

// A site is an installed project and a feed with patches for it.
type site struct {
	*testkit.Project
	feed  *testkit.Feed
	fixes map[*testkit.Patch]string // each with its package's directory
	// files are those that a command may change, as they are at first.
	files testkit.Files
	// links has each link's first target.
	links map[string]string
}

func newSite(b testing.TB) *site {
	s := &site{feed: testkit.NewFeed(b), fixes: map[*testkit.Patch]string{}, files: testkit.Files{}, links: map[string]string{}}
	s.Project = testkit.NewProject(b, s.feed)
	return s
}

func (s *site) offer(fix *testkit.Patch, dir string) {
	s.feed.Add(fix)
	s.fixes[fix] = dir
}

// reset undoes every command.
func (s *site) reset() {
	s.Remove(".socket", ".npmrc", "pnpm-workspace.yaml", "node_modules/.socket-patch.json")
	s.Write(s.files)
	if s.Exists(unshared) {
		s.Remove(unshared)
		for name, target := range s.links {
			s.Remove(name)
			s.link(target, name)
		}
	}
	for fix, dir := range s.fixes {
		s.Remove(dir + "/.socket-patch.json")
		for _, f := range fix.List() {
			s.Write(testkit.Files{dir + "/" + f.Name: fix.Pristine[f.Name]})
		}
	}
	s.feed.Reset()
}

// delayFeed makes the feed answer late, and count requests from now.
func (s *site) delayFeed() {
	s.feed.Reset()
	s.feed.Intercept("/", testkit.Always, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(latency)
		s.feed.Mux.ServeHTTP(w, r)
	})
}

// save writes the .socket directory of a checkout that has n patches.
func (s *site) save(n int) {
	records := map[string]patch.Record{}
	for _, fix := range slices.SortedFunc(maps.Keys(s.fixes), func(a, b *testkit.Patch) int { return strings.Compare(a.PURL, b.PURL) })[:n] {
		records[fix.PURL] = fix.Record
		for _, f := range fix.List() {
			s.Write(testkit.Files{".socket/blobs/" + f.Before: fix.Pristine[f.Name], ".socket/blobs/" + f.After: fix.Patched[f.Name]})
		}
	}
	text, err := jsonedit.Encode(map[string]any{"patches": records, "setup": map[string][]string{"manual": {"npm", "pypi"}}})
	if err != nil {
		s.T.Fatal(err)
	}
	s.Write(testkit.Files{".socket/manifest.json": text})
}

func (s *site) patched() (n int) {
	for fix, dir := range s.fixes {
		if s.Patched(dir, fix) {
			n++
		}
	}
	return n
}

// reactSite is a real application of about 1,300 packages, 50 of them patched.
func reactSite(b *testing.B) *site {
	s := newSite(b)
	app := testkit.NPMApp(b, `{"name": "app", "version": "1.0.0", "dependencies": {
		"react": "18.3.1", "react-dom": "18.3.1", "react-scripts": "5.0.1", "typescript": "4.9.5"}}`, "2025-06-01")
	s.Exec("cp", "-RP", app+"/.", ".")
	lock := s.Read("package-lock.json")
	s.files["package-lock.json"] = lock

	places := map[string][]string{}
	for dir := range jsonedit.Members(jsonedit.Get(lock, "packages").Raw) {
		places[path.Base(dir)] = append(places[path.Base(dir)], dir)
	}
	var eligible []*testkit.Patch
	dirs := map[*testkit.Patch]string{}
	for _, name := range slices.Sorted(maps.Keys(places)) {
		dir := places[name][0]
		if len(places[name]) > 1 || dir != "node_modules/"+name || !s.Exists(dir) || s.Exists(dir+"/node_modules") {
			continue
		}
		tree, size := s.ReadTree(dir), 0
		for _, text := range tree {
			size += len(text)
		}
		scripts := slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(name string) bool { return path.Ext(name) != ".js" })
		if len(scripts) >= filesPerPatch && size < 2<<20 && jsonedit.Get(tree["package.json"], "name").Str == name {
			fix := s.NPMPatch(dir, scripts[:filesPerPatch]...)
			eligible, dirs[fix] = append(eligible, fix), dir
		}
	}
	for i := range 50 {
		fix := eligible[i*len(eligible)/50]
		s.offer(fix, dirs[fix])
	}
	return s
}

func (s *site) link(target, name string) {
	s.links[name] = target
	if err := os.MkdirAll(filepath.Dir(s.Path(name)), 0o755); err != nil {
		s.T.Fatal(err)
	}
	if err := os.Symlink(target, s.Path(name)); err != nil {
		s.T.Fatal(err)
	}
}
