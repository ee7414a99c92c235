package author

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

type hunk = gitdiff.TextFragment

// edit applies hunks to text, or returns the first that does not apply.
// gitdiff's own Apply allows neither an offset nor a difference in trailing
// space, and patch-package writes diffs that need the second.
func (d dialect) edit(text string, hunks []*hunk) (string, *hunk) {
	lines := strings.Split(text, "\n") // the last is empty if the text ends with a newline
	crlf := strings.HasSuffix(lines[0], "\r")
	var out []string
	next, drift, endsLine := 0, 0, lines[len(lines)-1] == ""
	if endsLine {
		lines = lines[:len(lines)-1]
	}
	for _, h := range hunks {
		at := d.locate(lines, h, next, drift)
		if at < 0 {
			return "", h
		}
		if d == upstream {
			drift = at - d.stated(h)
		}
		out, next = append(out, lines[next:at]...), at
		for _, line := range h.Lines {
			switch line.Op {
			case gitdiff.OpContext:
				out = append(out, lines[next])
				next++
			case gitdiff.OpDelete:
				endsLine = endsLine || line.NoEOL()
				next++
			case gitdiff.OpAdd:
				endsLine = endsLine && !line.NoEOL()
				out = append(out, d.added(line, crlf, text == ""))
			}
		}
	}
	if out = append(out, lines[next:]...); endsLine {
		out = append(out, "")
	}
	return strings.Join(out, "\n"), nil
}

func (d dialect) added(line gitdiff.Line, crlf, newFile bool) string {
	text := strings.TrimSuffix(line.Line, "\n")
	if d != upstream || newFile {
		return text
	}
	if text = strings.TrimSuffix(text, "\r"); crlf && !line.NoEOL() {
		text += "\r"
	}
	return text
}

// stated returns the index of the line at which a hunk says that it starts.
// One with no old lines names the line before, but patch-package reads it as
// any other.
func (d dialect) stated(h *hunk) int {
	if h.OldLines == 0 && d != patchPackage {
		return int(h.OldPosition)
	}
	return max(int(h.OldPosition)-1, 0)
}

// locate returns the match from first on that is nearest to where the hunk is
// expected, or -1.
func (d dialect) locate(lines []string, h *hunk, first, drift int) int {
	expected, reach := d.stated(h)+drift, 0
	switch {
	case d == patchPackage:
		reach = 20
	case d == upstream && h.OldLines > 0:
		expected, reach = min(expected, len(lines)), len(lines)
	}
	last := len(lines) - int(h.OldLines)
	if slices.ContainsFunc(h.Lines, func(l gitdiff.Line) bool { return l.NoEOL() && l.Op != gitdiff.OpContext }) {
		first = max(first, last) // it changes how the file ends
	}
	for distance := range reach + 1 {
		for _, at := range []int{expected - distance, expected + distance} {
			if first <= at && at <= last && matches(lines[at:], h) {
				return at
			}
		}
	}
	return -1
}

func matches(lines []string, h *hunk) bool {
	for _, line := range h.Lines {
		if !line.Old() {
			continue
		}
		if strings.TrimRightFunc(line.Line, unicode.IsSpace) != strings.TrimRightFunc(lines[0], unicode.IsSpace) {
			return false
		}
		lines = lines[1:]
	}
	return true
}
