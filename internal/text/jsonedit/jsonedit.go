// Package jsonedit changes members of a JSON text and keeps every other byte.
// Deleting a member that Set or Insert added gives back the text as it was.
//
// A text is a whole document or the raw text of an object in one, and is
// valid: Read checks that.
package jsonedit

import (
	"bytes"
	"iter"
	"reflect"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1" // encoding/json, twice as fast
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Encode returns v as indented JSON with a final newline, spelled as
// JavaScript would.
func Encode(v any) (string, error) {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(v)
	return out.String(), err
}

// Put is Insert for a Go value. An equal value keeps its text.
func Put(text, key string, v any, after string) (string, error) {
	value, err := Encode(v)
	if err != nil || Equal(Get(text, key), gjson.Parse(value)) {
		return text, err
	}
	return Insert(text, key, strings.TrimSpace(value), after), nil
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := Encode(s) // a string always encodes
	return strings.TrimSpace(quoted)
}

// Get returns the value at path; its Index is an offset in text. Of two equal
// keys the last counts, as it does in JavaScript.
func Get(text string, path ...string) gjson.Result {
	value := root(text)
	for _, key := range path {
		parent := value
		value = gjson.Result{}
		for k, v := range parent.ForEach {
			if parent.IsObject() && k.Str == key {
				value = v
			}
		}
	}
	return value
}

// Members yields an object's members in order. Each Index is an offset in text.
func Members(text string) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		root(text).ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
	}
}

// Equal reports whether two values mean the same, whatever their layout.
func Equal(a, b gjson.Result) bool { return reflect.DeepEqual(a.Value(), b.Value()) }

// root returns nothing for a value that is not an object.
func root(text string) gjson.Result {
	body := strings.TrimLeft(text, splice.BOM+" \t\r\n")
	if !strings.HasPrefix(body, "{") {
		return gjson.Result{}
	}
	return gjson.Result{Type: gjson.JSON, Raw: body, Index: len(text) - len(body)}
}

// Insert gives key the JSON value, laid out like its siblings. A new member
// follows the one named after, or else comes last.
func Insert(text, key, value, after string) string {
	s := styleOf(text)
	return parse(text).set(key, s.deeper().layOut(value), after, s)
}

// Set gives the member at path the JSON text value, adding objects on the way.
func Set(text, value string, path ...string) string {
	return set(text, value, path, styleOf(text))
}

func set(text, value string, path []string, s style) string {
	o := parse(text)
	if len(path) > 1 {
		inner := "{}"
		if i := o.index(path[0]); i >= 0 && o.members[i].value.IsObject() {
			inner = o.members[i].value.Raw
		}
		value = set(inner, value, path[1:], s.deeper())
	}
	return o.set(path[0], value, "", s)
}

// A Member is a key with the JSON text of its value.
type Member struct{ Key, Value string }

// SetAll does in one pass what a Set of each member, in the object at path,
// would. No key may come twice.
func SetAll(text string, members []Member, path ...string) string {
	if len(members) == 0 {
		return text
	}
	// The first one makes the object if need be, and so shows the rest a layout.
	text = Set(text, members[0].Value, append(slices.Clip(path), members[0].Key)...)
	table := Get(text, path...)
	o := parse(table.Raw)
	byKey := map[string]member{}
	for _, m := range o.members {
		byKey[m.key.Str] = m
	}
	last := o.members[len(o.members)-1]
	var edits []splice.Edit
	for _, set := range members[1:] {
		start, end, value := last.end(), last.end(), ","+o.lead(last)+Quote(set.Key)+o.colon(last)+set.Value
		if m, exists := byKey[set.Key]; exists {
			start, end, value = m.value.Index, m.end(), set.Value
		}
		edits = append(edits, splice.Edit{Start: table.Index + start, End: table.Index + end, Text: value})
	}
	text, _ = splice.Apply(text, edits...) // each key has a place of its own
	return text
}

// Delete removes the member at path, if there is one.
func Delete(text string, path ...string) string {
	o := parse(text)
	i := o.index(path[0])
	switch {
	case i < 0:
		return text
	case len(path) > 1:
		m := o.members[i]
		return text[:m.value.Index] + Delete(m.value.Raw, path[1:]...) + text[m.end():]
	case i > 0:
		return text[:o.members[i-1].end()] + text[o.members[i].end():]
	case len(o.members) > 1:
		return text[:o.members[0].key.Index] + text[o.members[1].key.Index:]
	}
	return text[:o.open+1] + text[strings.LastIndexByte(text, '}'):]
}

// Change gives each member of the object at path the JSON text that change
// returns, or removes it if that is "". It does in one pass what a Set or a
// Delete for each member would.
func Change(text string, change func(key string, value gjson.Result) string, path ...string) string {
	table := Get(text, path...)
	o := parse(table.Raw)
	if len(o.members) == 0 {
		return text
	}
	var kept strings.Builder
	for i, m := range o.members {
		value := change(m.key.Str, m.value)
		switch {
		case value == "":
		case kept.Len() == 0:
			kept.WriteString(o.text[o.open+1:o.members[0].key.Index] + o.text[m.key.Index:m.value.Index] + value)
		default:
			kept.WriteString(o.text[o.members[i-1].end():m.value.Index] + value)
		}
	}
	rest := o.text[o.members[len(o.members)-1].end():]
	if kept.Len() == 0 {
		rest = rest[strings.LastIndexByte(rest, '}'):]
	}
	return text[:table.Index+o.open+1] + kept.String() + rest + text[table.Index+len(table.Raw):]
}

type member struct{ key, value gjson.Result }

func (m member) end() int { return m.value.Index + len(m.value.Raw) }

type object struct {
	text    string
	open    int // offset of the brace
	members []member
}

func parse(text string) object {
	value := root(text)
	o := object{text: text, open: value.Index}
	for key, value := range value.ForEach {
		o.members = append(o.members, member{key, value})
	}
	return o
}

func (o object) index(key string) int {
	for i, m := range slices.Backward(o.members) {
		if m.key.Str == key {
			return i
		}
	}
	return -1
}

func (o object) set(key, value, after string, s style) string {
	if i := o.index(key); i >= 0 {
		return o.text[:o.members[i].value.Index] + value + o.text[o.members[i].end():]
	}
	if len(o.members) == 0 {
		end := strings.LastIndexByte(o.text, '}')
		return o.text[:o.open+1] + s.deeper().lead + Quote(key) + s.colon + value + s.lead + o.text[end:]
	}
	i := o.index(after)
	if i < 0 {
		i = len(o.members) - 1
	}
	m := o.members[i]
	return o.text[:m.end()] + "," + o.lead(m) + Quote(key) + o.colon(m) + value + o.text[m.end():]
}

// lead returns the white space before a member.
func (o object) lead(m member) string {
	before := o.text[:m.key.Index]
	return before[len(strings.TrimRight(before, " \t\r\n")):]
}

func (o object) colon(m member) string { return o.text[m.key.Index+len(m.key.Raw) : m.value.Index] }

// A style lays out an object that has no member to imitate.
type style struct {
	lead  string // before the closing brace
	step  string // one level of indentation
	colon string
}

func (s style) deeper() style { return style{s.lead + s.step, s.step, s.colon} }

func (s style) layOut(value string) string {
	var out bytes.Buffer
	if s.lead == "" || json.Indent(&out, []byte(value), "", s.step) != nil {
		return value
	}
	return strings.ReplaceAll(out.String(), "\n", s.lead)
}

func styleOf(text string) style {
	eol, o := splice.EOL(text), parse(text)
	if len(o.members) == 0 {
		return style{eol, "  ", ": "}
	}
	first := o.members[0]
	lead := o.lead(first)
	if i := strings.LastIndexByte(lead, '\n'); i >= 0 {
		closing := text[:strings.LastIndexByte(text, '}')]
		margin := closing[len(strings.TrimRight(closing, " \t")):]
		return style{eol + margin, strings.TrimPrefix(lead[i+1:], margin), o.colon(first)}
	}
	return style{colon: o.colon(first)}
}
