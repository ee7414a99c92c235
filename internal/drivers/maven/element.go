package maven

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// An element is a part of an XML text, with its place there. Its methods take nil for one that is absent.
type element struct {
	name string
	// The element lies from start to end, and its content from open to close.
	// All but start are equal in <name/>.
	start, open, close, end int
	text                    string
	parent                  *element
	children                []*element
}

// parseXML returns the root element.
func parseXML(text string) (*element, error) {
	// Markup is ASCII in every encoding that poms use. Masking the rest keeps each offset.
	masked := []byte(text)
	for i, c := range masked {
		if c > '~' {
			masked[i] = '?'
		}
	}
	decoder := xml.NewDecoder(strings.NewReader(string(masked)))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	document := &element{}
	for current := document; ; {
		before := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(document.children) == 1 {
			return document.children[0], nil
		}
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := &element{name: token.Name.Local, start: before, open: int(decoder.InputOffset()), parent: current}
			current.children = append(current.children, child)
			current = child
		case xml.EndElement:
			current.close = before
			current.end = int(decoder.InputOffset())
			current = current.parent
		case xml.CharData:
			value := string(token)
			if raw := text[before:decoder.InputOffset()]; len(raw) == len(value) {
				value = raw // which has no entity, and is not masked
			}
			if len(current.children) == 0 {
				current.text += value
			}
		}
	}
}

func (e *element) all(name string) (found []*element) {
	if e == nil {
		return nil
	}
	for _, child := range e.children {
		if child.name == name {
			found = append(found, child)
		}
	}
	return found
}

// get follows a path of names down.
func (e *element) get(names ...string) *element {
	for _, name := range names {
		found := e.all(name)
		if len(found) == 0 {
			return nil
		}
		e = found[0]
	}
	return e
}

func (e *element) value() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.text)
}

// outline writes the names and values, and nothing of the layout.
func (e *element) outline(out *strings.Builder) {
	if e == nil || len(e.children) == 0 && e.value() == "" {
		return
	}
	out.WriteString("<" + e.name + ">" + e.value())
	for _, child := range e.children {
		child.outline(out)
	}
	out.WriteString("</>")
}

const whitespace = " \t\r\n"

// cut is the edit that takes an element out, with the space before it.
func (e *element) cut(text string) splice.Edit {
	return splice.Edit{Start: len(strings.TrimRight(text[:e.start], whitespace)), End: e.end}
}

// indent returns the space between the start of an element's line and its first markup.
func (e *element) indent(text string) string {
	line := text[strings.LastIndexByte(text[:e.start], '\n')+1 : e.start]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// expand replaces each ${name} that lookup knows.
func expand(text string, lookup func(name string) (string, bool)) string {
	// Properties may refer to each other in a circle, or grow without bound.
	const maxSteps, maxLength = 64, 4096
	from := 0
	for step := 0; step < maxSteps && len(text) < maxLength; step++ {
		before, rest, _ := strings.Cut(text[from:], "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			break
		}
		if value, known := lookup(name); known {
			text = text[:from] + before + value + after
		} else {
			from = len(text) - len(after)
		}
	}
	return text
}
