package unified

import (
	"maps"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/property"
)

type texts = map[string]string

func applyTo(files texts, diff string, tool Dialect) (texts, error) {
	tree := ecosystems.Tree{}
	for name, text := range files {
		tree[name] = ecosystems.File{Data: []byte(text)}
	}
	d, err := Parse("fix.diff", []byte(diff), tool)
	if err == nil {
		err = d.Apply(tree, d.prefix(tree))
	}
	got := texts{}
	for name, file := range tree {
		got[name] = string(file.Data)
	}
	return got, err
}

const (
	plainHeader = "--- a/f.js\n+++ b/f.js\n"
	gitHeader   = "diff --git a/f.js b/f.js\nindex 1111111..2222222 100644\n" + plainHeader
	edit        = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestDiffForms(t *testing.T) {
	far := strings.Repeat("x\n", 50)
	const old, want = "a\nb\nc\n", "a\nB\nc\n"
	for name, c := range map[string]struct{ old, diff, want string }{
		"git": {old, gitHeader + edit, want},
		"diff -u": {old, "--- f.js.orig\t2026-01-01 00:00:00\n+++ f.js\t2026-01-01 00:00:00\n" + edit,
			want},
		"plain": {old, plainHeader + edit, want},
		"mail": {old, "Subject: Fix\n\n---\n f.js | 2 +-\n\n" + gitHeader + edit + "-- \n2.40.0\n",
			want},
		"monorepo":           {old, strings.ReplaceAll(gitHeader, "f.js", "packages/x/f.js") + edit, want},
		"CRLF diff with BOM": {old, "\ufeff" + crlf(gitHeader+edit), want},
		"CRLF file":          {crlf(old), gitHeader + edit, crlf(want)},
		"no final newline":   {old, strings.TrimSuffix(gitHeader+edit, "\n"), want},
		"trimmed context":    {"a \n\nb\n", gitHeader + "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", "a \n\nB\n"},
		"moved":              {far + "a\nb\nc", gitHeader + edit, far + "a\nB\nc"},
		"nearest of two": {old + far + old, gitHeader + strings.Replace(edit, "-1,3", "-50,3", 1),
			old + far + want},
		"insertion by number": {"a\nb\n", gitHeader + "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"},
	} {
		got, err := applyTo(texts{"f.js": c.old}, c.diff, Upstream)
		if err != nil || !maps.Equal(got, texts{"f.js": c.want}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDiffAddsFiles(t *testing.T) {
	for _, header := range []string{
		"diff --git a/lib/n.js b/lib/n.js\nnew file mode 100644\n--- /dev/null\n+++ b/lib/n.js\n",
		"--- /dev/null\n+++ b/lib/n.js\n",
	} {
		got, err := applyTo(nil, header+"@@ -0,0 +1 @@\n+n\n", Upstream)
		if err != nil || !maps.Equal(got, texts{"lib/n.js": "n\n"}) {
			t.Errorf("%q: got %q, %v", header, got, err)
		}
	}
}

func TestDiffRefusals(t *testing.T) {
	const git = "diff --git a/f.js b/f.js\n"
	for want, diff := range map[string]string{
		"is not a unified diff":              "hello\n",
		"is not a unified diff: gitdiff":     gitHeader + "@@ -1,3 +1,3 @@\n a\n",
		`hunk 2 of "f.js" (@@ -9,1 +9,1 @@)`: gitHeader + edit + "@@ -9 +9 @@\n-z\n+Z\n",
		`apply; hunk 2`:                      gitHeader + "@@ -1 +1 @@\n-y\n+Y\n@@ -9 +9 @@\n-z\n+Z\n",
		`hunk 1 of "f.js"`:                   gitHeader + "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n",
		`"test/f.js", which is not in`:       strings.ReplaceAll(gitHeader, "f.js", "test/f.js") + edit,
		`"../n.js", which is not in`:         "--- /dev/null\n+++ ../n.js\n@@ -0,0 +1 @@\n+n\n",
		`adds "f.js", which`:                 git + "new file mode 100644\n",
		`makes "l" a link`:                   "diff --git a/l b/l\nnew file mode 120000\n",
		`binary file "f.js"`:                 git + "Binary files a/f.js and b/f.js differ\n",
	} {
		if _, err := applyTo(texts{"f.js": "a\nb\nc\n"}, diff, Upstream); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachToolReachesAsFarAsItsOriginal(t *testing.T) {
	for tool, reach := range map[Dialect]int{Nearby: 20, ByNumber: 0} {
		for _, offset := range []int{reach, reach + 1} {
			_, err := applyTo(texts{"f.js": strings.Repeat("x\n", offset) + "a\nb\nc\n"}, gitHeader+edit, tool)
			if (err == nil) != (offset == reach) {
				t.Errorf("dialect %d at offset %d: %v", tool, offset, err)
			}
		}
	}
}

func TestDiffRoundTrip(t *testing.T) {
	text := rapid.StringMatching(`([ab+-]{0,2}\n){0,25}[ab]?`)
	property.Check(t, 100, func(t *rapid.T) {
		old, want := text.Draw(t, "old"), text.Draw(t, "new")
		tool := rapid.SampledFrom([]Dialect{Upstream, Nearby, ByNumber}).Draw(t, "dialect")
		diff := udiff.Unified("a/f.js", "b/f.js", old, want)
		got, err := applyTo(texts{"f.js": old}, diff, tool)
		if old != want && (err != nil || got["f.js"] != want) {
			t.Fatalf("got %q, %v from\n%s", got, err, diff)
		}
	})
}

func FuzzDiff(f *testing.F) {
	f.Add("a\nb\nc\n", gitHeader+edit, uint8(Upstream))
	f.Add("", "--- /dev/null\n+++ b/n.js\n@@ -0,0 +1 @@\n+n\n\\ No newline at end of file\n", uint8(ByNumber))
	f.Fuzz(func(t *testing.T, old, diff string, tool uint8) {
		got, _ := applyTo(texts{"f.js": old}, diff, Dialect(tool%4))
		for name := range got {
			if !patch.IsLocal(name) {
				t.Fatalf("the diff wrote %q", name)
			}
		}
	})
}

func TestHeadersThatPackageManagersWrite(t *testing.T) {
	const added, deleted = "\nnew file mode 100644\n", "\ndeleted file mode 100644\n"
	for diff, want := range map[string]texts{
		"diff --git a/node_modules/x/n b/n" + added:                    {"f.js": "a\n", "n": ""},
		"diff --git a/f.js b/cache/x/f.js" + deleted:                   {},
		"--- /dev/null\t\n+++ b/m\t\n--- /dev/null\t\n+++ b/n\t\n":     {"f.js": "a\n", "m": "", "n": ""},
		"--- a/f.js\t\n+++ /dev/null\t\n@@ -1 +0,0 @@\n-a\n":           {},
		"diff --git a/f.js b/g.js\nrename from f.js\nrename to g.js\n": {"g.js": "a\n"},
	} {
		if got, err := applyTo(texts{"f.js": "a\n"}, diff, ByNumber); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %q, %v", diff, got, err)
		}
	}
}

func TestAnUpstreamCommitAsItIs(t *testing.T) {
	changes := func(name string) string { return strings.ReplaceAll(gitHeader, "f.js", name) + edit }
	adds := func(name string) string { return "--- /dev/null\n+++ b/" + name + "\n@@ -0,0 +1 @@\n+n\n" }
	text := changes("README.md") + changes("pkgs/x/test/f.js") + changes("pkgs/x/f.js") +
		adds("pkgs/x/test/new.js") + adds("pkgs/x/lib/new.js")
	d, err := Parse("fix.diff", []byte(text), Upstream)
	if err != nil {
		t.Fatal(err)
	}
	files := ecosystems.Tree{"f.js": {Data: []byte("a\nb\nc\n")}, "README.md": {}}
	passed, err := d.ApplyPublished(files, func(string) bool { return true })
	if err != nil || len(passed) != 3 || len(files) != 3 || string(files["f.js"].Data) != "a\nB\nc\n" {
		t.Errorf("passed over %q, got %v, %v", passed, files, err)
	}
}
