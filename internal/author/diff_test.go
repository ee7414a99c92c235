package author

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

func applyTo(files texts, diff string, tool dialect) (texts, error) {
	tree := ecosystems.Tree{}
	for name, text := range files {
		tree[name] = ecosystems.File{Data: []byte(text)}
	}
	d, err := parseDiff("fix.diff", []byte(diff), tool)
	if err == nil {
		err = d.apply(tree, d.prefix(tree))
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
	for name, c := range map[string]struct{ old, diff, want string }{
		"git":                 {"a\nb\nc\n", gitHeader + edit, "a\nB\nc\n"},
		"diff -u":             {"a\nb\nc\n", "--- f.js.orig\t2026-01-01 00:00:00\n+++ f.js\t2026-01-01 00:00:00\n" + edit, "a\nB\nc\n"},
		"mail":                {"a\nb\nc\n", "Subject: Fix\n\n---\n f.js | 2 +-\n\n" + gitHeader + edit + "-- \n2.40.0\n", "a\nB\nc\n"},
		"monorepo":            {"a\nb\nc\n", strings.ReplaceAll(gitHeader, "f.js", "packages/x/f.js") + edit, "a\nB\nc\n"},
		"CRLF diff with BOM":  {"a\nb\nc\n", "\ufeff" + crlf(gitHeader+edit), "a\nB\nc\n"},
		"CRLF file":           {"a\r\nb\r\nc\r\n", gitHeader + edit, "a\r\nB\r\nc\r\n"},
		"no final newline":    {"a\nb\nc\n", strings.TrimSuffix(gitHeader+edit, "\n"), "a\nB\nc\n"},
		"trimmed context":     {"a \n\nb\n", gitHeader + "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", "a \n\nB\n"},
		"moved":               {far + "a\nb\nc", gitHeader + edit, far + "a\nB\nc"},
		"nearest of two":      {"a\nb\nc\n" + far + "a\nb\nc\n", gitHeader + strings.Replace(edit, "-1,3", "-50,3", 1), "a\nb\nc\n" + far + "a\nB\nc\n"},
		"insertion by number": {"a\nb\n", gitHeader + "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"},
	} {
		if got, err := applyTo(texts{"f.js": c.old}, c.diff, upstream); err != nil || !maps.Equal(got, texts{"f.js": c.want}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDiffAddsFiles(t *testing.T) {
	for _, header := range []string{
		"diff --git a/lib/n.js b/lib/n.js\nnew file mode 100644\n--- /dev/null\n+++ b/lib/n.js\n",
		"--- /dev/null\n+++ b/lib/n.js\n",
	} {
		if got, err := applyTo(nil, header+"@@ -0,0 +1 @@\n+n\n", upstream); err != nil || !maps.Equal(got, texts{"lib/n.js": "n\n"}) {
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
		`hunk 1 of "f.js"`:                   gitHeader + "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n",
		`"test/f.js", which is not in`:       gitHeader + edit + strings.ReplaceAll(gitHeader, "f.js", "test/f.js") + edit,
		`"../n.js", which is not in`:         "--- /dev/null\n+++ ../n.js\n@@ -0,0 +1 @@\n+n\n",
		`adds "f.js", which`:                 git + "new file mode 100644\n",
		`deletes "f.js"`:                     git + "deleted file mode 100644\n",
		`renames or copies "f.js" to "g.js"`: "diff --git a/f.js b/g.js\nrename from f.js\nrename to g.js\n",
		`mode of "f.js" to 100755`:           git + "old mode 100644\nnew mode 100755\n",
		`mode of "l" to 120000`:              "diff --git a/l b/l\nnew file mode 120000\n",
		`binary diff of "f.js"`:              git + "Binary files a/f.js and b/f.js differ\n",
	} {
		if _, err := applyTo(texts{"f.js": "a\nb\nc\n"}, diff, upstream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachToolReachesAsFarAsItsOriginal(t *testing.T) {
	for tool, reach := range map[dialect]int{patchPackage: 20, bun: 0} {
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
		tool := rapid.SampledFrom([]dialect{upstream, patchPackage, bun}).Draw(t, "dialect")
		diff := udiff.Unified("a/f.js", "b/f.js", old, want)
		if got, err := applyTo(texts{"f.js": old}, diff, tool); old != want && (err != nil || got["f.js"] != want) {
			t.Fatalf("got %q, %v from\n%s", got, err, diff)
		}
	})
}

func FuzzDiff(f *testing.F) {
	f.Add("a\nb\nc\n", gitHeader+edit, uint8(upstream))
	f.Add("", "--- /dev/null\n+++ b/n.js\n@@ -0,0 +1 @@\n+n\n\\ No newline at end of file\n", uint8(bun))
	f.Fuzz(func(t *testing.T, old, diff string, tool uint8) {
		got, _ := applyTo(texts{"f.js": old}, diff, dialect(tool%3))
		for name := range got {
			if !patch.IsLocal(name) {
				t.Fatalf("the diff wrote %q", name)
			}
		}
	})
}

func TestPatchPackageNames(t *testing.T) {
	for file, want := range map[string]struct {
		dir, version string
		number       int
	}{
		"ms+2.1.3.patch":                   {"node_modules/ms", "2.1.3", 0},
		"@s+x+1.0.0-rc.1.dev.patch":        {"node_modules/@s/x", "1.0.0-rc.1", 0},
		"@s+x++y++@t+z+1.0.0+010.patch":    {"node_modules/@s/x/node_modules/y/node_modules/@t/z", "1.0.0", 10},
		"sub/x+1.0.0+002+fix-it.dev.patch": {"node_modules/x", "1.0.0", 2},
		"x@1.0.0.patch":                    {},
	} {
		got, ok := parsePatchName("patches/" + file)
		if ok != (want.dir != "") || got.dir != want.dir || got.pkg.Version != want.version || got.number != want.number {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}
