//go:build unix

package fsops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/socketpatch/socket-patch/internal/base/disk"
)

const (
	noFollow = syscall.O_NOFOLLOW
	noWait   = syscall.O_NONBLOCK
)

// uninterrupted repeats call while a signal cuts it short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

// Owner returns the owner of the file that info describes.
func (system) Owner(info fs.FileInfo) disk.Owner {
	st := info.Sys().(*syscall.Stat_t)
	return disk.Owner{Known: true, UID: st.Uid, GID: st.Gid}
}

// Stamp identifies a file of this user by its inode and change time, neither
// of which git or an archive can set.
func (system) Stamp(info fs.FileInfo) string {
	st := info.Sys().(*syscall.Stat_t)
	if int(st.Uid) != os.Geteuid() {
		return ""
	}
	return fmt.Sprint(st.Uid, st.Ino, changeTime(st))
}

// Stage makes a file that a later Rename puts in place.
func (d system) Stage(dir, prefix string, attrs disk.Attrs) (disk.Writer, error) {
	f, err := renameio.NewPendingFile(prefix, renameio.WithTempDir(dir), renameio.WithPermissions(attrs.Mode))
	if err != nil {
		return nil, err
	}
	if attrs.Fresh {
		return f.File, nil
	}
	if err := d.conform(f.File, attrs); err != nil {
		return nil, errors.Join(err, f.Cleanup())
	}
	if attrs.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return setID{f.File, attrs.Mode}, nil
	}
	return f.File, nil
}

// conform gives f its attributes. Most often it was born with them.
func (d system) conform(f *os.File, attrs disk.Attrs) error {
	info, err := f.Stat()
	if err == nil && d.Owner(info) != attrs.Owner {
		err = chown(attrs.Owner, f.Chown)
	}
	if err == nil && info.Mode() != attrs.Mode {
		err = f.Chmod(attrs.Mode)
	}
	return err
}

// setID is a file with a setuid or setgid bit, which a write clears.
type setID struct {
	*os.File
	mode fs.FileMode
}

func (f setID) Sync() error { return errors.Join(f.Chmod(f.mode), f.File.Sync()) }

// Rename is [os.Rename] without its extra Lstat.
func (system) Rename(from, to string) error {
	if _, err := uninterrupted(func() (int, error) { return 0, syscall.Rename(from, to) }); err != nil {
		return &fs.PathError{Op: "replace", Path: to, Err: err}
	}
	return nil
}

// SyncDir makes a directory's entries durable.
func (system) SyncDir(name string) error {
	dir, err := os.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	err = dir.Sync()
	// Some shared-folder filesystems have no directory sync to offer.
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

func replace(name string, r io.Reader, perm fs.FileMode) error {
	f, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)),
		renameio.WithPermissions(perm), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	if _, err = io.Copy(f, r); err == nil {
		err = f.CloseAtomicallyReplace()
	}
	return errors.Join(err, f.Cleanup())
}
