package txn

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/base/disk"
)

// memoryBudget bounds the content that one transaction holds in memory.
const memoryBudget = 8 << 20

var errSpecial = errors.New("not a regular file, directory or link")

// WriteFile creates or replaces a file, and makes missing parents in the same
// phase. A replaced file keeps its mode and owner. Writing the bytes that are
// there already is no change. A symbolic link is written at its target.
func (tx *Tx) WriteFile(name string, data []byte, opts ...Option) error {
	return tx.WriteFrom(name, bytes.NewReader(data), opts...)
}

// WriteFrom is WriteFile for contents of any size, in bounded memory.
func (tx *Tx) WriteFrom(name string, r io.Reader, opts ...Option) error {
	data, err := tx.keep(r)
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return tx.edit("write", name, true, opts, func(path string, o editOptions) error {
		return tx.put(path, o, func(c change) (state, error) {
			if c.new.kind == directory {
				return state{}, syscall.EISDIR
			}
			return state{regular, c.attrsFor(regular, o, 0o644), data}, nil
		})
	})
}

// Symlink makes name a symbolic link to target, and makes missing parents. It
// replaces an existing link or file atomically.
func (tx *Tx) Symlink(target, name string, opts ...Option) error {
	return tx.edit("symlink", name, false, opts, func(path string, o editOptions) error {
		if target == "" || len(target) > maxName || strings.ContainsRune(target, 0) {
			return fs.ErrInvalid
		}
		return tx.put(path, o, func(c change) (state, error) {
			if c.new.kind == directory {
				return state{}, syscall.EISDIR
			}
			return state{symlink, disk.Attrs{Owner: c.old.Owner}, contentOf([]byte(filepath.FromSlash(target)))}, nil
		})
	})
}

// MkdirAll makes a directory and its missing parents.
func (tx *Tx) MkdirAll(name string, opts ...Option) error {
	if info, err := tx.Stat(name); err == nil && info.IsDir() {
		return nil
	}
	return tx.edit("mkdir", name, true, opts, tx.mkdir)
}

func (tx *Tx) mkdir(path string, o editOptions) error {
	return tx.put(path, o, func(c change) (state, error) {
		if c.new.kind != absent {
			return state{}, syscall.EEXIST
		}
		return state{kind: directory, Attrs: c.attrsFor(directory, o, 0o755)}, nil
	})
}

// Chmod gives a file or directory exactly the given mode. A file is replaced
// by a copy, so that its other hard links keep theirs.
func (tx *Tx) Chmod(name string, mode fs.FileMode, opts ...Option) error {
	return tx.edit("chmod", name, true, opts, func(path string, o editOptions) error {
		return tx.put(path, o, func(c change) (s state, err error) {
			if s = c.new; s.kind == absent {
				return s, syscall.ENOENT
			} else if s.kind == symlink {
				return s, syscall.EINVAL
			}
			s.Mode, s.Fresh = mode&modeBits, false
			if s.kind == regular {
				s.content, err = tx.own(path, s)
			}
			return s, err
		})
	})
}

// Remove removes a file, a link or an empty directory.
func (tx *Tx) Remove(name string, opts ...Option) error {
	return tx.edit("remove", name, false, opts, tx.remove)
}

func (tx *Tx) remove(path string, o editOptions) error {
	return tx.put(path, o, func(c change) (state, error) {
		if c.new.kind == absent {
			return state{}, syscall.ENOENT
		}
		if c.new.kind != directory {
			return state{}, nil
		}
		entries, err := tx.list(path)
		if len(entries) > 0 {
			err = syscall.ENOTEMPTY
		}
		return state{}, err
	})
}

// RemoveAll removes name and all that it contains, without following links. A
// name that does not exist is no error.
func (tx *Tx) RemoveAll(name string, opts ...Option) error {
	if _, err := tx.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return tx.edit("remove", name, false, opts, tx.removeAll)
}

func (tx *Tx) removeAll(path string, o editOptions) error {
	k, _, err := tx.look(filepath.Dir(path), path)
	var entries []fs.DirEntry
	if k == directory {
		entries, err = tx.list(path)
	}
	for _, entry := range entries {
		if err == nil {
			err = tx.removeAll(child(path, entry.Name()), o)
		}
	}
	if err != nil {
		return err
	}
	return tx.remove(path, o)
}

// edit resolves name for writing and runs fn, all or nothing.
func (tx *Tx) edit(op, name string, follow bool, opts []Option, fn func(path string, o editOptions) error) error {
	var o editOptions
	for _, opt := range opts {
		opt(&o)
	}
	if !validName(name) {
		return pathError(op, name, fs.ErrInvalid)
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.finished {
		return pathError(op, name, errFinished)
	}
	given := tx.view.path(name)
	path, _, err := tx.view.resolve(tx.look, given, follow && !o.replaceLink)
	if root := tx.view.root; err == nil && within(root, given) && !within(root, path) {
		err = fmt.Errorf("a link leads out of the project, to %s; replace the link with a copy", path)
	}
	if err == nil {
		mark := tx.mark()
		err = fn(path, o)
		tx.release(mark, err == nil)
	}
	return pathError(op, name, err)
}

// put gives path the state that next derives from the change so far.
func (tx *Tx) put(path string, o editOptions, next func(change) (state, error)) error {
	c, err := tx.changeAt(path)
	if err != nil {
		return err
	}
	if c.new.kind == special {
		return errSpecial
	}
	s, err := next(c)
	if err != nil {
		return err
	}
	if s.holds(c.new) && s.Attrs == c.new.Attrs {
		return nil
	}
	if err := tx.store.checkTarget(c.name); err != nil {
		return err
	}
	if s.kind != absent {
		if err := tx.makeParent(path, o); err != nil {
			return err
		}
	}
	if tx.edits[path] == nil {
		c.phase = o.phase
	}
	c.new, c.phase, c.secret = s, min(c.phase, o.phase), c.secret || o.secret
	c.group = cmp.Or(o.group, c.group)
	if c.secret && max(c.old.size, s.size) > maxSecret {
		return fmt.Errorf("a file with credentials may have at most %d MiB", maxSecret>>20)
	}
	if s.holds(c.old) && s.Mode == c.old.Mode && !s.Fresh {
		tx.record(path, nil)
	} else {
		tx.record(path, &c)
	}
	return nil
}

func (tx *Tx) makeParent(path string, o editOptions) error {
	parent := filepath.Dir(path)
	if _, k, err := tx.view.resolve(tx.look, parent, false); err != nil || k == directory {
		return err
	}
	return tx.mkdir(parent, editOptions{phase: o.phase, group: o.group})
}

// changeAt returns the edit of path, or one that changes nothing.
func (tx *Tx) changeAt(path string) (change, error) {
	if edit := tx.edits[path]; edit != nil {
		return *edit, nil
	}
	c := change{name: tx.view.name(path), path: path}
	// The disk may have a link where the edited tree has a directory.
	if _, k, err := tx.view.resolve(tx.look, path, false); err != nil || k == absent {
		return c, err
	}
	// If the file has changed since it was seen, the commit finds that out.
	old, err := tx.view.stateAt(path, tx.sighting(path))
	c.old, c.new = old, old
	return c, err
}

// attrsFor returns the attributes for a file or directory put in c's place.
func (c change) attrsFor(k kind, o editOptions, perm fs.FileMode) disk.Attrs {
	switch {
	case c.new.kind == k:
		return c.new.Attrs
	case o.hasPerm:
		perm = o.perm
	case c.old.kind == k:
		return c.old.Attrs
	}
	return disk.Attrs{Mode: perm, Fresh: true}
}

// reserve reports whether size more bytes may be held in memory.
func (tx *Tx) reserve(size int64) bool {
	if tx.inMemory.Add(size) > memoryBudget {
		tx.inMemory.Add(-size)
		return false
	}
	return true
}

// keep stores what r yields until the transaction is over.
func (tx *Tx) keep(r io.Reader) (content, error) {
	if sealed, ok := r.(disk.Sealed); ok {
		return content{size: sealed.Size(), hash: sealed.Sum, source: sealed.Reader}, nil
	}
	if known, ok := r.(*bytes.Reader); ok && tx.reserve(int64(known.Len())) {
		data := make([]byte, known.Len())
		_, err := io.ReadFull(known, data)
		return contentOf(data), err
	}
	tx.spoolMu.Lock()
	defer tx.spoolMu.Unlock()
	if tx.spool == nil {
		spool, err := tx.view.fsys.Scratch()
		if err != nil {
			return content{}, err
		}
		tx.spool = spool
	}
	size, sum, err := pour(tx.spool, r)
	tx.spoolSize += size
	return content{size, sum, tx.spool, tx.spoolSize - size}, err
}

// own returns the content of the file s, which may be only on disk at path.
func (tx *Tx) own(path string, s state) (content, error) {
	if s.source != nil {
		return s.content, nil
	}
	f, err := tx.view.fsys.Open(path)
	if err != nil {
		return content{}, err
	}
	c, err := tx.keep(f)
	return c, errors.Join(err, f.Close())
}
