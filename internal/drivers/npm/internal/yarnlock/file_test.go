package yarnlock

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

const (
	classic = "# yarn lockfile v1\n\n\n\"@x/a@^1.0.0\", b@npm:c@1:\n  version \"1.0.0\"\n  # why\n  dependencies:\n    \"@x/d\" \">= 2\"\n    version \"3\"\n\n# between\ne@1:\n  version \"1.0.0\"\n"
	berry   = "__metadata:\n    version: 8\n\n? \"a@npm:1, a@npm:^1\"\n:\n    version: 1.0.0\n    dependencies:\n        \"@x/d\": \"npm:>= 2\"\n    linkType: hard\n"
)

func parse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestBlocks(t *testing.T) {
	for _, c := range []struct {
		block        Block
		patterns     []string
		dependencies map[string]string
	}{
		{parse(t, classic).Blocks[0], []string{"@x/a@^1.0.0", "b@npm:c@1"}, map[string]string{"@x/d": ">= 2", "version": "3"}},
		{parse(t, berry).Blocks[1], []string{"a@npm:1", "a@npm:^1"}, map[string]string{"@x/d": "npm:>= 2"}},
	} {
		if b := c.block; b.Get("version") != "1.0.0" || !slices.Equal(b.Patterns(), c.patterns) || !maps.Equal(b.Table("dependencies"), c.dependencies) {
			t.Errorf("%s\nreads as %q, %q, %q", b, b.Get("version"), b.Patterns(), b.Table("dependencies"))
		}
	}
}

func TestComments(t *testing.T) {
	b := parse(t, "---\n\"a@npm:1\": # key\n  version: 1.0.0  # checked\n  resolution: \"a\\\" #b\" # c\n").Blocks[0]
	if b.Key() != `"a@npm:1"` || b.Get("version") != "1.0.0" || b.Get("resolution") != `a" #b` {
		t.Errorf("got %q, %q, %q", b.Key(), b.Get("version"), b.Get("resolution"))
	}
}

func TestWithKeepsTheLayout(t *testing.T) {
	b := parse(t, strings.ReplaceAll(berry, "\n", "\r\n")).Blocks[1]
	got := b.WithKey("k").With("checksum", "checksum: x").WithTable("bin", []string{"p: q"}).With("dependencies", "")
	if want := "k:\r\n    version: 1.0.0\r\n    bin:\r\n        p: q\r\n    checksum: x\r\n    linkType: hard"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	long := strings.Repeat("k", maxKey+1)
	if got := b.WithKey(long); !strings.HasPrefix(string(got), "? "+long+"\r\n:\r\n    version") || got.Key() != long {
		t.Errorf("a long key is written as %q", got)
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"a@1:\r  version \"1\"\r":      "line 1 of yarn.lock ends in a carriage return alone",
		"a@1:\n\tversion \"1\"\n":      "line 2 of yarn.lock is neither",
		"\n  version \"1\"\n":          "line 2 of yarn.lock is neither",
		"a@1:\n  version \"1\"\nb@2":   "line 3 of yarn.lock is neither",
		"a@1:\n  resolved \"there\"\n": "no version for a@1",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// Whatever parses is written back as it was, and a field comes and goes without a trace.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{classic, berry, "\ufeff" + strings.ReplaceAll(classic, "\n", "\r\n"), strings.TrimSpace(berry)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(text)
		if err != nil {
			return
		}
		if got := file.With(file.Blocks); got != text {
			t.Fatalf("written back as %q", got)
		}
		for _, b := range file.Blocks {
			if b.Field("integrity") != "" {
				continue
			}
			added := b.With("integrity", "integrity x")
			if added.Get("integrity") != "x" || added.With("integrity", "") != b {
				t.Fatalf("%q became %q, then %q", b, added, added.With("integrity", ""))
			}
		}
	})
}
