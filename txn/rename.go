package txn

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Rename moves a file, a link or a directory, and makes missing parents. It
// follows no link at the end of either name. As on Unix, it replaces a file or
// link with anything but a directory, and an empty directory with a directory.
// To swap two names, go through a third.
//
// A file that the transaction does not also write stays the same file, and
// neither the commit nor the history copies it. A directory is made anew under
// its new name, with its attributes, and the files move one by one.
func (tx *Tx) Rename(old, new string, opts ...Option) error {
	if !validName(old) {
		return pathError("rename", old, fs.ErrInvalid)
	}
	var badSource error
	err := tx.edit("rename", new, false, opts, func(to string, o editOptions) error {
		from, k, err := tx.target(old, false)
		if err == nil && k == absent {
			err = syscall.ENOENT
		}
		if err != nil {
			badSource = pathError("rename", old, err)
			return err
		}
		if from == to {
			return nil
		}
		if samePath(from, to) {
			return tx.oneName(from, to)
		}
		if within(from, to) {
			return fmt.Errorf("it lies inside %s: %w", old, fs.ErrInvalid)
		}
		if err := tx.mayReplace(to, k); err != nil {
			return err
		}
		return tx.rename(from, to, o)
	})
	if badSource != nil {
		return badSource
	}
	return err
}

// mayReplace fails unless something of the given kind may be renamed to path.
func (tx *Tx) mayReplace(path string, source kind) error {
	_, k, err := tx.view.resolve(tx.look, path, false)
	switch {
	case err != nil || k == absent:
		return err
	case k == directory && source == directory:
		return tx.mustBeEmpty(path)
	case k == directory:
		return syscall.EISDIR
	case source == directory:
		return fmt.Errorf("a directory cannot replace it: %w", fs.ErrExist)
	}
	return nil
}

func (tx *Tx) rename(from, to string, o editOptions) error {
	source, err := tx.changeAt(from)
	if err != nil {
		return err
	}
	moved := source.carried()
	if moved.kind == special {
		return fmt.Errorf("%s is %w", source.name, errSpecial)
	}
	target := o
	target.secret = o.secret || source.secret
	if err := tx.put(to, target, func(change) (state, error) { return moved, nil }); err != nil {
		return err
	}
	if moved.kind == directory {
		entries, err := tx.list(from)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := tx.rename(child(from, entry.Name()), child(to, entry.Name()), o); err != nil {
				return err
			}
		}
	}
	return tx.remove(from, o)
}

// carried returns the new state of c, fit to be put at any path: if its bytes
// are only on disk, it says where.
func (c change) carried() state {
	s := c.new
	if s.kind == regular && s.source == nil && s.carry == nil {
		s.carry = &carry{twin: c.name}
	}
	return s
}

// checkSpellings refuses a transaction that removes a name and keeps what the
// filesystem takes for the same one, as renaming "a" to "A" does on macOS and
// Windows. It would remove the only copy.
func (tx *Tx) checkSpellings() error {
	removed := map[string]string{}
	for path, edit := range tx.edits {
		if edit.new.kind == absent {
			removed[strings.ToLower(path)] = path
		}
	}
	if len(removed) == 0 {
		return nil
	}
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	for path, seen := range tx.seen {
		other := removed[strings.ToLower(path)]
		if other == "" || other == path || seen.kind == absent || filepath.Dir(other) != filepath.Dir(path) {
			continue
		}
		entries, err := tx.view.fsys.ReadDir(filepath.Dir(path))
		if err != nil {
			return err
		}
		isListed := func(path string) bool {
			return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == filepath.Base(path) })
		}
		if !isListed(path) || !isListed(other) {
			return tx.oneName(other, path)
		}
	}
	return nil
}

func (tx *Tx) oneName(a, b string) error {
	return fmt.Errorf("%s and %s are one name on this filesystem; go through a third, in two transactions: %w",
		tx.view.name(a), tx.view.name(b), errors.ErrUnsupported)
}
