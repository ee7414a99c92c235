package pnpm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

const (
	uuid     = "11111111-1111-4111-8111-111111111111"
	vendored = "file:.socket/vendor/npm/" + uuid
	hostedAt = "https://patches.example/patch/npm/" + uuid
)

var readCases = map[string]struct {
	lock string
	want []string
}{
	"version 5.4": {`lockfileVersion: 5.4
patchedDependencies:
  a_b@1.0.0: {hash: abc, path: a.patch}
dependencies:
  mine: link:mine
packages:
  /a_b/1.0.0_abc:
    resolution: {integrity: sha512-a}
    patched: true
  /@x/c/2.0.0-rc.1_@x+peer@1.0.0:
    resolution: {integrity: sha512-c, tarball: '@x/c/-/c-2.0.0-rc.1.tgz'}
  registry.example/d/3.0.0:
    resolution: {integrity: sha512-d, tarball: https://registry.example/d/-/d-3.0.0.tgz}
    name: d
    version: 3.0.0
  forge.example/x/e/0123abc:
    resolution: {tarball: https://forge.example/x/e/tar.gz/0123abc}
    name: e
    version: 4.0.0
  ` + vendored + `/f_g-5.0.0.tgz_peer@1.0.0:
    resolution: {integrity: sha512-f, tarball: ` + vendored + `/f_g-5.0.0.tgz}
    name: f_g
    version: 5.0.0
`, []string{"a_b@1.0.0 registry patched", "@x/c@2.0.0-rc.1 registry", "d@3.0.0 registry", "e@4.0.0 foreign", "f_g@5.0.0 vendored stale", "mine@9.0.0 local"}},

	"version 6 with a long key": {`lockfileVersion: '6.0'
packages:
  ? /@x/a@1.0.0(@x/peer@1.0.0(b@2.0.0))
  : resolution: {integrity: sha512-a, tarball: ` + hostedAt + `/a-1.0.0.tgz}
    dev: true
  file:mine:
    resolution: {directory: mine, type: directory}
    name: mine
`, []string{"@x/a@1.0.0 hosted", "mine@9.0.0 local"}},

	"version 9 after pnpm's own packages": {`---
lockfileVersion: '9.0'
packages:
  pnpm@12.0.0:
    resolution: {integrity: sha512-p}
---
lockfileVersion: '9.0'
patchedDependencies:
  a: abc
importers:
  apps/web:
    dependencies:
      mine:
        specifier: workspace:*
        version: link:../../mine
packages:
  a@1.0.0:
    resolution: {integrity: sha512-a}
  '@x/b@https://registry.example/@x/b/-/b-2.0.0.tgz':
    resolution: {tarball: https://registry.example/@x/b/-/b-2.0.0.tgz}
    version: 2.0.0
  c@git+ssh://git@forge.example/c.git#abc:
    resolution: {commit: abc, repo: git@forge.example:c.git, type: git}
    version: 3.0.0
  d@file:d.tgz:
    resolution: {integrity: sha512-d, tarball: file:d.tgz}
    version: 4.0.0
snapshots:
  a@1.0.0(patch_hash=abc): {}
`, []string{"a@1.0.0 registry patched", "@x/b@2.0.0 foreign", "c@3.0.0 foreign", "d@4.0.0 foreign", "mine@9.0.0 local"}},

	"reformatted": {reformatted, []string{"@x/other@2.0.0 registry", "pad@1.3.0 registry"}},
	"empty":       {"", nil},
}

// reformatted is a lock as a code formatter leaves it.
const reformatted = `lockfileVersion: "9.0"

importers:
  .:
    dependencies:
      pad:
        specifier: ">=1.0.0"
        version: 1.3.0 # keep

packages:
  "@x/other@2.0.0":
    resolution:
      integrity: sha512-other==

  pad@1.3.0:
    resolution:
      {
        integrity: sha512-published==,
      }
    engines: { node: ">=4" }

snapshots:
  "@x/other@2.0.0":
    dependencies:
      pad: 1.3.0

  pad@1.3.0: {}
`

func describe(e ecosystems.Entry) string {
	text := e.Package.Name + "@" + e.Package.Version + " " + []string{"registry", "hosted", "vendored", "bundled", "foreign", "local"}[e.Origin]
	if e.SelfPatched {
		text += " patched"
	}
	if e.Stale != "" {
		text += " stale"
	}
	return text
}

func entriesOf(t *testing.T, desk *contract.Desk) (entries []string) {
	t.Helper()
	lock, err := desk.Read()
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range lock.Entries {
		entries = append(entries, describe(e))
	}
	return entries
}

func TestRead(t *testing.T) {
	for name, c := range readCases {
		desk := contract.NewDesk(t, Format{}, contract.Files{lockName: c.lock, "mine/package.json": `{"name": "mine", "version": "9.0.0"}`})
		if got := entriesOf(t, desk); !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, c.want)
		}
	}
}

func TestDamagedLocksAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		padLock[:strings.Index(padLock, "published")]:             "no whole resolution for pad@1.3.0 at line 13",
		strings.Replace(padLock, "    resol", "\tresol", 1):       "at line 14",
		strings.Replace(padLock, "  pad@1.3.0: {}", "pad", 1):     "at line 18",
		strings.Replace(padLock, "        version", " vers", 1):   "at line 9",
		strings.ReplaceAll(padLock, "\n", "\r"):                   "bare carriage return",
		"<<<<<<< ours\n" + padLock:                                "merge conflict",
		"packages: {}\n":                                          "no lockfileVersion",
		"lockfileVersion: '9.0'\npackages: {pad@1.3.0: {a: b}}\n": "no block of packages",
	} {
		if _, err := contract.NewDesk(t, Format{}, contract.Files{lockName: text}).Read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readCases {
		f.Add(c.lock)
	}
	f.Add(padLock)
	f.Fuzz(func(t *testing.T, text string) {
		l, err := parse(lockName, ".", text)
		if err != nil {
			return
		}
		for r := range l.refs() {
			l.follow(renames{}, r)
			l.setRaw(r.version, r.version.value)
		}
		if _, err := l.edited(); err != nil {
			t.Fatal(err)
		}
		l.edits = nil
		want := "sha512-new"
		for _, p := range l.packages {
			l.setBody(p.resolution, "{integrity: "+want+"}")
		}
		edited, err := l.edited()
		if err != nil {
			t.Fatal(err)
		}
		after, err := parse(lockName, ".", edited)
		if err != nil || len(after.packages) != len(l.packages) || slices.ContainsFunc(after.packages, func(p pkg) bool { return p.Integrity != want }) {
			t.Fatalf("new resolutions do not read back (%v):\n%s", err, edited)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{1324, 13240} {
		var packages, snapshots strings.Builder
		for i := range size {
			fmt.Fprintf(&packages, "\n  package-%d@1.0.0:\n    resolution: {integrity: sha512-%088[1]d}\n    engines: {node: '>=18'}\n", i)
			fmt.Fprintf(&snapshots, "\n  package-%d@1.0.0:\n    dependencies:\n      first: 1.0.0\n      '@x/second': 2.0.0\n      third: 3.0.0\n", i)
		}
		text := "lockfileVersion: '9.0'\n\npackages:\n" + packages.String() + "\nsnapshots:\n" + snapshots.String()
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if l, err := parse(lockName, ".", text); err != nil || len(l.appendEntries(nil)) != size {
					b.Fatal(err)
				}
			}
		})
	}
}
