// Package splice edits a user's text file by byte ranges, so that every other
// byte stays: order, comments, line endings and a byte order mark.
package splice

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unsafe"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
)

// BOM is the byte order mark that some editors put before UTF-8.
const BOM = "\ufeff"

// MaxSize limits a lockfile, manifest or settings file.
const MaxSize = 256 << 20

// Read returns a text file that is about to be parsed, BOM included. It
// refuses one that is too large or holds an unresolved merge.
func Read(fsys fs.FS, name string) (string, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", diag.New("", "%s is not a regular file", name).Fix("move it away")
	case info.Size() > MaxSize:
		return "", diag.New("", "%s is larger than the limit of %d MiB", name, MaxSize>>20).Fix("check that it is the right file")
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return "", err
	}
	text := unsafe.String(unsafe.SliceData(data), len(data)) // data is ours alone, and may be large
	at := strings.Index(text, "<<<<<<< ")
	if at >= 0 && (text[:at] == "" || text[:at] == BOM || text[at-1] == '\n') {
		return "", diag.New("", "%s has %w at line %d", name, &conflict.Error{Text: text}, Line(text, at)).
			Fix("resolve the merge, then run this again; in a lockfile, keeping either side will do")
	}
	return text, nil
}

// Line returns the number of the line that holds a byte offset.
func Line(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// EOL returns the line ending that text uses.
func EOL(text string) string {
	if i := strings.IndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// An Edit replaces the bytes from Start up to End with Text.
type Edit struct {
	Start, End int
	Text       string
}

// Apply makes edits given in any order. Insertions at one offset keep theirs.
func Apply(text string, edits ...Edit) (string, error) {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, e := range edits {
		if e.Start < done {
			return "", fmt.Errorf("two edits overlap at line %d", Line(text, e.Start))
		}
		out.WriteString(text[done:e.Start])
		out.WriteString(e.Text)
		done = e.End
	}
	out.WriteString(text[done:])
	return out.String(), nil
}

// AppendLine adds a last line. A file with no final newline stays without
// one, so that RemoveLine gives back the same bytes.
func AppendLine(text, line string) string {
	if text == "" || text == BOM || strings.HasSuffix(text, "\n") {
		return text + line + EOL(text)
	}
	return text + EOL(text) + line
}

// RemoveLine takes out the last line that equals line, if there is one.
func RemoveLine(text, line string) string {
	body := strings.TrimPrefix(text, BOM)
	lines := strings.SplitAfter(body, "\n")
	for i, have := range slices.Backward(lines) {
		if strings.TrimRight(have, "\r\n") != line {
			continue
		}
		if have == line && i > 0 {
			lines[i-1] = strings.TrimSuffix(strings.TrimSuffix(lines[i-1], "\n"), "\r")
		}
		return text[:len(text)-len(body)] + strings.Join(slices.Delete(lines, i, i+1), "")
	}
	return text
}
