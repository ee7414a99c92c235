package tomledit

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is the type of a value.
type Kind int

const (
	// Scalar is a number, a boolean or a date.
	Scalar Kind = iota
	// String is a string in any of the four spellings.
	String
	// Array is written in brackets or as [[sections]].
	Array
	// Table is written in braces, as a [section] or by dotted keys.
	Table
)

// A form is the way a value is written.
type form int

const (
	inline  form = iota // after "=", or in brackets
	header              // [a] or [[a]]; also the root
	dotted              // the a of a.b = 1
	implied             // the a of [a.b]
)

// A Node is a value. A nil Node is a missing one, and its methods return zero
// values, so that calls can be chained.
type Node struct {
	Kind Kind
	// Key is the decoded key, or the index in an array.
	Key string
	// Start and End enclose the value. For a section they run from its header
	// to the last value in it or in a section below it.
	Start, End int
	// KeyStart is where "key = value" begins, if the value is inline.
	KeyStart int

	form     form
	str, raw string
	items    []*Node
	own      []*Node          // the inline values written directly in this section or these brackets
	byKey    map[string]*Node // the items, once there are many
	parent   *Node
	host     *Node // the node whose own list holds this one or its members
}

// Get returns the value at path, or nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		n = n.item(key)
	}
	return n
}

func (n *Node) item(key string) *Node {
	if n != nil && n.byKey != nil {
		return n.byKey[key]
	}
	for _, item := range n.Items() {
		if item.Key == key {
			return item
		}
	}
	return nil
}

// manyItems is the number from which a map is faster than a search.
const manyItems = 16

func (n *Node) adopt(item *Node) {
	item.parent = n
	n.items = append(n.items, item)
	if n.byKey != nil {
		n.byKey[item.Key] = item
	} else if len(n.items) == manyItems {
		n.byKey = map[string]*Node{}
		for _, item := range n.items {
			n.byKey[item.Key] = item
		}
	}
}

// Items returns a table's members or an array's elements, in the text's order.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.items
}

// Str returns the decoded string at path, or the text of another scalar.
func (n *Node) Str(path ...string) string {
	if n = n.Get(path...); n == nil {
		return ""
	}
	return n.str
}

// Raw returns the text of an inline value, and "" for any other.
func (n *Node) Raw() string {
	if n == nil {
		return ""
	}
	return n.raw
}

// Path returns the path from the root to n and on through keys. Unlike n, it
// stays good after a change.
func (n *Node) Path(keys ...string) []string {
	if n.parent == nil {
		return keys
	}
	return n.parent.Path(append([]string{n.Key}, keys...)...)
}

// name spells the keys that lead from the table top down to n and on.
func (n *Node) name(top *Node, keys ...string) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = Key(key)
	}
	for ; n != top; n = n.parent {
		if n.parent.Kind != Array {
			parts = slices.Insert(parts, 0, Key(n.Key))
		}
	}
	return strings.Join(parts, ".")
}

// Quote returns s as a basic string.
func Quote(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

// Key returns s as a key, quoted if it must be.
func Key(s string) string {
	const bare = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	if s == "" || strings.Trim(s, bare) != "" {
		return Quote(s)
	}
	return s
}
