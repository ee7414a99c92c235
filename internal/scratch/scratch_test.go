package scratch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNothingOutsideIsChanged(t *testing.T) {
	outside := t.TempDir()
	theirs := filepath.Join(outside, "theirs")
	if err := os.WriteFile(theirs, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	d, err := New()
	if err != nil {
		t.Fatal(err)
	}
	if err := d.Write("a/b", "ours"); err != nil {
		t.Fatal(err)
	}
	if err := d.Link("a/link", outside); err != nil {
		t.Skipf("links are not allowed here: %v", err)
	}
	if d.Write("a/link/theirs", "lost") == nil {
		t.Error("a write has followed a link out")
	}
	d.Remove()
	if data, err := os.ReadFile(theirs); string(data) != "kept" {
		t.Errorf("the file outside has %q, %v", data, err)
	}
	if _, err := os.Lstat(d.Path(".")); err == nil {
		t.Error("the directory is still there")
	}
}
