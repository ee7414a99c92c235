package golang

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A vendorDir is what `go mod vendor` or `go work vendor` wrote. Wherever there
// is one it counts as built from, since a flag is enough to make it so.
type vendorDir struct {
	fsys      ecosystems.FS
	dir, list string // list is the text of modules.txt
	modules   map[module.Version]*vendorModule
}

// A vendorModule is a module's part in modules.txt.
type vendorModule struct {
	start, end  int
	replacement string
	// notes are such as "explicit" and "go 1.21".
	notes, packages []string
}

// readVendorDir returns nil if root has none.
func readVendorDir(fsys ecosystems.FS, root string) *vendorDir {
	v := &vendorDir{fsys: fsys, dir: path.Join(root, "vendor"), modules: map[module.Version]*vendorModule{}}
	list, err := splice.Read(fsys, v.listName())
	if err != nil {
		return nil
	}
	v.list = list
	current := &vendorModule{}
	for line := range strings.Lines(list) {
		left, replacement, _ := strings.Cut(line, "=>")
		switch fields := strings.Fields(left); {
		case len(fields) > 1 && fields[0] == "#":
			current = &vendorModule{start: current.end, end: current.end, replacement: strings.TrimSpace(replacement)}
			v.modules[module.Version{Path: fields[1], Version: strings.Join(fields[2:], " ")}] = current
		case len(fields) > 1 && fields[0] == "##":
			current.notes = append(current.notes, strings.Split(strings.Join(fields[1:], " "), "; ")...)
		case len(fields) == 1:
			current.packages = append(current.packages, fields[0])
		}
		current.end += len(line)
	}
	return v
}

func (v *vendorDir) listName() string { return path.Join(v.dir, "modules.txt") }

func (v *vendorDir) isWorkspace() bool { return strings.HasPrefix(v.list, "## workspace") }

func (v *vendorDir) provides(m module.Version) bool {
	return v != nil && v.modules[m] != nil && len(v.modules[m].packages) > 0
}

// vendorDir returns the project's own, if our directives bear on it.
func (b *build) vendorDir() *vendorDir {
	v := readVendorDir(b.fsys, ".")
	if v == nil || v.isWorkspace() && b.files[0].name != goWork || !v.isWorkspace() && b.main.isWork() {
		return nil
	}
	return v
}

// goVersionFor returns the version that decides what goes into v.
func (b *build) goVersionFor(v *vendorDir) string {
	if v.isWorkspace() {
		return b.files[0].goVersion
	}
	return b.main.goVersion
}

// vendorLags reports whether vendor/ is not what r would give it. The go
// command notices a changed directive, but not changed files behind one. Those
// are compared with source, unless that is "".
func (b *build) vendorLags(r directive, source string) bool {
	v := b.vendorDir()
	if v == nil {
		return false
	}
	listed := v.modules[r.release()]
	if listed == nil {
		return atLeast(b.goVersionFor(v), "1.14") // earlier lists left out unused directives
	}
	return listed.replacement != r.target() || source != "" && v.differs(r.release(), b.fsys, source, b.goVersionFor(v))
}

func lagReason(m module.Version) string { return "vendor/ does not hold the patched " + m.Path }

// differs reports whether v has other files of m than the directory source would give it.
func (v *vendorDir) differs(m module.Version, fsys fs.FS, source, goVersion string) bool {
	if _, err := fs.Stat(fsys, source); err != nil {
		return false // that is reported in its own right
	}
	dirs := packageDirs(m, v.modules[m].packages)
	want := vendoredFiles(subdir{fsys: fsys, dir: source}, dirs, goVersion)
	have := vendoredFiles(v.filesOf(m), dirs, goVersion)
	for name, data := range want {
		if old, ok := have[name]; !ok || !sameText(old, data) {
			return true
		}
	}
	for name := range have {
		if _, ok := want[name]; !ok && isSource(name) {
			return true
		}
	}
	return false
}

func (v *vendorDir) filesOf(m module.Version) fs.FS {
	return subdir{fsys: v.fsys, dir: path.Join(v.dir, m.Path)}
}

// sameText passes over line ends, which git may convert in vendor/.
func sameText(a, b []byte) bool {
	unix := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }
	return bytes.Equal(a, b) || bytes.Equal(unix(a), unix(b))
}

// omits reports whether c is a module's part of vendor/, and a build needs no
// such file there.
func omits(fsys ecosystems.FS, c ecosystems.Copy, name string) bool {
	m := moduleOf(c.Package)
	v := readVendorDir(fsys, ".")
	if !v.provides(m) || c.Dir != path.Join(v.dir, m.Path) {
		return false
	}
	for _, dir := range packageDirs(m, v.modules[m].packages) {
		if dir == path.Dir(name) {
			return !isSource(name)
		}
	}
	return true
}

func (v *vendorDir) command() string {
	if v.isWorkspace() {
		return "go work vendor"
	}
	return "go mod vendor"
}
