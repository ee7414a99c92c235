package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestErrorsPageIsUpToDate(t *testing.T) {
	page, err := errorsPage("../../../" + codesFile)
	if err != nil {
		t.Fatal(err)
	}
	if read(t, "../../../docs/errors.md") != page {
		t.Error("docs/errors.md is out of date; run `make docs`")
	}
}

func TestACodeIsSpelledOutOnceWithAComment(t *testing.T) {
	for table, want := range map[string]string{
		`A = "a"`:                              "needs a comment",
		"// One.\n// Two.\nA = \"a\"":          "needs a comment",
		"// One.\nA = \"a\" + \"b\"":           "spelled out",
		"// One.\nA = \"a\"\n// B.\nB = \"a\"": "twice",
	} {
		name := filepath.Join(t.TempDir(), "codes.go")
		if err := os.WriteFile(name, []byte("package codes\nconst (\n"+table+"\n)\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := errorsPage(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", table, err, want)
		}
	}
}
