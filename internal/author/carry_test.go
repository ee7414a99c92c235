package author_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/txn"
)

func release(version string) ecosystems.Package { return ecosystems.NewPackage("npm", "x", version) }

// author calls f with an author of the project as it is now.
func (p *project) author(offline bool, f func(*author.Author)) {
	p.T.Helper()
	must := func(err error) {
		p.T.Helper()
		if err != nil {
			p.T.Fatal(err)
		}
	}
	store, err := txn.Open(p.T.Context(), p.Dir, txn.Options{ReadOnly: true})
	must(err)
	defer func() { must(store.Close()) }()
	project := &survey.Project{
		Env:     ecosystems.Project{Disk: store.Disk(), Root: p.Dir, Getenv: func(string) string { return "" }},
		Drivers: drivers.All(), ManifestPath: ".socket/manifest.json", Now: time.Now,
		Service: api.New(api.Config{APIURL: p.feed.URL, ProxyURL: p.feed.URL, Offline: offline}),
	}
	must(store.Plan(func(tx *txn.Tx) error {
		state, err := project.Observe(tx, survey.Everything)
		must(err)
		f(&author.Author{State: state})
		return nil
	}))
}

func TestCarry(t *testing.T) {
	for name, c := range map[string]struct {
		version, own string
		offline      bool
		want         string
	}{
		"the same file needs no network": {version: "1.1.0", offline: true, want: "one\n2\nthree\n"},
		"a merge":                        {version: "2.1.0", want: "zero\none\n2\nthree\n"},
		"a conflict":                     {version: "3.0.0", want: `does not merge into "index.js"`},
		"already there":                  {version: "4.0.0"},
		"beside another patch":           {version: "2.1.0", own: "0\n" + index, want: "0\none\n2\nthree\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.version)
			p.Write(testkit.Files{top + "/index.js": "one\n2\nthree\n"})
			p.ok("create", "x@1.0.0", "--vuln", ghsa)
			if c.own != "" {
				p.Write(testkit.Files{nested + "/index.js": c.own})
				p.ok("create", "x@"+c.version)
			}
			p.author(c.offline, func(a *author.Author) {
				carried, err := a.Carry(t.Context(), a.State.Lookup(release("1.0.0")), release(c.version))
				if err != nil {
					if !strings.Contains(c.want, "merge") || !strings.Contains(err.Error(), c.want) {
						t.Fatal(err)
					}
					return
				}
				got := string(carried.Blobs[carried.Files["package/index.js"].After])
				if _, claimed := carried.Vulnerabilities[ghsa]; got != c.want || !claimed {
					t.Fatalf("got %q for %v, want %q", got, carried.Vulnerabilities, c.want)
				}
			})
		})
	}
}

func TestRecoverMakesTheSameRecord(t *testing.T) {
	p := newProject(t, "1.1.0")
	p.Write(testkit.Files{top + "/index.js": "one\n2\nthree\n", top + "/new.js": "new\n"})
	p.ok("create", "x@1.0.0", "--vuln", ghsa)
	p.ok("vendor")
	var want patch.Record
	p.author(false, func(a *author.Author) { want = a.State.Lookup(release("1.0.0")).Record })
	if err := os.Remove(filepath.Join(p.Dir, ".socket/manifest.json")); err != nil {
		t.Fatal(err)
	}
	p.author(false, func(a *author.Author) {
		lost := a.State.Lookup(release("1.0.0"))
		lost.Record = patch.Record{UUID: lost.UUID}
		got, err := a.Recover(t.Context(), lost)
		_, claimed := got.Vulnerabilities[ghsa]
		if err != nil || got.UUID != want.UUID || !maps.Equal(got.Files, want.Files) || !claimed {
			t.Fatalf("got %+v, %v; want %+v", got.Record, err, want)
		}
	})
}
