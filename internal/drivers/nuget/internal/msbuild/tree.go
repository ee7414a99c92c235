// Package msbuild finds the projects of a .NET build, reads what they declare without running MSBuild, and gives them
// a package folder of their own.
//
// NuGet's settings and Directory.Build.props reach down the directory tree, so a build is every project below its
// root, whether or not a solution lists it.
package msbuild

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// The names of the files that list a project's packages.
const (
	LockName   = "packages.lock.json"
	ListName   = "packages.config"
	AssetsName = "project.assets.json"
)

// ProjectPatterns match the names of project files.
func ProjectPatterns() []string { return []string{"*.csproj", "*.fsproj", "*.vbproj"} }

func solutionPatterns() []string { return []string{"*.sln", "*.slnx"} }

// Manifests match the names of the files that make a directory the root of a build, or a member of one.
func Manifests() []string {
	return slices.Concat(ProjectPatterns(), solutionPatterns(), []string{ListName, LockName})
}

// A Tree is the directories of a build.
type Tree struct {
	fsys fs.FS
	// files has the base names in each directory.
	files map[string][]string
	// Dirs are in the order of a walk.
	Dirs []string
	// listed has the projects of the root's solutions.
	listed []string
}

// Walk returns nil if the directory is not the root of a build.
func Walk(fsys fs.FS) (*Tree, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil || !isRoot(fsys, entries) {
		return nil, err
	}
	t := &Tree{fsys: fsys, files: map[string][]string{}}
	for _, entry := range entries {
		if !entry.IsDir() && driver.MatchName(solutionPatterns(), entry.Name()) {
			text, err := splice.Read(fsys, entry.Name())
			if err != nil {
				return nil, err
			}
			t.listed = append(t.listed, projectsOf(text)...)
		}
	}
	return t, t.visit(".", entries)
}

// isRoot takes a configuration file alone only at the top of a repository, since one in a home directory is common.
func isRoot(fsys fs.FS, entries []fs.DirEntry) bool {
	return holds(entries, Manifests()) || holds(entries, nugetconfig.Names()) && standsAlone(fsys, ".")
}

// standsAlone reports whether a directory is a work tree, or has patches of its own.
func standsAlone(fsys fs.FS, dir string) bool {
	return slices.ContainsFunc([]string{".git", patch.VendorRoot, ".socket/manifest.json"}, func(name string) bool {
		_, err := fs.Stat(fsys, path.Join(dir, name))
		return err == nil
	})
}

func holds(entries []fs.DirEntry, patterns []string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return driver.MatchName(patterns, e.Name()) })
}

// projectsOf reads either form of a solution. Both quote each project's path.
func projectsOf(solution string) (paths []string) {
	for _, match := range regexp.MustCompile(`"([^"\r\n]+\.(?:cs|fs|vb)proj)"`).FindAllStringSubmatch(solution, -1) {
		paths = append(paths, slashed(match[1]))
	}
	return paths
}

func slashed(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

func (t *Tree) visit(dir string, entries []fs.DirEntry) error {
	t.Dirs = append(t.Dirs, dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			t.files[dir] = append(t.files[dir], entry.Name())
		}
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		below := path.Join(dir, entry.Name())
		isListed := slices.ContainsFunc(t.listed, func(name string) bool { return strings.HasPrefix(name, below+"/") })
		if !isListed && t.isOutput(dir, entry.Name()) {
			continue
		}
		inner, err := fs.ReadDir(t.fsys, below)
		if err != nil && isListed {
			return err
		}
		isPackage := holds(inner, []string{"*.nupkg"}) && !holds(inner, ProjectPatterns())
		isApart := holds(inner, []string{".git", ".socket"}) && standsAlone(t.fsys, below)
		if !isListed && (isPackage || isApart) {
			continue
		}
		if err := t.visit(below, inner); err != nil {
			return err
		}
	}
	return nil
}

// isOutput reports whether a directory is hidden, or is filled by a tool.
func (t *Tree) isOutput(parent, name string) bool {
	besideProject := len(t.Match(parent, ProjectPatterns()...)) > 0
	return name[0] == '.' || name == "node_modules" || name == "bin" || name == "obj" && besideProject
}

// Match returns the paths of a directory's files that fit the patterns.
func (t *Tree) Match(dir string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		for _, name := range t.files[dir] {
			if driver.MatchName([]string{pattern}, name) {
				paths = append(paths, path.Join(dir, name))
			}
		}
	}
	return paths
}

// All is Match in every directory.
func (t *Tree) All(patterns ...string) (paths []string) {
	for _, dir := range t.Dirs {
		paths = append(paths, t.Match(dir, patterns...)...)
	}
	return paths
}

// Locks returns a directory's lockfiles. One that is for a single project has its name.
func (t *Tree) Locks(dir string) []string { return t.Match(dir, LockName, "packages.*.lock.json") }

// Nearest returns the file of that name at or above a directory, or "".
func (t *Tree) Nearest(dir, name string) string {
	for ; ; dir = path.Dir(dir) {
		if slices.Contains(t.files[dir], name) {
			return path.Join(dir, name)
		}
		if dir == "." {
			return ""
		}
	}
}

// Miscased returns a file that only Windows and macOS take for one of the names, or "".
func (t *Tree) Miscased(dir string, names ...string) string {
	for _, have := range t.files[dir] {
		if strings.EqualFold(have, names[0]) && !slices.Contains(names, have) {
			return path.Join(dir, have)
		}
	}
	return ""
}

// IsRestoredAtRoot reports whether `dotnet restore` at the root takes a project in, or there is nothing to run it on.
func (t *Tree) IsRestoredAtRoot(project string) bool {
	if len(t.listed) > 0 {
		return slices.Contains(t.listed, project)
	}
	return path.Dir(project) == "." || len(t.Match(".", ProjectPatterns()...)) == 0
}
