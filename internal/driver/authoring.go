package driver

import (
	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch/unified"
)

// Authoring is what making patches needs beyond the Archiver. With the zero
// value, `create` compares what Gather reads with what Published downloads.
type Authoring struct {
	// KeyPrefix begins each file's name in the patch service's records.
	KeyPrefix string
	// Edited reads a copy and takes back what its installer did to the published
	// files, so that each difference from them is the user's.
	Edited func(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error)
	// Incidental reports whether installers add, drop or rewrite a file.
	Incidental func(name string) bool
	// Identity returns the name and version that a package's files declare, which
	// no patch may change. It is needed where Self cannot tell.
	Identity func(ecosystems.Tree) string
	// Locate completes an entry that lacks the address or the digest of its
	// archive. The address may be a file URL. The release need not be the project's.
	Locate func(r Registry, e ecosystems.Entry) (ecosystems.Entry, error)
	// Releases lists the published versions of the package that an entry locks.
	Releases func(r Registry, e ecosystems.Entry) ([]string, error)
	// Versions orders them, and reads ranges.
	Versions semver.System
	// Host packs a patched release for a patch server, where Pack makes no archive.
	Host    func(p ecosystems.Project, pkg ecosystems.Package, uuid string, files ecosystems.Tree) (Hosting, error)
	Porting Porting
	// Importer takes over the patches of other tools.
	Importer Importer
}

// A Registry is what a driver may use to ask about a package.
type Registry struct {
	ecosystems.Project
	// Copies are the package's installed ones, of any version.
	Copies []ecosystems.Copy
	// Locked is set if the project has the very release. If not, Beside may be
	// the address that a lock has for another.
	Locked bool
	Beside string
	// Offline is the error to return in place of a query that uses the network.
	Offline *ecosystems.Problem
	// Get downloads with the package manager's credentials.
	Get func(url string) ([]byte, error)
}

// A Hosting is a patched release as a patch server offers it: an archive, and a
// registry through which the package manager installs that.
type Hosting struct {
	Name    string
	Archive []byte
	Digests ecosystems.Digests
	// Registry returns the override for a registry at an address, and what that
	// answers by path.
	Registry func(address string) (ecosystems.Override, map[string][]byte)
	// Setting, if any, is where a client must add the address itself. All patches
	// then share one.
	Setting string
}

// An Importer knows the tools that patch an ecosystem's packages from diffs.
type Importer interface {
	// Find returns the diffs that those tools would apply. dir is where to look for
	// any that no setting names.
	Find(p ecosystems.Project, copies []ecosystems.Copy, dir string) ([]Series, []*ecosystems.Problem, error)
	// Retire stages the removal of the settings and lock entries that apply them.
	Retire(d *ecosystems.Draft, all []Series) error
}

// A Series is the diffs that another tool applies to one release, in order.
type Series struct {
	Package ecosystems.Package
	// Setting says, for people, what makes the tool apply them.
	Setting string
	Files   []string
	Dialect unified.Dialect
	// Prefix begins each path in the diffs.
	Prefix string
	// Dir is the one copy that they are for, or "" for all.
	Dir string
}
