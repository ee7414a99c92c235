package npm

import (
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/source/javascript"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func porting() driver.Porting {
	return driver.Porting{
		Language: func(driver.Registry, ecosystems.Tree) *source.Language { return javascript.Language() },
		Needs: func(files ecosystems.Tree) map[string]string {
			return newManifest(files["package.json"].Data).needs()
		},
		Entrypoints: entrypoints,
		Asks:        asks,
	}
}

// entrypoints has what Node.js and bundlers start from.
func entrypoints(files ecosystems.Tree) (names []string) {
	m := newManifest(files["package.json"].Data)
	paths := stringsIn(m.get("main"))
	if len(paths) == 0 {
		paths = []string{"index"}
	}
	for _, field := range []string{"exports", "module", "browser", "bin"} {
		paths = append(paths, stringsIn(m.get(field))...)
	}
	for _, entry := range paths {
		for _, name := range javascript.Files(entry) {
			if _, ok := files[name]; ok {
				names = append(names, name)
			}
		}
		before, after, isPattern := strings.Cut(entry, "*")
		for name := range maps.Keys(files) {
			if isPattern && strings.HasPrefix(name, before) && strings.HasSuffix(name, after) {
				names = append(names, name)
			}
		}
	}
	return names
}

// asks reads the installed packages' manifests and, where npm made it, the lock.
func asks(p ecosystems.Project, copies []ecosystems.Copy, name string) (ranges []string) {
	note := func(m gjson.Result, fields ...string) {
		for _, field := range append(fields, "dependencies", "optionalDependencies", "peerDependencies") {
			if spec := m.Get(field).Map()[name]; spec.Type == gjson.String {
				ranges = append(ranges, spec.Str)
			}
		}
	}
	read := func(dir string) gjson.Result {
		text, _ := jsonedit.Read(p.Disk, path.Join(dir, "package.json")) // then it asks for nothing
		return jsonedit.Get(text)
	}
	lock, err := jsonedit.Read(p.Disk, "package-lock.json")
	if err != nil && len(copies) == 0 {
		return nil
	}
	for _, entry := range jsonedit.Members(jsonedit.Get(lock, "packages").Raw) {
		note(entry, "devDependencies")
	}
	for _, c := range copies {
		note(read(c.Dir))
	}
	note(read("."), "devDependencies", "overrides", "resolutions", "pnpm.overrides")
	patterns := members.Patterns(p.Disk)
	for _, pattern := range patterns {
		_ = doublestar.GlobWalk(p.Disk, path.Clean(pattern), func(dir string, _ fs.DirEntry) error {
			if path.Base(dir) == nodeModules {
				return fs.SkipDir
			}
			note(read(dir), "devDependencies")
			return nil
		})
	}
	return ranges
}
