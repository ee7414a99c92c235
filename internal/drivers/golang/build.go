package golang

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A build is what the go command would select in the project's directory.
type build struct {
	fsys ecosystems.FS
	// main takes our directives: the project's go.mod, or the go.work of a
	// workspace that has no module at its top.
	main *modFile
	// files is the go.work, if any, and then each main module's go.mod: the
	// order in which their directives count.
	files    []*modFile
	selected map[string]string         // version by module path
	hashes   map[module.Version]string // of the zips
	summed   map[module.Version]bool   // with any line in a go.sum
}

// load returns nil if the project is neither a module nor a workspace. It
// looks for a workspace above root, unless that is "".
func load(fsys ecosystems.FS, root string) (*build, error) {
	mod, err := readModFile(fsys, goMod)
	if err != nil {
		return nil, err
	}
	work, err := readModFile(fsys, goWork)
	if err != nil || mod == nil && work == nil {
		return nil, err
	}
	if work == nil {
		if work, err = enclosingWorkspace(fsys, root); err != nil {
			return nil, err
		}
	}
	b := &build{fsys: fsys, main: mod, files: []*modFile{mod}}
	if work != nil {
		if err := b.join(work, root); err != nil {
			return nil, err
		}
	}
	return b, b.selectVersions()
}

// enclosingWorkspace, like the go command, passes over what it cannot see.
func enclosingWorkspace(fsys ecosystems.FS, root string) (*modFile, error) {
	for dir := root; dir != path.Dir(dir); dir = path.Dir(dir) {
		name := path.Join(path.Dir(dir), goWork)
		if info, err := fsys.Stat(name); err == nil && !info.IsDir() {
			return readModFile(fsys, name)
		}
	}
	return nil, nil
}

// join adds a workspace, unless it lies above the project and leaves it out.
func (b *build) join(work *modFile, root string) error {
	files := []*modFile{work}
	for _, use := range work.uses {
		dir := work.resolve(use.Path)
		if root != "" && strings.HasPrefix(dir, "..") {
			dir = path.Join(root, dir)
		}
		switch {
		case dir == "." || dir == root:
			files = append(files, b.main)
		case !strings.HasPrefix(dir, ".."):
			member, err := readModFile(b.fsys, path.Join(dir, goMod))
			if err != nil {
				return err
			}
			files = append(files, member)
		}
	}
	switch files = slices.DeleteFunc(files, func(f *modFile) bool { return f == nil }); {
	case slices.Contains(files, b.main):
		b.files = files
	case work.name == goWork:
		b.main, b.files = work, files
	}
	return nil
}

// selectVersions takes the highest version that any main module requires.
func (b *build) selectVersions() error {
	b.selected, b.hashes = map[string]string{}, map[module.Version]string{}
	b.summed = map[module.Version]bool{}
	required := map[string]bool{}
	for _, f := range b.files {
		for _, r := range f.requires {
			required[r.Mod.Path] = true
			b.raise(r.Mod)
		}
	}
	for _, f := range b.files {
		sums, err := readSumFile(b.fsys, f.sumName())
		if err != nil {
			return err
		}
		isWork := f.isWork()
		// Before Go 1.17 a go.mod left out what its dependencies require.
		partial := !isWork && !atLeast(f.goVersion, "1.17")
		for _, line := range sums.lines {
			b.summed[line.mod] = true
			if line.hash == "" || line.file != "" {
				continue
			}
			b.hashes[line.mod] = line.hash
			// A workspace records the upgrades that no member asks for itself.
			upgraded := isWork && required[line.mod.Path]
			if upgraded || partial && !required[line.mod.Path] && hostedUUID(line.mod.Path) == "" {
				b.raise(line.mod)
			}
		}
		for _, r := range f.directives { // a replaced module may have no hash
			if partial && r.isOurs() && !required[r.Old.Path] {
				b.raise(r.release())
			}
		}
	}
	return nil
}

func (b *build) raise(m module.Version) {
	if semver.Compare(m.Version, b.selected[m.Path]) > 0 {
		b.selected[m.Path] = m.Version
	}
}

// modules lists the selected modules by path.
func (b *build) modules() (list []module.Version) {
	for _, name := range slices.Sorted(maps.Keys(b.selected)) {
		list = append(list, module.Version{Path: name, Version: b.selected[name]})
	}
	return list
}

// find returns the first directive for a module path that matches.
func (b *build) find(modulePath string, match func(directive) bool) (directive, bool) {
	for _, f := range b.files {
		if i := slices.IndexFunc(f.byPath[modulePath], match); i >= 0 {
			return f.byPath[modulePath][i], true
		}
	}
	return directive{}, false
}

func (b *build) isWorkspace() bool { return b.files[0].isWork() }

// requires reports whether a main module asks for exactly m.
func (b *build) requires(m module.Version) bool {
	return slices.ContainsFunc(b.files, func(f *modFile) bool {
		return slices.ContainsFunc(f.requires, func(r *modfile.Require) bool { return r.Mod == m })
	})
}

// moduleFor spells a release as the project does.
func (b *build) moduleFor(pkg ecosystems.Package) module.Version {
	m := moduleOf(pkg)
	if selected := (module.Version{Path: m.Path, Version: b.selected[m.Path]}); same(selected, m) {
		return selected
	}
	if r, ok := b.ours(m); ok {
		return r.release()
	}
	return m
}

// ours returns our directive for m.
func (b *build) ours(m module.Version) (directive, bool) {
	return b.find(m.Path, func(r directive) bool { return r.isOurs() && same(r.release(), m) })
}

// theirs returns the user's own directive for m.
func (b *build) theirs(m module.Version) (directive, bool) {
	return b.find(m.Path, func(r directive) bool { return r.covers(m) && !r.isOurs() })
}

// obstacle says why a directive of ours for m would be ignored or would shadow
// the user's. Its code is the one for agent mode.
func (b *build) obstacle(m module.Version) *ecosystems.Problem {
	if r, ok := b.theirs(m); ok {
		return diag.New(codes.ReplaceConflict, "%s replaces %s with %s", r.file.name, m.Path, spell(r.New)).
			Fix("fix the flaw there, or drop that directive")
	}
	selected := b.selected[m.Path]
	if selected == m.Version {
		return nil
	}
	if selected == "" {
		return diag.New(codes.VersionMismatch, "%s does not require %s", b.main.name, m.Path).Fix("remove its patch")
	}
	problem := diag.New(codes.VersionMismatch, "the build uses %s %s, and the patch is for %s",
		m.Path, selected, m.Version)
	switch {
	case !b.requires(m):
		return problem.Fix("run `socket-patch fix`")
	case b.isWorkspace():
		return problem.Fix("run `go work sync`, then `socket-patch fix`")
	}
	return problem.Fix("run `go mod tidy`, then `socket-patch fix`")
}

// damage says what is wrong with a directive of ours that writing it anew would mend.
func (b *build) damage(r directive) string {
	m := r.release()
	rivals := slices.ContainsFunc(r.file.byPath[m.Path], func(other directive) bool {
		return other.Old == r.Old && other.Replace != r.Replace && other.isOurs()
	})
	switch {
	case r.Old.Version == "":
		return fmt.Sprintf("%s replaces every version of %s, not only %s", r.file.name, m.Path, m.Version)
	case rivals:
		return fmt.Sprintf("%s replaces %s twice", r.file.name, m)
	case r.dir() == "" && !b.summed[r.New] && b.selected[m.Path] == m.Version:
		return fmt.Sprintf("%s lacks the hashes of the patched %s", b.main.sumName(), m.Path)
	}
	return ""
}
