package lines

import (
	"slices"
	"strings"
)

// Labels name the three sides of a conflict in its markers.
type Labels struct{ Ours, Base, Theirs string }

// Merge brings the changes from base to theirs into ours. Changes that overlap
// or touch are a conflict, as in git, and are left between markers. Lines are
// compared without their endings, and those brought in end as ours do.
func Merge(base, ours, theirs string, labels Labels) (merged string, clean bool) {
	switch {
	case ours == base:
		return theirs, true
	case theirs == base || theirs == ours:
		return ours, true
	case IsBinary(base) || IsBinary(ours) || IsBinary(theirs):
		return ours, false
	}
	old := Split(base)
	left, right := newSide(old, ours), newSide(old, theirs)
	out := NewWriter(ours)
	clean = true
	for at := 0; ; {
		start := min(left.nextStart(len(old)), right.nextStart(len(old)))
		out.Keep(left.lines[at+left.shift : start+left.shift]...)
		if len(left.edits)+len(right.edits) == 0 {
			break
		}
		leftFrom, rightFrom := start+left.shift, start+right.shift
		at = start
		for left.takeTouching(&at) || right.takeTouching(&at) {
		}
		mine, other := left.lines[leftFrom:at+left.shift], right.lines[rightFrom:at+right.shift]
		switch {
		case sameLines(other, old[start:at]), sameLines(other, mine):
			out.Keep(mine...)
		case sameLines(mine, old[start:at]):
			out.Add(other...)
		default:
			clean = false
			out.Conflict(mine, old[start:at], other, labels)
		}
	}
	return out.String(), clean
}

// A side is one of the two changed texts, as far as it has been merged.
type side struct {
	lines []string
	edits []Edit
	// shift takes an index of the base, after the edits taken, to one of lines.
	shift int
}

func newSide(base []string, text string) *side {
	lines := Split(text)
	return &side{lines: lines, edits: Diff(Bare(base), Bare(lines))}
}

func (s *side) nextStart(otherwise int) int {
	if len(s.edits) == 0 {
		return otherwise
	}
	return s.edits[0].Start
}

// takeTouching extends a region of the base by the next edit, if that touches it.
func (s *side) takeTouching(end *int) bool {
	if len(s.edits) == 0 || s.edits[0].Start > *end {
		return false
	}
	e := s.edits[0]
	s.edits = s.edits[1:]
	s.shift = e.ReplEnd - e.End
	*end = max(*end, e.End)
	return true
}

func sameLines(a, b []string) bool { return slices.Equal(Bare(a), Bare(b)) }

// Bare returns lines without their endings.
func Bare(lines []string) []string {
	bare := make([]string, len(lines))
	for i, line := range lines {
		bare[i] = strings.TrimRight(line, "\r\n")
	}
	return bare
}

// IsBinary reports whether git would refuse to treat contents as text.
func IsBinary(text string) bool { return strings.ContainsRune(text[:min(len(text), 8000)], 0) }

// HasMarkers reports whether a text still holds a conflict.
func HasMarkers(text string) bool {
	return slices.ContainsFunc(Split(text), func(line string) bool {
		return strings.HasPrefix(line, "<<<<<<< ") || strings.HasPrefix(line, ">>>>>>> ")
	})
}

// A Writer builds a new version of a text, with that text's line ending.
type Writer struct {
	text   strings.Builder
	ending string
}

// NewWriter starts a new version of original.
func NewWriter(original string) *Writer {
	first, _, _ := strings.Cut(original, "\n")
	if strings.HasSuffix(first, "\r") {
		return &Writer{ending: "\r\n"}
	}
	return &Writer{ending: "\n"}
}

// Keep writes lines of the original as they are.
func (w *Writer) Keep(lines ...string) {
	for _, line := range lines {
		if w.text.Len() > 0 && !strings.HasSuffix(w.text.String(), "\n") {
			w.text.WriteString(w.ending) // that line is no longer the last
		}
		w.text.WriteString(line)
	}
}

// Add writes lines from elsewhere.
func (w *Writer) Add(lines ...string) {
	for _, line := range lines {
		if bare, ended := strings.CutSuffix(line, "\n"); ended {
			line = strings.TrimSuffix(bare, "\r") + w.ending
		}
		w.Keep(line)
	}
}

// Conflict writes the three sides between markers, as git's diff3 style does.
func (w *Writer) Conflict(ours, base, theirs []string, labels Labels) {
	w.Add("<<<<<<< " + labels.Ours + "\n")
	w.Keep(ours...)
	w.Add("||||||| " + labels.Base + "\n")
	w.Add(base...)
	w.Add("=======\n")
	w.Add(theirs...)
	w.Add(">>>>>>> " + labels.Theirs + "\n")
}

func (w *Writer) String() string { return w.text.String() }
