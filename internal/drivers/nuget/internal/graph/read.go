package graph

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/xmlfile"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// readJSON passes over a file once, since a solution has megabytes of them. member sees each but "version".
func readJSON(
	fsys fs.FS, name string, versions []int64, member func(g *Graph, key string, w *jsonedit.Walker),
) (*Graph, error) {
	text, err := splice.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	g := newGraph(name, text)
	var version gjson.Result
	err = jsonedit.Walk(name, text, func(w *jsonedit.Walker) {
		w.Object(func(key string) {
			if key == "version" {
				version = w.Value()
			} else {
				member(g, key, w)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	if !slices.Contains(versions, version.Int()) {
		return nil, diag.New(codes.LockUnread, "%s has version %q, which this program does not know",
			name, version.Raw).
			Fix("update socket-patch")
	}
	return g, nil
}

// ReadLock reads a packages.lock.json.
func ReadLock(fsys fs.FS, name string) (*Graph, error) {
	return readJSON(fsys, name, []int64{1, 2, 3}, func(g *Graph, key string, w *jsonedit.Walker) {
		// Version 3 has FRAMEWORK.dependencies, where the others have dependencies.FRAMEWORK.
		w.Object(func(inner string) {
			framework := key
			if key == "dependencies" {
				framework = inner
			}
			w.Object(func(id string) { g.addLocked(framework, id, w) })
		})
	})
}

func (g *Graph) addLocked(framework, id string, w *jsonedit.Walker) {
	use := Use{Framework: framework}
	var kind, requested string
	w.Object(func(key string) {
		switch key {
		case "type":
			kind = w.Value().Str
		case "requested":
			requested = w.Value().Str
		case "resolved":
			use.Resolved = w.Value()
		case "contentHash":
			use.Hash = w.Value()
		case "dependencies":
			g.addNeeds(id, w)
		}
	})
	use.Package = release.New(id, use.Resolved.Str)
	if kind == "Direct" {
		g.addDirect(id, requested)
	}
	if kind == "Project" {
		g.Sources = append(g.Sources, Source{Package: use.Package})
	} else if use.Resolved.Str != "" {
		g.addUse(use)
	}
}

// ReadAssets reads a project.assets.json.
func ReadAssets(fsys fs.FS, name string) (*Graph, error) {
	return readJSON(fsys, name, []int64{3, 4}, func(g *Graph, key string, w *jsonedit.Walker) {
		switch key {
		case "targets":
			w.Object(func(string) {
				w.Object(func(library string) { g.addTarget(library, w) })
			})
		case "libraries":
			w.Object(func(library string) { g.addLibrary(library, w.Value()) })
		case "packageFolders":
			g.Folders = keysOf(w.Value())
		case "logs":
			g.Failed = w.Value().Get(`#(level=="Error")#|#(code%"NU11*")`).Exists()
		case "project":
			g.addProject(w.Value())
		}
	})
}

func (g *Graph) addTarget(library string, w *jsonedit.Walker) {
	w.Object(func(key string) {
		if key == "dependencies" {
			g.addNeeds(strings.Replace(library, "/", " ", 1), w)
		}
	})
}

func (g *Graph) addLibrary(key string, library gjson.Result) {
	id, version, _ := strings.Cut(key, "/")
	if library.Get("type").Str == "package" {
		g.addUse(Use{Package: release.New(id, version)})
	} else {
		g.Sources = append(g.Sources, Source{Package: release.New(id, version), Path: library.Get("path").Str})
	}
}

func (g *Graph) addProject(project gjson.Result) {
	for _, framework := range project.Get("frameworks").ForEach {
		for id, dependency := range framework.Get("dependencies").ForEach {
			g.addDirect(id.Str, dependency.Get("version").Str)
		}
	}
	g.Feeds = keysOf(project.Get("restore.sources"))
	g.Project = strings.ReplaceAll(project.Get("restore.projectPath").Str, `\`, "/")
}

func keysOf(object gjson.Result) (keys []string) {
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
	g := newGraph(name, f.Text)
	for _, e := range f.Root.All("package") {
		if e.Attr("id") != "" && e.Attr("version") != "" {
			g.addUse(Use{Package: release.New(e.Attr("id"), e.Attr("version"))})
		}
	}
	return g, nil
}
