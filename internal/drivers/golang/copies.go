package golang

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
)

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	if p.Global {
		return globalCopies(p)
	}
	b, err := load(p.Disk, p.Root)
	if b == nil || err != nil {
		return nil, err
	}
	f := finder{build: b, cache: cacheDir(p), vendored: b.vendorList()}
	for _, m := range b.modules() {
		f.addModule(m)
	}
	for _, r := range b.main.directives {
		if r.isOurs() && r.isAgent() {
			f.addUnshared(r)
		}
	}
	return f.copies, nil
}

type finder struct {
	*build
	cache    string
	vendored map[module.Version]*vendorModule
	copies   []ecosystems.Copy
}

func (f *finder) addModule(m module.Version) {
	if r, ok := f.theirs(m); ok {
		if r.dir() != "" {
			f.add(m, r.dir(), ecosystems.Source, f.obstacle(m))
		} else {
			f.add(m, f.cached(r.New), ecosystems.Shared, f.obstacle(m))
		}
		return
	}
	r, ok := f.ours(m.Path)
	if !ok || r.Old != m || r.isAgent() && !f.isDir(r.dir()) {
		f.addLoaded(m, m, ecosystems.Cached)
		return
	}
	f.add(m, f.cached(m), ecosystems.Unused, nil)
	if r.dir() == "" {
		f.addLoaded(m, r.New, ecosystems.Shared)
	}
}

// addLoaded adds the copy of source that stands for m. A project with a
// vendor/ may build with an empty cache.
func (f *finder) addLoaded(m, source module.Version, owner ecosystems.Owner) {
	var why *ecosystems.Problem
	if owner == ecosystems.Shared {
		why = diag.New("", "%s comes from the patch server through the module cache", m).Fix("keep it hosted, or roll it back first")
	}
	if f.add(m, f.cached(source), owner, why) {
		return
	}
	if listed := f.vendored[m]; listed != nil && len(listed.packages) > 0 {
		why = diag.New("", "%s is only in vendor/, which holds just part of it", m).Fix("run `go mod download %s` first", m.Path)
		f.add(m, path.Join("vendor", m.Path), ecosystems.Shared, why)
	}
}

func (f *finder) addUnshared(r directive) {
	c := ecosystems.Copy{Package: packageOf(r.Old), Dir: r.dir(), Owner: ecosystems.Unshared, Stale: f.stale(r)}
	switch dir, err := f.fsys.RealPath(c.Dir); {
	case err != nil:
		c.Stale = c.Dir + " is missing; run `socket-patch apply`"
	case dir != c.Dir:
		c.Why = linkedAway(c.Dir)
		c.Dir, c.Owner = dir, ecosystems.Shared
	}
	f.copies = append(f.copies, c)
}

func (f *finder) add(m module.Version, dir string, owner ecosystems.Owner, why *ecosystems.Problem) bool {
	dir, err := f.fsys.RealPath(dir)
	if err == nil {
		f.copies = append(f.copies, ecosystems.Copy{Package: packageOf(m), Dir: dir, Owner: owner, Why: why})
	}
	return err == nil
}

func (f *finder) isDir(name string) bool {
	info, err := f.fsys.Stat(name)
	return err == nil && info.IsDir()
}

// cached returns where the cache would have m, or "". The go command marks a
// module that it has not finished unpacking.
func (f *finder) cached(m module.Version) string {
	name, version, err := escape(m)
	if err != nil {
		return ""
	}
	if _, err := f.fsys.Lstat(path.Join(f.cache, "cache/download", name, "@v", version+".partial")); err == nil {
		return ""
	}
	return path.Join(f.cache, name+"@"+version)
}

// goEnv asks outside the project, whose go.mod could start a toolchain download.
func goEnv(p ecosystems.Project, name string) string {
	value := p.Getenv(name)
	if value == "" {
		value, _ = p.Ask("go", "-C", "/", "env", name) // Go need not be installed
	}
	return value
}

func cacheDir(p ecosystems.Project) string {
	dir := goEnv(p, "GOMODCACHE")
	if dir == "" {
		gopath, _, _ := strings.Cut(p.Getenv("GOPATH"), string(filepath.ListSeparator))
		home := cmp.Or(p.Getenv("HOME"), p.Getenv("USERPROFILE"))
		dir = filepath.Join(cmp.Or(gopath, filepath.Join(home, "go")), "pkg", "mod")
	}
	return path.Clean(filepath.ToSlash(dir))
}

// globalCopies lists the whole module cache.
func globalCopies(p ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	cache := p.GlobalPrefix
	if cache == "" {
		cache = cacheDir(p)
	}
	if cache, _ = p.Disk.RealPath(cache); cache == "" {
		return nil, nil
	}
	err := fs.WalkDir(p.Disk, cache, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || dir == cache || !entry.IsDir() {
			return err
		}
		name, version, isModule := strings.Cut(strings.TrimPrefix(dir, cache+"/"), "@")
		name, nameErr := module.UnescapePath(name)
		version, versionErr := module.UnescapeVersion(version)
		if nameErr == nil && versionErr == nil {
			pkg := ecosystems.NewPackage(purlType, name, version)
			copies = append(copies, ecosystems.Copy{Package: pkg, Dir: dir, Home: cache, Owner: ecosystems.Private})
		}
		// Every module's path starts with a host name.
		if isModule || path.Dir(dir) == cache && !strings.Contains(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
	return copies, err
}
