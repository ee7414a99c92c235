package backport_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/backport"
	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/source/golang"
	"github.com/socketpatch/socket-patch/internal/source/javascript"
	"github.com/socketpatch/socket-patch/internal/source/python"
	"github.com/socketpatch/socket-patch/internal/source/rust"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

func languageOf(t *testing.T, name string) *source.Language {
	switch name {
	case "python":
		return python.Language(testkit.Tool(t, "python3"))
	case "rust":
		testkit.Tool(t, "rustc")
		return rust.Language("2021")
	case "go":
		return golang.Language()
	}
	return javascript.Language()
}

func port(t *testing.T, language *source.Language, trees map[string]ecosystems.Tree) backport.Result {
	t.Helper()
	if trees["flawed"] == nil {
		trees["flawed"] = trees["old"]
	}
	result, err := backport.Port(t.Context(), backport.Request{
		Old:      backport.Release{Version: "1.0.0", Files: trees["old"]},
		Flawed:   backport.Release{Version: "2.0.0", Files: trees["flawed"]},
		Fixed:    backport.Release{Version: "2.0.1", Files: trees["fixed"]},
		Language: language, Entrypoints: []string{"a.js"}, NewNeeds: []string{"newer"},
		Wanted: func(string) bool { return true }, Describes: func(string) bool { return false },
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// In each archive a file is CASE/SIDE/NAME. The sides are old, flawed (if that is
// not old), fixed, and want: the merged files, or "conflict" with the reason.
func TestPorts(t *testing.T) {
	for _, language := range []string{"javascript", "python", "go", "rust"} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", language+".txtar"))
		if err != nil {
			t.Fatal(err)
		}
		cases := map[string]map[string]ecosystems.Tree{}
		for _, f := range archive.Files {
			parts := strings.SplitN(f.Name, "/", 3)
			if cases[parts[0]] == nil {
				cases[parts[0]] = map[string]ecosystems.Tree{}
			}
			if cases[parts[0]][parts[1]] == nil {
				cases[parts[0]][parts[1]] = ecosystems.Tree{}
			}
			cases[parts[0]][parts[1]][parts[2]] = ecosystems.File{Data: f.Data}
		}
		for name, trees := range cases {
			t.Run(language+"/"+name, func(t *testing.T) {
				t.Parallel()
				expect(t, port(t, languageOf(t, language), trees), trees["want"])
			})
		}
	}
}

func expect(t *testing.T, got backport.Result, want ecosystems.Tree) {
	if reason, conflicts := want["conflict"]; conflicts {
		if len(got.Conflicts) == 0 || !strings.Contains(got.Conflicts[0].Reason,
			strings.TrimSpace(string(reason.Data))) {
			t.Fatalf("conflicts = %v, want %s", got.Conflicts, reason.Data)
		}
		if text := string(got.Files[got.Conflicts[0].File].Data); !lines.HasMarkers(text) {
			t.Errorf("no markers in\n%s", text)
		}
		return
	}
	if len(got.Conflicts) > 0 {
		t.Errorf("conflicts = %v", got.Conflicts)
	}
	for name, file := range want {
		if text := string(got.Files[name].Data); text != string(file.Data) {
			t.Errorf("%s is\n%s\nwant\n%s", name, text, file.Data)
		}
	}
}

func TestABundleConflictsOnlyIfItIsLoaded(t *testing.T) {
	release := func(entry, word string) ecosystems.Tree {
		return ecosystems.Tree{
			"a.js":          {Data: []byte(entry)},
			"b.js":          {Data: []byte("exports.n = " + word[:1] + "\r\n")},
			"dist/a.min.js": {Data: []byte(strings.Repeat("f("+word+");", 500))},
		}
	}
	for entry, loaded := range map[string]bool{"require('./b')\n": false, "require('./dist/a.min')\n": true} {
		got := port(t, javascript.Language(), map[string]ecosystems.Tree{
			"old": release(entry, "10"), "flawed": release(entry, "11"), "fixed": release(entry, "22"),
		})
		named := slices.Equal(got.Unported, []string{"dist/a.min.js"})
		if named == loaded || (len(got.Conflicts) == 1) != loaded || got.Identical {
			t.Errorf("with %q: unported %v, conflicts %v", entry, got.Unported, got.Conflicts)
		}
		if text := string(got.Files["b.js"].Data); text != "exports.n = 2\r\n" {
			t.Errorf("b.js is %q", text)
		}
	}
}

// Reading must lose no byte, or a merge would change what it does not touch.
func FuzzRead(f *testing.F) {
	f.Add("function f(a) {\n  return /[/]/.test(`${a}`) /* x\n */ }\n")
	f.Add("def f(a: int = 1) -> str:\n  '''doc'''\n  if a:\n    return\nfrom a import (b as c)\n")
	f.Add("#[a]\npub fn f<'a>() { r#\"x\"# }\nuse a::{b, c};\nfunc (r *T) f() {\n}\nimport (\n\"a\"\n)\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, l := range []*source.Language{javascript.Language(), python.Language(""), golang.Language(),
			rust.Language("")} {
			if file := l.Read(text); file.Head+source.Text(file.Statements)+file.Tail != text {
				t.Errorf("%v loses bytes of %q", l.Extensions, text)
			}
		}
	})
}
