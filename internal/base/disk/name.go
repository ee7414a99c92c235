package disk

import "path/filepath"

// Name is [filepath.ToSlash] for a path that package path will then work on. The
// volume of a network share keeps its backslashes, as in \\server\share/dir,
// because [path.Clean] would make one slash of the first two.
func Name(path string) string {
	volume := filepath.VolumeName(path)
	return filepath.FromSlash(volume) + filepath.ToSlash(path[len(volume):])
}
