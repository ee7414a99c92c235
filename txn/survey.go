package txn

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// A survey looks at the disk without following any link, so that a link put in
// place of a directory cannot redirect a write. It remembers directories,
// and is safe for concurrent use.
type survey struct {
	*View
	dirs *sync.Map // path → kind
}

func (v *View) survey() survey { return survey{v, new(sync.Map)} }

// dirKind returns directory if path and all above it are real directories, and
// otherwise the kind of the first that is not.
func (s survey) dirKind(path string) (kind, error) {
	parent := filepath.Dir(path)
	if k, ok := s.dirs.Load(path); ok {
		return k.(kind), nil
	} else if path == s.root || path == parent {
		return directory, nil
	}
	k, err := s.dirKind(parent)
	if err == nil && k == directory {
		k, _, err = s.look(parent, path)
	}
	if err == nil {
		s.dirs.Store(path, k)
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

// observe returns what is at path.
func (s survey) observe(path string) (state, error) {
	if k, err := s.dirKind(filepath.Dir(path)); err != nil || k != directory {
		return state{}, err
	}
	return s.stateAt(path, sighting{})
}

// lstat returns nil if nothing is at path.
func (s survey) lstat(path string) (fs.FileInfo, error) {
	if k, err := s.dirKind(filepath.Dir(path)); err != nil || k != directory {
		return nil, err
	}
	info, err := s.fsys.Lstat(path)
	if err == nil {
		return info, nil
	}
	if disk.Gone(err) {
		err = nil
	}
	return nil, err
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
