package delta_test

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/testing/property"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func drawTree(t *rapid.T, label string) ecosystems.Tree {
	tree := ecosystems.Tree{}
	for _, name := range []string{"a", "package/b c", `d"é`} {
		if rapid.Bool().Draw(t, label+" has "+name) {
			text := rapid.StringMatching(`([ab\r+-]{0,2}\n){0,12}[a\x00]?`).Draw(t, "text")
			tree[name] = ecosystems.File{Data: []byte(text), Executable: rapid.Bool().Draw(t, "program")}
		}
	}
	return tree
}

func TestARecordAndItsDiffBothMakeTheChange(t *testing.T) {
	property.Check(t, 500, func(t *rapid.T) {
		before, after := drawTree(t, "before"), drawTree(t, "after")
		p, err := delta.Between(before, after).Patch("pkg:generic/x@1", "")
		if err != nil || p.Seal(time.Time{}) != nil {
			t.Fatalf("%v, %v", err, p.Validate())
		}
		d := delta.Of(p.Record, p.Blobs)
		if got, conflicts := d.MergeInto(before); len(conflicts) > 0 || len(delta.Between(got, after).Names()) > 0 {
			t.Fatalf("got %v with conflicts in %q", got, conflicts)
		}
		original := func(hash string) ([]byte, error) { return p.Blobs[hash], nil }
		if file, err := delta.Disagreement([]byte(d.GitDiff()), p.Record, original); file != "" || err != nil {
			t.Fatalf("%q, %v:\n%s", file, err, d.GitDiff())
		}
	})
}

// The first release knew no deletions, and refuses a name that is not local.
func TestOnlyARecordThatNeedsItHasTheFormatKey(t *testing.T) {
	before := ecosystems.Tree{"a": {}}
	for needed, after := range map[bool]ecosystems.Tree{true: {}, false: {"a": {Data: []byte("a")}, "b": {}}} {
		p, _ := delta.Between(before, after).Patch("pkg:generic/x@1", "")
		if _, has := p.Files[patch.FormatKey]; has != needed || patch.IsLocal(patch.FormatKey) {
			t.Errorf("%v has files %v", after, p.Files)
		}
	}
	newer := patch.Record{Files: map[string]patch.Change{"/format 3": {}}}
	if err := newer.CheckNames(); err == nil || !strings.Contains(err.Error(), "newer format") {
		t.Errorf("got %v", err)
	}
}

func TestGitAppliesTheDiff(t *testing.T) {
	git := testkit.Tool(t, "git")
	before := testkit.Files{"dos": "a\r\nb\r\n", "bare": "a\nb", "gone": "a\n", "a b": "a\n"}
	for name, after := range map[string]testkit.Files{
		"text":   {"dos": "a\r\nc\r\n", "bare": "a\nc", "lib/new": "n\n", "a b": "b\n"},
		"binary": {"dos": "\x00", "bare": "a\nb\n", "empty": ""},
	} {
		p := testkit.NewProject(t, nil)
		trees := [2]ecosystems.Tree{{}, {}}
		for i, files := range []testkit.Files{before, after} {
			for name, text := range files {
				trees[i][name] = ecosystems.File{Data: []byte(text)}
			}
		}
		for name, text := range before {
			p.Write(testkit.Files{"pkg/" + name: text})
		}
		d := delta.Between(trees[0], trees[1])
		if !d.NeedsGitHeaders() { // then it also works below the top of a repository
			p.Exec(git, "init", "-q")
		}
		if err := os.WriteFile(p.Path("d"), []byte(d.Diff()), 0o600); err != nil {
			t.Fatal(err)
		}
		p.Exec(git, "-C", "pkg", "apply", "../d")
		if got := p.ReadTree("pkg"); !reflect.DeepEqual(got, after) {
			t.Errorf("%s: got %q from\n%s", name, got, d.Diff())
		}
	}
}
