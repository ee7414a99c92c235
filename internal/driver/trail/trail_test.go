package trail

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// read takes edits spelled "KEY:FROM>TO". Each one's Action is its spelling.
func read(spelled string) (*Trail, *[]ecosystems.Edit) {
	var edits []ecosystems.Edit
	for word := range strings.FieldsSeq(spelled) {
		edits = append(edits, ecosystems.Edit{File: "lock", Action: word})
	}
	return Read(&edits, func(e ecosystems.Edit) Step {
		key, change, _ := strings.Cut(e.Action, ":")
		from, to, _ := strings.Cut(change, ">")
		return Step{From: from, To: to, Key: key}
	}), &edits
}

func spell(edits []ecosystems.Edit) string {
	var words []string
	for _, e := range edits {
		words = append(words, e.Action)
	}
	return strings.Join(words, " ")
}

func TestBack(t *testing.T) {
	for name, c := range map[string]struct {
		edits, want string
		whole       bool
	}{
		"one edit":                 {"y:>a x:>a", "x:>a", true},
		"stacked revisions":        {"x:>b y:>b x:b>a y:b>a", "x:b>a x:>b", true},
		"a revision that returned": {"x:>a x:a>b x:b>a", "x:>a", true},
		"an entry that moved":      {"y:b>a z:>a", "z:>a", true},
		"two merged branches":      {"x:>b x:>a x:>a", "x:>a", true},
		"a lost beginning":         {"x:b>a", "x:b>a", false},
		"a circle":                 {"x:b>a x:a>b", "x:b>a x:a>b", false},
		"another patch":            {"x:>b", "", false},
	} {
		trail, _ := read(c.edits)
		if got, whole := trail.Back("a", "lock", "x"); spell(got) != c.want || whole != c.whole {
			t.Errorf("%s: got %q, %t; want %q, %t", name, spell(got), whole, c.want, c.whole)
		}
	}
}

func TestForgetTakesEveryRevisionAndNothingElse(t *testing.T) {
	trail, edits := read("x:>a setting y:>d x:a>b x:b>b x:b>c")
	trail.Forget("b")
	trail.Save()
	if got := spell(*edits); got != "setting y:>d" {
		t.Errorf("kept %q", got)
	}
}
