// Package xmledit reads an XML text with the place of each element, and adds and removes elements so that every
// other byte stays. A section that it had to make gets a comment, so that the way back needs no record.
package xmledit

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// An Element is a part of an XML text, with its place there. All, Get, Value and Attr take nil for one that is absent.
type Element struct {
	Name string
	// The element lies from Start to End, and its content from Open to Close.
	// All but Start are equal in <name/>.
	Start, Open, Close, End int
	Parent                  *Element
	Children                []*Element

	text, tag  string
	attributes []xml.Attr
}

// Parse returns the root element.
func Parse(text string) (*Element, error) {
	// Markup is ASCII in every encoding that build files use. Masking the rest keeps each offset.
	masked := []byte(text)
	for i, c := range masked {
		if c > '~' {
			masked[i] = '?'
		}
	}
	decoder := xml.NewDecoder(strings.NewReader(string(masked)))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	document := &Element{}
	for current := document; ; {
		before := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(document.Children) == 1 {
			return document.Children[0], nil
		}
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := &Element{Name: token.Name.Local, Start: before, Open: int(decoder.InputOffset()), Parent: current}
			child.tag = text[before:child.Open]
			child.attributes = token.Attr
			current.Children = append(current.Children, child)
			current = child
		case xml.EndElement:
			current.Close = before
			current.End = int(decoder.InputOffset())
			current = current.Parent
		case xml.CharData:
			value := string(token)
			if raw := text[before:decoder.InputOffset()]; len(raw) == len(value) {
				value = raw // which has no entity, and is not masked
			}
			if len(current.Children) == 0 {
				current.text += value
			}
		}
	}
}

// All returns the children that have a name.
func (e *Element) All(name string) (found []*Element) {
	if e == nil {
		return nil
	}
	for _, child := range e.Children {
		if child.Name == name {
			found = append(found, child)
		}
	}
	return found
}

// Get follows a path of names down.
func (e *Element) Get(names ...string) *Element {
	for _, name := range names {
		found := e.All(name)
		if len(found) == 0 {
			return nil
		}
		e = found[0]
	}
	return e
}

// Value returns the text of an element that has no children.
func (e *Element) Value() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.text)
}

// Attr returns the value of an attribute, or "".
func (e *Element) Attr(name string) string {
	if e == nil {
		return ""
	}
	attributes := e.attributes
	if strings.ContainsFunc(e.tag, func(c rune) bool { return c > '~' }) { // which Parse has masked
		token, _ := xml.NewDecoder(strings.NewReader(e.tag)).RawToken()
		if unmasked, ok := token.(xml.StartElement); ok {
			attributes = unmasked.Attr
		}
	}
	for _, attribute := range attributes {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

// Space is what XML takes for white space.
const Space = " \t\r\n"

// Cut is the edit that takes an element out, with the space before it.
func (e *Element) Cut(text string) splice.Edit {
	return splice.Edit{Start: len(strings.TrimRight(text[:e.Start], Space)), End: e.End}
}

// indent returns the space between the start of an element's line and its first markup.
func (e *Element) indent(text string) string {
	line := text[strings.LastIndexByte(text[:e.Start], '\n')+1 : e.Start]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
