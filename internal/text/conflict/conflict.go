// Package conflict reads the markers that git leaves in a file it could not merge.
package conflict

import "strings"

// A Hunk is one conflict: whole lines, with their ends.
type Hunk struct {
	Ours, Theirs string
	// Base is what both started from. Git writes it only in the diff3 styles.
	Base string
}

// An Error is why a file with conflicts was not read. It has the file's text.
type Error struct{ Text string }

func (*Error) Error() string { return "merge conflict markers" }

// In reports whether text has a conflict.
func In(text string) bool {
	return strings.HasPrefix(text, "<<<<<<<") || strings.Contains(text, "\n<<<<<<<")
}

// Resolve puts pick's answer in place of each conflict. It reports false if
// pick declines one, or if the markers are not in order.
func Resolve(text string, pick func(Hunk) (string, bool)) (string, bool) {
	var out, ours, base, theirs strings.Builder
	into := &out
	for line := range strings.Lines(text) {
		switch {
		case into == &out && strings.HasPrefix(line, "<<<<<<<"):
			into = &ours
		case into == &ours && strings.HasPrefix(line, "|||||||"):
			into = &base
		case (into == &ours || into == &base) && strings.TrimRight(line, "\r\n") == "=======":
			into = &theirs
		case into == &theirs && strings.HasPrefix(line, ">>>>>>>"):
			lines, ok := pick(Hunk{Ours: ours.String(), Theirs: theirs.String(), Base: base.String()})
			if !ok {
				return "", false
			}
			out.WriteString(lines)
			ours.Reset()
			base.Reset()
			theirs.Reset()
			into = &out
		default:
			into.WriteString(line)
		}
	}
	return out.String(), into == &out
}

// Sides returns the file as each of the two branches would have it.
func Sides(text string) (ours, theirs string, ok bool) {
	ours, _ = Resolve(text, func(h Hunk) (string, bool) { return h.Ours, true })
	theirs, ok = Resolve(text, func(h Hunk) (string, bool) { return h.Theirs, true })
	return ours, theirs, ok
}
