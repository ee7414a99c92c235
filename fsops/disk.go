package fsops

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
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
	// Irregular is how Windows shows a file that a cloud service keeps.
	if err == nil && info.Mode().Type()&^fs.ModeIrregular != 0 {
		err = notRegular(name, info.IsDir())
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// ReadLink is [os.Readlink].
func (system) ReadLink(name string) (string, error) { return os.Readlink(name) }

// Mkdir makes a directory.
func (d system) Mkdir(name string, perm fs.FileMode) error {
	if err := os.Mkdir(name, perm); err != nil {
		return err
	}
	return d.Adopt(name)
}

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
func (system) Workers() int { return min(32, spareDescriptors()) }

// Create makes a file that must not exist yet, not even as a link.
func (d system) Create(name string, perm fs.FileMode) (disk.Writer, error) {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	if err := d.Adopt(name); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

var chunks = sync.Pool{New: func() any { return new([64 << 10]byte) }}
