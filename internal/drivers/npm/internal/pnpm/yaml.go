package pnpm

import (
	"iter"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A node is a member of a YAML block mapping. Anything else, be it a scalar, a
// sequence or a flow collection over several lines, is a node's value and stays
// text. That is all the YAML that pnpm's files need, and many times faster to
// read than the whole language. A nil node reads as an empty one.
type node struct {
	key    string // unquoted
	value  string // as written, less a trailing comment
	indent int

	// Offsets in the file. No range includes its last line ending.
	start, end    int // of the lines, children included
	keyAt, keyEnd int
	colon         int
	valueEnd      int

	first, last, next *node
}

func (n *node) children() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		if n == nil {
			return
		}
		for child := n.first; child != nil && yield(child); child = child.next {
		}
	}
}

func (n *node) get(key string) *node {
	for child := range n.children() {
		if child.key == key {
			return child
		}
	}
	return nil
}

// byKey is get for many keys.
func byKey(n *node) map[string]*node {
	children := map[string]*node{}
	for child := range n.children() {
		if children[child.key] == nil {
			children[child.key] = child
		}
	}
	return children
}

func (n *node) str() string {
	if n == nil {
		return ""
	}
	return unquote(n.value)
}

// scan returns the last document of a file. Since version 11, pnpm may list
// its own binaries in a first one.
func scan(name, text string) (*node, error) {
	s := scanner{text: text}
	offset := len(text) - len(strings.TrimPrefix(text, splice.BOM))
	s.open = []*node{{indent: -1, start: offset, end: offset}}
	for line := range strings.Lines(text[offset:]) {
		content := strings.TrimRight(line, "\r\n")
		if strings.Contains(content, "\r") {
			return nil, diag.New(codes.RedirectPNPMLockUnparseable, "%s has a bare carriage return at line %d", name, splice.Line(text, offset)).
				Fix("save it with LF or CRLF line endings")
		}
		if !s.line(content, offset) {
			return nil, diag.New(codes.RedirectPNPMLockUnparseable, "%s is not YAML as pnpm writes it at line %d", name, splice.Line(text, offset)).
				Fix("mend it or restore it from version control")
		}
		offset += len(line)
	}
	return s.open[0], nil
}

type scanner struct {
	text string
	open []*node // from the root to the newest node
	slab []node
}

func (s *scanner) line(line string, offset int) bool {
	content := strings.TrimLeft(line, " \t")
	indent, newest := len(line)-len(content), s.open[len(s.open)-1]
	if content == "" || content[0] == '#' || line == "..." {
		return true
	}
	content, end := uncomment(content), offset+len(line)
	at := offset + indent
	switch {
	case indent == 0 && content == "---":
		s.open = []*node{{indent: -1, start: end, end: end}}
		return true
	case len(s.open) > 1 && continues(newest, content, indent):
		newest.valueEnd = at + len(content)
		newest.value = strings.TrimSpace(s.text[newest.colon+1 : newest.valueEnd])
	case strings.Contains(line[:indent], "\t"):
		return false
	case strings.HasPrefix(content, "? "): // a key too long for the usual form
		if !s.push(node{key: unquote(content[2:]), indent: indent, start: offset, keyAt: at + 2, keyEnd: at + len(content), colon: at + len(content) - 1}) {
			return false
		}
	case strings.HasPrefix(content, ": ") && indent == newest.indent:
		newest.colon = at
		if !s.member(content[2:], indent+2, at+2, at+2) {
			newest.value, newest.valueEnd = content[2:], at+len(content)
		}
	case !s.member(content, indent, offset, at):
		return false
	}
	for _, n := range s.open {
		n.end = end
	}
	return true
}

// continues reports whether a line belongs to the value of n.
func continues(n *node, content string, indent int) bool {
	switch {
	case indent > n.indent:
		return n.value != "" || keyLength(content) < 0 && !strings.HasPrefix(content, "? ")
	case indent == n.indent:
		return content == "-" || strings.HasPrefix(content, "- ") || content[0] == ']' || content[0] == '}'
	}
	return false
}

func (s *scanner) member(content string, indent, start, at int) bool {
	length := keyLength(content)
	return length >= 0 && s.push(node{
		key: unquote(strings.TrimRight(content[:length], " ")), value: strings.TrimLeft(content[length+1:], " \t"), indent: indent,
		start: start, keyAt: at, keyEnd: at + length, colon: at + length, valueEnd: at + len(content),
	})
}

func (s *scanner) push(n node) bool {
	for s.open[len(s.open)-1].indent >= n.indent {
		s.open = s.open[:len(s.open)-1]
	}
	if len(s.slab) == cap(s.slab) {
		s.slab = make([]node, 0, min(2*cap(s.slab)+8, 1024))
	}
	s.slab = append(s.slab, n)
	parent, child := s.open[len(s.open)-1], &s.slab[len(s.slab)-1]
	switch {
	case parent.last == nil:
		parent.first = child
	case parent.last.indent == n.indent:
		parent.last.next = child
	default:
		return false
	}
	parent.last, s.open = child, append(s.open, child)
	return true
}

// keyLength returns the offset of the colon after a line's key, or -1.
func keyLength(content string) int {
	if content == "" || content[0] == '{' || content[0] == '[' || strings.HasPrefix(content, "- ") {
		return -1
	}
	for i := quotedLength(content); ; i++ {
		skip := strings.IndexByte(content[i:], ':')
		if skip < 0 {
			return -1
		}
		if i += skip; i+1 == len(content) || content[i+1] == ' ' || content[i+1] == '\t' {
			return i
		}
	}
}

// quotedLength returns the length of the quoted scalar that s starts with, or 0.
func quotedLength(s string) int {
	if s == "" || s[0] != '\'' && s[0] != '"' {
		return 0
	}
	for i := 1; i < len(s); i++ {
		switch {
		case s[0] == '"' && s[i] == '\\', s[0] == '\'' && strings.HasPrefix(s[i:], "''"):
			i++
		case s[i] == s[0]:
			return i + 1
		}
	}
	return 0
}

func uncomment(content string) string {
	for i := 0; i < len(content) && strings.IndexByte(content[i:], '#') >= 0; i++ {
		if i > 0 && content[i-1] != ' ' && content[i-1] != '\t' {
			continue
		}
		if content[i] == '#' {
			content = content[:i]
			break
		}
		i += max(quotedLength(content[i:])-1, 0)
	}
	return strings.TrimRight(content, " \t")
}

func unquote(s string) string {
	switch {
	case s == "" || quotedLength(s) != len(s):
		return s
	case s[0] == '\'':
		return strings.ReplaceAll(s[1:len(s)-1], "''", "'")
	}
	return strings.ReplaceAll(strings.ReplaceAll(s[1:len(s)-1], `\"`, `"`), `\\`, `\`)
}

// quote spells a scalar with the quotes of like, or with none if it needs none.
func quote(s, like string) string {
	switch {
	case strings.HasPrefix(like, `"`) || strings.ContainsAny(s, "\r\n"):
		return jsonedit.Quote(s)
	case strings.HasPrefix(like, "'") || needsQuotes(s):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return s
}

func needsQuotes(s string) bool {
	number := strings.Trim(s, "0123456789.") == "" && strings.Count(s, ".") < 2
	return number || strings.ContainsAny(s[:1], "@>*&!|%#'\"`-?: ") || strings.ContainsAny(s, ",[]{}") ||
		strings.Contains(s+" ", ": ") || strings.Contains(s, " #")
}

// fields yields each key and raw value of a mapping of scalars, in flow or
// block style, such as a resolution.
func fields(mapping string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for {
			key, rest, found := strings.Cut(mapping, ":")
			if !found {
				return
			}
			rest = strings.TrimLeft(rest, " \r\n")
			length := quotedLength(rest)
			if length == 0 {
				if length = strings.IndexAny(rest, ",}\r\n"); length < 0 {
					length = len(rest)
				}
			}
			if !yield(unquote(strings.Trim(key, "{, \r\n")), strings.TrimSpace(rest[:length])) {
				return
			}
			mapping = rest[length:]
		}
	}
}

func field(mapping, key string) string {
	for k, value := range fields(mapping) {
		if k == key {
			return unquote(value)
		}
	}
	return ""
}
