package npm

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// Copies returns the copies sorted by directory. With an error, it still
// returns those that it found.
func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	c := explore(p)
	slices.SortFunc(c.found, func(a, b *installed) int { return strings.Compare(a.dir, b.dir) })
	c.found = slices.CompactFunc(c.found, func(a, b *installed) bool { return a.dir == b.dir })
	owners := newOwners(c)
	copies := make([]ecosystems.Copy, 0, len(c.found))
	for _, f := range c.found {
		if f.broken == nil {
			copies = append(copies, owners.judge(*f))
		} else if !c.sources[f.dir] {
			copies = append(copies, c.guess(*f)...)
		}
	}
	c.checkPlugAndPlay(len(copies))
	if problem := c.worst(); problem != nil {
		return copies, problem
	}
	return copies, nil
}

// worst returns the failure to report, which is the same on every run.
func (c *crawl) worst() *diag.Error {
	if len(c.failures) == 0 {
		return nil
	}
	return slices.MinFunc(c.failures, func(a, b *diag.Error) int {
		return cmp.Or(cmp.Compare(mildness(a), mildness(b)), strings.Compare(a.Msg, b.Msg))
	})
}

// mildness keeps a warning from hiding an error.
func mildness(problem *diag.Error) int {
	return slices.Index([]string{yarnPnP, pnpmPnP, unsearched}, problem.Code)
}

func explore(p ecosystems.Project) *crawl {
	c := &crawl{
		paths: paths{disk: p.Disk, root: p.Root}, project: p,
		seen: map[step]bool{}, links: map[string]string{},
		homes: map[string]bool{}, stores: map[string]bool{}, sources: map[string]bool{},
	}
	c.members = sync.OnceValue(c.readMembers)
	c.lock = sync.OnceValue(c.readLock)
	if c.global() {
		for _, root := range c.globalRoots() {
			if dir, err := c.real(c.from(".", root)); c.ok(err) {
				c.add(homeStep, dir)
			}
		}
	} else {
		// The root's store must be known before the search comes upon it.
		c.home(nodeModules)
		c.seen[step{homeStep, nodeModules}] = true
		c.add(searchStep, ".")
	}
	for c.run(); len(c.spares) > 0; c.run() {
		for _, dir := range c.spares {
			if dir, err := c.real(dir); c.ok(err) {
				c.spare(dir)
			}
		}
		c.spares = nil
	}
	return c
}

func (c *crawl) global() bool { return c.project.Global || c.project.GlobalPrefix != "" }

func (c *crawl) readLock() map[string][]ecosystems.Entry {
	if c.global() {
		return nil
	}
	return index.By(c.project.Entries(), func(e ecosystems.Entry) string { return e.Package.Name })
}

// guess stands in for a package whose package.json is broken: it may be any
// version that is locked under its name. Patches for those are refused, and
// the rest go ahead. With no such version, nothing can be vouched for.
func (c *crawl) guess(f installed) []ecosystems.Copy {
	_, name := installedAs(f.dir)
	var copies []ecosystems.Copy
	for _, e := range c.lock()[name] {
		guess := ecosystems.Copy{Package: e.Package, Dir: f.dir, Why: f.broken}
		if !slices.Contains(copies, guess) {
			copies = append(copies, guess)
		}
	}
	if copies == nil {
		c.fail(f.broken)
	}
	return copies
}

const (
	yarnPnP = codes.YarnPnPUnsupported
	pnpmPnP = codes.PNPMPnPUnsupported
)

// checkPlugAndPlay reports packages that the loader takes from somewhere
// other than the copies found. pnpm's loader does use real directories.
func (c *crawl) checkPlugAndPlay(copies int) {
	loaders := []string{".pnp.cjs", ".pnp.js", ".pnp.loader.mjs"}
	i := slices.IndexFunc(loaders, func(name string) bool { return exists(c.disk, name) })
	if i < 0 || c.global() {
		return
	}
	switch {
	case exists(c.disk, "yarn.lock") || !exists(c.disk, "pnpm-lock.yaml"):
		c.fail(diag.New(yarnPnP, "%s loads packages from Yarn's zip archives, which cannot be patched in place", loaders[i]).
			Fix("use --mode hosted, or set nodeLinker: node-modules in .yarnrc.yml and run yarn install"))
	case copies == 0:
		c.fail(diag.New(pnpmPnP, "%s loads packages that are not in this project's virtual store", loaders[i]).
			Fix("run pnpm install, or use --mode hosted"))
	}
}
