package npm

import (
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A crawl follows what Node could follow. Stores are entered through links
// and never listed, so their leftover entries are not found.
type crawl struct {
	paths
	project ecosystems.Project
	members func() driver.Patterns
	lock    func() map[string][]ecosystems.Entry // by name

	mu         sync.Mutex
	queue      []step
	seen       map[step]bool
	homes      map[string]bool   // the project's install directories
	stores     map[string]bool   // its virtual stores, where pnpm was told to move them
	sources    map[string]bool   // link targets that no installer made
	links      map[string]string // each link's real target
	spares     []string          // the stores' fallback directories
	found      []*installed
	failures   []*diag.Error
	nested     map[string]bool // the directories below that are projects of their own
	unsearched []*diag.Error   // warnings of directories that may not be entered
}

// installed is a package's directory. Its package.json may be broken, or may
// not say what it is.
type installed struct {
	dir    string
	pkg    ecosystems.Package
	broken *diag.Error
}

func (f *installed) named() bool { return f.broken == nil && f.pkg.Name != "" && f.pkg.Version != "" }

// A step is a visit to a path whose parent is real. None is made twice.
type step struct {
	kind stepKind
	name string
}

type stepKind int

const (
	searchStep  stepKind = iota // a directory of the project's own files
	homeStep                    // one of the project's install directories
	modulesStep                 // a directory of packages
	linkStep                    // a link to a package
	besideStep                  // a linked package, for its dependencies
	packageStep                 // an installed package
	sourceStep                  // the user's package
	spareStep                   // a link in a store's fallback directory
)

func (c *crawl) add(kind stepKind, name string) { c.addAll(step{kind, name}) }

func (c *crawl) addAll(steps ...step) {
	c.locked(func() {
		c.queue = slices.Grow(c.queue, len(steps))
		for _, s := range steps {
			if !c.seen[s] {
				c.seen[s] = true
				c.queue = append(c.queue, s)
			}
		}
	})
}

func (c *crawl) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// run takes the queued steps in parallel, and then the steps that they add.
func (c *crawl) run() {
	visits := [...]func(string){
		searchStep: c.search, homeStep: c.home, modulesStep: c.modules, linkStep: c.link,
		besideStep: c.beside, packageStep: c.pkg, sourceStep: c.source, spareStep: c.spareLink,
	}
	for len(c.queue) > 0 {
		steps := c.queue
		c.queue = nil
		parallel.Each(len(steps), parallel.Cores(), func(i int) { visits[steps[i].kind](steps[i].name) })
	}
}

// ok reports whether err is nil, and records it unless nothing is there.
func (c *crawl) ok(err error) bool {
	if err != nil && !absent(err) {
		c.fail(unreadable(err))
	}
	return err == nil
}

func (c *crawl) fail(problem *diag.Error) {
	c.locked(func() { c.failures = append(c.failures, problem) })
}

func unreadable(err error) *diag.Error {
	return diag.New(codes.InstallUnreadable, "cannot tell what is installed: %w", err).
		Fix("make it readable, or reinstall the project's packages")
}

func (c *crawl) modules(dir string) {
	entries, err := c.disk.ReadDir(dir)
	if !c.ok(err) {
		return
	}
	steps := make([]step, 0, len(entries))
	for _, e := range entries {
		name := join(dir, e.Name())
		switch first := e.Name()[0]; {
		case first == '.':
		case first == '@' && e.IsDir():
			steps = append(steps, step{modulesStep, name})
		case first == '@', e.Name() == nodeModules:
			c.enter(name)
		case e.IsDir():
			steps = append(steps, step{packageStep, name})
		case isLink(e.Type()):
			steps = append(steps, step{linkStep, name})
		}
	}
	c.addAll(steps...)
}

// enter visits a directory of packages that may be a link, or not be there.
func (c *crawl) enter(name string) {
	if dir, err := c.follow(name); c.ok(err) {
		c.add(modulesStep, dir)
	}
}

func (c *crawl) link(name string) {
	if dir, isSource, ok := c.resolve(name); ok {
		c.reach(dir, isSource)
	}
}

// resolve returns the directory that a link leads to. It is the user's source
// if the last link on the way, as `npm link` makes two, left node_modules. A
// link in the middle of the path is how a store entry moves elsewhere.
func (c *crawl) resolve(link string) (dir string, isSource, ok bool) {
	text, err := c.disk.ReadLink(link)
	if !c.ok(err) {
		return "", false, false
	}
	target := c.from(path.Dir(link), text)
	if dir, err = c.real(target); !c.ok(err) {
		return "", false, false
	}
	c.locked(func() { c.links[link] = dir })
	if inNodeModules(dir) {
		return dir, false, true
	}
	parent, err := c.real(path.Dir(target))
	return dir, !inNodeModules(target) || join(parent, path.Base(target)) != dir, c.ok(err)
}

func (c *crawl) reach(dir string, isSource bool) {
	if isSource {
		c.add(sourceStep, dir)
		return
	}
	c.add(packageStep, dir)
	c.add(besideStep, dir)
}

// beside visits the dependencies of a linked package. In a store entry they
// are all its neighbours; in another project, only those it asks for.
func (c *crawl) beside(dir string) {
	modules, _ := installedAs(dir)
	switch {
	case modules == "": // Yarn's ENTRY/package
		c.enter(join(path.Dir(dir), nodeModules))
	case isAbs(dir) && exists(c.disk, join(path.Dir(modules), "package.json")):
		c.needs(dir)
	default:
		c.add(modulesStep, modules)
	}
}

func (c *crawl) pkg(dir string) {
	c.identify(dir)
	c.enter(join(dir, nodeModules))
}

func (c *crawl) source(dir string) {
	c.locked(func() { c.sources[dir] = true })
	if isAbs(dir) {
		c.needs(dir)
	} else {
		c.add(homeStep, join(dir, nodeModules))
	}
	c.identify(dir)
}

// needs resolves the declared dependencies of a package outside the project.
func (c *crawl) needs(dir string) {
	m, _ := readManifest(c.disk, dir) // identify reports a failure
	for name := range m.needs() {
		if !patch.IsLocal(name) {
			continue
		}
		for parent := range upward(dir) {
			place := c.rel(path.Join(parent, nodeModules, name))
			if found, err := c.real(place); c.ok(err) {
				c.locked(func() { c.links[place] = found })
				c.reach(found, !inNodeModules(found))
				break
			}
		}
	}
}

func (c *crawl) identify(dir string) {
	f := &installed{dir: dir}
	err := disk.ReadChunks(c.disk, join(dir, "package.json"), f.readName)
	if err == nil && !f.named() { // they come late in a long file, or it is broken
		var m manifest
		m, err = readManifest(c.disk, dir)
		f.pkg, _ = m.release()
		if err == nil && !f.named() && !gjson.ValidBytes(m) {
			err = fmt.Errorf("%s is not JSON", join(dir, "package.json"))
		}
	}
	if err != nil && !absent(err) {
		f.broken = unreadable(err)
	}
	c.locked(func() { c.found = append(c.found, f) })
}

// readName takes the first chunk of a package.json, and wants no other.
func (f *installed) readName(start []byte) (more bool) {
	f.pkg, _ = newManifest(start).release()
	return false
}
