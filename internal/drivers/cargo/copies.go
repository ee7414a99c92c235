package cargo

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	if p.Global {
		return globalCopies(p), nil
	}
	if !exists(p.Disk, manifestName) && !exists(p.Disk, lockName) {
		return nil, nil
	}
	s, err := readSettings(p)
	if err != nil {
		return nil, err
	}
	loaded := s.vendorDir(p.Root)
	// Without settings, vendor/ may still be chosen on the command line.
	tree := treeCopies(p, cmp.Or(loaded, "vendor"))
	return append(tree, cacheCopies(p, loaded != "", tree)...), nil
}

func exists(fsys ecosystems.FS, name string) bool {
	_, err := fsys.Stat(name)
	return err == nil
}

// crateIn returns what the manifest in dir describes, or the zero Package.
func crateIn(fsys fs.FS, dir string) ecosystems.Package {
	m, err := tomledit.Read(fsys, path.Join(dir, manifestName))
	if err != nil || m.Str("package", "name") == "" || m.Str("package", "version") == "" {
		return ecosystems.Package{}
	}
	return identify(m.Get("package"))
}

// findIn returns pkg's place in a directory that `cargo vendor` wrote, or "".
func findIn(fsys ecosystems.FS, dir string, pkg ecosystems.Package) string {
	for _, name := range []string{pkg.Name, dirName(pkg)} {
		if same(crateIn(fsys, path.Join(dir, name)), pkg) {
			return path.Join(dir, name)
		}
	}
	return ""
}

// cratesIn lists the crates in dir. Those that really lie there are Private.
func cratesIn(fsys ecosystems.FS, dir string) (copies []ecosystems.Copy) {
	dir, _ = fsys.RealPath(dir)
	children, _ := fsys.ReadDir(dir) // no directory, no crates
	for _, child := range children {
		place, err := fsys.RealPath(path.Join(dir, child.Name()))
		c := ecosystems.Copy{Package: crateIn(fsys, place), Dir: place, Home: dir, Owner: ecosystems.Private}
		if err != nil || c.Package.Name == "" || strings.HasPrefix(child.Name(), ".") {
			continue
		}
		if child.IsDir() {
			copies = append(copies, c)
		} else if path.Dir(place) != dir {
			copies = append(copies, shared(c))
		}
	}
	return copies
}

func shared(c ecosystems.Copy) ecosystems.Copy {
	c.Owner = ecosystems.Shared
	c.Why = diag.New("", "%s is in %s, which other projects may build from", c.Package, c.Dir).
		Fix("use --mode vendored or --mode hosted, or run `cargo vendor` and add the settings that it prints; --global patches the cache for every project")
	return c
}

// treeCopies lists the locked crates in a directory that `cargo vendor` wrote.
func treeCopies(p ecosystems.Project, dir string) (copies []ecosystems.Copy) {
	found := cratesIn(p.Disk, dir)
	entries := map[ecosystems.Package]ecosystems.Entry{}
	for _, e := range p.Entries() {
		if _, twice := entries[e.Package]; !twice || e.Origin == ecosystems.Registry {
			entries[e.Package] = e
		}
	}
	for _, c := range found {
		e, locked := entries[c.Package]
		switch {
		case !locked && len(entries) > 0:
			continue
		case e.Origin == ecosystems.Local || e.Origin == ecosystems.Foreign:
			c.Owner, c.Why = ecosystems.Source, diag.New("", "%s is your own choice of %s, not the published one", c.Dir, c.Package)
		case e.Origin == ecosystems.Vendored, e.Origin == ecosystems.Hosted && e.Integrity != "sha256:"+archiveChecksum(p.Disk, c.Dir):
			c.Owner = ecosystems.Unused
		case !patch.IsLocal(c.Dir):
			c = shared(c)
		}
		copies = append(copies, c)
	}
	return copies
}

// A cache is one registry's part of $CARGO_HOME/registry.
type cache struct {
	fsys       ecosystems.FS
	root, name string
	download   string // the "dl" of its index
}

func caches(p ecosystems.Project) (list []cache) {
	root := path.Join(home(p), "registry")
	children, _ := p.Disk.ReadDir(path.Join(root, "src")) // nothing fetched, nothing cached
	for _, child := range children {
		c := cache{fsys: p.Disk, root: root, name: child.Name()}
		config, _ := jsonedit.Read(p.Disk, c.path("index", "config.json"))
		c.download = jsonedit.Get(config, "dl").Str
		list = append(list, c)
	}
	return list
}

func (c cache) path(part, name string) string { return path.Join(c.root, part, c.name, name) }

// isOf reports whether the cache may be of this index: its name begins with the host.
func (c cache) isOf(index string) bool {
	u, err := url.Parse(strings.TrimPrefix(index, "sparse+"))
	return err == nil && strings.HasPrefix(c.name, u.Hostname()+"-")
}

func (c cache) servesPatch() bool {
	return strings.Contains(c.download, "/patch/") || strings.Contains(c.download, "/patch-registry/")
}

// fetched reports whether the cache's crate is the one that e locks. Only its
// checksum tells: the directory is named by a hash that changes with cargo.
func (c cache) fetched(e ecosystems.Entry) bool {
	archive, err := c.fsys.ReadFile(c.path("cache", dirName(e.Package)+".crate"))
	return err == nil && patch.Satisfies(archive, e.Integrity)
}

// cacheCopies lists the locked crates in the registry cache.
func cacheCopies(p ecosystems.Project, replaced bool, tree []ecosystems.Copy) (copies []ecosystems.Copy) {
	entries := p.Entries()
	for _, cache := range caches(p) {
		byDir := map[string]ecosystems.Copy{}
		for _, e := range entries {
			if e.Origin == ecosystems.Local || e.Origin == ecosystems.Foreign || checkCoordinates(e.Package) != nil {
				continue
			}
			dir, err := p.Disk.RealPath(cache.path("src", dirName(e.Package)))
			c := ecosystems.Copy{Package: e.Package, Dir: dir, Owner: ecosystems.Unused}
			holds := func(t ecosystems.Copy) bool { return t.Package == e.Package && t.Owner != ecosystems.Unused }
			inTree := replaced && slices.ContainsFunc(tree, holds)
			switch {
			case err != nil:
			case e.Origin == ecosystems.Hosted && !inTree && cache.fetched(e):
				byDir[dir] = shared(c)
			case cache.servesPatch():
			case e.Origin == ecosystems.Registry && !replaced:
				byDir[dir] = shared(c)
			case byDir[dir].Dir == "":
				byDir[dir] = c
			}
		}
		for _, c := range byDir {
			copies = append(copies, c)
		}
	}
	slices.SortFunc(copies, func(a, b ecosystems.Copy) int { return strings.Compare(a.Dir, b.Dir) })
	return copies
}

func globalCopies(p ecosystems.Project) (copies []ecosystems.Copy) {
	if p.GlobalPrefix != "" {
		return cratesIn(p.Disk, p.GlobalPrefix)
	}
	for _, c := range caches(p) {
		if !c.servesPatch() {
			copies = append(copies, cratesIn(p.Disk, c.path("src", ""))...)
		}
	}
	return copies
}
