// Package tomledit reads TOML with the position of every value, and changes
// it so that every other byte stays: comments, order, line endings and a byte
// order mark. Deleting what Set or Insert added gives back the text as it was.
//
// A path is a list of keys; an element of an array is named by its index.
// Each change parses the text again. So a lockfile's entries are changed apart,
// with Section, and many keys of another file at once, with Flush.
package tomledit

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Read parses a file.
func Read(fsys fs.FS, name string) (*Doc, error) {
	text, err := splice.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	return Parse(name, text)
}

// Parse parses text, which errors call name.
func Parse(name, text string) (*Doc, error) {
	root, at, err := parse(text)
	if err != nil {
		return nil, diag.New("", "%s is not valid TOML at line %d: %w", name, splice.Line(text, at), err).
			Fix("mend it or restore it from version control")
	}
	return &Doc{Node: root, Name: name, Text: text, EOL: splice.EOL(text)}, nil
}

type builder struct {
	text string
	at   int // how far the text has been read
	err  error
}

// parse returns the root table, or the offset of an error.
func parse(text string) (*Node, int, error) {
	data := []byte(text)
	if strings.HasPrefix(text, splice.BOM) {
		copy(data, "   ") // blanks keep the offsets
	}
	var p unstable.Parser
	p.Reset(data)
	b := builder{text: text, at: bodyStart(text)}
	root := &Node{Kind: Table, form: header}
	section := root
	for b.err == nil && p.NextExpression() {
		if e := p.Expression(); e.Kind == unstable.KeyValue {
			b.keyValue(section, e)
		} else {
			section = b.header(root, e)
		}
		for n := section; n != nil; n = n.parent {
			n.End = b.at
		}
	}
	if e, ok := errors.AsType[*unstable.ParserError](p.Error()); ok {
		return nil, max(b.at, cap(data)-cap(e.Highlight)), e
	}
	return root, b.at, errors.Join(b.err, p.Error())
}

func bodyStart(text string) int { return len(text) - len(strings.TrimPrefix(text, splice.BOM)) }

// skip moves past blanks, separators and comments to the next token, because
// the parser gives no positions for brackets.
func (b *builder) skip() int {
	for b.at < len(b.text) {
		switch b.text[b.at] {
		case ' ', '\t', '\r', '\n', ',', '=':
			b.at++
		case '#':
			b.at = lineEnd(b.text, b.at)
		default:
			return b.at
		}
	}
	return b.at
}

func (b *builder) keys(e *unstable.Node) (keys []string) {
	for it := e.Key(); it.Next(); {
		keys = append(keys, string(it.Node().Data))
		b.at = int(it.Node().Raw.Offset + it.Node().Raw.Length)
	}
	return keys
}

func (b *builder) add(parent *Node, key string, n *Node) *Node {
	if parent.Kind == Array {
		key = strconv.Itoa(len(parent.items))
	} else if parent.item(key) != nil {
		b.err = fmt.Errorf("%q is defined twice", key)
	}
	n.Key = key
	parent.adopt(n)
	return n
}

// descend follows the leading keys of a dotted name, adding tables of the given form.
func (b *builder) descend(n *Node, keys []string, f form, start int) *Node {
	for _, key := range keys {
		next := n.item(key)
		switch {
		case next == nil || next.form == inline || f == dotted && next.form == header:
			next = b.add(n, key, &Node{Kind: Table, form: f, Start: start})
		case next.Kind == Array:
			next = next.items[len(next.items)-1]
		}
		n = next
	}
	return n
}

func (b *builder) header(root *Node, e *unstable.Node) *Node {
	start := b.skip()
	keys := b.keys(e)
	parent, key := b.descend(root, keys[:len(keys)-1], implied, start), keys[len(keys)-1]
	n := parent.item(key)
	b.at = b.skip() + 1
	switch {
	case e.Kind == unstable.ArrayTable:
		b.at++
		if n == nil || n.Kind != Array || n.form != header {
			n = b.add(parent, key, &Node{Kind: Array, form: header, Start: start})
		}
		n = b.add(n, "", &Node{Kind: Table})
	case n == nil || n.form != implied:
		n = b.add(parent, key, &Node{Kind: Table})
	}
	n.form, n.Start = header, start
	return n
}

func (b *builder) keyValue(host *Node, e *unstable.Node) {
	start := b.skip()
	keys := b.keys(e)
	parent := b.descend(host, keys[:len(keys)-1], dotted, start)
	n := b.add(parent, keys[len(keys)-1], &Node{KeyStart: start, host: host})
	host.own = append(host.own, n)
	b.value(n, e.Value())
	for ; parent != host; parent = parent.parent {
		parent.End, parent.host = n.End, host
	}
}

func (b *builder) value(n *Node, e *unstable.Node) {
	n.Start = b.skip()
	switch e.Kind {
	case unstable.String:
		n.Kind, n.str = String, string(e.Data)
		b.at += int(e.Raw.Length)
	case unstable.Array, unstable.InlineTable:
		b.at++
		b.children(n, e)
		b.at = b.skip() + 1
	default:
		n.Kind, n.str = Scalar, string(e.Data)
		b.at += len(e.Data)
	}
	n.End = b.at
	n.raw = b.text[n.Start:n.End]
}

func (b *builder) children(n *Node, e *unstable.Node) {
	n.Kind = Table
	if e.Kind == unstable.Array {
		n.Kind = Array
	}
	for it := e.Children(); it.Next(); {
		if n.Kind == Table {
			b.keyValue(n, it.Node())
			continue
		}
		item := b.add(n, "", &Node{KeyStart: b.skip(), host: n})
		n.own = n.items
		b.value(item, it.Node())
	}
}

// lineEnd returns the offset of the line ending at or after at.
func lineEnd(text string, at int) int {
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}
