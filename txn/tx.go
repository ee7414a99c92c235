package txn

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/base/disk"
)

// A Tx is a set of edits laid over the tree. Reads see earlier edits, and each
// file that is read or replaced is checked again at commit.
//
// A Tx is safe for concurrent reads, and valid until the function that it was
// passed to returns.
type Tx struct {
	store *Store
	view  *View

	mu       sync.RWMutex
	edits    map[string]*change            // by real path; each differs from the disk
	children map[string]map[string]*change // the edits, by directory
	notes    []note
	trail    []step // how to take back each edit made under a savepoint
	depth    int    // of savepoints
	finished bool

	seenMu sync.Mutex
	seen   map[string]sighting // by real path

	inMemory  atomic.Int64 // bytes of content held
	spoolMu   sync.Mutex
	spool     disk.Scratch // content that does not fit in memory
	spoolSize int64
}

// A sighting is what a transaction first found on disk at some path.
type sighting struct {
	kind   kind
	size   int64
	hash   [sha256.Size]byte
	target string
}

func (s *Store) begin() *Tx {
	return &Tx{
		store:    s,
		view:     s.view,
		edits:    map[string]*change{},
		children: map[string]map[string]*change{},
		seen:     map[string]sighting{},
	}
}

func (tx *Tx) end() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.finished = true
	if tx.spool != nil {
		_ = tx.spool.Close() // its contents are of no further use
	}
}

func (tx *Tx) saw(path string, s sighting) {
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	if _, ok := tx.seen[path]; !ok {
		tx.seen[path] = s
	}
}

func (tx *Tx) sighting(path string) sighting {
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	return tx.seen[path]
}

// madeHere reports whether dir is one that the disk does not have yet.
func (tx *Tx) madeHere(dir string) bool {
	edit := tx.edits[dir]
	return edit != nil && edit.old.kind != directory
}

// look is the lookup of the edited tree.
func (tx *Tx) look(dir, path string) (k kind, target string, err error) {
	if edit := tx.edits[path]; edit != nil {
		if edit.new.kind == symlink {
			target, err = edit.new.linkTarget()
		}
		return edit.new.kind, target, err
	}
	if tx.madeHere(dir) {
		return absent, "", nil
	}
	if s := tx.sighting(path); s.kind != absent {
		return s.kind, s.target, nil
	}
	k, target, err = tx.view.look(dir, path)
	if err == nil && k == directory {
		tx.saw(path, sighting{kind: k})
	} else if err == nil && k == symlink {
		tx.saw(path, sighting{kind: k, hash: sha256.Sum256([]byte(target)), target: target})
	}
	return k, target, err
}

// read resolves name in the edited tree and calls fn on what exists there.
func read[T any](tx *Tx, op, name string, follow bool, fn func(path string, k kind) (T, error)) (T, error) {
	tx.mu.RLock()
	defer tx.mu.RUnlock()
	return direct(tx.view, op, name, func(path string) (none T, err error) {
		path, k, err := tx.view.resolve(tx.look, path, follow)
		if err != nil {
			return none, err
		}
		if k != absent {
			return fn(path, k)
		}
		// A plan may rest on a file's absence as much as on its contents.
		if op == "open" && tx.edits[path] == nil {
			tx.saw(path, sighting{})
		}
		return none, syscall.ENOENT
	})
}

// ReadFile implements [fs.ReadFileFS].
func (tx *Tx) ReadFile(name string) ([]byte, error) {
	return read(tx, "open", name, true, func(path string, k kind) ([]byte, error) {
		if k == directory {
			return nil, syscall.EISDIR
		}
		if edit := tx.edits[path]; edit != nil {
			return edit.new.bytes()
		}
		data, err := tx.view.fsys.ReadFile(path)
		if err == nil {
			tx.saw(path, sighting{kind: regular, size: int64(len(data)), hash: sha256.Sum256(data)})
		}
		return data, err
	})
}

// ReadChunks is [View.ReadChunks] in the edited tree. fn must not use tx.
func (tx *Tx) ReadChunks(name string, fn func(chunk []byte) (more bool)) error {
	_, err := read(tx, "open", name, true, func(path string, k kind) (content, error) {
		if k == directory {
			return content{}, syscall.EISDIR
		}
		w := &chunkWriter{fn: fn}
		if edit := tx.edits[path]; edit != nil {
			return content{}, edit.new.writeTo(w)
		}
		c, err := tx.view.stream(w, path)
		if err == nil {
			tx.saw(path, sighting{kind: regular, size: c.size, hash: c.hash})
		}
		return c, err
	})
	return err
}

// A chunkWriter takes the whole file, which the commit will check, even if fn
// wants only the start.
type chunkWriter struct {
	fn   func([]byte) bool
	done bool
}

func (w *chunkWriter) Write(chunk []byte) (int, error) {
	w.done = w.done || !w.fn(chunk)
	return len(chunk), nil
}

// Open implements [fs.FS].
func (tx *Tx) Open(name string) (fs.File, error) {
	return open(tx, name, func() (fs.File, error) {
		return read(tx, "open", name, true, func(path string, _ kind) (fs.File, error) {
			info, err := tx.info(name, path)
			if err != nil {
				return nil, err
			}
			if edit := tx.edits[path]; edit != nil {
				return fileHandle{edit.new.reader(), io.NopCloser(nil), info}, nil
			}
			return tx.openOnDisk(path, info)
		})
	})
}

func (tx *Tx) openOnDisk(path string, info fs.FileInfo) (fs.File, error) {
	f, err := tx.view.fsys.Open(path)
	if err != nil {
		return nil, err
	}
	size, sum, err := pour(io.Discard, f)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	tx.saw(path, sighting{kind: regular, size: size, hash: sum})
	return fileHandle{io.NewSectionReader(f, 0, size), f, info}, nil
}

// Stat implements [fs.StatFS]. The mode of a new file is reported before the
// umask is taken from it.
func (tx *Tx) Stat(name string) (fs.FileInfo, error) {
	return read(tx, "stat", name, true, func(path string, _ kind) (fs.FileInfo, error) { return tx.info(name, path) })
}

// Lstat implements [fs.ReadLinkFS].
func (tx *Tx) Lstat(name string) (fs.FileInfo, error) {
	return read(tx, "lstat", name, false, func(path string, _ kind) (fs.FileInfo, error) { return tx.info(name, path) })
}

func (tx *Tx) info(name, path string) (fs.FileInfo, error) {
	if edit := tx.edits[path]; edit != nil {
		return plannedInfo{filepath.Base(name), edit.new.size, edit.new.fileMode()}, nil
	}
	info, err := tx.view.fsys.Lstat(path)
	if err == nil && info.Name() != filepath.Base(name) {
		info = linkedInfo{info, name}
	}
	return info, err
}

// ReadLink implements [fs.ReadLinkFS].
func (tx *Tx) ReadLink(name string) (string, error) {
	return read(tx, "readlink", name, false, func(path string, k kind) (string, error) {
		if k != symlink {
			return "", syscall.EINVAL
		}
		_, target, err := tx.look(filepath.Dir(path), path)
		return filepath.ToSlash(target), err
	})
}

// RealPath is [View.RealPath] in the edited tree.
func (tx *Tx) RealPath(name string) (string, error) {
	return read(tx, "realpath", name, true, func(path string, _ kind) (string, error) { return tx.view.name(path), nil })
}

// ReadDir implements [fs.ReadDirFS].
func (tx *Tx) ReadDir(name string) ([]fs.DirEntry, error) {
	return read(tx, "readdir", name, true, func(path string, k kind) ([]fs.DirEntry, error) {
		if k != directory {
			return nil, syscall.ENOTDIR
		}
		return tx.list(path)
	})
}

func (tx *Tx) list(dir string) (entries []fs.DirEntry, err error) {
	if !tx.madeHere(dir) {
		if entries, err = tx.view.fsys.ReadDir(dir); err != nil {
			return nil, err
		}
	}
	edits := tx.children[dir]
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return edits[e.Name()] != nil })
	for base, edit := range edits {
		if edit.new.kind != absent {
			entries = append(entries, fs.FileInfoToDirEntry(plannedInfo{base, edit.new.size, edit.new.fileMode()}))
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}
