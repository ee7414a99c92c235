package unified

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

type hunk = gitdiff.TextFragment

// edit applies hunks to text, and returns those that do not apply.
// gitdiff's own Apply allows neither an offset nor a difference in trailing
// space, and patch-package writes diffs that need the second.
func (d Dialect) edit(text string, hunks []*hunk) (edited string, failed []*hunk) {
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
			failed = append(failed, h)
			continue
		}
		if d == Upstream || d == Anywhere {
			drift = at - d.stated(h)
		}
		out = append(out, lines[next:at]...)
		next = at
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
	out = append(out, lines[next:]...)
	if endsLine {
		out = append(out, "")
	}
	return strings.Join(out, "\n"), failed
}

func (d Dialect) added(line gitdiff.Line, crlf, newFile bool) string {
	text := strings.TrimSuffix(line.Line, "\n")
	if d != Upstream || newFile {
		return text
	}
	text = strings.TrimSuffix(text, "\r")
	if crlf && !line.NoEOL() {
		text += "\r"
	}
	return text
}

// stated returns the index of the line at which a hunk says that it starts.
// One with no old lines names the line before, but Nearby reads it as any
// other.
func (d Dialect) stated(h *hunk) int {
	if h.OldLines == 0 && d != Nearby {
		return int(h.OldPosition)
	}
	return max(int(h.OldPosition)-1, 0)
}

// locate returns the match from first on that is nearest to where the hunk is
// expected, or -1.
func (d Dialect) locate(lines []string, h *hunk, first, drift int) int {
	expected, reach := d.stated(h)+drift, 0
	switch {
	case d == Nearby:
		reach = 20
	case d != ByNumber && h.OldLines > 0:
		expected = min(expected, len(lines))
		reach = len(lines)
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
