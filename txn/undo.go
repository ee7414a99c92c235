package txn

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// Undo adds the inverse of a finished transaction to tx, with its phases in
// reverse order. If any of its files has changed since, Undo returns a
// [*ConflictError] and adds nothing. A directory that it made stays if others
// have put files there. An id that the history lacks is [fs.ErrNotExist].
func (tx *Tx) Undo(id string) error {
	found, err := tx.store.search(Query{ID: id, Limit: 1})
	if len(found) == 0 || found[0].id != id {
		if err == nil {
			err = fmt.Errorf("transaction %q is not in the history: %w", id, fs.ErrNotExist)
		}
		return err
	}
	t := found[0]
	if t.ending() == Aborted {
		return fmt.Errorf("transaction %s was aborted, so there is nothing to undo", id)
	}
	if err := tx.store.vet(t); err != nil {
		return err
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.finished {
		return errFinished
	}
	mark := tx.mark()
	err = tx.invert(t.kept())
	tx.release(mark, err == nil)
	if errors.Is(err, errMismatch) {
		return tx.store.unreadable(t, err)
	}
	return err
}

func (tx *Tx) invert(changes []*change) error {
	var conflicts []string
	wanted := map[*change]state{}
	for _, c := range changes {
		s, ok, err := tx.inverse(c)
		if err != nil {
			return err
		} else if !ok {
			conflicts = append(conflicts, c.name)
		}
		wanted[c] = s
	}
	if conflicts != nil {
		return &ConflictError{conflicts}
	}
	// Children go before their directories, and come back after them.
	for _, c := range slices.Backward(changes) {
		if c.new.kind == absent || c.old.kind != absent && !c.reshapes() {
			continue
		}
		err := tx.remove(c.path, c.reversed())
		if errors.Is(err, syscall.ENOTEMPTY) && c.old.kind != absent {
			return &ConflictError{[]string{c.name}}
		} else if err != nil && !errors.Is(err, syscall.ENOTEMPTY) && !disk.Gone(err) {
			return err
		}
	}
	for _, c := range changes {
		if err := tx.restore(c, wanted[c]); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) reversed() editOptions {
	return editOptions{phase: -max(c.phase, -math.MaxInt8), group: c.group, secret: c.secret}
}

func (tx *Tx) restore(c *change, s state) error {
	if s.kind == absent {
		return nil
	}
	// The parent may be a package that has been uninstalled or relinked since.
	parent := filepath.Dir(c.path)
	if path, k, _ := tx.view.resolve(tx.look, parent, false); path != parent || k != directory {
		return &ConflictError{[]string{c.name}}
	}
	return tx.put(c.path, c.reversed(), func(change) (state, error) { return s, nil })
}

// inverse returns the state to go back to, and whether c's result is in place.
func (tx *Tx) inverse(c *change) (s state, ok bool, err error) {
	path, _, err := tx.view.resolve(tx.look, c.path, false)
	if err != nil && !noDir(err) {
		return s, false, err
	}
	if path != c.path {
		// Below a file or link there is nothing, which may be what c left.
		if c.new.kind != absent {
			return s, false, nil
		}
		return tx.oldState(c, state{})
	}
	now, err := tx.changeAt(c.path)
	if err != nil {
		return s, false, err
	}
	chmodded := c.old.kind == c.new.kind && c.old.Mode != c.new.Mode
	backAlready := !c.old.hasContent() && !c.new.hasContent() && now.new.kind == c.old.kind && c.reshapes()
	if !backAlready && (!now.new.holds(c.new) || chmodded && !now.new.is(c.new)) {
		return s, false, nil
	}
	s, ok, err = tx.oldState(c, now.new)
	// What the user has given the file since stays, unless it is another file.
	sameFile := c.old.carry == nil && c.new.carry == nil && c.old.Xattrs == c.new.Xattrs
	if now.new.kind == s.kind && !chmodded && sameFile {
		s.Attrs = now.new.Attrs
	}
	return s, ok, err
}

// carriedBack returns the file that c moved or gave another mode, if it is still
// where that left it.
func (tx *Tx) carriedBack(c *change) (s state, ok bool, err error) {
	there := tx.view.path(c.old.carry.twin)
	path, _, err := tx.view.resolve(tx.look, there, false)
	if noDir(err) || err == nil && path != there {
		return s, false, nil
	} else if err != nil {
		return s, false, err
	}
	now, err := tx.changeAt(there)
	s = now.carried()
	if c.old.carry.chmodded {
		s.Mode = c.old.Mode
	}
	return s, s.holds(c.old), err
}

// oldState returns c's old state with its content checked and at hand, and
// whether that can be had.
func (tx *Tx) oldState(c *change, now state) (s state, ok bool, err error) {
	s = c.old
	switch {
	case !s.hasContent():
		return s, true, nil
	case s.carry != nil:
		return tx.carriedBack(c)
	case !c.secret:
		// A copy, since Prune may drop the images before the commit.
		s.content, err = tx.keepCopy(s.content)
		return s, true, err
	}
	var after bytes.Buffer
	if now.hasContent() {
		if err := tx.view.copyOld(&after, c.path, now); err != nil {
			return s, false, err
		}
	}
	s.content, err = c.unsplice(after.Bytes())
	return s, true, err
}
