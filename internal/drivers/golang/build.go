package golang

import (
	"fmt"
	"go/version"
	"maps"
	"path"
	"slices"
	"strings"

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
	selected map[string]string // version by module path
	hashes   map[module.Version]string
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
		isWork := path.Base(f.name) == goWork
		// Before Go 1.17 a go.mod left out what its dependencies require.
		partial := !isWork && version.Compare("go"+f.goVersion, "go1.17") < 0
		for _, line := range sums.lines {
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
				b.raise(r.Old)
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

func (b *build) find(match func(directive) bool) (directive, bool) {
	for _, f := range b.files {
		if i := slices.IndexFunc(f.directives, match); i >= 0 {
			return f.directives[i], true
		}
	}
	return directive{}, false
}

// ours returns our directive for a module, at whichever version.
func (b *build) ours(modulePath string) (directive, bool) {
	return b.find(func(r directive) bool { return r.Old.Path == modulePath && r.isOurs() })
}

// theirs returns the user's own directive for m.
func (b *build) theirs(m module.Version) (directive, bool) {
	return b.find(func(r directive) bool { return r.covers(m) && !r.isOurs() })
}

// obstacle says why a directive of ours for m would be ignored or would shadow
// the user's. Its code lacks the prefix of a mode.
func (b *build) obstacle(m module.Version) *ecosystems.Problem {
	if r, ok := b.theirs(m); ok {
		return diag.New(codes.ReplaceConflict, "%s replaces %s with %s", r.file.name, m.Path, spell(r.New)).
			Fix("fix the flaw there, or drop that directive")
	}
	switch selected := b.selected[m.Path]; selected {
	case m.Version:
		return nil
	case "":
		return diag.New(codes.VersionMismatch, "%s does not require %s", b.main.name, m.Path).Fix("remove its patch")
	default:
		return diag.New(codes.VersionMismatch, "the build uses %s %s, and the patch is for %s", m.Path, selected, m.Version).
			Fix("remove that patch and scan again")
	}
}

// stale says why the build does not run what r points at, if it does not.
func (b *build) stale(r directive) string {
	if problem := b.obstacle(r.Old); problem != nil {
		return problem.Error()
	}
	if b.vendorLags(r) {
		return fmt.Sprintf("vendor/ does not hold the patched %s yet; run `%s`", r.Old.Path, b.vendorCommand())
	}
	return ""
}
