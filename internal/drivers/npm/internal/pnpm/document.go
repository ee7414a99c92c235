package pnpm

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A document is a YAML file and the edits planned for it. Removing what insert
// added gives back the same bytes.
type document struct {
	name, text string
	root       *node
	edits      []splice.Edit
}

func newDocument(name, text string) (*document, error) {
	root, err := scan(name, text)
	return &document{name: name, text: text, root: root}, err
}

// replace takes text with LF endings.
func (d *document) replace(start, end int, text string) {
	d.edits = append(d.edits, splice.Edit{Start: start, End: end, Text: strings.ReplaceAll(text, "\n", splice.EOL(d.text))})
}

func (d *document) setKey(n *node, key string) {
	d.replace(n.keyAt, n.keyEnd, quote(key, d.text[n.keyAt:n.keyEnd]))
}

func (d *document) setValue(n *node, value string) { d.setRaw(n, quote(value, n.value)) }

func (d *document) setRaw(n *node, raw string) {
	if n.value == "" {
		raw = " " + raw
	}
	d.replace(n.valueEnd-len(n.value), n.valueEnd, raw)
}

// body returns all that follows n's key, on its line or below, with LF endings.
func (d *document) body(n *node) string {
	return strings.ReplaceAll(strings.TrimPrefix(d.text[n.colon+1:n.bodyEnd()], " "), "\r\n", "\n")
}

func (d *document) setBody(n *node, body string) {
	if !strings.HasPrefix(body, "\n") {
		body = " " + body
	}
	d.replace(n.colon+1, n.bodyEnd(), body)
}

func (n *node) bodyEnd() int {
	if n.first != nil {
		return n.end
	}
	return n.valueEnd
}

// insert adds a line after n, indented like it.
func (d *document) insert(n *node, line string) {
	d.replace(n.end, n.end, "\n"+strings.Repeat(" ", n.indent)+line)
}

// remove takes n out with the blank lines above it.
func (d *document) remove(n *node) {
	before := strings.TrimRight(d.text[:n.start], "\r\n")
	if strings.TrimPrefix(before, splice.BOM) != "" {
		d.replace(len(before), n.end, "")
		return
	}
	after := strings.TrimPrefix(strings.TrimPrefix(d.text[n.end:], "\r"), "\n")
	d.replace(n.start, len(d.text)-len(after), "")
}

// discard is remove for a node that may have edits planned.
func (d *document) discard(n *node) {
	d.edits = slices.DeleteFunc(d.edits, n.holds)
	d.remove(n)
}

func (n *node) holds(e splice.Edit) bool { return n.start <= e.Start && e.End <= n.end }

// lines returns n's lines after those of the edits that lie in it.
func (d *document) lines(n *node, edits ...splice.Edit) []string {
	var own []splice.Edit
	for _, e := range edits {
		if n.holds(e) {
			own = append(own, splice.Edit{Start: e.Start - n.start, End: e.End - n.start, Text: e.Text})
		}
	}
	text, _ := splice.Apply(d.text[n.start:n.end], own...) // an overlap fails the whole file later
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func (d *document) edited() (string, error) { return splice.Apply(d.text, d.edits...) }

// settle makes the planned edits and reads the result.
func (d *document) settle() error {
	if len(d.edits) == 0 {
		return nil
	}
	text, err := d.edited()
	if err != nil {
		return err
	}
	next, err := newDocument(d.name, text)
	if err == nil {
		*d = *next
	}
	return err
}

// appendLines adds top-level lines after the last one that is not empty.
func (d *document) appendLines(lines string) {
	content := strings.TrimSuffix(strings.TrimRight(d.text, "\r\n"), "\n...") // nothing may follow that marker
	if end := len(strings.TrimRight(content, "\r\n")); strings.TrimPrefix(d.text[:end], splice.BOM) == "" {
		d.replace(end, end, lines+"\n")
	} else {
		d.replace(end, end, "\n"+lines)
	}
}
