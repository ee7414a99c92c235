// Package fsops holds the calls that change files, and their platform quirks.
//
// Package txn makes every change through it. On its own it offers [WriteFile]
// and [Remove], for one file that belongs to no transaction.
package fsops

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// WriteFile replaces the named file atomically and durably. An existing file
// keeps its permissions, owner and extended attributes; a new one gets perm,
// less the umask. A symbolic link is followed, and a device or pipe such as
// /dev/stdout is simply written to.
func WriteFile(name string, data []byte, perm fs.FileMode) error {
	d := system{}
	info, err := d.Stat(name)
	exists := err == nil
	if exists && !info.Mode().IsRegular() {
		return os.WriteFile(name, data, perm)
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	attrs := disk.Attrs{Mode: perm, Fresh: true}
	if exists {
		xattrs, err := d.Xattrs(name)
		if err != nil {
			return err
		}
		attrs = disk.Attrs{Mode: info.Mode().Perm(), Owner: d.Owner(info), Xattrs: xattrs}
	}
	if err := replace(name, bytes.NewReader(data), attrs); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(name))
}
