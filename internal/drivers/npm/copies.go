package npm

import (
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
)

// Copies has one error for all that a survey tells apart. With it, it still
// returns the copies that it found.
func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	found, err := survey(p)
	switch {
	case err != nil:
	case found.InArchives != nil:
		err = found.InArchives
	case len(found.Warnings) > 0:
		err = found.Warnings[0]
	}
	return found.Copies, err
}

// copies judges what the crawl has found.
func (c *crawl) copies() []ecosystems.Copy {
	slices.SortFunc(c.found, func(a, b *installed) int { return strings.Compare(a.dir, b.dir) })
	c.found = slices.CompactFunc(c.found, func(a, b *installed) bool { return a.dir == b.dir })
	owners := newOwners(c)
	var misplaced []ecosystems.Copy
	var beside sync.WaitGroup
	beside.Go(func() { misplaced = owners.misplaced() })
	copies := make([]ecosystems.Copy, 0, len(c.found))
	for _, f := range c.found {
		switch {
		case f.named():
			copies = append(copies, owners.judge(*f))
		case f.broken != nil && !c.sources[f.dir]:
			copies = append(copies, c.guess(*f)...)
		}
	}
	beside.Wait()
	if len(misplaced) > 0 {
		copies = append(copies, misplaced...)
		slices.SortStableFunc(copies, func(a, b ecosystems.Copy) int { return strings.Compare(a.Dir, b.Dir) })
	}
	return copies
}

// failure returns the one to report, or nil.
func (c *crawl) failure() *diag.Error {
	if len(c.failures) == 0 {
		return nil
	}
	return inOrder(c.failures)[0]
}

// inOrder sorts problems that were met in parallel, so that every run says the same.
func inOrder(problems []*diag.Error) []*diag.Error {
	slices.SortFunc(problems, func(a, b *diag.Error) int { return strings.Compare(a.Msg, b.Msg) })
	return problems
}

func explore(p ecosystems.Project) *crawl {
	c := &crawl{
		paths: paths{disk: p.Disk, root: p.Root}, project: p,
		seen: map[step]bool{}, links: map[string]string{},
		homes: map[string]bool{}, stores: map[string]bool{}, sources: map[string]bool{},
		nested: map[string]bool{},
	}
	c.members = sync.OnceValue(func() driver.Patterns { return members.Patterns(c.disk) })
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
