package txn

import (
	"fmt"
	"path/filepath"
)

// A survey looks at the disk without following any link, so that a link put in
// place of a directory cannot redirect a write. It remembers directories.
type survey struct {
	*View
	dirs map[string]kind
}

func (v *View) survey() survey { return survey{v, map[string]kind{v.root: directory}} }

// dirKind returns directory if path and all above it are real directories, and
// otherwise the kind of the first that is not.
func (s survey) dirKind(path string) (kind, error) {
	parent := filepath.Dir(path)
	if k, ok := s.dirs[path]; ok {
		return k, nil
	} else if parent == path {
		return directory, nil
	}
	k, err := s.dirKind(parent)
	if err == nil && k == directory {
		k, _, err = s.look(parent, path)
	}
	if err == nil {
		s.dirs[path] = k
	}
	return k, err
}

func (s survey) mustBeDir(path string) error {
	k, err := s.dirKind(path)
	if err == nil && k != directory {
		return fmt.Errorf("%s is no longer a directory", s.name(path))
	}
	return err
}

func (s survey) mustReach(path string) error { return s.mustBeDir(filepath.Dir(path)) }

// observe returns what is at path, without its content.
func (s survey) observe(path string) (state, error) {
	if k, err := s.dirKind(filepath.Dir(path)); err != nil || k != directory {
		return state{}, err
	}
	found, err := s.stateAt(path)
	found.source = nil
	return found, err
}

// emptied reports whether removes is true of everything in dir.
func (s survey) emptied(dir string, removes func(path string) bool) (bool, error) {
	entries, err := s.fsys.ReadDir(dir)
	for _, entry := range entries {
		if !removes(child(dir, entry.Name())) {
			return false, nil
		}
	}
	return true, err
}
