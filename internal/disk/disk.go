// Package disk is the seam between the engine and the machine it runs on.
//
// Package fsops implements it with system calls and package simdisk in memory.
// The choice travels in a context, so that no exported signature mentions it
// and a test can run a whole command on a simulated disk.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"syscall"
)

// FS is a filesystem. Names are absolute and native. No change is durable
// until the file or directory that holds it is synced.
type FS interface {
	// Open, ReadFile and ReadChunks accept regular files only.
	Open(name string) (Reader, error)
	// ReadFile refuses a file of more than limit bytes unread, with ErrTooLarge.
	ReadFile(name string, limit int64) ([]byte, error)
	// ReadChunks lends fn the contents part by part, until it returns false.
	ReadChunks(name string, fn func(chunk []byte) (more bool)) error
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	ReadLink(name string) (string, error)

	// Owner returns the owner of a file that Stat or Lstat described.
	Owner(info fs.FileInfo) Owner
	// Xattrs returns the extended attributes that a replacement should keep.
	Xattrs(name string) (Xattrs, error)
	// Private reports whether a file has no other name and this user may chmod it.
	Private(name string) (bool, error)
	// Storable returns what a file or directory shows once it is given mode.
	Storable(mode fs.FileMode) fs.FileMode
	// Stamp returns a value that a copy of the file cannot have, or "" if the
	// file is not this user's or the system has no such value.
	Stamp(info fs.FileInfo) string
	Domain(dir string) (Domain, error)

	// What root makes without naming an owner goes to the owner of its directory.

	// Create makes a file that must not exist yet.
	Create(name string, perm fs.FileMode) (Writer, error)
	// Stage makes a new file in dir, named a dot, prefix and a unique suffix.
	Stage(dir, prefix string, attrs Attrs) (Writer, error)
	// Symlink needs to know for Windows whether the link will lead to a directory.
	Symlink(target, name string, owner Owner, toDir func() bool) error
	// Link gives a file a second name. Not every filesystem can.
	Link(from, to string) error
	Mkdir(name string, perm fs.FileMode) error
	// Adopt settles the owner of a file that a library has just made.
	Adopt(name string) error
	SetAttrs(dir string, attrs Attrs) error
	// Chmod changes a file's mode in place, durably.
	Chmod(name string, mode fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
	Truncate(name string, size int64) error
	// Rewrite writes into a file. Bytes that it already holds become dirty again.
	Rewrite(name string, data []byte, offset int64) error
	SyncDir(name string) error
	SyncFile(name string) error

	// Scratch makes a private file that does not outlive its use.
	Scratch() (Scratch, error)
	// TryLock takes an exclusive lock on a file, which it makes if need be. It
	// returns nil if another holds a lock.
	TryLock(name string) (Lock, error)
	// TryShare is TryLock for a shared lock, and makes nothing.
	TryShare(name string) (Lock, error)
	// ExpectOpen prepares for n more files to be open at once, and returns how
	// many may be, at least one.
	ExpectOpen(n int) int
	// Workers is the number of calls worth making at once.
	Workers() int
}

// NoLimit lets ReadFile read a file of any size.
const NoLimit = math.MaxInt64

// ErrTooLarge says that a file is past the limit that ReadFile was given.
var ErrTooLarge = errors.New("the file is too large")

// TooLarge returns the error of ReadFile for a file past limit.
func TooLarge(name string, limit int64) error {
	size := fmt.Sprint(limit, " bytes")
	if limit%(1<<20) == 0 {
		size = fmt.Sprint(limit>>20, " MiB")
	}
	return &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("%w: the limit is %s", ErrTooLarge, size)}
}

// A Domain describes a directory. A file can be renamed between two with the
// same Mount, and if all is the same it is then as if made in the second.
type Domain struct {
	Mount     string
	HandsDown string // the owner, group and access list of new files
}

// A Lock is held until it is closed.
type Lock interface {
	io.Closer
	// InPlace reports whether the locked file is still the one at its path. If
	// it is not, the lock keeps nobody out.
	InPlace() bool
}

// A Reader is a regular file open for reading.
type Reader interface {
	fs.File
	io.ReaderAt
}

// A Writer is a new file open for writing.
type Writer interface {
	io.WriteCloser
	Name() string
	Sync() error
}

// A Scratch is a temporary file. Closing it discards it.
type Scratch interface {
	io.WriteCloser
	io.ReaderAt
}

// An Owner is a user and a group. Known is false for "whoever makes the file".
type Owner struct {
	Known    bool
	UID, GID uint32
}

// Attrs are the attributes to give a file.
type Attrs struct {
	Mode   fs.FileMode // permission, setuid, setgid and sticky bits
	Fresh  bool        // the umask or a default ACL applies to Mode
	Owner  Owner
	Xattrs Xattrs
}

// An Appender adds length-prefixed entries to a log segment. Close syncs.
type Appender interface {
	Append(first uint64, entries [][]byte) error
	Sync() error
	Close() error
}

// A LogHost is an FS that stands in for tidwall/wal, which has no seam.
type LogHost interface {
	OpenSegment(name string) (Appender, error)
}

type key struct{}

// With returns a context under which the engine runs on fsys.
func With(ctx context.Context, fsys FS) context.Context {
	return context.WithValue(ctx, key{}, fsys)
}

// From returns the FS that With put in ctx, or else fallback.
func From(ctx context.Context, fallback FS) FS {
	if fsys, ok := ctx.Value(key{}).(FS); ok {
		return fsys
	}
	return fallback
}

type workingDirKey struct{}

// Staying returns a context which promises that the process stays in the real
// directory dir. An FS may then be asked to read names that are relative to it.
func Staying(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, workingDirKey{}, dir)
}

// StaysIn reports whether ctx promises that for dir.
func StaysIn(ctx context.Context, dir string) bool { return ctx.Value(workingDirKey{}) == dir }

// Gone reports whether err says that a name leads to nothing.
func Gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}
