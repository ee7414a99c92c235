package golang

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// importsOf returns what the Go file called name imports.
func importsOf(name string, code []byte) (paths []string) {
	if !strings.HasSuffix(name, ".go") || isHidden(path.Base(name)) || isIgnored(code) {
		return nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, code, parser.ImportsOnly)
	if err != nil {
		return nil
	}
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, "\"`"))
	}
	return paths
}

// importsIn returns what a package imports, less the standard library.
func importsIn(src fs.FS, m module.Version, pkg string) (paths []string) {
	for _, dir := range packageDirs(m, []string{pkg}) {
		for _, name := range filesIn(src, dir) {
			if isSource(name) {
				code, _ := fs.ReadFile(src, name)
				paths = append(paths, importsOf(name, code)...)
			}
		}
	}
	return slices.DeleteFunc(paths, func(imported string) bool {
		host, _, _ := strings.Cut(imported, "/")
		return !strings.Contains(host, ".")
	})
}

// packagesFrom returns the packages of m that v needs once they come from src,
// where they may import others than before. If not whole, the imports of other
// modules' packages have changed, and only the go command can list those.
func (v *vendorDir) packagesFrom(src fs.FS, m module.Version) (packages []string, whole bool) {
	listed := v.modules[m].packages
	before, after := map[string]bool{}, map[string]bool{}
	for _, pkg := range listed {
		for _, imported := range importsIn(v.filesOf(m), m, pkg) {
			before[imported] = true
		}
		for _, imported := range importsIn(src, m, pkg) {
			after[imported] = true
		}
	}
	if maps.Equal(before, after) {
		return listed, true
	}
	others := map[string]bool{}
	for other, section := range v.modules {
		for _, pkg := range section.packages {
			others[pkg] = other != m
		}
	}
	outside := v.importsOutside(m)
	queue := slices.DeleteFunc(slices.Clone(listed), func(pkg string) bool { return before[pkg] && !outside[pkg] })
	reached := map[string]bool{}
	whole = true
	for ; len(queue) > 0; queue = queue[1:] {
		pkg := queue[0]
		if reached[pkg] {
			continue
		}
		reached[pkg] = true
		dirs := packageDirs(m, []string{pkg})
		switch {
		case others[pkg]:
		case len(dirs) > 0 && slices.ContainsFunc(filesIn(src, dirs[0]), isSource):
			packages = append(packages, pkg)
			queue = append(queue, importsIn(src, m, pkg)...)
		case !before[pkg]:
			whole = false
		}
	}
	for pkg := range before {
		if others[pkg] && !reached[pkg] && !outside[pkg] {
			whole = false
		}
	}
	slices.Sort(packages)
	return packages, whole
}

// importsOutside returns what the project and the other modules in v import.
func (v *vendorDir) importsOutside(m module.Version) map[string]bool {
	imports := map[string]bool{}
	_ = fs.WalkDir(v.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && (isHidden(entry.Name()) || entry.Name() == "testdata"):
			return fs.SkipDir
		case slices.Contains(v.modules[m].packages, strings.TrimPrefix(path.Dir(name), v.dir+"/")):
		case path.Ext(name) == ".go":
			code, _ := v.fsys.ReadFile(name)
			for _, imported := range importsOf(name, code) {
				imports[imported] = true
			}
		}
		return nil
	})
	return imports
}
