package lockfile

import (
	"slices"
	"strings"
)

// A List is a section of sorted lines.
type List struct {
	// Present is false if the lock has no such section.
	Present bool

	items []*item
	order order[*item]
	last  *line
	// byKey has the items of each key, which keyOf tells. Only a bad merge leaves more than one.
	byKey map[string][]*item
	keyOf func(text string) string
}

type item struct {
	text string // without its indent
	line *line
}

func newList(keyOf func(text string) string) *List {
	return &List{byKey: map[string][]*item{}, keyOf: keyOf}
}

// Get returns the item of a dependency's name or of a spec's Label, or "".
func (l *List) Get(key string) string {
	if items := l.byKey[key]; len(items) > 0 {
		return items[0].text
	}
	return ""
}

// Set gives a key another item in one of the lock's lists, or none if text is "".
// It does nothing if the lock lacks the list.
func (l *Lock) Set(list *List, key, text string) {
	if !list.Present || list.Get(key) == text {
		return
	}
	if items := list.byKey[key]; len(items) > 0 {
		list.replace(items[0], text, l.eol)
		return
	}
	i := list.order.first(list.items, func(other string) bool { return other > text })
	after := list.last
	if i < len(list.items) {
		after = list.items[i].line.prev
	}
	list.add(i, l.insert(after, "  "+text))
}

// add makes a line the item at index i.
func (l *List) add(i int, at *line) {
	added := &item{text: strings.TrimSpace(at.text), line: at}
	l.items = l.order.insert(l.items, i, added)
	if at.above() == l.last {
		l.last = at
	}
	key := l.keyOf(added.text)
	l.byKey[key] = append(l.byKey[key], added)
	if i < len(l.items)-1 { // it may have come before another of its key
		place := func(of *item) int { return l.order.index(l.items, of) }
		slices.SortFunc(l.byKey[key], func(a, b *item) int { return place(a) - place(b) })
	}
}

// replace puts a text in the place of the first item of a key. For "" it puts nothing.
func (l *List) replace(old *item, text, eol string) {
	i := l.order.index(l.items, old)
	l.items = slices.Delete(l.items, i, i+1)
	key := l.keyOf(old.text)
	l.byKey[key] = l.byKey[key][1:]
	if l.last == old.line {
		l.last = old.line.above()
	}
	unlink(old.line, old.line)
	if text != "" {
		l.add(i, old.line.prev.insertAfter("  "+text+eol))
	}
}
