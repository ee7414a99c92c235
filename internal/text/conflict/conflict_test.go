package conflict

import (
	"strings"
	"testing"
)

func TestSides(t *testing.T) {
	const text = "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> other\nd\n" +
		"<<<<<<< HEAD\n||||||| base\ne\n=======\nf\n>>>>>>> other\n"
	for _, end := range []string{"\n", "\r\n"} {
		in := func(s string) string { return strings.ReplaceAll(s, "\n", end) }
		ours, theirs, ok := Sides(in(text))
		if !In(in(text)) || In(ours) || !ok || ours != in("a\nb\nd\n") || theirs != in("a\nc\nd\nf\n") {
			t.Errorf("got %q and %q, %t", ours, theirs, ok)
		}
	}
	if _, _, ok := Sides("<<<<<<< HEAD\na\n=======\n"); ok {
		t.Error("an unfinished conflict was resolved")
	}
}
