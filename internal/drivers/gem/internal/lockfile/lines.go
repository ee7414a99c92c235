package lockfile

import "strings"

// A line is linked to its neighbours, so that an edit moves no other. A lock's
// lines form a ring, which Lock.top closes.
type line struct {
	text       string // with its end
	prev, next *line
}

// insertAfter returns the new line.
func (l *line) insertAfter(text string) *line {
	added := &line{text: text, prev: l, next: l.next}
	l.next.prev = added
	l.next = added
	return added
}

func (l *line) isBlank() bool { return l.text != "" && strings.TrimSpace(l.text) == "" }

// above returns the nearest earlier line that is not blank.
func (l *line) above() *line {
	found := l.prev
	for found.isBlank() {
		found = found.prev
	}
	return found
}

// unlink takes out the lines from first through last.
func unlink(first, last *line) {
	first.prev.next = last.next
	last.next.prev = first.prev
}

// insert puts texts, which have no ends, after a line. It returns the last of the new lines.
func (l *Lock) insert(after *line, texts ...string) *line {
	for _, text := range texts {
		after = after.insertAfter(text + l.eol)
	}
	return after
}
