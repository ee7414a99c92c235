package driver

import "github.com/socketpatch/socket-patch/ecosystems"

// Builds describes releases that have an archive for each platform. A pin to
// one of them would break the others, so the core pins them all or refuses.
//
// A variant is the qualifiers of a patch's purl, and "" names no one archive.
// Format.Pin gets one Pin for each archive, and answers in the first. Vendored
// archives all lie in the directory of that one's patch.
type Builds interface {
	// Specific reports whether the archive at a location is for some platforms only.
	Specific(location string) bool
	// Locked reads the locks. Its result returns the archives of a release among which
	// the project's installs choose, and whether every lock that has it can pin several.
	Locked(p ecosystems.Project) func(ecosystems.Package) (builds []Build, several bool)
	// Names reports whether a variant is the archive with that file name.
	Names(variant, name string) bool
	// Suits says how well a variant suits the installed copies or, if there are
	// none, this machine.
	Suits(p ecosystems.Project, copies []ecosystems.Copy, variant string) Suitability
}

// A Build is one archive of a release. It is empty if the lock shows only that
// there is one, and has no Location if the lock does not say where.
type Build struct{ Name, Location, Integrity string }

// A Suitability orders the variants of a release.
type Suitability int

// From worst to best.
const (
	// Foreign is for another platform.
	Foreign Suitability = iota
	// Unpackaged is the source that archives are built from.
	Unpackaged
	// Installable is for this platform.
	Installable
	// Portable is for every platform.
	Portable
	// Exact is what is installed, or names no one archive.
	Exact
)

// OnePlatform is the option of every driver that has Builds.
func OnePlatform() Option {
	return Option{
		Name:  "one-platform",
		Usage: "pin one platform's archive of a package whose archives cannot all be pinned",
	}
}
