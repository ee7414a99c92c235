package txn

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/base/disk"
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
		return tx.store.historyDamaged(err)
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
		s, err = tx.oldState(c, state{})
		return s, true, err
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
	if s, err = tx.oldState(c, now.new); now.new.kind == s.kind && !chmodded {
		s.Attrs = now.new.Attrs
	}
	return s, true, err
}

// oldState returns c's old state with its content checked and at hand.
func (tx *Tx) oldState(c *change, now state) (s state, err error) {
	if s = c.old; !s.hasContent() {
		return s, nil
	}
	if !c.secret {
		return s, s.writeTo(io.Discard)
	}
	var after bytes.Buffer
	if now.hasContent() {
		if err := tx.view.copyOld(&after, c.path, now); err != nil {
			return s, err
		}
	}
	s.content, err = c.unsplice(after.Bytes())
	return s, err
}
