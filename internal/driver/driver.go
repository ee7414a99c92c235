// Package driver is what an ecosystem tells the core about itself.
//
// The core names no ecosystem, lockfile or install directory. Whatever differs
// from one to the next is a field of a Driver, and package drivers lists them.
// A driver reads and stages edits; it does not commit, print or fetch.
package driver

import (
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// A Driver is everything that the core knows of an ecosystem.
type Driver struct {
	ecosystems.Ecosystem
	// Flag is the ecosystem's name in --ecosystems, if that is not its purl type.
	Flag string
	// Canonical returns the one spelling that all spellings of a release share.
	// It must also take a package with no version.
	Canonical func(ecosystems.Package) ecosystems.Package
	Files     Files
	// Self returns the package that the project declares itself to be.
	Self func(fs.FS) (ecosystems.Package, bool)
	// Survey finds what is installed.
	Survey func(ecosystems.Project) (Installs, error)
	// Confirm returns the check that a copy must pass before it is used. That
	// reads through the transaction, so the commit makes it once more.
	Confirm func(ecosystems.FS) Check

	// Each of the rest may be left out. The core then does without, or refuses.

	// Spellings returns those under which a registry may have published a
	// release that a project spells this way. The service is asked for each.
	Spellings func(ecosystems.Package) []ecosystems.Package
	// Members returns the directories that belong to the workspace, if the
	// project is the root of one.
	Members func(fs.FS) Patterns
	// IsStub reports whether a directory's manifest only says how the files beside it are loaded, and makes no project.
	IsStub func(fs.FS) bool
	// Examine returns what stands against each claim, beyond what the lock's
	// entries and the copies' hashes show. It is called only if there is a
	// claim, must not run the project's code, and may be given a transaction
	// for p.Disk, to judge a plan before it is committed.
	Examine func(p ecosystems.Project, claims []Claim) ([]Doubt, error)
	// MergeConflicts settles the conflicts of a git merge that hold only our
	// lines, as when two branches each append a pin. It returns the files it staged.
	MergeConflicts func(tx *txn.Tx) ([]string, error)
	// NoLock says how a project that has no lockfile would get one.
	NoLock func(ecosystems.FS) *ecosystems.Problem
	// NoLockCode is the code of hosted mode's warning that there is none, if
	// the reference client has one for the ecosystem.
	NoLockCode string
	// Deploying warns of ways in which the project is shipped that would leave
	// the patches of a mode behind. It is called when a run has added some.
	Deploying func(p ecosystems.Project, mode Mode) []*ecosystems.Problem
	// Credentials returns the Authorization header that the package manager
	// would send to an address, or "". It is asked again at each redirect.
	Credentials func(p ecosystems.Project, url string) string
	// CredentialsRemedy names the setting to mend when an address is refused.
	CredentialsRemedy func(p ecosystems.Project, url string) string
	// Metadata picks the members of a vendored archive that the formats read.
	// Keeping the others unpacked would take most of a command's memory.
	Metadata func(member string) bool
	// Satisfies replaces patch.Satisfies, for digests of the ecosystem's own.
	Satisfies func(archive []byte, integrity string) bool
	// AddDigests fills in those that a patch server must offer besides the usual ones.
	AddDigests func(pkg ecosystems.Package, archive []byte, digests *ecosystems.Digests)
	// Mirror keeps in step a directory into which the project copies what it
	// builds from. It is called once the releases' pins or files are staged.
	Mirror func(d *ecosystems.Draft, releases []Supply) error
	// Omits reports whether a copy holds only part of its package, and a build
	// has no use for the named file there.
	Omits func(fsys ecosystems.FS, c ecosystems.Copy, name string) bool
	// HidesFromScanners reports whether, in a mode, a lockfile no longer shows a
	// scanner the name and version of a patched release.
	HidesFromScanners func(mode Mode, lockfile string) bool
	// PinnedAs returns what a pin calls its release, if it gives that a version of its own.
	PinnedAs func(ecosystems.Entry) (ecosystems.Package, bool)
	// AgentPatchesLast is set if no install undoes them, so that they need no hook.
	AgentPatchesLast bool
	// StopOnBadDigest fails a package whose download from the patch service
	// has the wrong digest. Otherwise its artifact is built here.
	StopOnBadDigest bool
	// DriftCode is set if all modes are wired alike. Then `apply --check`
	// covers them all, and gives its failures this code.
	DriftCode string

	// CheckVariant returns an error if no pin can serve a patch whose purl has these qualifiers.
	CheckVariant func(pkg ecosystems.Package, qualifiers string) error
	// Resolvers ask the build tools that keep no lockfile.
	Resolvers []Resolver
	// Packed is set if installed packages stay in their archives.
	Packed Packed
	// Loose is set if packages are published and installed file by file.
	Loose Loose
	// Tailor adds to a new artifact what depends on the project or on the patch.
	Tailor func(ecosystems.Project, ecosystems.Package, patch.Record, ecosystems.Artifact) (ecosystems.Artifact, error)
	// NoHosting says why the package manager can install nothing from a patch server.
	NoHosting func(ecosystems.Package) *ecosystems.Problem

	// Options are the flags that the driver reads.
	Options []Option

	Builds     Builds
	Unsharer   Unsharer
	Bookkeeper ecosystems.Bookkeeper
	Hooks      Hooks
	Authoring  Authoring
	Patcher    Patcher
}

// A Supply downloads a release's files, for a Mirror that has them nowhere else.
type Supply struct {
	Package ecosystems.Package
	// Patched serves a release that is being pinned to a patch server.
	Patched func() (ecosystems.Tree, error)
	// Published checks the archive against the entry's digest.
	Published func(ecosystems.Entry) (ecosystems.Tree, error)
	// Files are those that the patch changes.
	Files []patch.File
	// Archive returns, still packed, what a registry's or a hosted entry installs.
	// It too checks the entry's digest.
	Archive func(ecosystems.Entry) ([]byte, error)
}

// Files names an ecosystem's files, by path.Match patterns for their base names.
type Files struct {
	// Manifests make a directory a project, or a member of a workspace.
	Manifests []string
	// Locks make a directory a project of its own, whatever lies above it.
	Locks []string
	// InstallDirs hold installed packages, and never a project.
	InstallDirs []string
	// InstallPaths are doublestar patterns, for such directories whose names alone say too little.
	InstallPaths []string
	// InstallMarks show a directory of any name to hold installed packages.
	// A mark with a slash is no pattern, but the path of a file inside it.
	InstallMarks []string
	// Settings may hold credentials, which diffs mask.
	Settings []string
}

// Installs are what a survey found.
type Installs struct {
	// Copies has each real directory once.
	Copies []ecosystems.Copy
	// InArchives says why packages cannot be patched in place, if they are
	// loaded from somewhere other than the copies.
	InArchives *ecosystems.Problem
	// Unread names what may install or hold packages and could not be read:
	// a lock of an unknown kind, or a manifest with no lock. A scan is then
	// incomplete, and no pin of the ecosystem is known to be in effect.
	Unread []*ecosystems.Problem
	// Warnings are passed on, and change no verdict.
	Warnings []*ecosystems.Problem
}

// CopiesOnly is the Survey of an ecosystem that has nothing to add to its copies.
func CopiesOnly(eco ecosystems.Ecosystem) func(ecosystems.Project) (Installs, error) {
	return func(p ecosystems.Project) (Installs, error) {
		copies, err := eco.Copies(p)
		return Installs{Copies: copies}, err
	}
}

// Accepts reports whether an archive has a digest that a lock entry accepts.
func (d *Driver) Accepts(archive []byte, integrity string) bool {
	if d.Satisfies != nil {
		return d.Satisfies(archive, integrity)
	}
	return patch.Satisfies(archive, integrity)
}
