// Package disk is the seam between the engine and the machine it runs on.
//
// Package fsops implements it with system calls and package simdisk in memory.
// The choice travels in a context, so that no exported signature mentions it
// and a test can run a whole command on a simulated disk.
package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// FS is a filesystem. Names are absolute and native. No change is durable
// until the file or directory that holds it is synced.
type FS interface {
	// Open, ReadFile and ReadChunks accept regular files only.
	Open(name string) (Reader, error)
	ReadFile(name string) ([]byte, error)
	// ReadChunks lends fn the contents part by part, until it returns false.
	ReadChunks(name string, fn func(chunk []byte) (more bool)) error
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	ReadLink(name string) (string, error)

	// Owner returns the owner of a file that Stat or Lstat described.
	Owner(info fs.FileInfo) Owner
	// Stamp returns a value that a copy of the file cannot have, or "" if the
	// file is not this user's or the system has no such value.
	Stamp(info fs.FileInfo) string
	// Domain returns the same value for two directories only if a file made in
	// one can be renamed into the other, and is then as if made there.
	Domain(dir string) (string, error)

	// Create makes a file that must not exist yet.
	Create(name string, perm fs.FileMode) (Writer, error)
	// Stage makes a new file in dir, named a dot, prefix and a unique suffix.
	Stage(dir, prefix string, attrs Attrs) (Writer, error)
	Symlink(target, name string, owner Owner) error
	Mkdir(name string, perm fs.FileMode) error
	SetAttrs(dir string, attrs Attrs) error
	Rename(from, to string) error
	Remove(name string) error
	Truncate(name string, size int64) error
	// Rewrite writes bytes that a file already holds, so that they are dirty.
	Rewrite(name string, data []byte, offset int64) error
	SyncDir(name string) error

	// Scratch makes a private file that does not outlive its use.
	Scratch() (Scratch, error)
	// TryLock takes an exclusive lock, or returns nil if another holds it.
	TryLock(name string) (io.Closer, error)
	// ExpectOpen is a hint that n more files will soon be open at once.
	ExpectOpen(n int)
	// Workers is the number of calls worth making at once.
	Workers() int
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
	Mode  fs.FileMode // permission, setuid, setgid and sticky bits
	Fresh bool        // the umask or a default ACL applies to Mode
	Owner Owner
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
