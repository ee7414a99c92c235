package maven

import (
	"os"
	"path/filepath"
)

// A scratch is a temporary directory for the files that a build tool is asked with. None is the project's.
type scratch string

//nolint:forbidigo // outside the project
func newScratch() (scratch, error) {
	dir, err := os.MkdirTemp("", "socket-patch-")
	return scratch(dir), err
}

func (s scratch) path(name string) string { return filepath.Join(string(s), name) }

//nolint:forbidigo // outside the project
func (s scratch) write(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.path(name), []byte(text), 0o600)
}

// link does without where links are not allowed: the tool says so if it needs the file.
func (s scratch) link(name, target string) {
	_ = os.Symlink(target, s.path(name)) //nolint:forbidigo // outside the project
}

// remove follows no link.
func (s scratch) remove() {
	_ = os.RemoveAll(string(s)) //nolint:forbidigo // outside the project
}
