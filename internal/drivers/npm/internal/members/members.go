// Package members finds the members of a JavaScript workspace.
package members

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Patterns returns the patterns of package.json and pnpm-workspace.yaml. A
// file that does not parse has none: whoever needs more of it reports that.
func Patterns(fsys fs.FS) driver.Patterns {
	var pnpm struct{ Packages driver.Patterns }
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

// Dirs returns the directories that match and have a package.json.
func Dirs(fsys fs.FS, patterns driver.Patterns) (dirs []string, err error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch dir := path.Dir(name); {
		case err != nil && (name == "." || patterns.Match(name)):
			return err
		case entry.IsDir() && slices.Contains([]string{"node_modules", ".git", ".socket"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() && name != "." && !mayHold(patterns, name):
			return fs.SkipDir
		case entry.Name() == "package.json" && dir != "." && patterns.Match(dir):
			dirs = append(dirs, dir)
		}
		return nil
	})
	return dirs, err
}

// mayHold reports whether dir, or anything below it, can match.
func mayHold(patterns driver.Patterns, dir string) bool {
	depth := strings.Count(dir, "/") + 1
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parts := strings.Split(path.Clean(pattern), "/")
		start := path.Join(parts[:min(depth, len(parts))]...)
		return strings.Contains(start, "{") || doublestar.MatchUnvalidated(start, dir) ||
			strings.Contains(start, "**") && !strings.HasPrefix(pattern, "!")
	})
}
