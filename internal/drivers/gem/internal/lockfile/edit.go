package lockfile

import (
	"cmp"
	"slices"
)

// RemoveSpec takes a spec out of its source, which stays even if it is left empty.
func (l *Lock) RemoveSpec(s *Spec) {
	source := s.Source
	if source.last == s.last {
		source.last = s.first.above()
	}
	unlink(s.first, s.last)
	source.Specs = source.order.remove(source.Specs, s)
	l.forgetSpec(s)
}

// RemoveSource takes out a section, and the blank line after it.
func (l *Lock) RemoveSource(s *Source) {
	last := s.last
	if last.next.isBlank() {
		last = last.next
	}
	unlink(s.first, last)
	l.Sources = l.order.remove(l.Sources, s)
	l.forgetSource(s)
}

// Section returns the lines of a source that has one spec.
func Section(kind, remote string, s *Spec) []string { return append(heading(kind, remote), s.Lines...) }

func heading(kind, remote string) []string { return []string{kind, "  remote: " + remote, "  specs:"} }

// AddSpec lists a copy of a spec under a source, which it makes if there is none.
func (l *Lock) AddSpec(kind, remote string, s *Spec) {
	source := l.Find(kind, remote)
	if source == nil {
		source = l.addSource(kind, remote)
	}
	name := s.FullName()
	i := source.order.first(source.Specs, func(other string) bool { return other >= name })
	after := source.last
	if i < len(source.Specs) {
		if source.Specs[i].FullName() == name {
			return
		}
		after = source.Specs[i].first.prev
	}
	added := *s
	added.Source = source
	added.last = l.insert(after, s.Lines...)
	added.first = after.next
	if i == len(source.Specs) {
		source.last = added.last
	}
	source.Specs = source.order.insert(source.Specs, i, &added)
	l.indexSpec(&added)
	slices.SortFunc(l.byName[s.Name], l.compareSpecs)
}

// compareSpecs orders specs as the file does.
func (l *Lock) compareSpecs(a, b *Spec) int {
	if source := a.Source; source == b.Source {
		return cmp.Compare(source.order.index(source.Specs, a), source.order.index(source.Specs, b))
	}
	return cmp.Compare(l.order.index(l.Sources, a.Source), l.order.index(l.Sources, b.Source))
}

// addSource makes a section with no specs, and a blank line that parts it from its neighbour.
func (l *Lock) addSource(kind, remote string) *Source {
	added := &Source{Kind: kind, Remotes: []string{remote}}
	key := added.sortKey()
	i := l.order.first(l.Sources, func(other string) bool { return other > key })
	var after *line
	switch {
	case i < len(l.Sources):
		after = l.Sources[i].first.prev
		l.insert(after, "")
	case i > 0:
		after = l.insert(l.Sources[i-1].last, "")
	default:
		after = l.top
		l.insert(after, "")
	}
	added.last = l.insert(after, heading(kind, remote)...)
	added.first = after.next
	l.Sources = l.order.insert(l.Sources, i, added)
	l.indexSource(added)
	return added
}
