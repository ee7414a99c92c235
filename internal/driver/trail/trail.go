// Package trail follows a ledger's edits back from a pin to what its lock entry
// was before any pin.
//
// One edit is seldom enough. The reference client stacks an edit for each newer
// revision of a patch, a package manager moves and copies entries, and a merge
// of two branches leaves the edits of both. All that is done here takes time in
// proportion to the number of edits and entries.
package trail

import "github.com/socketpatch/socket-patch/ecosystems"

// A Step is what one edit did to a lock entry.
//
// From and To are marks of the format's choice, usually the UUID of the patch
// that the entry had before and after. A format whose edits name their release
// may use that instead, for all revisions alike.
type Step struct {
	// From is "" if the entry was the registry's.
	From, To string
	// Key is the entry's place in the edited file, as Back will be asked for it.
	Key string
}

// A Trail is an index of one list of edits.
type Trail struct {
	list  *[]ecosystems.Edit
	edits []ecosystems.Edit
	steps []Step // of each edit, and zero for another format's
	// byPlace has the edits that led to a mark in one place, oldest first.
	byPlace map[place][]int
	all     map[string][]ecosystems.Edit // by the mark that they led to
	// byKey and byMark serve for an entry that has moved.
	byKey     map[place]int
	byMark    map[string]int
	revisions map[string][]string // the marks that an edit joins to each mark
	forgotten map[string]bool
}

type place struct{ mark, file, key string }

// Read indexes a list of the ledger. For an edit that is not the format's,
// describe returns the zero Step. The list must not change until Save.
func Read(list *[]ecosystems.Edit, describe func(ecosystems.Edit) Step) *Trail {
	t := &Trail{
		list: list, edits: *list, steps: make([]Step, len(*list)),
		byPlace: map[place][]int{}, byKey: map[place]int{}, byMark: map[string]int{},
		revisions: map[string][]string{}, forgotten: map[string]bool{}, all: map[string][]ecosystems.Edit{},
	}
	for i, e := range t.edits {
		step := describe(e)
		t.steps[i] = step
		if step.To == "" {
			continue
		}
		t.all[step.To] = append(t.all[step.To], e)
		if step.From == step.To {
			continue // it leads no further back
		}
		here := place{mark: step.To, file: e.File, key: step.Key}
		t.byPlace[here] = append(t.byPlace[here], i)
		keepShortest(t, t.byKey, place{mark: step.To, key: step.Key}, i)
		keepShortest(t, t.byMark, step.To, i)
		if step.From != "" {
			t.revisions[step.To] = append(t.revisions[step.To], step.From)
			t.revisions[step.From] = append(t.revisions[step.From], step.To)
		}
	}
	return t
}

// keepShortest prefers an edit that starts from the registry, and then the oldest.
func keepShortest[K comparable](t *Trail, index map[K]int, key K, i int) {
	if held, ok := index[key]; !ok || t.steps[held].From != "" && t.steps[i].From == "" {
		index[key] = i
	}
}

// Back returns the edits that led to an entry with this mark, newest first. If
// whole is set, the Original of the last one is the registry's entry.
//
// An edit made in the same place is preferred. Entries that share a key get
// that place's edits in turn.
func (t *Trail) Back(mark, file, key string) (edits []ecosystems.Edit, whole bool) {
	met := map[string]bool{}
	for mark != "" && !met[mark] {
		met[mark] = true
		i, found := t.next(place{mark: mark, file: file, key: key})
		if !found {
			return edits, false
		}
		edits = append(edits, t.edits[i])
		mark = t.steps[i].From
	}
	return edits, mark == "" && len(edits) > 0
}

func (t *Trail) next(here place) (i int, found bool) {
	if waiting := t.byPlace[here]; len(waiting) > 0 {
		if len(waiting) > 1 {
			t.byPlace[here] = waiting[1:]
		}
		return waiting[0], true
	}
	if i, found := t.byKey[place{mark: here.mark, key: here.key}]; found {
		return i, true
	}
	i, found = t.byMark[here.mark]
	return i, found
}

// All returns every edit that led to a mark, oldest first.
func (t *Trail) All(mark string) []ecosystems.Edit { return t.all[mark] }

// At returns an edit that led to a mark in this very place, whatever is there now.
func (t *Trail) At(mark, file, key string) (e ecosystems.Edit, found bool) {
	if edits := t.byPlace[place{mark: mark, file: file, key: key}]; len(edits) > 0 {
		return t.edits[edits[0]], true
	}
	return ecosystems.Edit{}, false
}

// First is Back for a format that needs only the edit that holds the registry's entry.
func (t *Trail) First(mark, file, key string) (first ecosystems.Edit, found bool) {
	edits, whole := t.Back(mark, file, key)
	if !whole {
		return ecosystems.Edit{}, false
	}
	return edits[len(edits)-1], true
}

// Forget has Save drop the edits that led to a mark, with those of its earlier
// and later revisions.
func (t *Trail) Forget(mark string) {
	if mark == "" || t.forgotten[mark] {
		return
	}
	t.forgotten[mark] = true
	for _, other := range t.revisions[mark] {
		t.Forget(other)
	}
}

// Forgotten reports whether Forget has reached a mark.
func (t *Trail) Forgotten(mark string) bool { return t.forgotten[mark] }

// Save takes the forgotten edits out of the ledger's list.
func (t *Trail) Save() {
	var kept []ecosystems.Edit
	for i, e := range t.edits {
		if !t.forgotten[t.steps[i].To] {
			kept = append(kept, e)
		}
	}
	*t.list = kept
}

// A Set has the trails for the pins of one call of Unpin. All hosted pins share
// one list, which it reads once.
type Set struct {
	ledger   *ecosystems.Ledger
	describe func(ecosystems.Edit) Step
	trails   map[*[]ecosystems.Edit]*Trail
}

// NewSet takes describe as Read does.
func NewSet(ledger *ecosystems.Ledger, describe func(ecosystems.Edit) Step) *Set {
	return &Set{ledger: ledger, describe: describe, trails: map[*[]ecosystems.Edit]*Trail{}}
}

// Of returns the trail that holds a pin's edits.
func (s *Set) Of(pin *ecosystems.Pin) *Trail {
	list := s.ledger.Edits(pin)
	if s.trails[list] == nil {
		s.trails[list] = Read(list, s.describe)
	}
	return s.trails[list]
}

// Save saves each trail.
func (s *Set) Save() {
	for _, t := range s.trails {
		t.Save()
	}
}
