package txn

import (
	"crypto/sha256"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
)

// A remedy is what recovery has decided to do, before it writes anything.
type remedy struct {
	Recovery
	moves    []*move
	blocking []string // conflicts that the policy does not settle
	toSave   []endangered
	missing  []string // directories to make again
}

// An endangered file has bytes that recovery would leave nowhere else.
type endangered struct {
	name, path string
	hash       [sha256.Size]byte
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
	held   map[*move]state   // what the holder has, for a carried file that is not in place
}

// inspect looks at every target of t and decides what to do.
func (s *Store) inspect(t *transaction, policy Policy) (*remedy, error) {
	if !t.committed {
		return newRemedy(t, Aborted), nil
	}
	if !t.aborting && policy != Abort {
		r, in, err := s.inspectFor(t, Replayed, policy == Force)
		if err != nil || policy == Force || in.findsTrace() {
			return r, err
		}
	}
	r, _, err := s.inspectFor(t, Aborted, false)
	return r, err
}

func newRemedy(t *transaction, outcome Outcome) *remedy {
	r := &remedy{Recovery: Recovery{ID: t.id, Label: t.label, Outcome: outcome}}
	for _, c := range t.changes {
		if c.isOfFile() {
			r.Files++
		}
	}
	return r
}

// isOfFile reports whether c is about more than a directory.
func (c *change) isOfFile() bool { return c.old.hasContent() || c.new.hasContent() }

// inspectFor works out what it takes to bring t to an outcome.
func (s *Store) inspectFor(t *transaction, outcome Outcome, force bool) (*remedy, *inspector, error) {
	r, undo := newRemedy(t, outcome), outcome == Aborted
	in := &inspector{
		survey: s.view.survey(),
		byPath: map[string]*move{},
		left:   map[*move]verdict{},
		held:   map[*move]state{},
	}
	for _, c := range t.changes {
		if err := in.add(c, undo, force); err != nil {
			return nil, nil, err
		}
	}
	// Leaving one move out can strand others, so judge until nothing changes.
	for before := -1; before != len(in.left); {
		before = len(in.left)
		if err := in.judgeAll(r, force); err != nil {
			return nil, nil, err
		}
	}
	in.conclude(r, undo)
	return r, in, nil
}

func (in *inspector) add(c *change, undo, force bool) error {
	at, err := in.observe(c.path)
	if err != nil {
		return err
	}
	m := &move{change: c, at: &at, to: &c.new}
	if undo {
		m.to = &c.old
	}
	if m.to.carry != nil && !at.holds(*m.to) {
		held, err := in.observe(m.to.carry.holder)
		if err != nil {
			return err
		}
		// An edit in place has reached the only copy, and goes along with it.
		if force && held.kind == regular {
			m.to.size = held.size
			m.to.hash = held.hash
		}
		in.held[m] = held
	}
	// A killed process may have left a file's new mode in the cache only.
	m.needed = m.differs() || m.to.carry != nil && m.to.carry.chmodded
	if at.kind == m.to.kind && at.hasContent() && m.to.carry == nil {
		m.to.Owner = at.Owner // the project may have been copied since
	}
	in.moves = append(in.moves, m)
	in.byPath[c.path] = m
	return nil
}

// differs reports whether the path is not yet as m would leave it. Attributes
// count where the hash cannot tell the two sides apart, and where they are set
// in a second step.
func (m *move) differs() bool {
	if !m.at.holds(*m.to) {
		return true
	}
	secondStep := m.at.kind == directory || m.to.carry != nil && m.to.carry.chmodded
	if !secondStep && !m.old.holds(m.new) {
		return false
	}
	return !m.at.is(*m.to) || m.old.Xattrs != m.new.Xattrs && m.at.Xattrs != m.to.Xattrs
}

// findsTrace reports whether the tree shows that the transaction has begun.
//
// It asks the best witnesses that there are. Version control restores neither
// installed files nor empty directories, so those say little about whether the
// user has thrown the work away.
func (in *inspector) findsTrace() bool {
	if !slices.ContainsFunc(in.moves, (*move).differs) {
		return true
	}
	for _, isWitness := range []func(*move) bool{
		func(m *move) bool { return m.isOfFile() && m.group == "" },
		(*move).isOfFile,
		func(*move) bool { return true },
	} {
		witnesses := slices.DeleteFunc(slices.Clone(in.moves), func(m *move) bool {
			return !isWitness(m) || m.old.is(m.new)
		})
		if len(witnesses) > 0 {
			return slices.ContainsFunc(witnesses, in.isTrace)
		}
	}
	return true
}

// isTrace counts someone else's bytes too: they may be an edit of the new file.
func (in *inspector) isTrace(m *move) bool {
	switch {
	case m.group != "" && !in.makes(m):
		return false
	case m.at.holds(m.old):
		return m.old.holds(m.new) && m.at.is(m.new)
	}
	return m.at.kind != absent || m.new.kind == absent || m.leavesGap()
}

func (in *inspector) judgeAll(r *remedy, force bool) error {
	r.Conflicts, r.toSave, r.missing = nil, nil, nil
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
			r.toSave = append(r.toSave, endangered{name: m.name, path: m.path, hash: m.at.hash})
		}
		r.Conflicts = append(r.Conflicts, m.name)
	}
	for _, m := range in.moves {
		if _, isLeft := in.left[m]; dropped[m.group] && !isLeft {
			in.left[m] = fine
		}
	}
	in.keepSources()
	r.Dropped = slices.Sorted(maps.Keys(dropped))
	return nil
}

func (in *inspector) judge(r *remedy, m *move, force bool) (verdict, error) {
	v := fine
	if !m.at.holds(m.old) && !m.at.holds(m.new) && (m.at.kind != absent || !m.leavesGap()) {
		if v = edited; !m.at.hasContent() && m.at.kind != absent {
			return obstructed, nil
		}
	}
	if !m.needed || m.to.kind == absent {
		return v, nil
	}
	if held, ok := in.held[m]; ok && !held.holds(*m.to) {
		return obstructed, nil // it was edited or deleted, and there is no image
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

// leavesGap reports whether c takes two steps, with nothing there in between.
func (c *change) leavesGap() bool {
	return c.reshapes() || runtime.GOOS == "windows" && (c.old.kind == symlink || c.new.kind == symlink)
}

// source returns the move that takes away the file which m is to bring, if m
// has yet to bring one.
func (in *inspector) source(m *move) *move {
	if !m.movesAway(m.to) || m.at.holds(*m.to) {
		return nil
	}
	return in.byPath[in.path(m.to.carry.twin)]
}

// keepSources leaves a file where it is if it cannot go to its other name.
func (in *inspector) keepSources() {
	for _, m := range in.moves {
		if from := in.source(m); from != nil && !in.makes(m) && in.makes(from) && from.at.holds(*m.to) {
			in.left[from] = fine
		}
	}
}

// stranded returns the files that will be at neither of their names.
func (in *inspector) stranded() (files []endangered) {
	for _, m := range in.moves {
		from, held := in.source(m), in.held[m]
		if from == nil || in.makes(m) || held.kind != regular || m.group != "" && m.group == from.group {
			continue
		}
		if !m.at.holds(held) && (in.makes(from) || !from.at.holds(held)) {
			files = append(files, endangered{name: m.name, path: m.to.carry.holder, hash: held.hash})
		}
	}
	return files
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
	for before := -1; undo && before != len(in.left); {
		before = len(in.left)
		for _, m := range in.moves {
			if v, _ := in.judge(r, m, false); v != fine && in.makes(m) {
				in.left[m] = v
			}
		}
		in.keepSources()
	}
	for _, m := range in.moves {
		if !in.makes(m) {
			continue
		}
		r.moves = append(r.moves, m)
		if m.isOfFile() && m.differs() {
			r.Changed = append(r.Changed, m.name)
		}
	}
	r.toSave = append(r.toSave, in.stranded()...)
}
