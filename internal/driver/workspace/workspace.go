// Package workspace knows which directories belong to the workspace of npm,
// pnpm, Yarn, Bun, uv or Cargo.
package workspace

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Patterns are globs of member directories. One that begins with ! excludes.
type Patterns []string

// Match reports whether a directory, named from the root, is a member.
func (patterns Patterns) Match(dir string) (member bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			if negated {
				return false
			}
			member = true
		}
	}
	return member
}

// JavaScript returns the patterns of package.json and pnpm-workspace.yaml. A
// file that does not parse has none: whoever needs more of it reports that.
func JavaScript(fsys fs.FS) Patterns {
	var pnpm struct{ Packages Patterns }
	if data, err := fs.ReadFile(fsys, "pnpm-workspace.yaml"); err == nil {
		_ = yaml.Unmarshal(data, &pnpm)
	}
	text, _ := jsonedit.Read(fsys, "package.json")
	list := jsonedit.Get(text, "workspaces")
	if list.IsObject() {
		list = list.Get("packages")
	}
	for _, pattern := range list.Array() {
		pnpm.Packages = append(pnpm.Packages, pattern.Str)
	}
	return pnpm.Packages
}

func fromTOML(fsys fs.FS, name string) Patterns {
	type table struct{ Members, Exclude []string }
	var file struct {
		Workspace table
		Tool      struct{ UV struct{ Workspace table } }
	}
	if text, err := splice.Read(fsys, name); err == nil {
		_ = toml.Unmarshal([]byte(strings.TrimPrefix(text, splice.BOM)), &file)
	}
	cargo, uv := file.Workspace, file.Tool.UV.Workspace
	patterns := slices.Concat(cargo.Members, uv.Members)
	for _, pattern := range slices.Concat(cargo.Exclude, uv.Exclude) {
		patterns = append(patterns, "!"+pattern)
	}
	return patterns
}

// Members returns the directories that match and have a package.json.
func Members(fsys fs.FS, patterns Patterns) (members []string, err error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch dir := path.Dir(name); {
		case err != nil && (name == "." || patterns.Match(name)):
			return err
		case entry.IsDir() && slices.Contains([]string{"node_modules", ".git", ".socket"}, entry.Name()):
			return fs.SkipDir
		case entry.Name() == "package.json" && dir != "." && patterns.Match(dir):
			members = append(members, dir)
		}
		return nil
	})
	return members, err
}

// Root returns the root of the workspace that has dir for a member, or "".
// A directory with a lockfile is a project of its own, whatever lies above.
func Root(dir string) string {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	locks := []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
		"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "requirements.txt", "Cargo.lock", "go.mod"}
	if slices.ContainsFunc(locks, has) {
		return ""
	}
	for root := filepath.Dir(dir); root != filepath.Dir(root); root = filepath.Dir(root) {
		member, _ := filepath.Rel(root, dir) // dir is below root
		fsys, member := os.DirFS(root), filepath.ToSlash(member)
		if has("package.json") && JavaScript(fsys).Match(member) ||
			has("pyproject.toml") && fromTOML(fsys, "pyproject.toml").Match(member) ||
			has("Cargo.toml") && fromTOML(fsys, "Cargo.toml").Match(member) {
			return root
		}
	}
	return ""
}
