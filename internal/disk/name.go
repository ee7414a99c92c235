package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Name is [filepath.ToSlash] for a path that package path will then work on. The
// volume of a network share keeps its backslashes, as in \\server\share/dir,
// because [path.Clean] would make one slash of the first two.
func Name(path string) string {
	volume := filepath.VolumeName(path)
	return filepath.FromSlash(volume) + filepath.ToSlash(path[len(volume):])
}

// RealPath is [filepath.EvalSymlinks] for an absolute path, and follows the
// junctions of Windows too.
func RealPath(path string) (string, error) {
	parent := filepath.Dir(path)
	if runtime.GOOS != "windows" || parent == path {
		return filepath.EvalSymlinks(path)
	}
	if _, err := os.Stat(path); err != nil { // which also rules out a loop
		return "", err
	}
	parent, err := RealPath(parent)
	if err != nil {
		return "", err
	}
	path = filepath.Join(parent, filepath.Base(path))
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeIrregular != 0 {
		if target, err := os.Readlink(path); err == nil {
			return RealPath(target)
		}
	}
	return filepath.EvalSymlinks(path)
}
