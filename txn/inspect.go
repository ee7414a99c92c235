package txn

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
)

// A remedy is what recovery has decided to do, before it writes anything.
type remedy struct {
	Recovery
	moves    []*move
	blocking []string // conflicts that the policy does not settle
	foreign  []*move  // files to save before they are replaced
	missing  []string // directories to make again
}

// A verdict says whether a move can be made.
type verdict int

const (
	fine       verdict = iota
	edited             // the path holds neither of its recorded contents
	orphaned           // the directory that it goes into is gone
	obstructed         // something is in the way that cannot be saved as a file
)

// An inspector compares a transaction with the tree.
type inspector struct {
	survey
	moves  []*move
	byPath map[string]*move
	left   map[*move]verdict // the moves that will not be made
}

// inspect looks at every target of t and decides what to do.
func (s *Store) inspect(t *transaction, policy Policy) (*remedy, error) {
	r := &remedy{Recovery: Recovery{ID: t.id, Label: t.label, Outcome: Aborted}}
	for _, c := range t.changes {
		if c.old.hasContent() || c.new.hasContent() {
			r.Files++
		}
	}
	if !t.committed {
		return r, nil
	}
	undo := t.aborting || policy == Abort
	if !undo {
		r.Outcome = Replayed
	}
	in := inspector{survey: s.view.survey(), byPath: map[string]*move{}, left: map[*move]verdict{}}
	for _, c := range t.changes {
		if err := in.add(c, undo); err != nil {
			return nil, err
		}
	}
	force := policy == Force && !undo
	// Leaving one move out can strand others, so judge until nothing changes.
	for before := -1; before != len(in.left); {
		before = len(in.left)
		if err := in.judgeAll(r, force); err != nil {
			return nil, err
		}
	}
	in.conclude(r, undo)
	return r, nil
}

func (in *inspector) add(c *change, undo bool) error {
	at, err := in.observe(c.path)
	m := &move{change: c, at: &at, to: &c.new}
	if undo {
		m.to = &c.old
	}
	// The mode counts where the hash cannot tell the two sides apart, and for
	// a directory, which gets its mode in a second step.
	m.needed = !at.holds(*m.to) || !at.is(*m.to) && (c.old.holds(c.new) || at.kind == directory)
	if at.kind == m.to.kind && at.hasContent() {
		m.to.Owner = at.Owner // the project may have been copied since
	}
	in.moves, in.byPath[c.path] = append(in.moves, m), m
	return err
}

func (in *inspector) judgeAll(r *remedy, force bool) error {
	r.Conflicts, r.foreign, r.missing = nil, nil, nil
	dropped := map[string]bool{}
	for _, m := range in.moves {
		v, isLeft := in.left[m]
		if !isLeft {
			var err error
			if v, err = in.judge(r, m, force && m.group == ""); err != nil {
				return err
			}
		}
		switch {
		case v == fine:
			continue
		case m.group != "":
			dropped[m.group] = true
			in.left[m] = v
			continue
		case !force || v == obstructed:
			in.left[m] = v
		case m.at.hasContent() && m.needed:
			r.foreign = append(r.foreign, m)
		}
		r.Conflicts = append(r.Conflicts, m.name)
	}
	for _, m := range in.moves {
		if _, isLeft := in.left[m]; dropped[m.group] && !isLeft {
			in.left[m] = fine
		}
	}
	r.Dropped = slices.Sorted(maps.Keys(dropped))
	return nil
}

func (in *inspector) judge(r *remedy, m *move, force bool) (verdict, error) {
	v := fine
	// A file and a directory swap in two steps, with nothing there in between.
	if !m.at.holds(m.old) && !m.at.holds(m.new) && (m.at.kind != absent || !m.reshapes()) {
		if v = edited; !m.at.hasContent() && m.at.kind != absent {
			return obstructed, nil
		}
	}
	if !m.needed || m.to.kind == absent {
		return v, nil
	}
	if m.at.kind == directory && m.to.kind != directory {
		if ok, err := in.vacated(m.path); !ok || err != nil {
			return obstructed, err
		}
	}
	parent := filepath.Dir(m.path)
	if maker := in.byPath[parent]; maker != nil && in.makes(maker) {
		if maker.to.kind != directory {
			return obstructed, nil
		}
		// Only a directory that the transaction makes is sure to come first.
		if maker.reshapes() {
			return v, nil
		}
	}
	switch k, err := in.dirKind(parent); {
	case err != nil || k == directory:
		return v, err
	case k != absent:
		return obstructed, nil
	case force:
		r.missing = append(r.missing, parent)
	}
	return orphaned, nil
}

func (in *inspector) makes(m *move) bool {
	_, isLeft := in.left[m]
	return !isLeft
}

// vacated reports whether the moves will leave nothing in dir, at any depth.
func (in *inspector) vacated(dir string) (ok bool, err error) {
	var inner error
	ok, err = in.emptied(dir, func(path string) bool {
		m := in.byPath[path]
		gone := m != nil && in.makes(m) && m.to.kind == absent
		if gone && m.at.kind == directory {
			gone, inner = in.vacated(path)
		}
		return gone && inner == nil
	})
	if inner != nil {
		return false, inner
	}
	return ok, err
}

// conclude picks the moves to make.
func (in *inspector) conclude(r *remedy, undo bool) {
	keepBefore := Phase(math.MinInt8)
	for _, m := range in.moves {
		if in.left[m] == fine || m.group != "" {
			continue
		}
		if undo {
			keepBefore = max(keepBefore, min(m.phase, Switch))
		} else {
			r.blocking = append(r.blocking, m.name)
		}
	}
	for _, m := range in.moves {
		// A foreign file may point at what was added for it.
		if m.phase < keepBefore && m.at.kind != absent {
			in.left[m] = fine
		}
	}
	for _, m := range in.moves {
		if undo && in.makes(m) {
			if v, _ := in.judge(r, m, false); v != fine {
				in.left[m] = v
			}
		}
		if in.makes(m) {
			r.moves = append(r.moves, m)
		}
	}
}
