// Package dirtree reads an unpacked package from a directory, and readies one
// to be committed.
package dirtree

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// Read returns the regular files below dir, less the files and directories
// named in skip. It reads through a link to a file, since some installers link
// each file to their cache.
func Read(fsys ecosystems.FS, dir string, skip ...string) (ecosystems.Tree, error) {
	tree := ecosystems.Tree{}
	err := fs.WalkDir(fsys, dir, func(name string, e fs.DirEntry, err error) error {
		inner := strings.TrimPrefix(name, dir+"/")
		switch skipped := slices.Contains(skip, inner); {
		case err != nil:
			return err
		case skipped && e.IsDir():
			return fs.SkipDir
		case skipped || e.IsDir():
			return nil
		}
		info, err := fsys.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := fsys.ReadFile(name)
		tree[inner] = ecosystems.File{Data: data, Executable: info.Mode()&0o111 != 0}
		return err
	})
	return tree, err
}
