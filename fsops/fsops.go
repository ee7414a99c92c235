// Package fsops holds the calls that change files, and their platform quirks.
//
// Package txn makes every change through it. On its own it offers [WriteFile],
// for one file that belongs to no transaction.
package fsops

import (
	"bytes"
	"errors"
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
	return Disk{}.SyncDir(filepath.Dir(name))
}

// A Scratch is a private temporary file that does not outlive its use.
type Scratch struct {
	*os.File
	linked bool
}

// NewScratch makes a Scratch in the system's temporary directory.
func NewScratch() (*Scratch, error) {
	f, err := os.CreateTemp("", "txn-")
	if err != nil {
		return nil, err
	}
	// Without a name, not even a kill leaves it behind. Windows refuses this.
	return &Scratch{File: f, linked: os.Remove(f.Name()) != nil}, nil
}

// Close discards the file.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if s.linked {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
