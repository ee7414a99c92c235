package jsr

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A project is what the root's config and lock say.
type project struct {
	config config
	lock   lock
	links  []link
	linked map[ecosystems.Package]bool
	// own are the user's packages, which Deno prefers to the registry's.
	own []ownPackage
}

// An ownPackage is a member of the workspace, or a directory that the user has linked.
type ownPackage struct {
	pkg ecosystems.Package
	dir string
}

func load(fsys fs.FS) (*project, error) {
	c, err := readConfig(fsys, ".", configNames)
	if err != nil {
		return nil, err
	}
	l, err := readLock(fsys, c.lockName())
	if err != nil {
		return nil, err
	}
	ours, theirs := c.links()
	p := &project{config: c, lock: l, links: ours, linked: map[ecosystems.Package]bool{}}
	for _, l := range ours {
		p.linked[l.pkg] = true
	}
	for _, dir := range append([]string{"."}, theirs...) {
		p.findOwn(fsys, dir)
	}
	return p, nil
}

// findOwn adds the package in a directory, and those of its workspace. What
// cannot be read is no package here: Deno stops on it and says so.
func (p *project) findOwn(fsys fs.FS, root string) {
	dirs := []string{root}
	top, _ := readConfig(fsys, root, configNames)
	for _, pattern := range top.members() {
		dirs = append(dirs, expand(fsys, path.Join(root, pattern))...)
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		c, _ := readConfig(fsys, dir, configNames)
		excluded := dir != root && root == "." && !top.members().Match(dir)
		if pkg, ok := c.declares(); ok && pkg.Version != "" && !excluded {
			p.own = append(p.own, ownPackage{pkg: pkg, dir: dir})
		}
	}
}

func expand(fsys fs.FS, pattern string) []string {
	if !strings.Contains(pattern, "*") {
		return []string{pattern}
	}
	dirs, _ := doublestar.Glob(fsys, pattern, doublestar.WithNoFollow())
	return slices.DeleteFunc(dirs, func(dir string) bool { return strings.Contains(dir, "node_modules/") })
}

func (p *project) isLinked(pkg ecosystems.Package) bool { return p.linked[pkg] }

func (p *project) isOwn(pkg ecosystems.Package) bool {
	return slices.ContainsFunc(p.own, func(o ownPackage) bool { return o.pkg == pkg })
}

// entries has each release once, with the origin that Deno would load it from.
func (p *project) entries() (all []ecosystems.Entry) {
	for _, e := range p.lock.entries() {
		if !p.isLinked(e.Package) && !p.isOwn(e.Package) {
			all = append(all, e)
		}
	}
	key := p.config.linksKey()
	for _, l := range p.links {
		e := ecosystems.Entry{
			Package: l.pkg, File: p.config.name, Key: key,
			Origin: ecosystems.Vendored, UUID: patch.VendoredUUID(l.dir), Location: l.dir,
		}
		if p.lock.document != nil && !p.lock.listsLink(l.pkg) {
			e.Stale = p.lock.name + " does not list the link, so a frozen run fails"
		}
		all = append(all, e)
	}
	for _, o := range p.own {
		if o.dir != "." || p.lock.lists(o.pkg) {
			all = append(all, ecosystems.Entry{
				Package: o.pkg, File: p.config.name, Key: o.dir, Origin: ecosystems.Local, Location: o.dir,
			})
		}
	}
	return all
}

// format is the config together with the lock.
type format struct{}

func (format) Flavor() string { return "deno" }

func (format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	p, err := load(fsys)
	if err != nil {
		return nil, diag.New(diag.Code(err, codes.LockUnread), "%w", err)
	}
	if p.lock.document == nil && len(p.links) == 0 {
		return nil, nil
	}
	read := &ecosystems.Lock{Entries: p.entries(), Opaque: p.lock.tooNew()}
	for _, doc := range []*document{p.lock.document, p.config.document} {
		if doc != nil {
			read.Files = append(read.Files, doc.name)
		}
	}
	return read, nil
}
