// Package yarnlock holds what Yarn classic and Yarn berry share: a yarn.lock
// is a list of blocks, each a key at the margin and indented fields.
package yarnlock

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Name is the lockfile of every Yarn.
const Name = "yarn.lock"

// Metadata is the key of the block that only berry writes.
const Metadata = "__metadata"

// A Dialect is one generation's spelling of the file.
type Dialect bool

// The dialects.
const (
	Classic Dialect = false
	Berry   Dialect = true
)

// A File is a parsed lock.
type File struct {
	Blocks []Block
	gaps   []string // the text before each block
	tail   string
	eol    string
}

// Load returns nil if the project has no lock in the dialect.
func Load(fsys fs.FS, dialect Dialect) (*File, error) {
	text, err := splice.Read(fsys, Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || dialectOf(text) != dialect {
		return nil, err
	}
	return Parse(text)
}

func dialectOf(text string) Dialect {
	text = strings.TrimPrefix(text, splice.BOM)
	return Dialect(strings.HasPrefix(text, Metadata+":") || strings.Contains(text, "\n"+Metadata+":"))
}

// Parse finds the blocks of a lock in either dialect.
func Parse(text string) (*File, error) {
	f := &File{eol: splice.EOL(text)}
	at := len(text) - len(strings.TrimPrefix(text, splice.BOM))
	done, start, end := 0, -1, 0
	finish := func() {
		if start >= 0 {
			f.gaps, f.Blocks = append(f.gaps, text[done:start]), append(f.Blocks, Block(text[start:end]))
			done = end
		}
	}
	for whole := range strings.Lines(text[at:]) {
		line := strings.TrimRight(whole, "\r\n")
		switch words := uncommented(line); {
		case strings.Contains(line, "\r"):
			return nil, unreadable(text, at, "ends in a carriage return alone")
		case words == "" || words[0] == '#' || start < 0 && words == "---":
		case start >= 0 && (line[0] == ' ' || words == ":"):
			end = at + len(line)
		case line[0] == words[0] && (strings.HasSuffix(words, ":") || strings.HasPrefix(words, longKey)):
			finish()
			start, end = at, at+len(line)
		default:
			return nil, unreadable(text, at, "is neither a key nor a field indented with spaces")
		}
		at += len(whole)
	}
	finish()
	f.tail = text[done:]
	return f, f.checkVersions()
}

func (f *File) checkVersions() error {
	for _, b := range f.Blocks {
		if b.Get("version") == "" {
			return diag.New("", "%s gives no version for %s", Name, b.Key()).Fix(mend)
		}
	}
	return nil
}

const mend = "restore the file from version control, or run yarn install"

func unreadable(text string, at int, why string) error {
	return diag.New("", "line %d of %s %s", splice.Line(text, at), Name, why).Fix(mend)
}

// With returns the file's text with other blocks in the places of its own.
func (f *File) With(blocks []Block) string {
	var out strings.Builder
	for i, b := range blocks {
		if i < len(f.gaps) {
			out.WriteString(f.gaps[i])
		} else {
			out.WriteString(f.eol + f.eol)
		}
		out.WriteString(string(b))
	}
	for _, gap := range f.gaps[min(len(blocks), len(f.gaps)):] {
		out.WriteString(strings.TrimRight(gap, "\r\n")) // a comment outlives its place
	}
	return out.String() + f.tail
}

// Save stages the file with other blocks.
func (f *File) Save(d *ecosystems.Draft, blocks []Block) error {
	return d.WriteFile(Name, []byte(f.With(blocks)))
}
