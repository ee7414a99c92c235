// Package contract is the one test suite for every lockfile format.
//
// A format plugs in with a [Fixture]: a generator of projects, and a model of
// its package manager that shares no code with it. [Run] then checks what
// [ecosystems.Format] promises, and runs random commands on a simulated disk,
// crashing them at every step. Only tests import this package.
//
// A run is seeded and short. With -soak N it is random and N times as long.
package contract

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/property"
)

// Files maps slash-separated names to contents.
type Files map[string]string

// A Fixture is what the suite needs to know of one format.
type Fixture struct {
	Format ecosystems.Format
	// Modes are those that the format can pin in. The default is both.
	Modes []ecosystems.Origin
	// Generate draws a project as the package manager would leave it.
	Generate func(*rapid.T) Project
	// Install is the model. It sees the files without BOM or CRLF.
	Install Model
	// Publish may change what the patch service offers, and must for a format
	// whose artifacts are neither npm tarballs nor wheels.
	Publish func(*Patch)
	// Respell draws another spelling of a release, if the ecosystem has any.
	Respell func(*rapid.T, ecosystems.Package) ecosystems.Package
	// NoBOM is set if the package manager cannot read a byte order mark.
	NoBOM bool
	// Commands join apply, rollback, get, vendor, remove and undo in the random histories.
	Commands []Command
}

// A Project is a generated checkout.
type Project struct {
	// Files end their lines in LF. The suite derives the other forms.
	Files Files
	// Packages are the locked releases that every mode must be able to pin.
	// There is at least one.
	Packages []ecosystems.Package
	// Awkward are locked releases that some mode refuses, if there are any.
	Awkward []ecosystems.Package
}

// A Model returns what a frozen install on an empty cache would fetch for each
// use of pkg. An error means that the package manager would stop and say so.
// If an ordinary install would go on all the same, the model returns what that
// would fetch along with the error.
type Model func(files Files, pkg ecosystems.Package) ([]Fetch, error)

// A Fetch is where one use of a package gets its bytes.
type Fetch struct {
	// Location is a URL, or a path from the project root. Any URL but a
	// patch's, or "", stands for the registry.
	Location string
	// Digest is the text that the bytes are checked against, if there is any.
	// It must contain one of the archive's digests, in hex or base64.
	Digest string
}

// A suite is one format's run.
type suite struct {
	Fixture
	made        map[ecosystems.Package][]*Patch
	crashStates int
}

// Run checks a format. It must not run in parallel with other uses of rapid.
func Run(t *testing.T, f Fixture) {
	if f.Modes == nil {
		f.Modes = []ecosystems.Origin{ecosystems.Hosted, ecosystems.Vendored}
	}
	s := &suite{Fixture: f, made: map[ecosystems.Package][]*Patch{}}
	for _, p := range []struct {
		name  string
		cases int
		check func(*trial)
	}{
		{"PinAndWayBack", 30, checkWayBack},
		{"Forms", 15, checkForms},
		{"NearMisses", 10, checkNearMisses},
		{"NoLedger", 15, checkNoLedger},
		{"TheRestGoOn", 10, checkTheRestGoOn},
		{"MergedLedgers", 10, checkMergedLedgers},
		{"Spellings", 10, checkSpellings},
		{"Transitions", 2, checkTransitions},
		{"WholeCommands", 4, checkCommands},
	} {
		t.Run(p.name, func(t *testing.T) {
			property.Check(t, p.cases, func(t *rapid.T) { p.check(s.newTrial(t)) })
		})
	}
	t.Logf("%d crash states judged", s.crashStates)
}

// Packages draws one to five releases from names and versions, which should be
// easy to mistake for each other. A name may come in several versions.
// Under [Growth] it returns many.
func Packages(t *rapid.T, typ string, names, versions []string) []ecosystems.Package {
	if n, growing := wanted.Load(t); growing {
		return numbered(typ, names, versions, n.(int))
	}
	var all []ecosystems.Package
	for _, name := range names {
		for _, version := range versions {
			all = append(all, ecosystems.NewPackage(typ, name, version))
		}
	}
	return rapid.SliceOfNDistinct(rapid.SampledFrom(all), 1, 5, rapid.ID).Draw(t, "packages")
}

// NPMPackages is Packages with npm's near misses.
func NPMPackages(t *rapid.T) []ecosystems.Package {
	return Packages(t, "npm", []string{"pad", "left-pad", "@x/pad", "pad-left"}, []string{"1.3.0", "1.3.0-beta", "1.3.10", "11.3.0"})
}

// some draws at least one of list, in any order.
func some[T any](t *rapid.T, label string, list []T) []T {
	shuffled := rapid.Permutation(slices.Clone(list)).Draw(t, label)
	return shuffled[:rapid.IntRange(1, len(list)).Draw(t, "count of "+label)]
}
