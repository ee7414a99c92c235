package author

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// fromEdits finds the copy that the user edited: it is neither as published
// nor as the package's present patch leaves it.
func (a *Author) fromEdits(pkg ecosystems.Package, published ecosystems.Tree, paths []string) (edited patch.Patch, err error) {
	copies := slices.DeleteFunc(slices.Clone(a.State.Copies(pkg)), func(c ecosystems.Copy) bool { return c.Owner == ecosystems.Source })
	if len(copies) == 0 {
		return edited, diag.New(codes.PackageNotInstalled, "%s has no installed copy to compare", pkg).Fix("install and edit it, or give a diff with --from")
	}
	present, editedDir := byName(a.State.Lookup(pkg).Record), ""
	for _, c := range copies {
		p, err := a.editsOf(c, published, paths)
		switch {
		case err != nil:
			return p, err
		case len(p.Files) == 0, maps.Equal(p.Files, edited.Files):
		case maps.Equal(byName(p.Record), present):
			if editedDir == "" {
				edited = p
			}
		case editedDir != "":
			return p, diag.New(codes.CopiesDiffer, "%s and %s are both %s, with different edits", editedDir, c.Dir, pkg).
				Fix("make them the same, since a patch covers every copy")
		default:
			edited, editedDir = p, c.Dir
		}
	}
	return edited, nil
}

func (a *Author) editsOf(c ecosystems.Copy, published ecosystems.Tree, paths []string) (p patch.Patch, err error) {
	installed, err := a.installed(c, published)
	if err != nil {
		return p, err
	}
	for _, given := range paths {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(installed)), func(name string) bool { return within(name, given) }) {
			return p, diag.New(codes.FileNotFound, "%s has no %q", c.Package, given).Fix("give a path relative to %s", c.Dir)
		}
	}
	skip := func(name string) bool {
		wanted := len(paths) == 0 || slices.ContainsFunc(paths, func(given string) bool { return within(name, given) })
		return !wanted || installersOwn(c.Package.Type, name)
	}
	const remedy = "undo that, or list the files to take after the package's name"
	maps.DeleteFunc(installed, func(name string, _ ecosystems.File) bool { return skip(name) })
	for _, name := range slices.Sorted(maps.Keys(published)) {
		if _, ok := installed[name]; !ok && !skip(name) {
			return p, unsupported("%q was deleted", path.Join(c.Dir, name)).Fix(remedy)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		old, existed := published[name]
		switch file := installed[name]; {
		case !existed && file.Executable:
			return p, unsupported("%q is new and executable", path.Join(c.Dir, name)).Fix(remedy)
		case existed && file.Executable && bytes.Equal(file.Data, unixShebang(old.Data)):
			delete(installed, name)
		}
	}
	return compare(c.Package, published, installed)
}

func within(name, dir string) bool {
	return strings.HasPrefix(name+"/", path.Clean(dir)+"/")
}

// installersOwn reports whether installers add, drop, move or rewrite a file,
// so that a difference in it is not the user's.
func installersOwn(typ, name string) bool {
	top, _, _ := strings.Cut(name, "/")
	base := path.Base(name)
	if typ == "pypi" {
		return strings.HasSuffix(top, ".dist-info") || strings.HasSuffix(top, ".data") || strings.HasSuffix(base, ".pyc") || base == ".DS_Store"
	}
	return top == "node_modules" || strings.HasPrefix(base, ".bun-tag") ||
		slices.Contains([]string{".gitignore", ".npmignore", ".DS_Store", ".patch-package.json"}, base)
}

// unixShebang returns a program as npm installs it.
func unixShebang(data []byte) []byte {
	first, rest, ok := bytes.Cut(data, []byte("\n"))
	if !ok || !bytes.HasPrefix(first, []byte("#!")) {
		return data
	}
	return slices.Concat(bytes.TrimSuffix(first, []byte("\r")), []byte("\n"), rest)
}

// installed reads a copy.
func (a *Author) installed(c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	if c.Package.Type == "pypi" {
		return installedWheel(a.State.Env.Disk, c.Dir, published)
	}
	return a.State.Ecosystem(c.Package.Type).Gather(a.State.Env.Disk, c)
}
