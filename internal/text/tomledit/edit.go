package tomledit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A Doc is a TOML text with its root table. A change makes new nodes; those
// taken before it still describe the old text.
//
// Values are given as TOML text, with "\n" for the document's line ending.
type Doc struct {
	*Node
	Name, Text, EOL string
	// Err is the first change that failed. It and all later ones do nothing.
	Err error

	queue []change
	// recording takes the edits in place of Text, while Flush gathers them.
	recording *[]splice.Edit
	indexes   map[*Index]map[string][]*Node
}

// Section returns the lines of a [section] or [[section]], with the sections
// below it, as a document of their own, and the edit that puts its Text back.
// In it, the first [[package]] and the hundredth are both "package", "0".
func (d *Doc) Section(n *Node) (*Doc, func() splice.Edit) {
	start, end := n.Start, lineEnd(d.Text, n.End)
	part := &Doc{Node: &Node{Kind: Table, form: header}, Name: d.Name, EOL: d.EOL}
	part.Splice(0, 0, d.Text[start:end])
	return part, func() splice.Edit { return splice.Edit{Start: start, End: end, Text: part.Text} }
}

// Splice replaces a range of bytes with text, as it is.
func (d *Doc) Splice(start, end int, text string) {
	if d.Err != nil {
		return
	}
	if d.recording != nil {
		*d.recording = append(*d.recording, splice.Edit{Start: start, End: end, Text: text})
		return
	}
	changed := d.Text[:start] + text + d.Text[end:]
	root, _, err := parse(changed)
	if err != nil {
		d.Err = fmt.Errorf("changing line %d would break %s: %w", splice.Line(d.Text, start), d.Name, err)
		return
	}
	d.Node, d.Text = root, changed
	d.indexes = nil
}

func (d *Doc) write(start, end int, text string) {
	d.Splice(start, end, strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", d.EOL))
}

// Set gives path a value. A new key or element comes last. Missing tables are
// added as a section, or in the manner of the table that holds them.
func (d *Doc) Set(value string, path ...string) { d.Insert(value, "", path...) }

// Insert is Set with a new key following the key after, if there is one.
func (d *Doc) Insert(value, after string, path ...string) {
	if n := d.Get(path...); n != nil && n.form == inline {
		d.write(n.Start, n.End, value)
		return
	}
	d.Delete(path...)
	n := d.Node
	for len(path) > 1 && n.Get(path[0]) != nil {
		n, path = n.Get(path[0]), path[1:]
	}
	last := len(path) - 1
	switch {
	case d.Err != nil:
	case n.Kind == Array && n.form == inline && last == 0:
		d.InsertAt(value, len(n.items), n.Path()...)
	case n.Kind != Table:
		d.Err = fmt.Errorf("%s in %s is not a table", n.name(d.Node), d.Name)
	case n.form == dotted:
		d.add(n.host, n, n.name(n.host, path...)+" = "+value)
	case n.form == inline:
		for _, key := range slices.Backward(path[1:]) {
			value = "{ " + Key(key) + " = " + value + " }"
		}
		d.add(n, n.Get(after), Key(path[0])+" = "+value)
	case n.form == header && last == 0:
		d.add(n, n.Get(after), Key(path[0])+" = "+value)
	default:
		d.addSection(n, "["+n.name(d.Node, path[:last]...)+"]\n"+Key(path[last])+" = "+value)
	}
}

// InsertAt makes value the element at index in the array at path, which is
// added if it is missing.
func (d *Doc) InsertAt(value string, index int, path ...string) {
	switch n := d.Get(path...); {
	case d.Err != nil:
	case n == nil:
		d.Set("["+value+"]", path...)
	case n.Kind != Array || n.form != inline:
		d.Err = fmt.Errorf("%s in %s is not an array in brackets", n.name(d.Node), d.Name)
	case index == 0 && len(n.items) > 0:
		d.InsertBefore(n.items[0], value)
	default:
		d.add(n, n.Get(strconv.Itoa(index-1)), value)
	}
}

// InsertBefore puts values before an element of an array in brackets. It
// returns the text that now follows each of them.
func (d *Doc) InsertBefore(element *Node, values ...string) (separator string) {
	separator = "," + d.lead(element)
	d.write(element.Start, element.Start, strings.Join(values, separator)+separator)
	return strings.ReplaceAll(separator, "\n", d.EOL)
}

// add writes an entry into host, after prev or else last.
func (d *Doc) add(host, prev *Node, entry string) {
	if prev == nil || prev.host != host {
		prev = nil
		if len(host.own) > 0 {
			prev = host.own[len(host.own)-1]
		}
	}
	switch {
	case host.form == header && prev != nil:
		d.addLine(prev.End, "\n"+entry)
	case host == d.Node:
		d.write(bodyStart(d.Text), bodyStart(d.Text), entry+"\n")
	case host.form == header:
		d.addLine(host.Start, "\n"+entry)
	case prev != nil:
		d.write(prev.End, prev.End, ","+d.lead(host.own[len(host.own)-1])+entry)
	case host.raw == "{}":
		d.write(host.Start, host.End, "{ "+entry+" }")
	default:
		d.write(host.Start+1, host.Start+1, entry)
	}
}

func (d *Doc) addLine(at int, text string) {
	at = lineEnd(d.Text, at)
	d.write(at, at, text)
}

// addSection writes a section below n: at the end of the text, unless a later
// element of an array of tables would own it there.
func (d *Doc) addSection(n *Node, text string) {
	for ; n.parent != nil; n = n.parent {
		if n.parent.Kind == Array {
			d.addLine(n.End, "\n\n"+text)
			return
		}
	}
	if end := len(d.Text); end == bodyStart(d.Text) {
		d.write(end, end, text+"\n")
	} else {
		d.addLine(len(trimEOL(d.Text)), "\n\n"+text)
	}
}

// lead returns the space that sets an entry in brackets apart from another.
func (d *Doc) lead(n *Node) string {
	before := d.Text[:n.KeyStart]
	if line := strings.TrimRight(before, " \t"); strings.HasSuffix(line, "\n") {
		return "\n" + before[len(line):]
	}
	return " "
}

// Delete removes the value at path, if there is one. Lines that hold only a
// comment stay, and so does a table that it leaves empty: see Prune.
func (d *Doc) Delete(path ...string) {
	n := d.Get(path...)
	switch {
	case n == nil || d.Err != nil:
	case n.form == inline && n.host.form == inline:
		d.deleteEntry(n)
	case n.form == inline:
		d.deleteLines(n.KeyStart, n.End, false)
	case len(n.items) == 0:
		d.deleteLines(n.Start, n.Start, true)
	default:
		d.Delete(n.items[len(n.items)-1].Path()...)
		d.Delete(path...)
	}
}

// Prune removes the table or array at path if it is empty, or the header of a
// section that holds nothing but other sections.
func (d *Doc) Prune(path ...string) {
	switch n := d.Get(path...); {
	case n == nil || n == d.Node || n.Kind < Array || len(n.own) > 0:
	case len(n.items) == 0:
		d.Delete(path...)
	case n.Kind == Table && n.form == header && n.parent.Kind == Table:
		d.deleteLines(n.Start, n.Start, true)
	}
}

// deleteLines removes whole lines with the line ending before them, and for a
// header the blank line above.
func (d *Doc) deleteLines(start, end int, header bool) {
	before, end := strings.TrimRight(d.Text[:start], " \t"), lineEnd(d.Text, end)
	if !strings.HasSuffix(before, "\n") {
		rest := strings.TrimPrefix(strings.TrimPrefix(d.Text[end:], "\r"), "\n")
		d.Splice(len(before), len(d.Text)-len(rest), "")
		return
	}
	before = trimEOL(before)
	if header {
		before = trimEOL(before)
	}
	d.Splice(len(before), end, "")
}

// deleteEntry removes an entry in brackets with one comma.
func (d *Doc) deleteEntry(n *Node) {
	own := n.host.own
	i := slices.Index(own, n)
	plain := func(start, end int) bool { return !strings.Contains(d.Text[start:end], "#") }
	switch {
	case i > 0 && plain(own[i-1].End, n.KeyStart):
		d.Splice(own[i-1].End, n.End, "")
	case i+1 < len(own) && plain(n.End, own[i+1].KeyStart):
		d.Splice(n.KeyStart, own[i+1].KeyStart, "")
	case n.host.raw == "{ "+d.Text[n.KeyStart:n.End]+" }":
		d.Splice(n.host.Start, n.host.End, "{}")
	default:
		d.Splice(n.KeyStart, n.host.End, withoutComma(d.Text[n.End:n.host.End]))
	}
}

// withoutComma drops the comma that follows blanks and comments in text.
func withoutComma(text string) string {
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case ',':
			return text[:at] + text[at+1:]
		case '#':
			at = lineEnd(text, at)
		case ' ', '\t', '\r', '\n':
		default:
			return text
		}
	}
	return text
}

func trimEOL(text string) string { return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r") }
