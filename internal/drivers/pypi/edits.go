package pypi

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// installedWheel reads a wheel's files from site-packages, and what else lies
// in its import packages that no distribution claims. The wheel's own RECORD
// would not list a module that the user added.
func installedWheel(disk ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	site := c.Dir
	names, err := unclaimed(disk, site, published)
	if err != nil {
		return nil, err
	}
	tree := ecosystems.Tree{}
	for _, name := range slices.AppendSeq(names, maps.Keys(published)) {
		switch data, err := disk.ReadFile(path.Join(site, name)); {
		case err == nil:
			tree[name] = ecosystems.File{Data: data, Executable: patch.Executable.HeldBy(disk, path.Join(site, name))}
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return tree, nil
}

// unclaimed searches the directories that a wheel has files in.
func unclaimed(disk ecosystems.FS, site string, published ecosystems.Tree) (names []string, err error) {
	claimed, err := recorded(disk, site)
	if err != nil {
		return nil, err
	}
	dirs := map[string]bool{}
	for name := range published {
		dirs[path.Dir(name)] = true
	}
	delete(dirs, ".")
	for dir := range dirs {
		err := fs.WalkDir(disk, path.Join(site, dir), func(file string, entry fs.DirEntry, err error) error {
			name := strings.TrimPrefix(file, site+"/")
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case name != dir && dirs[name]:
				return fs.SkipDir // it has a turn of its own
			case entry.Type().IsRegular() && !claimed[name]:
				names = append(names, name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// recorded returns the files that any distribution in site lists as its own.
func recorded(disk ecosystems.FS, site string) (map[string]bool, error) {
	entries, err := disk.ReadDir(site)
	if err != nil {
		return nil, err
	}
	claimed := map[string]bool{}
	for _, entry := range entries {
		if path.Ext(entry.Name()) != ".dist-info" {
			continue
		}
		// Without a readable RECORD a distribution claims nothing.
		text, _ := disk.ReadFile(path.Join(site, entry.Name(), "RECORD"))
		rows, _ := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		for _, row := range rows {
			claimed[row[0]] = true
		}
	}
	return claimed, nil
}
