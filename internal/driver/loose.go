package driver

import (
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// Loose describes packages that have no archive. The registry serves a list of
// each release's files, and an install holds only those that the project imports.
// The list stands where an archive would: Published names it, and locks have its digest.
type Loose interface {
	// Collect downloads a release's files, given its list and the address of that.
	Collect(address string, list []byte, get func(url string) ([]byte, error)) (ecosystems.Tree, error)
	// NameIn returns the name under which a copy keeps a file of its package.
	NameIn(c ecosystems.Copy, name string) string
	// Awaits reports whether a file that a copy lacks is published, so that the
	// package manager would download it, flaw and all, at its first use.
	Awaits(fsys ecosystems.FS, c ecosystems.Copy, name string) bool
}

// NameIn returns the name under which a copy keeps the file that a patch calls name.
func (d *Driver) NameIn(c ecosystems.Copy, name string) string {
	if d.Loose == nil {
		return name
	}
	return d.Loose.NameIn(c, name)
}

// PathIn is NameIn from the project's root.
func (d *Driver) PathIn(c ecosystems.Copy, name string) string {
	return path.Join(c.Dir, d.NameIn(c, name))
}

// Awaits is Loose.Awaits for any driver.
func (d *Driver) Awaits(fsys ecosystems.FS, c ecosystems.Copy, name string) bool {
	return d.Loose != nil && d.Loose.Awaits(fsys, c, name)
}
