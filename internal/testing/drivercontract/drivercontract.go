// Package drivercontract is the one test suite for every driver, as package contract is for every lockfile format.
//
// A driver plugs in with a [Fixture], which lays files out as its package manager would. [Run] then checks what
// [driver.Driver] promises, by calling it and by running socket-patch on those layouts. It starts no package manager.
// Only tests import this package.
package drivercontract

import (
	"cmp"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/txn"
)

// Flaw is a file that the suite adds to each package, and patches. Every installer keeps a name like this.
const Flaw = "inner/flaw.json"

// A Fixture is what the suite needs to know of one ecosystem.
type Fixture struct {
	Driver *driver.Driver
	// Release is the one that gets a patch, and Upgrade a later one of the same package.
	Release, Upgrade ecosystems.Package
	// Spellings are other ways in which an installed copy may name Release.
	Spellings []ecosystems.Package
	// NearMisses are other releases that look like it.
	NearMisses []ecosystems.Package
	// Source returns the files that a release is published with.
	Source func(ecosystems.Package) testkit.Files
	// Env points the ecosystem at stores in a directory outside the project.
	Env func(outside string) []string

	// Install lays out the usual install, Link the user's own source under the release's name, and Share a copy in a
	// store that other projects use. An ecosystem that has only such stores, and so no agent mode, leaves out Link.
	Install, Link, Share Layout
	// Global has such an ecosystem's layouts if --global may patch its store. Agent mode is then checked that way.
	Global *Layouts

	isGlobal bool
}

// Layouts are the three that a Fixture has.
type Layouts struct{ Install, Link, Share Layout }

// global returns the fixture as --global sees it.
func (f Fixture) global() Fixture {
	f.Install = f.Global.Install
	f.Link = f.Global.Link
	f.Share = f.Global.Share
	f.isGlobal = true
	return f
}

// A Layout makes the project depend on a release, in place of any other of that package. It returns the absolute
// directory in which it has put the files.
type Layout func(l *Lab, pkg ecosystems.Package, files testkit.Files) string

// A Lab is an empty project, a directory outside it, and a feed with a patch for the release.
type Lab struct {
	*testkit.Project
	Outside *testkit.Project

	fixture Fixture
	feed    *testkit.Feed
	patch   *testkit.Patch
}

// Run checks a driver.
func Run(t *testing.T, f Fixture) {
	for _, c := range []struct {
		name  string
		check func(*testing.T, Fixture)
		// inPlace is set for a check of agent mode.
		inPlace bool
	}{
		{"SpellingsShareAKey", checkKeys, false},
		{"FilesMakeAProject", checkFiles, false},
		{"PackAndUnpack", checkArchives, false},
		{"EverySpellingIsPatched", checkPatching, true},
		{"LinkedSourceIsLeftAlone", checkLinkedSource, true},
		{"LinkOutOfACopyIsNotFollowed", checkInnerLink, true},
		{"SharedStoreIsLeftAlone", checkSharedStore, false},
		{"SwappedCopyIsLeftAlone", checkSwaps, true},
	} {
		if !c.inPlace || f.Link != nil {
			t.Run(c.name, func(t *testing.T) { c.check(t, f) })
		} else if f.Global != nil {
			t.Run(c.name, func(t *testing.T) { c.check(t, f.global()) })
		}
	}
}

func newLab(t *testing.T, f Fixture) *Lab {
	l := &Lab{Outside: testkit.NewProject(t, nil), fixture: f}
	l.patch = testkit.MakePatch(t, f.Release.String(), l.files(f.Release), testkit.Files{Flaw: "patched\n"})
	l.feed = testkit.NewFeed(t, l.patch)
	l.Project = testkit.NewProject(t, l.feed).With("HOME=" + l.Outside.Dir)
	if f.isGlobal { // the machine's own global installs are left out
		l.Project = l.With("SOCKET_GLOBAL=true", "SOCKET_ECOSYSTEMS="+cmp.Or(f.Driver.Flag, f.Driver.Type()))
	}
	if f.Env != nil {
		l.Project = l.With(f.Env(l.Outside.Dir)...)
	}
	return l
}

// files gives every release the same flaw, so that contents alone cannot tell them apart.
func (l *Lab) files(pkg ecosystems.Package) testkit.Files {
	files := l.fixture.Source(pkg)
	files[Flaw] = "flawed\n"
	return files
}

// lay applies a layout, and returns the directory of the files.
func (l *Lab) lay(layout Layout, pkg ecosystems.Package) *testkit.Project {
	return &testkit.Project{T: l.T, Dir: layout(l, pkg, l.files(pkg))}
}

// Put replaces an absolute directory with one that holds files, and returns it.
func (l *Lab) Put(dir string, files testkit.Files) string {
	place := &testkit.Project{T: l.T, Dir: dir}
	place.Remove(".")
	place.Write(files)
	return dir
}

// view returns the project as a driver sees it now.
func (l *Lab) view() ecosystems.Project {
	store, err := txn.Open(l.T.Context(), l.Dir, txn.Options{ReadOnly: true})
	l.must(err)
	l.T.Cleanup(func() { l.must(store.Close()) })
	var entries []ecosystems.Entry
	for _, format := range l.fixture.Driver.Formats() {
		lock, err := format.Read(store.Disk())
		l.must(err)
		if lock != nil {
			entries = append(entries, lock.Entries...)
		}
	}
	return ecosystems.Project{
		Disk: store.Disk(), Root: filepath.ToSlash(l.Dir), Global: l.fixture.isGlobal,
		Entries: func() []ecosystems.Entry { return entries },
		Getenv:  l.getenv,
		Ask:     func(string, ...string) (string, error) { return "", exec.ErrNotFound },
	}
}

func (l *Lab) getenv(name string) string {
	for _, pair := range slices.Backward(l.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// copies returns those of the release that a survey finds and the build loads. There must be one.
func (l *Lab) copies() []ecosystems.Copy {
	d := l.fixture.Driver
	found, err := d.Survey(l.view())
	l.must(err)
	copies := slices.DeleteFunc(found.Copies, func(c ecosystems.Copy) bool {
		return d.Key(c.Package) != d.Key(l.fixture.Release) || c.Owner == ecosystems.Unused
	})
	if len(copies) == 0 {
		l.T.Fatalf("the survey finds no copy of %s", l.fixture.Release)
	}
	return copies
}

// flawIn returns what a copy has for Flaw.
func (l *Lab) flawIn(c ecosystems.Copy) string {
	disk := l.view().Disk
	data, err := disk.ReadFile(path.Join(c.Dir, Flaw))
	if packed := l.fixture.Driver.Packed; packed != nil {
		data, err = packed.ReadCopy(disk, c, Flaw)
	}
	l.must(err)
	return string(data)
}

func (l *Lab) must(err error) {
	l.T.Helper()
	if err != nil {
		l.T.Fatal(err)
	}
}
