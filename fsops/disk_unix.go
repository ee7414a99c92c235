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

	"github.com/socketpatch/socket-patch/internal/disk"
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

// ReadDir is [os.ReadDir].
func (system) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Stat is [os.Stat].
func (system) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Lstat is [os.Lstat].
func (system) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }

// Remove is [os.Remove].
func (system) Remove(name string) error { return os.Remove(name) }

// Link is [os.Link].
func (system) Link(from, to string) error { return os.Link(from, to) }

// Storable returns mode, since every bit is stored.
func (system) Storable(mode fs.FileMode) fs.FileMode { return mode }

// spareDescriptors is how many files one step may hold open: a quarter of the
// limit, since steps overlap and the rest of the program has needs too.
func spareDescriptors() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 16
	}
	return int(max(1, min(limit.Cur/4, 1<<20)))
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
	if err := d.conform(f.File, attrs); err != nil {
		return nil, errors.Join(err, f.Cleanup())
	}
	if attrs.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return setID{f.File, attrs.Mode}, nil
	}
	return f.File, nil
}

// conform gives a new file its attributes. Most often it was born with them.
func (d system) conform(f *os.File, attrs disk.Attrs) error {
	if !attrs.Owner.Known {
		attrs.Owner = heir(filepath.Dir(f.Name()))
	}
	if attrs.Fresh {
		return chown(attrs.Owner, f.Chown)
	}
	if err := setXattrs(f, attrs.Xattrs); err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && d.Owner(info) != attrs.Owner {
		err = chown(attrs.Owner, f.Chown)
	}
	if err == nil && info.Mode()&^fs.ModeType != attrs.Mode {
		err = f.Chmod(attrs.Mode)
	}
	return err
}

// SetAttrs gives a directory an owner, an exact mode and extended attributes.
func (d system) SetAttrs(dir string, attrs disk.Attrs) error {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|noFollow, 0)
	if err != nil {
		return err
	}
	return errors.Join(d.conform(f, attrs), f.Close())
}

// Chmod changes a file's mode in place, durably.
func (system) Chmod(name string, mode fs.FileMode) error {
	f, err := os.OpenFile(name, os.O_RDONLY|noFollow|noWait, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Chmod(mode), f.Sync(), f.Close())
}

// Symlink makes a symbolic link.
func (system) Symlink(target, name string, owner disk.Owner, _ func() bool) error {
	if err := os.Symlink(target, name); err != nil {
		return err
	}
	if !owner.Known {
		owner = heir(filepath.Dir(name))
	}
	return chown(owner, func(uid, gid int) error { return os.Lchown(name, uid, gid) })
}

// Scratch makes a file in the system's temporary directory. It has no name, so
// not even a kill leaves it behind.
func (system) Scratch() (disk.Scratch, error) {
	f, err := os.CreateTemp("", "txn-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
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

// SyncFile makes durable what any program has written to a file.
func (system) SyncFile(name string) error {
	f, err := os.OpenFile(name, os.O_RDONLY|noFollow|noWait, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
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

func replace(name string, r io.Reader, attrs disk.Attrs) error {
	beside := renameio.WithTempDir(filepath.Dir(name))
	f, err := renameio.NewPendingFile(name, beside, renameio.WithPermissions(attrs.Mode))
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	if err == nil {
		err = system{}.conform(f.File, attrs)
	}
	if err == nil {
		err = f.CloseAtomicallyReplace()
	}
	return errors.Join(err, f.Cleanup())
}
