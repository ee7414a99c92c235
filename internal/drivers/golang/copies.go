package golang

import (
	"bytes"
	"io/fs"
	"path"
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
	f := finder{build: b, cache: cacheOf(p), vendored: b.vendorDir()}
	if b.isWorkspace() {
		b.resolve(f.cache)
	}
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
	cache    modCache
	vendored *vendorDir
	copies   []ecosystems.Copy
}

func (f *finder) addModule(m module.Version) {
	if r, ok := f.theirs(m); ok {
		if r.dir() != "" {
			f.add(m, r.dir(), ecosystems.Copy{Owner: ecosystems.Source, Why: f.obstacle(m)})
		} else {
			f.add(m, f.cache.dir(r.New), ecosystems.Copy{Owner: ecosystems.Shared, Why: f.obstacle(m)})
		}
		return
	}
	r, ok := f.ours(m)
	if !ok || r.isAgent() && f.staleCopy(r) != "" {
		if !f.add(m, f.cache.dir(m), ecosystems.Copy{Owner: ecosystems.Cached}) {
			f.addVendored(m, "")
		}
		return
	}
	f.add(m, f.cache.dir(m), ecosystems.Copy{Owner: ecosystems.Unused})
	if r.dir() != "" {
		return
	}
	why := diag.New("", "%s comes from the patch server through the module cache", m).
		Fix("keep it hosted, or roll it back first")
	hosted := f.cache.dir(r.New)
	switch cached := f.add(m, hosted, ecosystems.Copy{Owner: ecosystems.Shared, Why: why}); {
	case !cached:
		f.addVendored(m, "")
	case f.vendorLags(r, hosted):
		f.addVendored(m, lagReason(m))
	}
}

// addVendored adds m's part of vendor/, from which a project builds with an empty cache.
func (f *finder) addVendored(m module.Version, stale string) {
	if f.vendored.provides(m) {
		why := diag.New("", "%s is only in vendor/, which holds just part of it", m).
			Fix("run `go mod download %s` first", m.Path)
		f.add(m, path.Join(f.vendored.dir, m.Path), ecosystems.Copy{Owner: ecosystems.Shared, Why: why, Stale: stale})
	}
}

func (f *finder) addUnshared(r directive) {
	c := ecosystems.Copy{
		Package: packageOf(r.release()), Dir: r.dir(), Owner: ecosystems.Unshared, Stale: f.staleCopy(r),
	}
	if dir, err := f.fsys.RealPath(c.Dir); err == nil && dir != c.Dir {
		c.Why = linkedAway(c.Dir)
		c.Dir = dir
		c.Owner = ecosystems.Shared
	}
	f.copies = append(f.copies, c)
}

// staleCopy says why an agent-mode copy must be made again, if it must.
func (f *finder) staleCopy(r directive) string {
	mod, err := f.fsys.ReadFile(path.Join(r.dir(), goMod))
	if err != nil {
		return r.dir() + " is missing"
	}
	if bytes.Contains(mod, []byte("\r\n")) {
		published, err := f.cache.disk.ReadFile(f.cache.download(r.release(), ".mod"))
		if err == nil && !bytes.Contains(published, []byte("\r\n")) {
			return "git has converted the line ends in " + r.dir()
		}
	}
	return f.damage(r)
}

// add completes c and lists it, if dir exists.
func (f *finder) add(m module.Version, dir string, c ecosystems.Copy) bool {
	if dir == "" {
		return false
	}
	dir, err := f.fsys.RealPath(dir)
	if err == nil {
		c.Package = packageOf(m)
		c.Dir = dir
		f.copies = append(f.copies, c)
	}
	return err == nil
}

// globalCopies lists the whole module cache.
func globalCopies(p ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	cache := p.GlobalPrefix
	if cache == "" {
		cache = cacheOf(p).root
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
