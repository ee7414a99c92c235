package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReferenceIsUpToDate(t *testing.T) {
	if read(t, "../../../docs/cli.md") != reference() {
		t.Error("docs/cli.md is out of date; run `go run ./internal/tools/gendocs`")
	}
}

func TestManPagesAndCompletions(t *testing.T) {
	dir := t.TempDir()
	if err := writeMan(dir); err != nil {
		t.Fatal(err)
	}
	if err := writeCompletions(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"socket-patch.1": "EXIT STATUS", "socket-patch-scan.1": "SOCKET_BATCH_SIZE",
		"socket-patch.bash": "__start_socket-patch", "_socket-patch": "#compdef socket-patch",
	} {
		if !strings.Contains(read(t, filepath.Join(dir, name)), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
}
