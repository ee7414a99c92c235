package fsops

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/socketpatch/socket-patch/internal/base/disk"
)

// System returns the machine's filesystem for packages txn and wal. Its type is
// internal, and of no use to other modules.
func System() disk.FS { return system{} }

type system struct{}

var errNotRegular = errors.New("not a regular file")

func notRegular(name string, isDir bool) error {
	if isDir {
		return &fs.PathError{Op: "open", Path: name, Err: syscall.EISDIR}
	}
	return &fs.PathError{Op: "open", Path: name, Err: errNotRegular}
}

// Open opens a regular file. It does not wait for the writer of a named pipe.
func (system) Open(name string) (disk.Reader, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|noWait, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular(name, info.IsDir())
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// ReadDir is [os.ReadDir].
func (system) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Stat is [os.Stat].
func (system) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Lstat is [os.Lstat].
func (system) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }

// ReadLink is [os.Readlink].
func (system) ReadLink(name string) (string, error) { return os.Readlink(name) }

// Mkdir is [os.Mkdir].
func (system) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(name, perm) }

// Remove is [os.Remove].
func (system) Remove(name string) error { return os.Remove(name) }

// Truncate is [os.Truncate].
func (system) Truncate(name string, size int64) error { return os.Truncate(name, size) }

// Rewrite writes into an existing file, which must be the journal's own.
func (system) Rewrite(name string, data []byte, offset int64) error {
	f, err := os.OpenFile(name, os.O_WRONLY|noFollow, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, offset)
	return errors.Join(err, f.Close())
}

// Workers is high because the calls wait for the device, which merges the
// flushes of syncs that overlap.
func (system) Workers() int { return 32 }

// Create makes a file that must not exist yet, not even as a link.
func (system) Create(name string, perm fs.FileMode) (disk.Writer, error) {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Symlink makes a symbolic link.
func (system) Symlink(target, name string, owner disk.Owner) error {
	if err := os.Symlink(target, name); err != nil {
		return err
	}
	return chown(owner, func(uid, gid int) error { return os.Lchown(name, uid, gid) })
}

// SetAttrs gives a directory an owner and an exact mode.
func (system) SetAttrs(dir string, attrs disk.Attrs) error {
	if err := chown(attrs.Owner, func(uid, gid int) error { return os.Lchown(dir, uid, gid) }); err != nil {
		return err
	}
	return os.Chmod(dir, attrs.Mode)
}

// chown sets as much of owner as this user may. Only root can give a file
// away, and a container cannot name a user outside its namespace.
func chown(owner disk.Owner, set func(uid, gid int) error) error {
	if !owner.Known {
		return nil
	}
	for _, uid := range []int{int(owner.UID), -1} {
		err := set(uid, int(owner.GID))
		if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return nil
}

// TryLock takes an exclusive lock on a file, which it makes if need be. It
// returns nil if another holds the lock.
func (system) TryLock(name string) (io.Closer, error) {
	lock := flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDONLY|noFollow|noWait), flock.SetPermissions(0o644))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	return lock, nil
}

// Scratch makes a file in the system's temporary directory.
func (system) Scratch() (disk.Scratch, error) {
	f, err := os.CreateTemp("", "txn-")
	if err != nil {
		return nil, err
	}
	// Without a name, not even a kill leaves it behind. Windows refuses this.
	if os.Remove(f.Name()) == nil {
		return f, nil
	}
	return removedOnClose{f}, nil
}

type removedOnClose struct{ *os.File }

func (f removedOnClose) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }
