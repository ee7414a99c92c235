package npm

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
)

// owners decides whose bytes each copy holds. Only a copy in one of the
// project's install directories is Private.
type owners struct {
	*crawl
	// locals holds the source directories that the lock names.
	locals map[lockkit.Release][]string
	mirror func() (*mirror, error)
}

func newOwners(c *crawl) *owners {
	o := &owners{crawl: c, locals: map[lockkit.Release][]string{}}
	o.mirror = sync.OnceValues(func() (*mirror, error) { return readMirror(c.disk) })
	if c.global() {
		return o
	}
	for _, e := range c.project.Entries() {
		if e.Origin != ecosystems.Local {
			continue
		}
		// A lock may know a directory by an alias, or without its version.
		dir := c.from(".", e.Location)
		m, _ := readManifest(c.disk, dir)
		pkg, named := m.release()
		if !named || e.Location == "" {
			pkg = e.Package
		}
		release := lockkit.ReleaseOf(pkg)
		o.locals[release] = append(o.locals[release], dir)
	}
	return o
}

func (o *owners) judge(f installed) ecosystems.Copy {
	c := ecosystems.Copy{Package: f.pkg, Dir: f.dir}
	home := o.homeOf(f.dir)
	if source, ok := o.sourceOf(f, home); ok {
		c.Owner = ecosystems.Source
		c.Why = diag.New(codes.FirstPartySource, "%s@%s is your own source in %s, not the published package", f.pkg.Name, f.pkg.Version, source).
			Fix("make the fix there, or depend on the published release")
		return c
	}
	shared, wanted := o.unshared(f.dir)
	project := o.nestedProjectOf(f.dir)
	switch entry, global := inGlobalStore(o.disk, shared); {
	case wanted:
		c.Owner, c.Home = ecosystems.Unshared, nodeModules
	case global:
		c.Why = diag.New(codes.SharedStore, "%s@%s is in %s, a store that other projects share", f.pkg.Name, f.pkg.Version, o.abs(entry.store)).
			Fix("run apply --unshare, or turn off %s and reinstall, or use --mode hosted or --mode vendored", entry.setting)
	case project != "":
		c.Why = diag.New(codes.SharedStore, "%s@%s is in %s, which belongs to the project in %s",
			f.pkg.Name, f.pkg.Version, f.dir, project).Fix("run socket-patch in %s, or add --recursive", project)
	case home == "":
		c.Why = diag.New(codes.SharedStore, "%s@%s is in %s, which is not one of this project's install directories and may be shared", f.pkg.Name, f.pkg.Version, o.abs(f.dir)).
			Fix("run socket-patch in the project that installed it, or reinstall it inside this one, or use --mode hosted or --mode vendored")
	default:
		c.Owner, c.Home = ecosystems.Private, home
	}
	return c
}

// unshared returns the directory in the store that dir is a copy of, or else
// dir. A package that was copied only for a dependency's sake goes back with
// that dependency, so it counts as shared until it is wanted itself.
func (o *owners) unshared(dir string) (shared string, wanted bool) {
	if !within(dir, mirrorDir) {
		return dir, false
	}
	m, err := o.mirror()
	if problem, ok := errors.AsType[*diag.Error](err); ok {
		o.fail(problem)
		return dir, false
	}
	return m.shared(dir), slices.Contains(m.Wanted, dir)
}

// nestedProjectOf returns the project below whose install holds dir, or "". Only
// a link leads the crawl there, so this project loads the copy and does not own it.
func (o *owners) nestedProjectOf(dir string) string {
	if len(o.nested) == 0 {
		return ""
	}
	project, _, ok := strings.Cut(dir, "/"+nodeModules+"/")
	if !ok || !o.nested[project] {
		return ""
	}
	// npm installs a linked directory's dependencies itself, whatever lock lies there.
	installedHere := func(e ecosystems.Entry) bool { return placeOf(e) == dir }
	_, name := installedAs(dir)
	if !exists(o.disk, join(project, ".socket")) && slices.ContainsFunc(o.lock()[name], installedHere) {
		return ""
	}
	return project
}

// homeOf returns the project's install directory that holds dir, or "".
func (o *owners) homeOf(dir string) string {
	home, outermost := "", ""
	for parent := range upward(dir) {
		if o.homes[parent] && parent != dir {
			home = parent
		}
		if path.Base(parent) == nodeModules {
			outermost = parent
			if len(o.stores) > 0 && o.stores[path.Dir(path.Dir(parent))] {
				home = path.Dir(path.Dir(parent))
			}
		}
	}
	// The search skips some installs that links lead to, as in Rush's common/temp.
	if home == "" && outermost != "" && !isAbs(dir) && !o.global() && exists(o.disk, join(path.Dir(outermost), "package.json")) {
		return outermost
	}
	return home
}

// sourceOf returns the user's directory that a package is, or was copied from.
func (o *owners) sourceOf(f installed, home string) (string, bool) {
	if home == "" && (o.sources[f.dir] || !isAbs(f.dir) && !inNodeModules(f.dir)) {
		return f.dir, true
	}
	locals := o.locals[lockkit.ReleaseOf(f.pkg)]
	if slices.Contains(locals, f.dir) {
		return f.dir, true
	}
	for _, source := range locals {
		if o.copiedFrom(f, source) {
			return source, true
		}
	}
	// With no lock to ask, pnpm's and Bun's name for the entry has to do.
	if !strings.Contains(f.dir, "@file+") {
		return "", false
	}
	if modules, _ := installedAs(f.dir); strings.Contains(modules, "@file+") && o.lock()[f.pkg.Name] == nil {
		_, source, _ := strings.Cut(path.Base(path.Dir(modules)), "@file+")
		source = strings.ReplaceAll(source, "+", "/")
		m, _ := readManifest(o.disk, o.from(".", source))
		pkg, _ := m.release()
		return source, pkg == f.pkg
	}
	return "", false
}

// copiedFrom tells the installer's copy of a source directory from the
// published release of the same name and version, by the best evidence there is.
func (o *owners) copiedFrom(f installed, source string) bool {
	modules, alias := installedAs(f.dir)
	parent := path.Dir(modules)
	if modules == "" {
		parent = path.Dir(f.dir)
	}
	dependent, err := readManifest(o.disk, parent)
	if entry := path.Base(parent); err != nil { // a store entry, named after its origin
		switch {
		case strings.Contains(entry, "file+"), strings.Contains(entry, "-file-"):
			return !strings.Contains(entry, ".socket+vendor")
		case strings.Contains(entry, "@"+f.pkg.Version), strings.Contains(entry, "-npm-"):
			return false
		}
	}
	published := func(e ecosystems.Entry) bool {
		return lockkit.Same(e.Package, f.pkg) && e.Origin != ecosystems.Local
	}
	if !slices.ContainsFunc(o.lock()[f.pkg.Name], published) {
		return !o.sources[source] || isPath(dependent.specifier(alias))
	}
	if spec := dependent.specifier(alias); spec != "" {
		return isPath(spec)
	}
	copied, _ := readManifest(o.disk, f.dir)
	original, _ := readManifest(o.disk, source)
	return !o.sources[source] && bytes.Equal(copied, original)
}

// isPath reports whether a dependency's specifier names a directory.
func isPath(spec string) bool {
	protocol, _, _ := strings.Cut(spec, ":")
	local := slices.Contains([]string{"file", "link", "portal", "workspace"}, protocol) || strings.IndexAny(spec, "./") == 0
	return local && !strings.HasSuffix(spec, ".tgz") && !strings.HasSuffix(spec, ".tar.gz")
}
