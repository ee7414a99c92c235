package driver

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchName reports whether a base name fits any of the patterns of a Files field.
func MatchName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matched
	})
}

// IsInstallDir reports whether a directory of this base name holds installed packages.
func (s Set) IsInstallDir(name string) bool {
	return slices.ContainsFunc(s, func(d *Driver) bool { return MatchName(d.Files.InstallDirs, name) })
}

// IsInstallPath reports whether the directory at a slash-separated path holds installed packages.
func (s Set) IsInstallPath(dir string) bool {
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, dir) }
	return slices.ContainsFunc(s, func(d *Driver) bool { return slices.ContainsFunc(d.Files.InstallPaths, matches) })
}

// IsLock reports whether a file of this base name is a lockfile.
func (s Set) IsLock(name string) bool {
	return slices.ContainsFunc(s, func(d *Driver) bool { return MatchName(d.Files.Locks, name) })
}

// IsSettings reports whether a file of this base name may hold credentials.
func (s Set) IsSettings(name string) bool {
	return slices.ContainsFunc(s, func(d *Driver) bool { return MatchName(d.Files.Settings, name) })
}
