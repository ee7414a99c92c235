package lockfile

import (
	"slices"
	"sort"
)

// An entry is a source, a spec or an item of a list. Bundler sorts each kind by a key.
type entry interface {
	comparable
	sortKey() string
}

// An order knows whether a slice of entries is sorted, as it is unless someone
// has edited the lock by hand. If so, a search need not look at every entry.
type order[E entry] struct{ broken bool }

// first returns the index of the first entry whose key has reached some bound, or len(entries).
func (o *order[E]) first(entries []E, reached func(key string) bool) int {
	if !o.broken {
		return sort.Search(len(entries), func(i int) bool { return reached(entries[i].sortKey()) })
	}
	if i := slices.IndexFunc(entries, func(e E) bool { return reached(e.sortKey()) }); i >= 0 {
		return i
	}
	return len(entries)
}

// index returns the place of one of the entries.
func (o *order[E]) index(entries []E, e E) int {
	own := e.sortKey()
	from := o.first(entries, func(key string) bool { return key >= own })
	return from + slices.Index(entries[from:], e)
}

func (o *order[E]) insert(entries []E, i int, e E) []E {
	key := e.sortKey()
	if i > 0 && entries[i-1].sortKey() > key || i < len(entries) && key > entries[i].sortKey() {
		o.broken = true
	}
	return slices.Insert(entries, i, e)
}

func (o *order[E]) remove(entries []E, e E) []E {
	i := o.index(entries, e)
	return slices.Delete(entries, i, i+1)
}

func (s *Spec) sortKey() string { return s.FullName() }

func (i *item) sortKey() string { return i.text }

// sortKey orders sources as Bundler does: registries last, and each kind by the words with which it describes one.
func (s *Source) sortKey() string {
	switch s.Kind {
	case Gem:
		return "2" + s.Remote()
	case Path:
		return "1source at `" + s.Remote() + "`"
	}
	return "1" + s.Remote()
}
