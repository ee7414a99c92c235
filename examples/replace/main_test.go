package main

import (
	"os"
	"strings"
	"testing"
)

func TestOneMissingFileChangesNone(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a", []byte("cat"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ args, out, file string }{
		{"cat dog a missing", "", "cat"},
		{"cat dog ./a", "files changed: 1\n", "dog"},
	} {
		var out strings.Builder
		err := run(t.Context(), strings.Fields(c.args), &out)
		if data, _ := os.ReadFile("a"); (err != nil) != (c.out == "") || out.String() != c.out || string(data) != c.file {
			t.Errorf("%s: printed %q, returned %v, left %q", c.args, &out, err, data)
		}
	}
}
