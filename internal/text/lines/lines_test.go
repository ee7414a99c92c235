package lines_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/property"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

func TestEditsTurnOneTextIntoTheOther(t *testing.T) {
	text := rapid.SliceOfN(rapid.SampledFrom(strings.Split("abcdefgh", "")), 0, 30)
	property.Check(t, 2000, func(t *rapid.T) {
		a, b := text.Draw(t, "a"), text.Draw(t, "b")
		var got []string
		at := 0
		for i, e := range lines.Diff(a, b) {
			if i > 0 && e.Start <= at {
				t.Fatalf("%v touches the edit before it", e)
			}
			got = slices.Concat(got, a[at:e.Start], b[e.ReplStart:e.ReplEnd])
			at = e.End
		}
		got = append(got, a[at:]...)
		if !slices.Equal(got, b) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestMerge(t *testing.T) {
	const base = "a\nb\nc\nd\n"
	const conflict = "<<<<<<< o\nA\nb\n||||||| b\na\nb\n=======\na\nB\n>>>>>>> t\nc\nd\n"
	for name, c := range map[string]struct{ ours, theirs, want string }{
		"apart":            {"A\nb\nc\nd\n", "a\nb\nC\nd\ne\n", "A\nb\nC\nd\ne\n"},
		"already there":    {"A\nb\nC\nd\n", "a\nb\nC\nd\n", "A\nb\nC\nd\n"},
		"our line ending":  {"a\r\nb\r\nc\r\nd\r\n", "a\nB\nc\nd\n", "a\r\nB\r\nc\r\nd\r\n"},
		"no final newline": {"A\nb\nc\nd", "a\nb\nc\nd\ne\n", "A\nb\nc\nd\ne\n"},
		"deletions":        {"b\nc\nd\n", "a\nb\nc\n", "b\nc\n"},
		"touching":         {"A\nb\nc\nd\n", "a\nB\nc\nd\n", conflict},
	} {
		got, clean := lines.Merge(base, c.ours, c.theirs, lines.Labels{Ours: "o", Base: "b", Theirs: "t"})
		if got != c.want || clean == lines.HasMarkers(c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, clean, c.want)
		}
	}
}
