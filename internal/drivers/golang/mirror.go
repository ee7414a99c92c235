package golang

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// The go command stops while modules.txt and go.mod disagree. So the list
// changes first and the directive last, and no build sees half of the files.
const (
	listPhase       = ecosystems.Before
	vendorFilePhase = txn.Switch
)

// mirror makes vendor/ what `go mod vendor` would write for the staged directives.
func mirror(d *ecosystems.Draft, releases []driver.Supply) error {
	if readVendorDir(d, ".") == nil {
		return nil
	}
	b, err := load(d, d.Project.Root)
	if b == nil || err != nil {
		return err
	}
	w := vendorWriter{build: b, d: d, cache: cacheOf(d.Project)}
	for _, release := range releases {
		w.v = b.vendorDir() // each release changes its text
		if w.v == nil {
			return nil
		}
		if err := w.update(release); err != nil {
			return err
		}
	}
	return nil
}

type vendorWriter struct {
	*build
	d     *ecosystems.Draft
	cache modCache
	v     *vendorDir
}

func (w *vendorWriter) update(release driver.Supply) error {
	if err := w.dropUnusedRecords(release.Package.Name); err != nil {
		return err
	}
	m := w.moduleFor(release.Package)
	for listed := range w.v.modules {
		if same(listed, m) {
			m = listed
		}
	}
	r, pinned := w.ours(m)
	target := ""
	if pinned {
		target = r.target()
	}
	listed := w.v.modules[m]
	_, replacedByUser := w.theirs(m)
	switch {
	case replacedByUser:
		return nil
	case listed == nil && pinned && atLeast(w.goVersionFor(w.v), "1.14"):
		return w.writeSection(m, &vendorModule{start: len(w.v.list), end: len(w.v.list), replacement: target})
	case listed == nil, !pinned && !isOurTarget(listed.replacement):
		return nil
	}
	section := *listed
	section.replacement = target
	if len(listed.packages) == 0 {
		return w.writeSection(m, &section)
	}
	src, err := w.source(m, release)
	if err != nil {
		if listed.replacement != target {
			w.advise("vendor/ is left as it was, for want of the files of %s (%s)", m, diag.Cause(err))
		}
		return nil
	}
	packages, whole := w.v.packagesFrom(src, m)
	if !whole {
		w.advise("%s now imports other packages of other modules, which vendor/ does not reflect", m)
	}
	section.packages = packages
	if atLeast(w.goVersionFor(w.v), "1.17") {
		section.notes = withGoVersion(section.notes, src)
	}
	if err := w.writeFiles(m, src, packages); err != nil {
		return err
	}
	return w.writeSection(m, &section)
}

func (w *vendorWriter) advise(format string, args ...any) {
	w.d.Warn(diag.New(codes.GoVendorOutOfDate, format, args...).Fix("run `%s`", w.v.command()))
}

// dropUnusedRecords removes the lines by which modules.txt records a directive
// of ours that replaced nothing, once that directive is gone.
func (w *vendorWriter) dropUnusedRecords(modulePath string) error {
	for m, listed := range w.v.modules {
		isRecord := m.Path == modulePath && len(listed.notes)+len(listed.packages) == 0
		_, remains := w.find(m.Path, func(r directive) bool { return r.Old == m })
		if isRecord && isOurTarget(listed.replacement) && !remains {
			if err := w.writeList(w.v.list[:listed.start] + w.v.list[listed.end:]); err != nil {
				return err
			}
			return w.dropUnusedRecords(modulePath)
		}
	}
	return nil
}

// source returns the files that the build would load for m without vendor/.
func (w *vendorWriter) source(m module.Version, release driver.Supply) (fs.FS, error) {
	r, pinned := w.ours(m)
	wanted := m
	switch {
	case pinned && r.dir() != "":
		_, err := w.d.Stat(r.dir())
		return subdir{fsys: w.d, dir: r.dir()}, err
	case pinned:
		wanted = r.New
	}
	if dir := w.cache.dir(wanted); dir != "" {
		return subdir{fsys: w.cache.disk, dir: dir}, nil
	}
	var files ecosystems.Tree
	var err error
	switch {
	case pinned:
		files, err = release.Patched()
	case w.hashes[m] == "":
		err = errors.New("no go.sum has its hash")
	default:
		files, err = release.Published(ecosystems.Entry{Package: packageOf(m), File: "go.sum", Integrity: w.hashes[m]})
	}
	memory := fstest.MapFS{}
	for name, file := range files {
		memory[name] = &fstest.MapFile{Data: file.Data}
	}
	return memory, err
}

// withGoVersion puts into a module's notes the go directive of its go.mod.
func withGoVersion(notes []string, src fs.FS) []string {
	notes = slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return strings.HasPrefix(note, "go ") })
	data, _ := fs.ReadFile(src, goMod) // an old module has none
	parsed, _ := modfile.ParseLax(goMod, data, nil)
	if goVersion := goVersionOf(parsed); goVersion != "" {
		notes = append(notes, "go "+goVersion)
	}
	return notes
}

func (w *vendorWriter) writeFiles(m module.Version, src fs.FS, packages []string) error {
	root := path.Join(w.v.dir, m.Path)
	goVersion := w.goVersionFor(w.v)
	have := vendoredFiles(w.v.filesOf(m), packageDirs(m, w.v.modules[m].packages), goVersion)
	want := vendoredFiles(src, packageDirs(m, packages), goVersion)
	for name, data := range want {
		if old, ok := have[name]; ok && sameText(old, data) {
			continue
		}
		file := path.Join(root, name)
		if err := checkUnlinked(w.d, path.Dir(file)); err != nil {
			return err
		}
		if err := w.d.WriteFile(file, data, txn.InPhase(vendorFilePhase), txn.ReplaceLink()); err != nil {
			return err
		}
	}
	vacated := map[string]bool{}
	for name := range have {
		if _, ok := want[name]; ok {
			continue
		}
		file := path.Join(root, name)
		if err := checkUnlinked(w.d, path.Dir(file)); err != nil {
			return err
		}
		if err := w.d.RemoveAll(file, txn.InPhase(vendorFilePhase)); err != nil {
			return err
		}
		vacated[path.Dir(file)] = true
	}
	return pruneEmpty(w.d, vacated, w.v.dir, vendorFilePhase)
}

func (w *vendorWriter) writeSection(m module.Version, section *vendorModule) error {
	lines := []string{"# " + m.Path + " " + m.Version}
	if section.replacement != "" {
		lines[0] += " => " + section.replacement
	}
	if len(section.notes) > 0 {
		lines = append(lines, "## "+strings.Join(section.notes, "; "))
	}
	list, eol := w.v.list, splice.EOL(w.v.list)
	text := strings.Join(append(lines, section.packages...), eol)
	if section.end == len(list) && list != "" && !strings.HasSuffix(list, "\n") {
		if section.start == section.end {
			text = eol + text
		}
	} else {
		text += eol
	}
	return w.writeList(list[:section.start] + text + list[section.end:])
}

func (w *vendorWriter) writeList(text string) error {
	if text == w.v.list {
		return nil
	}
	if err := checkUnlinked(w.d, w.v.dir); err != nil {
		return err
	}
	err := w.d.WriteFile(w.v.listName(), []byte(text), txn.InPhase(listPhase))
	w.v = readVendorDir(w.d, ".")
	return err
}
