package golang

import (
	"go/version"
	"maps"
	"path"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// A graph is minimal version selection, over the go.mod files that the go
// command has left in the module cache. The main modules alone do not tell the
// result: in a workspace, one member's dependency may raise another's.
type graph struct {
	*build
	cache     modCache
	members   map[string]bool // the paths of the main modules
	excluded  map[module.Version]bool
	summaries map[module.Version]summary
	visited   map[visit]bool
	highest   map[string]string
	// unread has the modules whose go.mod is not to be found.
	unread []module.Version
}

// A summary is what selection needs of a go.mod.
type summary struct {
	requires []module.Version
	// complete is set from Go 1.17 on, when a go.mod lists indirect dependencies too.
	complete bool
}

// A depth is how far below a module the go command reads.
type depth int

const (
	itself depth = iota // further only if its go.mod is not complete
	children
	everything
)

type visit struct {
	module module.Version
	depth  depth
}

// resolve corrects the selected versions by what the dependencies require, and
// returns the modules whose requirements could not be read.
func (b *build) resolve(cache modCache) (unread []module.Version) {
	g := &graph{
		build: b, cache: cache,
		members: map[string]bool{}, excluded: map[module.Version]bool{},
		summaries: map[module.Version]summary{}, visited: map[visit]bool{}, highest: map[string]string{},
	}
	for _, f := range b.files {
		g.members[f.modulePath] = true
		for _, exclude := range f.excludes {
			g.excluded[exclude.Mod] = true
		}
	}
	var roots []module.Version
	for _, f := range b.files {
		own := g.summarise(f.goVersion, f.requires)
		g.follow(own, children)
		roots = append(roots, own.requires...)
	}
	if b.isWorkspace() {
		g.followUpgrades(roots)
	}
	for name, selected := range b.selected {
		// With all of the graph read, a guess from go.work.sum gives way to it.
		exact := len(g.unread) == 0 && b.isWorkspace() && g.highest[name] != ""
		if exact || semver.Compare(g.highest[name], selected) > 0 {
			b.selected[name] = g.highest[name]
		}
	}
	return g.unread
}

func (g *graph) follow(s summary, d depth) {
	next := itself
	if d == everything || !s.complete {
		next = everything
	}
	for _, m := range s.requires {
		if semver.Compare(m.Version, g.highest[m.Path]) > 0 {
			g.highest[m.Path] = m.Version
		}
		if d != itself || !s.complete {
			g.visit(m, next)
		}
	}
}

func (g *graph) visit(m module.Version, d depth) {
	if key := (visit{module: m, depth: d}); !g.visited[key] {
		g.visited[key] = true
		g.follow(g.summary(m), d)
	}
}

// followUpgrades reads on below each module that the workspace has raised past
// what a member lists, since no member's go.mod accounts for that version.
func (g *graph) followUpgrades(roots []module.Version) {
	raised := map[string]bool{}
	for {
		requirements := slices.Clone(roots)
		var pending []module.Version
		for _, name := range slices.Sorted(maps.Keys(raised)) {
			m := module.Version{Path: name, Version: g.highest[name]}
			if g.visited[visit{module: m, depth: children}] {
				requirements = append(requirements, g.summary(m).requires...)
			} else {
				pending = append(pending, m)
			}
		}
		for _, r := range requirements {
			if r.Version != g.highest[r.Path] && !raised[r.Path] && !g.members[r.Path] {
				raised[r.Path] = true
				pending = append(pending, module.Version{Path: r.Path, Version: g.highest[r.Path]})
			}
		}
		if len(pending) == 0 {
			return
		}
		for _, m := range pending {
			g.visit(m, children)
		}
	}
}

func (g *graph) summary(m module.Version) summary {
	s, known := g.summaries[m]
	if known {
		return s
	}
	s.complete = true
	if parsed := g.readGoMod(m); parsed != nil {
		s = g.summarise(goVersionOf(parsed), parsed.Require)
	} else if !g.members[m.Path] {
		g.unread = append(g.unread, m)
	}
	g.summaries[m] = s
	return s
}

func (g *graph) summarise(goVersion string, requires []*modfile.Require) summary {
	s := summary{complete: atLeast(goVersion, "1.17")}
	for _, r := range requires {
		if !g.excluded[r.Mod] {
			s.requires = append(s.requires, r.Mod)
		}
	}
	return s
}

// readGoMod returns nil if it cannot. Until a patched module is at hand, the
// published one speaks for it.
func (g *graph) readGoMod(m module.Version) *modfile.File {
	names := []string{g.cache.download(m, ".mod")}
	if r, ok := g.find(m.Path, func(r directive) bool { return r.covers(m) }); ok {
		if !r.isOurs() {
			names = nil
		}
		name := g.cache.download(r.New, ".mod")
		if r.dir() != "" {
			name = path.Join(r.dir(), goMod)
		}
		names = append([]string{name}, names...)
	}
	for _, name := range names {
		disk := g.fsys
		if path.IsAbs(name) {
			disk = g.cache.disk // a transaction need not keep watch over these
		}
		if data, err := disk.ReadFile(name); err == nil {
			parsed, _ := modfile.ParseLax(name, data, nil) // nil if it is malformed
			return parsed
		}
	}
	return nil
}

func goVersionOf(f *modfile.File) string {
	if f == nil || f.Go == nil {
		return ""
	}
	return f.Go.Version
}

func atLeast(goVersion, least string) bool { return version.Compare("go"+goVersion, "go"+least) >= 0 }
