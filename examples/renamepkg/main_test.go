package main

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

func module(t *testing.T) {
	t.Chdir(t.TempDir())
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"go.mod":               "module m.example\n",
		"util/util.go":         "package util\n\nfunc Trim() {}\n",
		"util/util_test.go":    "package util_test\n\nimport \"m.example/util\"\n\nvar _ = util.Trim\n",
		"util/sub/sub.go":      "package sub\n",
		"util/testdata/sample": "data",
		"main.go": "package main\n\nimport (\n\t\"m.example/util\"\n\t_ \"m.example/util/sub\"\n)\n\n" +
			"func main() { util.Trim() }\n",
		"clash/use.go":  "package clash\r\n\r\nimport \"m.example/util\"\r\n\r\nvar _ = util.Trim\r\n",
		"clash/text.go": "package clash\n\nvar text int\n",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
}

func files(t *testing.T) map[string]string {
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(name, ".txn/") {
			return err
		}
		data, err := os.ReadFile(name)
		found[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func mustRun(t *testing.T, line string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), strings.Fields(line), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRenamedModuleBuildsAndCanBeTakenBack(t *testing.T) {
	module(t)
	before := files(t)
	foretold := mustRun(t, "-n util lib/text")
	if !maps.Equal(files(t), before) {
		t.Fatal("the dry run changed files")
	}
	did := mustRun(t, "./util lib/text/")
	if did != foretold || !strings.Contains(did, "move  util/testdata/sample -> lib/text/testdata/sample\n") {
		t.Errorf("it foretold\n%sand did\n%s", foretold, did)
	}
	if out, err := exec.Command("go", "vet", "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	after := files(t)
	if !strings.Contains(after["main.go"], "text.Trim()") ||
		!strings.Contains(after["clash/use.go"], "import util \"m.example/lib/text\"\r\n") {
		t.Errorf("got %q", after)
	}
	mustRun(t, "-undo")
	if got := files(t); !maps.Equal(got, before) {
		t.Errorf("the undo left %q", got)
	}
}

func TestOneBrokenFileChangesNone(t *testing.T) {
	module(t)
	if err := os.WriteFile("util/sub/broken.go", []byte("package"), 0o644); err != nil {
		t.Fatal(err)
	}
	before := files(t)
	for line, want := range map[string]string{"util text": "broken.go", "util clash": "exists", "util a-b": "a-b"} {
		err := run(t.Context(), strings.Fields(line), &strings.Builder{})
		if err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(files(t), before) {
			t.Errorf("%s: returned %v and left %q", line, err, files(t))
		}
	}
}
