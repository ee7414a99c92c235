package golang

import (
	"bytes"
	gobuild "go/build"
	"go/build/constraint"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// This file chooses the files of a module as `go mod vendor` does. What cannot
// be read is left out, and so shows as a difference or stops the build.

// A subdir is fs.Sub for a directory that may be named by an absolute path.
type subdir struct {
	fsys fs.FS
	dir  string
}

func (s subdir) Open(name string) (fs.File, error) { return s.fsys.Open(path.Join(s.dir, name)) }

func (s subdir) Stat(name string) (fs.FileInfo, error) {
	return fs.Stat(s.fsys, path.Join(s.dir, name))
}

func (s subdir) ReadFile(name string) ([]byte, error) {
	return fs.ReadFile(s.fsys, path.Join(s.dir, name))
}

func (s subdir) ReadDir(name string) ([]fs.DirEntry, error) {
	return fs.ReadDir(s.fsys, path.Join(s.dir, name))
}

// packageDirs names a module's packages from its root.
func packageDirs(m module.Version, packages []string) (dirs []string) {
	for _, pkg := range packages {
		if dir, ok := strings.CutPrefix(pkg+"/", m.Path+"/"); ok && fs.ValidPath(path.Clean(dir)) {
			dirs = append(dirs, path.Clean(dir))
		}
	}
	return dirs
}

// vendoredFiles returns what vendor/ holds of a module for the packages in
// dirs: their sources, what those embed, and the legal notices above them.
func vendoredFiles(src fs.FS, dirs []string, goVersion string) map[string][]byte {
	files := map[string][]byte{}
	take := func(name string) {
		if data, err := fs.ReadFile(src, name); err == nil {
			files[name] = data
		}
	}
	for _, dir := range dirs {
		for _, name := range filesIn(src, dir) {
			isModFile := path.Base(name) == goMod || path.Base(name) == "go.sum"
			if strings.HasSuffix(name, "_test.go") || isModFile && atLeast(goVersion, "1.17") {
				continue
			}
			take(name)
			if isSource(name) && isIgnored(files[name]) {
				delete(files, name)
			}
		}
		for above := dir; above != "."; above = path.Dir(above) {
			for _, name := range filesIn(src, path.Dir(above)) {
				if isLegalNotice(path.Base(name)) {
					take(name)
				}
			}
		}
		pkg := importDir(src, dir)
		patterns := pkg.EmbedPatterns
		if !atLeast(goVersion, "1.22") {
			patterns = slices.Concat(patterns, pkg.TestEmbedPatterns, pkg.XTestEmbedPatterns)
		}
		for _, name := range embedded(src, dir, patterns) {
			take(name)
		}
	}
	return files
}

func filesIn(src fs.FS, dir string) (names []string) {
	entries, _ := fs.ReadDir(src, dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

func isSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

func isLegalNotice(name string) bool {
	const prefixes = "AUTHORS CONTRIBUTORS COPYLEFT COPYING COPYRIGHT LEGAL LICENSE NOTICE PATENTS"
	return slices.ContainsFunc(strings.Fields(prefixes), func(p string) bool { return strings.HasPrefix(name, p) })
}

// isIgnored reports whether a file's build constraint needs the tag "ignore".
func isIgnored(source []byte) (ignored bool) {
	for raw := range bytes.Lines(source) {
		line := string(bytes.TrimSpace(raw))
		if strings.HasPrefix(line, "package ") {
			break
		}
		expr, err := constraint.Parse(line)
		switch {
		case err != nil:
		case constraint.IsGoBuild(line): // it overrules the older +build lines
			return !canBe(true, expr)
		default:
			ignored = ignored || !canBe(true, expr)
		}
	}
	return ignored
}

// canBe reports whether a constraint has the wanted value when each tag but
// "ignore" is whatever suits it.
func canBe(want bool, expr constraint.Expr) bool {
	switch x := expr.(type) {
	case *constraint.NotExpr:
		return canBe(!want, x.X)
	case *constraint.AndExpr:
		if want {
			return canBe(want, x.X) && canBe(want, x.Y)
		}
		return canBe(want, x.X) || canBe(want, x.Y)
	case *constraint.OrExpr:
		if want {
			return canBe(want, x.X) || canBe(want, x.Y)
		}
		return canBe(want, x.X) && canBe(want, x.Y)
	}
	return !want || expr.String() != "ignore"
}

// importDir reads the imports and embeds of a package, for every platform.
func importDir(src fs.FS, dir string) *gobuild.Package {
	ctx := gobuild.Context{
		Compiler: "gc", UseAllFiles: true, CgoEnabled: true, JoinPath: path.Join,
		IsDir:    func(string) bool { return true },
		OpenFile: func(name string) (io.ReadCloser, error) { return src.Open(name) },
		ReadDir: func(dir string) (infos []fs.FileInfo, _ error) {
			for _, name := range filesIn(src, dir) {
				if info, err := fs.Stat(src, name); err == nil && path.Ext(name) == ".go" {
					infos = append(infos, info)
				}
			}
			return infos, nil
		},
	}
	pkg, _ := ctx.ImportDir(dir, 0) // with all files, two package names are no fault
	return pkg
}

// embedded returns the files that the go:embed patterns of a package name.
func embedded(src fs.FS, dir string, patterns []string) (names []string) {
	for _, pattern := range patterns {
		glob, all := strings.CutPrefix(pattern, "all:")
		if !fs.ValidPath(glob) {
			continue
		}
		matches, _ := fs.Glob(src, path.Join(dir, glob))
		for _, match := range matches {
			_ = fs.WalkDir(src, match, func(name string, entry fs.DirEntry, err error) error {
				if err != nil {
					return err
				}
				hidden := name != match && !all && isHidden(entry.Name())
				if hidden && entry.IsDir() {
					return fs.SkipDir
				}
				if !hidden && entry.Type().IsRegular() {
					names = append(names, name)
				}
				return nil
			})
		}
	}
	return names
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }
