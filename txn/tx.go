package txn

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// A Tx is a set of edits laid over the tree. Reads see earlier edits. All that
// they learn from the disk is checked again at commit, and one that contradicts
// an earlier read fails with [ErrChanged]. Listings leave out the state
// directory and the lock files.
//
// A Tx is safe for concurrent reads, and valid until the function that it was
// passed to returns.
type Tx struct {
	store *Store
	view  *View
	spool spool

	mu       sync.RWMutex
	edits    map[string]*change            // by real path; each differs from the disk
	children map[string]map[string]*change // the edits, by directory
	notes    []note
	writers  []*fileWriter
	trail    []step // how to take back each edit made under a savepoint
	depth    int    // of savepoints
	finished bool

	seenMu sync.Mutex
	seen   map[string]sighting // by real path
	stale  error               // from a read that contradicted seen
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

// run calls fn, after which tx takes no more edits.
func (tx *Tx) run(fn func(*Tx) error) error {
	err := fn(tx)
	tx.finish()
	if stale := tx.staleErr(); stale != nil && !errors.Is(err, ErrChanged) {
		return errors.Join(stale, err)
	}
	return err
}

func (tx *Tx) finish() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.finished = true
}

func (tx *Tx) end() {
	tx.finish()
	tx.spool.close()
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
	return tx.lookOnDisk(dir, path)
}

func (tx *Tx) lookOnDisk(dir, path string) (k kind, target string, err error) {
	if s, known := tx.sighting(path); known {
		return s.kind, s.target, nil
	}
	k, target, err = tx.view.look(dir, path)
	if err != nil {
		return absent, "", err
	}
	return k, target, tx.saw(path, sighting{kind: k, target: target})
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
		if k == absent {
			return none, syscall.ENOENT
		}
		return fn(path, k)
	})
}

// A backing is where the bytes of a file in the edited tree are.
type backing struct {
	onDisk  string  // the path, or "" if the transaction has them
	planned content // in that case
}

func (tx *Tx) backingOf(path string, k kind) (backing, error) {
	edit := tx.edits[path]
	switch {
	case k == directory:
		return backing{}, syscall.EISDIR
	case edit == nil:
		return backing{onDisk: path}, nil
	case edit.new.carry != nil:
		return backing{onDisk: tx.view.path(edit.new.carry.twin)}, nil
	}
	return backing{planned: edit.new.content}, nil
}

// ReadFile implements [fs.ReadFileFS].
func (tx *Tx) ReadFile(name string) ([]byte, error) {
	return read(tx, "open", name, true, func(path string, k kind) ([]byte, error) {
		b, err := tx.backingOf(path, k)
		if err != nil {
			return nil, err
		}
		if b.onDisk == "" {
			return b.planned.bytes()
		}
		data, err := tx.view.readFile(b.onDisk)
		if err != nil {
			return nil, tx.missed(b.onDisk, err)
		}
		found := content{size: int64(len(data)), hash: sha256.Sum256(data)}
		if err := tx.saw(b.onDisk, fileSighting(found)); err != nil {
			return nil, err
		}
		return data, nil
	})
}

// ReadChunks is [View.ReadChunks] in the edited tree.
func (tx *Tx) ReadChunks(name string, fn func(chunk []byte) (more bool)) error {
	b, err := read(tx, "open", name, true, tx.backingOf)
	if err != nil {
		return err
	}
	// No lock is held from here on, so fn may use tx.
	w := &chunkWriter{fn: fn}
	if b.onDisk == "" {
		return pathError("open", name, b.planned.writeTo(w))
	}
	found, err := tx.view.stream(w, b.onDisk)
	if err != nil {
		return pathError("open", name, tx.missed(b.onDisk, err))
	}
	return pathError("open", name, tx.saw(b.onDisk, fileSighting(found)))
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
		return read(tx, "open", name, true, func(path string, k kind) (fs.File, error) {
			info, infoErr := tx.info(name, path)
			b, err := tx.backingOf(path, k)
			if err := cmp.Or(infoErr, err); err != nil {
				return nil, err
			}
			if b.onDisk == "" {
				return fileHandle{b.planned.reader(), io.NopCloser(nil), info}, nil
			}
			return tx.openOnDisk(b.onDisk, info)
		})
	})
}

func (tx *Tx) openOnDisk(path string, info fs.FileInfo) (fs.File, error) {
	f, err := tx.view.fsys.Open(path)
	if err != nil {
		return nil, tx.missed(path, err)
	}
	size, sum, err := pour(io.Discard, f)
	if err == nil {
		err = tx.saw(path, fileSighting(content{size: size, hash: sum}))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return fileHandle{io.NewSectionReader(f, 0, size), f, info}, nil
}

// Stat implements [fs.StatFS]. A new file is reported with the mode 0644 and a
// new directory with 0755, or as [Perm] said, whatever the umask will make of it.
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
	info, err := tx.infoOnDisk(path)
	if err == nil && info.Name() != filepath.Base(name) {
		info = linkedInfo{info, name}
	}
	return info, err
}

func (tx *Tx) infoOnDisk(path string) (fs.FileInfo, error) {
	info, err := tx.view.fsys.Lstat(path)
	if err != nil {
		return nil, tx.missed(path, err)
	}
	s := sightingOf(info)
	if s.kind == symlink {
		_, s.target, err = tx.lookOnDisk("", path)
		if err != nil {
			return nil, err
		}
	}
	if err := tx.saw(path, s); err != nil {
		return nil, err
	}
	return info, nil
}

// ReadLink implements [fs.ReadLinkFS].
func (tx *Tx) ReadLink(name string) (string, error) {
	return read(tx, "readlink", name, false, func(path string, k kind) (string, error) {
		if k != symlink {
			return "", syscall.EINVAL
		}
		_, target, err := tx.look(filepath.Dir(path), path)
		return disk.Name(target), err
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
		if entries, err = tx.listOnDisk(dir); err != nil {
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

func (tx *Tx) listOnDisk(dir string) ([]fs.DirEntry, error) {
	entries, err := tx.view.listing(dir)
	if err != nil {
		return nil, tx.missed(dir, err)
	}
	err = tx.saw(dir, sighting{kind: directory, facets: contentsSeen, hash: tx.view.listingHash(dir, entries)})
	for _, name := range tx.view.waysToOwn(dir) {
		if err == nil {
			_, _, err = tx.lookOnDisk(dir, child(dir, name))
		}
	}
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		entries[i] = listedEntry{DirEntry: entry, tx: tx, dir: dir}
	}
	return entries, nil
}

// A listedEntry lets the transaction know what its Info shows.
type listedEntry struct {
	fs.DirEntry
	tx  *Tx
	dir string
}

func (e listedEntry) Info() (fs.FileInfo, error) { return e.tx.infoOnDisk(child(e.dir, e.Name())) }
func (e listedEntry) String() string             { return fs.FormatDirEntry(e) }
