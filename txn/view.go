package txn

import (
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// A View reads the tree as it is on disk. It caches and tracks nothing, and is
// safe for concurrent use. Its listings leave out the state directory, the lock
// files and the files that a commit has staged.
type View struct {
	fsys disk.FS
	root string // with links resolved
	// inRoot lets a read spare the kernel the walk from the top to the root.
	inRoot bool

	ownPaths    *[]string // a pointer, so that a View can be compared
	maxFileSize int64
}

// direct hands a name to the disk, which follows the links.
func direct[T any](v *View, op, name string, call func(path string) (T, error)) (result T, err error) {
	if !validName(name) {
		return result, pathError(op, name, fs.ErrInvalid)
	}
	result, err = call(v.path(name))
	return result, pathError(op, name, err)
}

// quick is direct for a call that needs no absolute path.
func quick[T any](v *View, op, name string, call func(path string) (T, error)) (T, error) {
	if !v.inRoot || !validName(name) {
		return direct(v, op, name, call)
	}
	result, err := call(filepath.FromSlash(name))
	return result, pathError(op, name, err)
}

// Open implements [fs.FS].
func (v *View) Open(name string) (fs.File, error) {
	return open(v, name, func() (fs.File, error) { return direct(v, "open", name, v.fsys.Open) })
}

// ReadFile implements [fs.ReadFileFS].
func (v *View) ReadFile(name string) ([]byte, error) { return quick(v, "open", name, v.readFile) }

func (v *View) readFile(path string) ([]byte, error) { return v.fsys.ReadFile(path, v.maxFileSize) }

// ReadChunks reads a file without allocating room for it. It calls fn with each
// part in turn, until the file ends or fn returns false. fn must not keep chunk.
func (v *View) ReadChunks(name string, fn func(chunk []byte) (more bool)) error {
	_, err := quick(v, "open", name, func(path string) (any, error) { return nil, v.fsys.ReadChunks(path, fn) })
	return err
}

// ReadDir implements [fs.ReadDirFS].
func (v *View) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := quick(v, "readdir", name, v.fsys.ReadDir)
	if err == nil && slices.ContainsFunc(entries, v.mayBeOwn) {
		dir, _, err := v.resolve(v.look, v.path(name), true)
		if err != nil {
			return nil, pathError("readdir", name, err)
		}
		entries = v.withoutOwn(dir, entries)
	}
	return slices.DeleteFunc(entries, isStaged), err
}

// Stat implements [fs.StatFS].
func (v *View) Stat(name string) (fs.FileInfo, error) { return quick(v, "stat", name, v.fsys.Stat) }

// Lstat implements [fs.ReadLinkFS].
func (v *View) Lstat(name string) (fs.FileInfo, error) { return quick(v, "lstat", name, v.fsys.Lstat) }

// ReadLink implements [fs.ReadLinkFS].
func (v *View) ReadLink(name string) (string, error) {
	target, err := quick(v, "readlink", name, v.fsys.ReadLink)
	return disk.Name(target), err
}

// RealPath returns the name of an existing file with every link resolved. It
// is relative to the root if the file lies inside it, and otherwise absolute.
func (v *View) RealPath(name string) (string, error) {
	return direct(v, "realpath", name, func(path string) (string, error) { return v.realName(v.look, path) })
}

func (v *View) realName(look lookup, path string) (string, error) {
	path, k, err := v.resolve(look, path, true)
	if err != nil {
		return "", err
	} else if k == absent {
		return "", syscall.ENOENT
	}
	return v.name(path), nil
}

// open opens a directory of tree itself, and anything else with openFile.
func open(tree interface {
	fs.StatFS
	fs.ReadDirFS
}, name string, openFile func() (fs.File, error),
) (fs.File, error) {
	info, err := tree.Stat(name)
	if err != nil || !info.IsDir() {
		return openFile()
	}
	entries, err := tree.ReadDir(name)
	if err != nil {
		return nil, err
	}
	return &dirHandle{info, entries}, nil
}

type dirHandle struct {
	info    fs.FileInfo
	entries []fs.DirEntry
}

func (d *dirHandle) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *dirHandle) Close() error               { return nil }

func (d *dirHandle) Read([]byte) (int, error) {
	return 0, pathError("read", d.info.Name(), syscall.EISDIR)
}

func (d *dirHandle) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.entries) {
		n = len(d.entries)
	}
	entries := d.entries[:n:n]
	d.entries = d.entries[n:]
	return entries, nil
}

// A fileHandle is an open file of a transaction.
type fileHandle struct {
	*io.SectionReader
	io.Closer
	info fs.FileInfo
}

func (f fileHandle) Stat() (fs.FileInfo, error) { return f.info, nil }

// plannedInfo describes a file that a transaction has yet to write.
type plannedInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i plannedInfo) Name() string       { return i.name }
func (i plannedInfo) Size() int64        { return i.size }
func (i plannedInfo) Mode() fs.FileMode  { return i.mode }
func (i plannedInfo) ModTime() time.Time { return time.Time{} }
func (i plannedInfo) IsDir() bool        { return i.mode.IsDir() }
func (i plannedInfo) Sys() any           { return nil }

// linkedInfo describes a file under the name that it was reached by.
type linkedInfo struct {
	fs.FileInfo
	name string
}

func (i linkedInfo) Name() string { return path.Base(i.name) }
