package txn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

var errSpecial = errors.New("not a regular file, directory or link")

func (tx *Tx) putFile(path string, o editOptions, data content) error {
	return tx.put(path, o, func(c change) (state, error) {
		if c.new.kind == directory {
			return state{}, syscall.EISDIR
		}
		return state{kind: regular, Attrs: c.attrsFor(regular, o, filePerm), content: data}, nil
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
			text := contentOf([]byte(filepath.FromSlash(target)))
			return state{kind: symlink, Attrs: disk.Attrs{Owner: c.old.Owner}, content: text}, nil
		})
	})
}

// MkdirAll makes a directory and its missing parents.
func (tx *Tx) MkdirAll(name string, opts ...Option) error {
	if info, err := tx.Stat(name); err == nil && info.IsDir() && !optionsOf(opts).exclusive {
		return nil
	}
	return tx.edit("mkdir", name, true, opts, tx.mkdir)
}

func (tx *Tx) mkdir(path string, o editOptions) error {
	return tx.put(path, o, func(c change) (state, error) {
		if c.new.kind != absent {
			return state{}, syscall.EEXIST
		}
		return state{kind: directory, Attrs: c.attrsFor(directory, o, dirPerm)}, nil
	})
}

// Chmod gives a file or directory exactly the given mode. It copies nothing,
// unless the file has other hard links, which keep their mode, or belongs to
// another user.
func (tx *Tx) Chmod(name string, mode fs.FileMode, opts ...Option) error {
	return tx.edit("chmod", name, true, opts, func(path string, o editOptions) error {
		return tx.put(path, o, func(c change) (state, error) {
			s := c.carried()
			switch s.kind {
			case absent:
				return s, syscall.ENOENT
			case symlink:
				return s, syscall.EINVAL
			}
			s.Mode = tx.view.fsys.Storable(s.fileMode().Type()|mode&modeBits) & modeBits
			s.Fresh = false
			return s, nil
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
		return state{}, tx.mustBeEmpty(path)
	})
}

func (tx *Tx) mustBeEmpty(dir string) error {
	entries, err := tx.list(dir)
	switch {
	case len(entries) > 0:
		return syscall.ENOTEMPTY
	case tx.view.holdsOwn(dir) && !tx.madeHere(dir):
		return fmt.Errorf("%w: %s holds the journal's own files", syscall.ENOTEMPTY, tx.view.name(dir))
	}
	return err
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
	o := optionsOf(opts)
	if !validName(name) {
		return pathError(op, name, fs.ErrInvalid)
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.finished {
		return pathError(op, name, errFinished)
	}
	path, k, err := tx.target(name, follow && !o.replaceLink && !o.exclusive)
	if err == nil && o.exclusive && k != absent {
		err = syscall.EEXIST
	}
	if err == nil {
		mark := tx.mark()
		err = fn(path, o)
		tx.release(mark, err == nil)
	}
	return pathError(op, name, err)
}

// target resolves a name that is to be changed.
func (tx *Tx) target(name string, follow bool) (string, kind, error) {
	given := tx.view.path(name)
	path, k, err := tx.view.resolve(tx.look, given, follow)
	if root := tx.view.root; err == nil && within(root, given) && !within(root, path) {
		err = fmt.Errorf("a link leads out of the project, to %s; replace the link with a copy", path)
	}
	return path, k, err
}

// put gives path the state that next derives from the change so far.
func (tx *Tx) put(path string, o editOptions, next func(change) (state, error)) error {
	if o.secret && tx.edits[path] == nil {
		if info, err := tx.view.fsys.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() > maxSecret {
			return errLargeSecret
		}
	}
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
		return errLargeSecret
	}
	if s.holds(c.old) && s.Mode == c.old.Mode && s.Xattrs == c.old.Xattrs && !s.Fresh {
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
	// If the file has changed since it was read, the commit finds that out.
	seen, _ := tx.sighting(path)
	old, err := tx.view.stateAt(path, seen)
	if err != nil {
		return c, tx.missed(path, err)
	}
	c.old = old
	c.new = old
	return c, tx.saw(path, old.sighting())
}

// sighting returns what an edit that replaces s has learned.
func (s state) sighting() sighting {
	found := sighting{kind: s.kind}
	switch s.kind {
	case symlink:
		found.target, _ = s.linkTarget() // it is in memory
	case regular:
		found = fileSighting(s.content)
		fallthrough
	case directory:
		found.facets |= modeSeen
		found.mode = s.Mode
	}
	return found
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
