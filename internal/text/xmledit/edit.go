package xmledit

import (
	"cmp"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// The comments that follow the opening tag of an element that was made, or that was <name/> before.
const (
	AddedMark  = "<!-- added by socket-patch -->"
	OpenedMark = "<!-- opened by socket-patch -->"
)

// Mark returns the comment of ours that begins an element's content, or "".
func (e *Element) Mark(text string) string {
	for _, mark := range []string{AddedMark, OpenedMark} {
		if strings.HasPrefix(strings.TrimLeft(text[e.Open:e.Close], Space), mark) {
			return mark
		}
	}
	return ""
}

// A Place gives the offset in an element's content at which to add lines.
type Place func(e *Element, text string) int

// First is the start of the content, past our comment.
func First(e *Element, text string) int {
	mark := e.Mark(text)
	return e.Open + strings.Index(text[e.Open:], mark) + len(mark)
}

// Last is the end of the content, before the space that precedes the closing tag.
func Last(e *Element, text string) int { return len(strings.TrimRight(text[:e.Close], Space)) }

// Add puts lines, in which a tab stands for one level, in a section below the root. It makes or opens the section
// if need be.
func Add(text string, section []string, place Place, lines ...string) (string, error) {
	root, err := Parse(text)
	if err != nil {
		return "", err
	}
	layOut := func(parent *Element, lines ...string) string { return layOut(text, root, parent, lines) }
	insert := func(at int, added string) string { return text[:at] + added + text[at:] }
	e := root
	for depth := 0; ; depth++ {
		if e.Open == e.End {
			closing := splice.EOL(text) + e.indent(text) + "</" + e.Name + ">"
			return Add(text[:e.End-len("/>")]+">"+OpenedMark+closing+text[e.End:], section, place, lines...)
		}
		if depth == len(section) {
			return insert(place(e, text), layOut(e, lines...)), nil
		}
		name := section[depth]
		if e.Get(name) == nil {
			made := layOut(e, "<"+name+">"+AddedMark, "</"+name+">")
			return Add(insert(Last(e, text), made), section, place, lines...)
		}
		e = e.Get(name)
	}
}

// layOut indents lines as children of an element.
func layOut(text string, root, parent *Element, lines []string) string {
	level := "  "
	if len(root.Children) > 0 {
		level = cmp.Or(strings.TrimPrefix(root.Children[0].indent(text), root.indent(text)), level)
	}
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(splice.EOL(text) + parent.indent(text) + level + strings.ReplaceAll(line, "\t", level))
	}
	return out.String()
}

// Remove is the edit that cuts an element out, with the sections that were made for it. With unmarked, each section
// that is left empty goes. The root always stays.
func (e *Element) Remove(text string, unmarked bool) splice.Edit {
	for ; ; e = e.Parent {
		section := e.Parent
		if strings.Trim(text[First(section, text):e.Start]+text[e.End:section.Close], Space) != "" {
			return e.Cut(text)
		}
		mark := section.Mark(text)
		if mark == OpenedMark {
			return splice.Edit{Start: section.Open - len(">"), End: section.End, Text: "/>"}
		}
		if isRoot := section.Parent.Parent == nil; isRoot || mark == "" && !unmarked {
			return e.Cut(text)
		}
	}
}
