package tomledit

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A change sets the value at path, or deletes it if that is "".
type change struct {
	value string
	path  []string
}

// SetLater is Set, put off until Flush.
func (d *Doc) SetLater(value string, path ...string) { d.queue = append(d.queue, change{value, path}) }

// DeleteLater is Delete, put off until Flush.
func (d *Doc) DeleteLater(path ...string) { d.queue = append(d.queue, change{path: path}) }

// Flush makes the changes that were put off. It parses the text once for each
// run of changes that leave one another's lines alone, as most do.
func (d *Doc) Flush() {
	queue := d.queue
	d.queue = nil
	b := newBatch(d)
	for _, c := range queue {
		if b.take(c) {
			continue
		}
		b.apply()
		if c.value == "" {
			d.Delete(c.path...)
		} else {
			d.Set(c.value, c.path...)
		}
		b = newBatch(d)
	}
	b.apply()
}

// A batch is edits that were all worked out from one text.
type batch struct {
	d *Doc
	// A key for the text's last section must come before any new section.
	lines, sections []splice.Edit
	// changed has the paths that the edits make, replace or delete, and
	// holders has the tables above those.
	changed, holders map[string]bool
}

func newBatch(d *Doc) *batch {
	return &batch{d: d, changed: map[string]bool{}, holders: map[string]bool{}}
}

// take adds a change, unless its edits would depend on the others.
func (b *batch) take(c change) bool {
	d, last := b.d, len(c.path)-1
	n, parent := d.Get(c.path...), d.Get(c.path[:last]...)
	switch {
	case c.value == "" && n == nil:
		return b.isApart(c.path)
	case c.value == "":
		return b.takeDeletion(n)
	case n != nil && n.form == inline, n == nil && hasEntries(parent):
		return b.record(&b.lines, c.path, func() { d.Set(c.value, c.path...) })
	case parent == nil && last > 1 && holdsSections(d.Get(c.path[:last-1]...)):
		return b.record(&b.sections, c.path[:last], func() { d.Set(c.value, c.path...) })
	}
	return false
}

// takeDeletion takes a line, or a section of nothing but lines. Each goes with
// the line ending before it, which the text's first line does not have.
func (b *batch) takeDeletion(n *Node) bool {
	d := b.d
	switch {
	case n.form == inline && n.host.form == header && strings.Contains(d.Text[:n.KeyStart], "\n"):
		return b.record(&b.lines, n.Path(), func() { d.deleteLines(n.KeyStart, n.End, false) })
	case isSection(n) && n.parent.Kind == Table && hasOnlyLines(n) && strings.Contains(d.Text[:n.Start], "\n"):
		return b.record(&b.lines, n.Path(), func() {
			d.deleteLines(n.Start, n.Start, true)
			for _, line := range n.own {
				d.deleteLines(line.KeyStart, line.End, false)
			}
		})
	}
	return false
}

func isSection(n *Node) bool { return n != nil && n.Kind == Table && n.form == header }

// hasEntries reports whether a new key of n has another to follow.
func hasEntries(n *Node) bool {
	return n != nil && n.Kind == Table && (len(n.own) > 0 || n.form == dotted)
}

func holdsSections(n *Node) bool { return isSection(n) || n != nil && n.form == implied }

func hasOnlyLines(n *Node) bool {
	for _, item := range n.items {
		if item.form != inline {
			return false
		}
	}
	return true
}

// record gathers the edits that edit would make at path, if no other is in their way.
func (b *batch) record(edits *[]splice.Edit, path []string, edit func()) bool {
	if !b.isApart(path) {
		return false
	}
	b.changed[joined(path)] = true
	for i := range path {
		b.holders[joined(path[:i])] = true
	}
	b.d.recording = edits
	edit()
	b.d.recording = nil
	return true
}

// isApart reports whether no change so far is at, above or below path.
func (b *batch) isApart(path []string) bool {
	for i := range path {
		if b.changed[joined(path[:i+1])] {
			return false
		}
	}
	return !b.holders[joined(path)]
}

func joined(path []string) string { return strings.Join(path, "\x00") }

func (b *batch) apply() { b.d.Apply(append(b.lines, b.sections...)...) }

// DeleteAll deletes nodes of the present text, passing over nil. Unlike
// DeleteLater it takes elements of arrays, whose paths a deletion changes.
func (d *Doc) DeleteAll(nodes []*Node) {
	nodes = index.Filter(nodes, func(n *Node) bool { return n != nil })
	// From the end, so that no deletion moves what is still to go.
	slices.SortFunc(nodes, func(a, b *Node) int { return b.Start - a.Start })
	var edits []splice.Edit
	for _, n := range slices.Compact(nodes) {
		if n.form == inline && n.host.form == header {
			d.DeleteLater(n.Path()...)
		} else if start, ok := d.endOfPrevious(n); ok {
			edits = append(edits, splice.Edit{Start: start, End: n.End})
		} else {
			d.Apply(edits...)
			edits = nil
			d.Delete(n.Path()...)
		}
	}
	d.Apply(edits...)
	d.Flush()
}

// endOfPrevious returns where the entry before n in its brackets ends, if no comment parts them.
func (d *Doc) endOfPrevious(n *Node) (int, bool) {
	if n.form != inline {
		return 0, false
	}
	own := n.host.own
	i, _ := slices.BinarySearchFunc(own, n, func(a, b *Node) int { return a.Start - b.Start })
	if i == 0 {
		return 0, false
	}
	return own[i-1].End, !strings.Contains(d.Text[own[i-1].End:n.KeyStart], "#")
}

// Apply makes edits of the present text, such as those of several Sections.
func (d *Doc) Apply(edits ...splice.Edit) {
	if len(edits) == 0 || d.Err != nil {
		return
	}
	text, err := splice.Apply(d.Text, edits...)
	if err != nil {
		d.Err = err
		return
	}
	d.Splice(0, len(d.Text), text)
}
