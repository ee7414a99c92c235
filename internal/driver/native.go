package driver

import (
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// A Patcher is native mode: it has the package manager apply a patch, from a
// diff that a setting names. The next install records that in the lock.
//
// Each method takes all the patches of a command, to read the lock once. edits
// are the ledger's, for all native patches of the project.
type Patcher interface {
	// Render returns a diff's text and its file's name, which holds the uuid.
	// Each side has only the files that change. It returns an error for a
	// change that the package manager would not make exactly.
	Render(p NativePatch, before, after ecosystems.Tree) (name string, diff []byte, err error)
	// Inspect fills in what stands against each patch.
	Inspect(p ecosystems.Project, edits []ecosystems.Edit, patches []*NativePatch) error
	// Wire writes the settings, or sets Refusal. It leaves the lock alone.
	Wire(d *ecosystems.Draft, edits *[]ecosystems.Edit, patches []*NativePatch) error
	// Unwire takes the patches out of the settings and out of the lock.
	Unwire(d *ecosystems.Draft, edits *[]ecosystems.Edit, patches []*NativePatch) error
	// Loaded fills in Archived, for a project whose Installs are InArchives.
	Loaded(p ecosystems.Project, patches []*NativePatch) error
}

// A NativePatch is one release's part in a call of a Patcher.
type NativePatch struct {
	Package ecosystems.Package
	UUID    string
	// Diff is the path from the project's root.
	Diff string
	// Entries are all that the locks have for the release.
	Entries []ecosystems.Entry
	// Copies are the installed ones, for Unwire.
	Copies []ecosystems.Copy

	// Refusal says why the package manager cannot be made to apply the patch.
	Refusal *ecosystems.Problem
	// HoldsBack says what asks for another version, which the setting blocks.
	HoldsBack *ecosystems.Problem
	// Unwired says which setting is missing or wrong. It has no remedy.
	Unwired *ecosystems.Problem
	// Pending is set until an install has put the diff in the lock.
	Pending *ecosystems.Problem
	// Archived has the files of each copy that is loaded from an archive, by its path.
	Archived map[string]fs.FS
}
