// Package graph reads the three files that list a project's packages: the lockfile, the assets file that a restore
// leaves for the build, and packages.config.
package graph

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// A Graph is what one file says.
type Graph struct {
	Path, Text string
	// Uses has each release, in a lockfile once for each framework.
	Uses []Use
	// Direct has the ranges that the project asked for, and Needs those that its packages do, by id in lower case.
	Direct map[string][]release.Range
	Needs  map[string][]Need
	// Sources are the projects that the graph has in place of packages. A lockfile gives only their names.
	Sources []Source

	// The rest is an assets file's alone.

	// Folders are where the build looks for packages, in order, and Feeds where the restore did.
	Folders, Feeds []string
	// Project is the absolute path that the project file had.
	Project string
	// Failed is set if the restore could not get some package.
	Failed bool

	// byID has the indexes of Uses, by id in lower case.
	byID map[string][]int
}

// A Use is one place that names a release.
type Use struct {
	Package   ecosystems.Package
	Framework string
	// Resolved and Hash are a lockfile's values, with their places in the text.
	Resolved, Hash gjson.Result
}

// A Need is a dependency of a package or of another project.
type Need struct {
	By    string
	Range release.Range
}

// A Source is a project reference.
type Source struct {
	Package ecosystems.Package
	// Path leads from the project's directory to the other project's file.
	Path string
}

// Versions returns the releases of a package that the graph has.
func (g *Graph) Versions(id string) (found []ecosystems.Package) {
	for _, i := range g.byID[strings.ToLower(id)] {
		found = append(found, g.Uses[i].Package)
	}
	return found
}

// UsesOf returns the places that name a release.
func (g *Graph) UsesOf(pkg ecosystems.Package) (found []Use) {
	for _, i := range g.byID[strings.ToLower(pkg.Name)] {
		if release.Same(g.Uses[i].Package, pkg) {
			found = append(found, g.Uses[i])
		}
	}
	return found
}

// Has reports whether the graph has a release.
func (g *Graph) Has(pkg ecosystems.Package) bool { return len(g.UsesOf(pkg)) > 0 }

// HasSource reports whether a project reference stands in for a package.
func (g *Graph) HasSource(id string) bool {
	return slices.ContainsFunc(g.Sources, func(s Source) bool { return strings.EqualFold(s.Package.Name, id) })
}

func newGraph(name, text string) *Graph {
	return &Graph{
		Path: name, Text: text,
		Direct: map[string][]release.Range{}, Needs: map[string][]Need{}, byID: map[string][]int{},
	}
}

func (g *Graph) addUse(use Use) {
	id := strings.ToLower(use.Package.Name)
	g.byID[id] = append(g.byID[id], len(g.Uses))
	g.Uses = append(g.Uses, use)
}

func (g *Graph) addDirect(id, asked string) {
	g.Direct[strings.ToLower(id)] = append(g.Direct[strings.ToLower(id)], release.Range(asked))
}

func (g *Graph) addNeeds(by string, w *jsonedit.Walker) {
	w.Object(func(id string) {
		key := strings.ToLower(id)
		g.Needs[key] = append(g.Needs[key], Need{By: by, Range: release.Range(w.Value().Str)})
	})
}
