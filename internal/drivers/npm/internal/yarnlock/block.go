package yarnlock

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Berry writes a key of more than maxKey bytes as "? KEY", then ":" on a line
// of its own.
const (
	longKey = "? "
	maxKey  = 1024
)

// A Block is the text of one entry, without its last line ending.
type Block string

// Key returns the key as it is spelled, quotes included.
func (b Block) Key() string {
	line, _, _ := strings.Cut(string(b), "\n")
	return strings.TrimSuffix(strings.TrimPrefix(uncommented(line), longKey), ":")
}

// Patterns returns the requests, each NAME@RANGE, that the block answers.
func (b Block) Patterns() []string {
	patterns := strings.Split(b.Key(), ", ")
	for i, p := range patterns {
		patterns[i] = strings.Trim(p, `"'`)
	}
	return patterns
}

// WithKey returns the block under another key, given as it is to be spelled.
func (b Block) WithKey(key string) Block {
	eol := splice.EOL(string(b))
	body := string(b[b.bodyStart():])
	if len(key) > maxKey {
		return Block(longKey + key + eol + ":" + eol + body)
	}
	return Block(key + ":" + eol + body)
}

func (b Block) bodyStart() int {
	if i := strings.Index(string(b), "\n "); i >= 0 {
		return i + 1
	}
	return len(b)
}

// indent returns the white space before the block's own fields.
func (b Block) indent() string {
	body := string(b[b.bodyStart():])
	return body[:len(body)-len(strings.TrimLeft(body, " "))]
}

// A field is a line of a block and the deeper lines below it.
type field struct {
	name       string
	start, end int // from the name to the last line ending
}

func (b Block) fields() iter.Seq[field] {
	return func(yield func(field) bool) {
		at, depth := b.bodyStart(), len(b.indent())
		var f field
		for whole := range strings.Lines(string(b[at:])) {
			line := strings.TrimRight(whole, "\r\n")
			switch words := strings.TrimLeft(line, " "); {
			case words == "" || words[0] == '#':
			case len(line)-len(words) > depth:
				f.end = at + len(line)
			case f.start > 0 && !yield(f):
				return
			default:
				f.name, _ = cutField(words)
				f.start, f.end = at+len(line)-len(words), at+len(line)
			}
			at += len(whole)
		}
		if f.start > 0 {
			yield(f)
		}
	}
}

// cutField reads `name value` or `name: value`, where either may be quoted.
func cutField(line string) (name, value string) {
	i := strings.IndexAny(line, ": ")
	if i < 0 {
		return unquote(line), ""
	}
	return unquote(line[:i]), uncommented(line[i+1:])
}

// uncommented returns a line without its margins and any comment after it.
func uncommented(line string) string {
	if !strings.Contains(line, " #") {
		return strings.TrimSpace(line)
	}
	quoted := false
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '\\':
			i++
		case line[i] == '"':
			quoted = !quoted
		case !quoted && strings.HasPrefix(line[i:], " #"):
			line = line[:i]
		}
	}
	return strings.TrimSpace(line)
}

func unquote(s string) string {
	switch {
	case len(s) < 2 || s[0] != s[len(s)-1]:
	case s[0] == '"' && strings.Contains(s, `\`):
		return gjson.Parse(s).Str
	case s[0] == '"' || s[0] == '\'':
		return s[1 : len(s)-1]
	}
	return s
}

// Field returns the whole text of a field, or "".
func (b Block) Field(name string) string {
	for f := range b.fields() {
		if f.name == name {
			return string(b[f.start:f.end])
		}
	}
	return ""
}

// Get returns the value of a one-line field, or "".
func (b Block) Get(name string) string {
	_, value := cutField(b.Field(name))
	return unquote(value)
}

// Table returns the members of a field such as dependencies.
func (b Block) Table(name string) map[string]string {
	_, rows, _ := strings.Cut(b.Field(name), "\n")
	table := map[string]string{}
	for row := range strings.Lines(rows) {
		if key, value := cutField(strings.TrimSpace(row)); key != "" && key[0] != '#' {
			table[key] = unquote(value)
		}
	}
	return table
}

// fieldOrder is the order in which either Yarn writes a block's fields.
var fieldOrder = []string{
	"name", "version", "uid", "resolved", "resolution", "integrity", "registry", "dependencies", "optionalDependencies",
	"peerDependencies", "dependenciesMeta", "peerDependenciesMeta", "bin", "checksum",
}

// With gives a field the whole text that Field would return: "" removes it.
func (b Block) With(name, text string) Block {
	earlier := fieldOrder[:max(slices.Index(fieldOrder, name), 0)]
	after := len(b)
	for f := range b.fields() {
		switch {
		case f.name == name && text == "":
			lineEnd := strings.LastIndexByte(string(b[:f.start]), '\n')
			return Block(strings.TrimSuffix(string(b[:lineEnd]), "\r")) + b[f.end:]
		case f.name == name:
			return b[:f.start] + Block(text) + b[f.end:]
		case slices.Contains(earlier, f.name):
			after = f.end
		}
	}
	if text == "" {
		return b
	}
	return b[:after] + Block(splice.EOL(string(b))+b.indent()+text) + b[after:]
}

// WithTable gives a field these rows, or removes it if there are none.
func (b Block) WithTable(name string, rows []string) Block {
	if len(rows) == 0 {
		return b.With(name, "")
	}
	lead := splice.EOL(string(b)) + b.indent() + b.indent()
	return b.With(name, name+":"+lead+strings.Join(rows, lead))
}
