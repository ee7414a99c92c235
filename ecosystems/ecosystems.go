// Package ecosystems says what socket-patch needs to know of a package
// ecosystem: where its packages are installed, what its lockfiles say, how to
// point them at a patched archive, and how its archives are laid out.
//
// An ecosystem is a planner. It reads through an FS and stages edits in a
// Draft; it does not commit, print or fetch. Whether a package is patched is
// not its business either: the caller hashes the files.
package ecosystems

import (
	"io/fs"

	"github.com/socketpatch/socket-patch/internal/diag"
)

// An Ecosystem is one purl type, such as npm. It may also be a Bookkeeper or
// an Unsharer.
type Ecosystem interface {
	// Type is the purl type.
	Type() string
	// Copies finds every installed package, each real directory once.
	Copies(p Project) ([]Copy, error)
	// Formats lists the lockfile formats. Vendoring wires the first one in use.
	Formats() []Format
	Archiver
}

// FS reads a project. A name is slash-separated, and either relative to the
// project root or absolute.
type FS interface {
	fs.ReadFileFS
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
	// RealPath resolves every link. The result is relative if it is inside
	// the project.
	RealPath(name string) (string, error)
}

// A Project is what an ecosystem may look at.
type Project struct {
	// Disk is the tree as it is. It is safe for concurrent use.
	Disk FS
	// Root is the absolute real path of the project, slash-separated.
	Root string
	// Global selects the user's global installs instead of the project's.
	Global bool
	// GlobalPrefix, if set, is the one global install directory, absolute.
	GlobalPrefix string
	// Entries returns what this ecosystem's lockfiles list. They are read
	// while Copies runs, so it should call this as late as it can.
	Entries func() []Entry
	// Getenv reads the environment.
	Getenv func(name string) string
	// Ask runs a package manager's query, such as `npm root -g`, in Root and
	// returns the trimmed output.
	Ask func(program string, args ...string) (string, error)
}

// A Problem is an error or a warning, with a Code for scripts and a Msg and a
// Remedy for people.
type Problem = diag.Error
