// Package scratch makes the temporary files that another program is asked with.
//
// It is the one place where the product writes outside a transaction. Nothing
// here is a project's, and no write can leave its directory, even through a link.
package scratch

import (
	"os"
	"path"
	"path/filepath"
)

// A Dir is a temporary directory.
type Dir struct{ root *os.Root }

// New makes one. The caller removes it.
func New() (Dir, error) {
	name, err := os.MkdirTemp("", "socket-patch-")
	if err != nil {
		return Dir{}, err
	}
	root, err := os.OpenRoot(name)
	return Dir{root}, err
}

// Path returns the name by which another program finds a file.
func (d Dir) Path(name string) string { return filepath.Join(d.root.Name(), name) }

// Write makes a file and its directories.
func (d Dir) Write(name, text string) error {
	if err := d.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return d.root.WriteFile(name, []byte(text), 0o600)
}

// Link makes name lead to target.
func (d Dir) Link(name, target string) error { return d.root.Symlink(target, name) }

// Remove follows no link. What cannot be removed is left to the system.
func (d Dir) Remove() {
	_ = d.root.Close()
	_ = os.RemoveAll(d.root.Name())
}
