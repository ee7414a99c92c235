package txn

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// The store's own files are its state directory and its locks. They lie in the
// tree but are no part of it: no listing shows them, and no edit touches them.

func (v *View) isOwn(path string) bool {
	return slices.ContainsFunc(*v.ownPaths, func(own string) bool { return within(own, path) })
}

// holdsOwn reports whether one of the store's own files lies below dir.
func (v *View) holdsOwn(dir string) bool { return len(v.namesToOwn(dir, true)) > 0 }

// waysToOwn returns the names in dir of the directories that hold own files.
func (v *View) waysToOwn(dir string) []string { return v.namesToOwn(dir, false) }

func (v *View) namesToOwn(dir string, orOwn bool) (names []string) {
	for _, own := range *v.ownPaths {
		rest, _ := below(dir, own)
		name, _, deeper := strings.Cut(rest, separator)
		if name != "" && (deeper || orOwn) {
			names = append(names, name)
		}
	}
	return names
}

// listing returns the entries of a real directory, without the store's own.
func (v *View) listing(dir string) ([]fs.DirEntry, error) {
	entries, err := v.fsys.ReadDir(dir)
	return v.withoutOwn(dir, entries), err
}

func (v *View) withoutOwn(dir string, entries []fs.DirEntry) []fs.DirEntry {
	if !v.holdsOwn(dir) {
		return entries
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return v.isOwn(child(dir, e.Name())) })
}

// mayBeOwn spares most listings the cost of resolving their directory.
func (v *View) mayBeOwn(e fs.DirEntry) bool {
	return slices.ContainsFunc(*v.ownPaths, func(own string) bool {
		return strings.HasSuffix(own, e.Name()) && filepath.Base(own) == e.Name()
	})
}

// isStaged reports whether e is a file that some commit has yet to put in place.
func isStaged(e fs.DirEntry) bool {
	rest, ok := strings.CutPrefix(e.Name(), "."+stageWord)
	id, _, _ := strings.Cut(rest, "-")
	return ok && id != rest && validID(id)
}
