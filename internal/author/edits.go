package author

import (
	"maps"
	"runtime"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// fromEdits returns the files of the copy that the user edited: it is neither as
// published nor as the package's present patch leaves it.
func (a *Author) fromEdits(pkg ecosystems.Package, published ecosystems.Tree, paths Paths) (ecosystems.Tree, error) {
	copies := index.Filter(a.State.Copies(pkg), func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Source })
	if len(copies) == 0 {
		return nil, diag.New(codes.PackageNotInstalled, "%s has no installed copy to compare", pkg).
			Fix("install and edit it, or give a diff with --from")
	}
	present := byName(a.State.Lookup(pkg).Record)
	edited, editedDir := published, ""
	var edits map[string]patch.Change
	for _, c := range copies {
		files, err := a.editsOf(c, published, paths)
		if err != nil {
			return nil, err
		}
		p, err := a.compare(pkg, published, files)
		changes := byName(p.Record)
		switch {
		case err != nil:
			return nil, err
		case len(changes) == 0, maps.Equal(changes, edits):
		case maps.Equal(changes, present):
			if editedDir == "" {
				edited = files
			}
		case editedDir != "":
			return nil, diag.New(codes.CopiesDiffer, "%s and %s are both %s, with different edits", editedDir, c.Dir,
				pkg).
				Fix("make them the same, since a patch covers every copy")
		default:
			edited = files
			edits = changes
			editedDir = c.Dir
		}
	}
	return edited, nil
}

// editsOf returns the published files with the user's edits to a copy.
func (a *Author) editsOf(c ecosystems.Copy, published ecosystems.Tree, paths Paths) (files ecosystems.Tree, err error) {
	if read := a.authoring(c.Package).Edited; read != nil {
		files, err = read(a.State.Env.Disk, c, published)
	} else {
		files, err = a.State.Ecosystem(c.Package.Type).Gather(a.State.Env.Disk, c)
	}
	if err != nil {
		return nil, err
	}
	if err := paths.check(c.Package, published, files); err != nil {
		return nil, err
	}
	if !keepsModes(files) {
		for name, file := range files {
			files[name] = ecosystems.File{Data: file.Data, Executable: published[name].Executable}
		}
	}
	notTheUsers := func(name string, _ ecosystems.File) bool {
		return !paths.cover(name) || a.incidental(c.Package, name)
	}
	maps.DeleteFunc(files, notTheUsers)
	for name, file := range published {
		if notTheUsers(name, file) {
			files[name] = file
		}
	}
	return files, nil
}

// keepsModes is false on a file system that calls no file a program, or every one.
func keepsModes(files ecosystems.Tree) bool {
	for _, file := range files {
		if !file.Executable {
			return runtime.GOOS != "windows"
		}
	}
	return false
}
