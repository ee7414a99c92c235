package txn

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// A change takes one path from one state to another.
type change struct {
	name, path string
	old, new   state
	phase      Phase
	group      string
	secret     bool
	splices    []splice // what history keeps of a secret file
}

// A note is one value of an annotation.
type note struct{ key, value string }

// A step takes back one edit.
type step struct {
	path   string
	before *change
}

// record sets the edit of path; nil means that the path is as on disk.
func (tx *Tx) record(path string, c *change) {
	tx.trail = append(tx.trail, step{path, tx.edits[path]})
	tx.set(path, c)
}

func (tx *Tx) set(path string, c *change) {
	dir, base := filepath.Dir(path), filepath.Base(path)
	if c == nil {
		delete(tx.edits, path)
		delete(tx.children[dir], base)
		return
	}
	if tx.children[dir] == nil {
		tx.children[dir] = map[string]*change{}
	}
	tx.edits[path], tx.children[dir][base] = c, c
}

// Savepoint runs fn, and drops its edits and annotations if it fails or
// panics. Savepoints nest. No other goroutine may edit tx meanwhile.
func (tx *Tx) Savepoint(fn func() error) error {
	tx.mu.Lock()
	mark, keep := tx.mark(), false
	tx.mu.Unlock()
	defer func() {
		tx.mu.Lock()
		defer tx.mu.Unlock()
		tx.release(mark, keep)
	}()
	err := fn()
	keep = err == nil
	return err
}

// A mark is a point that a transaction can go back to.
type mark struct{ steps, notes, writers int }

func (tx *Tx) mark() mark {
	tx.depth++
	return mark{steps: len(tx.trail), notes: len(tx.notes), writers: len(tx.writers)}
}

func (tx *Tx) release(m mark, keep bool) {
	if !keep {
		for _, s := range slices.Backward(tx.trail[m.steps:]) {
			tx.set(s.path, s.before)
		}
		for _, w := range tx.writers[m.writers:] {
			w.takenBack = true
		}
		tx.trail = tx.trail[:m.steps]
		tx.notes = tx.notes[:m.notes]
		tx.writers = tx.writers[:m.writers]
	}
	if tx.depth--; tx.depth == 0 {
		tx.trail = tx.trail[:0]
	}
}

// Annotate adds values under key to the transaction's entry in the history.
func (tx *Tx) Annotate(key string, values ...string) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	for _, value := range values {
		tx.notes = append(tx.notes, note{key, value})
	}
}

// A Change is the net effect of a transaction on one path.
type Change struct {
	Path     string
	Old, New Version
	Phase    Phase
	Secret   bool
	// From is the name that the new file had before, if it was renamed and not
	// written.
	From string
}

// A Version is one side of a [Change].
type Version struct {
	Exists bool
	Mode   fs.FileMode // with its type bits; for a new file, as [Tx.Stat] says
	Size   int64

	read func() ([]byte, error)
}

// Bytes returns a file's contents or a link's target, and otherwise nil.
func (v Version) Bytes() ([]byte, error) {
	if v.read == nil {
		return nil, nil
	}
	return v.read()
}

// describe returns c for callers, who get at its contents through read.
func (c *change) describe(read func(side *state) ([]byte, error)) Change {
	version := func(s *state) Version {
		v := Version{Exists: s.kind != absent, Mode: s.fileMode(), Size: s.size}
		if s.hasContent() {
			v.read = func() ([]byte, error) { return read(s) }
		}
		return v
	}
	described := Change{Path: c.name, Old: version(&c.old), New: version(&c.new), Phase: c.phase, Secret: c.secret}
	if c.movesAway(&c.new) {
		described.From = c.new.carry.twin
	}
	return described
}

// Changes returns the net changes so far, directories included, sorted by
// path. Read their bytes before the transaction is over.
func (tx *Tx) Changes() []Change {
	var list []Change
	for _, c := range tx.changes() {
		list = append(list, c.describe(func(side *state) ([]byte, error) {
			var buf bytes.Buffer
			err := tx.view.copyOld(&buf, c.path, *side)
			return buf.Bytes(), err
		}))
	}
	return list
}

// changes returns the edits, parents before their children, with
// each directory in a phase that suits what it contains.
func (tx *Tx) changes() []*change {
	tx.mu.RLock()
	defer tx.mu.RUnlock()
	list, dirs := make([]*change, 0, len(tx.edits)), map[string]*change{}
	for _, c := range tx.edits {
		if c.reshapes() {
			adjusted := *c
			c, dirs[c.path] = &adjusted, &adjusted
		}
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b *change) int { return strings.Compare(a.name, b.name) })
	for _, c := range slices.Backward(list) {
		dir := dirs[filepath.Dir(c.path)]
		if dir == nil {
			continue
		}
		if dir.new.kind == directory {
			dir.phase = min(dir.phase, c.phase)
		} else {
			dir.phase = max(dir.phase, c.phase)
		}
		// Dropping a group must not take a directory from a file outside it.
		if c.group == "" {
			dir.group = ""
		}
	}
	return list
}

// reshapes reports whether c makes or removes a directory.
func (c *change) reshapes() bool { return (c.old.kind == directory) != (c.new.kind == directory) }
