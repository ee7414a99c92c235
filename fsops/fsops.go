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
)

// WriteFile replaces the named file atomically and durably. An existing file
// keeps its permissions; a new one gets perm, less the umask. A symbolic link
// is followed, and a device or pipe such as /dev/stdout is simply written to.
func WriteFile(name string, data []byte, perm fs.FileMode) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(name, data, perm)
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if err := replace(name, bytes.NewReader(data), perm); err != nil {
		return err
	}
	return system{}.SyncDir(filepath.Dir(name))
}
