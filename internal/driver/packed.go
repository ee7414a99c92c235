package driver

import (
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// Packed describes packages that stay in their archives when they are installed.
// A patch names either members of the archive, or the archive as one file.
type Packed interface {
	// WholeName is what a patch calls a release's archive. Pack takes a tree that has only this file.
	WholeName(pkg ecosystems.Package) string
	// ReadCopy returns the file of a copy that a patch calls name. It is fs.ErrNotExist if there is none.
	ReadCopy(fsys ecosystems.FS, c ecosystems.Copy, name string) ([]byte, error)
	// IsMember reports whether a patch's name is that of a member of the archive.
	IsMember(pkg ecosystems.Package, name string) bool
	// Repack stages the archive of a private copy with some members changed, and nil ones deleted.
	// Changing them back gives the archive byte for byte.
	Repack(d *ecosystems.Draft, c ecosystems.Copy, members map[string][]byte, opts ...txn.Option) error
}

// WholeIn returns the name under which a patch replaces its release's archive, or "" if it does not.
func (d *Driver) WholeIn(pkg ecosystems.Package, r patch.Record) string {
	if d.Packed == nil {
		return ""
	}
	name := d.Packed.WholeName(pkg)
	if !slices.ContainsFunc(r.List(), func(f patch.File) bool { return f.Name == name }) {
		return ""
	}
	return name
}

// FilesFor returns an artifact's files as a patch names them.
func (d *Driver) FilesFor(pkg ecosystems.Package, r patch.Record, a ecosystems.Artifact) ecosystems.Tree {
	if name := d.WholeIn(pkg, r); name != "" {
		return ecosystems.Tree{name: {Data: a.Archive}}
	}
	return a.Files
}
