package ecosystems

import "github.com/socketpatch/socket-patch/txn"

// A Copy is one installed instance of a package.
type Copy struct {
	Package Package
	// Dir is the real path that a patch's file names are relative to.
	Dir string
	// Home is the real path of the install directory that a reinstall would
	// empty, such as node_modules. The receipt for patched files is kept
	// there. It may be empty for an Unshared copy.
	Home  string
	Owner Owner
	// Why says where a Shared or Source copy really lies and the way out.
	Why *Problem
	// Stale says why the build ignores an Unshared copy, if it does.
	Stale string
}

// An Owner says whose bytes a copy holds. The zero value refuses writes, so
// that a layout nobody has vouched for fails closed.
type Owner int

const (
	// Shared copies lie in a store that other projects use, or in a place
	// that is not known to be this project's.
	Shared Owner = iota
	// Private copies are this project's own installed files.
	Private
	// Source is the user's code under a package's name. It is never written,
	// packed or attested.
	Source
	// Cached copies are shared by design, as in Go's module cache. Agent mode
	// always unshares them.
	Cached
	// Unshared copies were made by an Unsharer.
	Unshared
	// Unused copies are not what the build loads. They only supply the
	// published files to pack.
	Unused
)

// An Unsharer can give a project its own copy of a shared package.
type Unsharer interface {
	// Unshare stages a copy of c, makes the project load it, and returns it.
	Unshare(d *Draft, c Copy) (Copy, error)
	// Reshare takes an Unshared copy away and puts back what it replaced.
	Reshare(d *Draft, c Copy) error
}

// A Bookkeeper keeps files that describe an installed package true.
type Bookkeeper interface {
	// Touched follows the staging of changes to the named files of c, which
	// d shows in their new state. Its own edits must pass opts on.
	Touched(d *Draft, c Copy, names []string, opts ...txn.Option) (Sidecar, error)
}

// A Sidecar is what a Bookkeeper changed, relative to the copy.
type Sidecar struct {
	Rewritten, Deleted []string
	// Advice is for the user, if there is something left to do.
	Advice *Problem
}
