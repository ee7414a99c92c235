package txn

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A carry marks a file that is there both before and after a transaction, under
// another name or mode. Its bytes are in no image. From before the commit record
// until the transaction is retired, a second name in the pending directory holds
// the file, so that recovery can put it at either end whatever a crash has left.
type carry struct {
	// twin is the file's name on the other side of the transaction.
	twin string

	// The rest is not logged, and locateCarried fills it in.
	holder   string // where the file can be had; its own path if it stays there
	chmodded bool   // its mode differs between the two sides
}

// movesAway reports whether side, of c, is a file with another name on the other side.
func (c *change) movesAway(side *state) bool { return side.carry != nil && side.carry.twin != c.name }

// find returns the change of a name and its position, or nil.
func (t *transaction) find(name string) (*change, int) {
	i, found := slices.BinarySearchFunc(t.changes, name, func(c *change, name string) int {
		return strings.Compare(c.name, name)
	})
	if !found {
		return nil, 0
	}
	return t.changes[i], i
}

// pair ties each file that is carried to the change that it comes from. One that
// cannot be carried is copied, as if the caller had written it.
func (c *committer) pair() error {
	for _, to := range c.t.changes {
		if to.new.carry == nil {
			continue
		}
		name := to.new.carry.twin
		from, _ := c.t.find(name)
		ok, err := c.canCarry(from, to)
		if err != nil {
			return err
		}
		if ok {
			from.old.carry = &carry{twin: to.name}
			continue
		}
		to.new.carry = nil
		to.new.source = imageFile{fsys: c.fsys, path: c.view.path(name)}
		to.new.content, err = c.tx.keepCopy(to.new.content)
		if err != nil {
			return err
		}
	}
	c.locateCarried(c.t)
	return nil
}

func (c *committer) canCarry(from, to *change) (bool, error) {
	switch {
	case from == nil || from.old.carry != nil:
		return false, nil // the file stays where it is, or goes elsewhere
	case from == to:
		return true, nil
	case from.old.holds(from.new) || to.old.holds(to.new):
		return false, nil // recovery could not tell whether it had moved
	case from.old.Mode != to.new.Mode:
		return c.fsys.Private(from.path) // its other hard links must keep their mode
	}
	return true, nil
}

// carriesPair reports whether each carry has one at its twin that points back.
func (t *transaction) carriesPair() bool {
	pointsBack := func(c *change, side state, other func(*change) state) bool {
		if side.carry == nil {
			return true
		}
		twin, _ := t.find(side.carry.twin)
		if twin == nil {
			return false
		}
		end := other(twin)
		return side.kind == regular && end.holds(side) && end.carry != nil && end.carry.twin == c.name
	}
	return !slices.ContainsFunc(t.changes, func(c *change) bool {
		return !pointsBack(c, c.old, func(twin *change) state { return twin.new }) ||
			!pointsBack(c, c.new, func(twin *change) state { return twin.old })
	})
}

// locateCarried tells both ends of each carry where to get the file.
func (s *Store) locateCarried(t *transaction) {
	for i, from := range t.changes {
		if from.old.carry == nil {
			continue
		}
		to, _ := t.find(from.old.carry.twin)
		holder := from.path
		if to != from {
			holder = s.own(pendingDir, heldPrefix+strconv.Itoa(i))
		}
		chmodded := from.old.Mode != to.new.Mode
		from.old.carry = &carry{twin: to.name, holder: holder, chmodded: chmodded}
		to.new.carry = &carry{twin: from.name, holder: holder, chmodded: chmodded}
		from.old.source = imageFile{fsys: s.fsys, path: holder}
		to.new.source = from.old.source
	}
}

// hold durably gives each file that moves its second name.
func (c *committer) hold() error {
	var held []string
	for _, from := range c.t.changes {
		if !from.movesAway(&from.old) {
			continue
		}
		holder := from.old.carry.holder
		if c.fsys.Link(from.path, holder) == nil {
			held = append(held, holder)
			continue
		}
		// The file is on another mount, or the filesystem has no hard links.
		original := from.old
		original.source = imageFile{fsys: c.fsys, path: from.path}
		if err := c.putCopy(c.t, holder, original); err != nil {
			return err
		}
	}
	// Whoever wrote a file may not have synced it, and no image stands in for it.
	if err := c.each(len(held), func(i int) error { return c.fsys.SyncFile(held[i]) }); err != nil {
		return err
	}
	return c.fsys.SyncDir(c.own(pendingDir))
}

// checkHeld makes sure that each holder is the file that was checked. Another
// may have stood in its place just when it was linked.
func (c *committer) checkHeld() error {
	for _, from := range c.t.changes {
		if !from.movesAway(&from.old) {
			continue
		}
		original, err1 := c.fsys.Lstat(from.path)
		held, err2 := c.fsys.Lstat(from.old.carry.holder)
		if err1 == nil && err2 == nil && os.SameFile(original, held) {
			continue
		}
		found, err := c.view.stateAt(from.old.carry.holder, sighting{})
		if err != nil {
			return err
		}
		if !found.is(from.old) {
			return changed(from.name)
		}
	}
	return nil
}

// putCopy writes a file of the state directory whole or not at all.
func (s *Store) putCopy(t *transaction, path string, file state) error {
	f, err := s.fsys.Stage(s.own(pendingDir), t.stagePrefix(), file.Attrs)
	if err != nil {
		return err
	}
	if err := fill(f, file.writeTo); err != nil {
		return err
	}
	return s.fsys.Rename(f.Name(), path)
}

// movesFiles reports whether some file of t changes its name.
func (t *transaction) movesFiles() bool {
	return slices.ContainsFunc(t.changes, func(c *change) bool { return c.movesAway(&c.old) })
}

// onlyChmod reports whether the file of m is in place, and can get its mode there.
func (s *Store) onlyChmod(m *move) (bool, error) {
	if m.to.carry == nil || !m.at.holds(*m.to) {
		return false, nil
	}
	if m.movesAway(m.to) {
		return true, nil // pair has found it private; its other names are ours
	}
	return s.fsys.Private(m.path)
}

// stageLink stages a file that moves as one more name of itself, if it can.
func (s *Store) stageLink(t *transaction, m *move) bool {
	if !m.movesAway(m.to) {
		return false
	}
	staged := child(m.stageDir, "."+t.stagePrefix()+rand.Text())
	if s.fsys.Link(m.to.carry.holder, staged) != nil {
		return false
	}
	m.staged = staged
	m.chmod = m.to.carry.chmodded
	return true
}

var errOnlyMoved = errors.New("the history has no copy of a file that was only moved or given another mode")
