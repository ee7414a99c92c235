// Package graph reads the three files that list a project's packages: the lockfile, the assets file that a restore
// leaves for the build, and packages.config.
package graph

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/xmlfile"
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
	for _, use := range g.Uses {
		if strings.EqualFold(use.Package.Name, id) {
			found = append(found, use.Package)
		}
	}
	return found
}

// Has reports whether the graph has a release.
func (g *Graph) Has(pkg ecosystems.Package) bool {
	return slices.ContainsFunc(g.Uses, func(use Use) bool { return release.Same(use.Package, pkg) })
}

func readJSON(fsys fs.FS, name string, versions ...int64) (*Graph, error) {
	text, err := jsonedit.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	if version := jsonedit.Get(text, "version"); !slices.Contains(versions, version.Int()) {
		return nil, diag.New(codes.LockUnread, "%s has version %q, which this program does not know",
			name, version.Raw).
			Fix("update socket-patch")
	}
	return &Graph{Path: name, Text: text, Direct: map[string][]release.Range{}, Needs: map[string][]Need{}}, nil
}

func (g *Graph) addDirect(id, asked string) {
	g.Direct[strings.ToLower(id)] = append(g.Direct[strings.ToLower(id)], release.Range(asked))
}

func (g *Graph) addNeeds(by string, node gjson.Result) {
	for id, asked := range node.Get("dependencies").ForEach {
		key := strings.ToLower(id.Str)
		g.Needs[key] = append(g.Needs[key], Need{By: by, Range: release.Range(asked.Str)})
	}
}

// ReadLock reads a packages.lock.json.
func ReadLock(fsys fs.FS, name string) (*Graph, error) {
	g, err := readJSON(fsys, name, 1, 2)
	if err != nil {
		return nil, err
	}
	for framework, nodes := range jsonedit.Get(g.Text, "dependencies").ForEach {
		for id, node := range nodes.ForEach {
			g.addNeeds(id.Str, node)
			if node.Get("type").Str == "Direct" {
				g.addDirect(id.Str, node.Get("requested").Str)
			}
			if node.Get("type").Str == "Project" {
				g.Sources = append(g.Sources, Source{Package: release.New(id.Str, "")})
			} else if resolved := node.Get("resolved"); resolved.Str != "" {
				g.Uses = append(g.Uses, Use{
					Package:   release.New(id.Str, resolved.Str),
					Framework: framework.Str,
					Resolved:  resolved,
					Hash:      node.Get("contentHash"),
				})
			}
		}
	}
	return g, nil
}

// ReadAssets reads a project.assets.json.
func ReadAssets(fsys fs.FS, name string) (*Graph, error) {
	g, err := readJSON(fsys, name, 3)
	if err != nil {
		return nil, err
	}
	members := map[string]gjson.Result{}
	for key, value := range jsonedit.Members(g.Text) {
		members[key] = value
	}
	for key, library := range members["libraries"].ForEach {
		id, version, _ := strings.Cut(key.Str, "/")
		if library.Get("type").Str == "package" {
			g.Uses = append(g.Uses, Use{Package: release.New(id, version)})
		} else {
			g.Sources = append(g.Sources, Source{Package: release.New(id, version), Path: library.Get("path").Str})
		}
	}
	for _, nodes := range members["targets"].ForEach {
		for key, node := range nodes.ForEach {
			g.addNeeds(strings.Replace(key.Str, "/", " ", 1), node)
		}
	}
	for _, framework := range members["project"].Get("frameworks").ForEach {
		for id, dependency := range framework.Get("dependencies").ForEach {
			g.addDirect(id.Str, dependency.Get("version").Str)
		}
	}
	g.Folders = pathsIn(members["packageFolders"])
	g.Feeds = pathsIn(members["project"].Get("restore.sources"))
	g.Project = strings.ReplaceAll(members["project"].Get("restore.projectPath").Str, `\`, "/")
	return g, nil
}

func pathsIn(object gjson.Result) (keys []string) {
	for key := range object.ForEach {
		keys = append(keys, key.Str)
	}
	return keys
}

// ReadList reads a packages.config.
func ReadList(fsys fs.FS, name string) (*Graph, error) {
	f, err := xmlfile.Read(fsys, name, "packages")
	if err != nil {
		return nil, err
	}
	g := &Graph{Path: name}
	for _, e := range f.Root.All("package") {
		if e.Attr("id") != "" && e.Attr("version") != "" {
			g.Uses = append(g.Uses, Use{Package: release.New(e.Attr("id"), e.Attr("version"))})
		}
	}
	return g, nil
}

// HasSource reports whether a project reference stands in for a package.
func (g *Graph) HasSource(id string) bool {
	return slices.ContainsFunc(g.Sources, func(s Source) bool { return strings.EqualFold(s.Package.Name, id) })
}
