// Package packagelock reads and pins npm's package-lock.json, versions 1 to 4,
// and npm-shrinkwrap.json. Where both exist, both are edited: which of them
// npm reads depends on its version.
package packagelock

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	lockName       = "package-lock.json"
	shrinkwrapName = "npm-shrinkwrap.json"
	// Version 4 is version 3 with the user's own patches or manifest extensions.
	newestVersion = 4
)

// Format is the ecosystems.Format of npm.
type Format struct{}

// Flavor implements ecosystems.Format.
func (Format) Flavor() string { return "package-lock" }

// Read implements ecosystems.Format.
func (Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	files, err := load(fsys)
	if len(files) == 0 {
		return nil, err
	}
	lock := &ecosystems.Lock{}
	for _, f := range files {
		lock.Files = append(lock.Files, f.name)
		lock.Entries = f.appendEntries(lock.Entries)
		lock.Opaque = cmp.Or(lock.Opaque, f.tooNew())
	}
	return lock, nil
}

// A file is one lockfile.
type file struct {
	name, text  string
	manifest    string // the root's package.json, for what the lock leaves out
	version     int64
	nodes       []node
	links       []string // the places that link to the user's own source
	unversioned []string // the directories of the user's own that have no version, and so no node
	bundles     bool     // the project has bundleDependencies
}

// A node is one installed location: a member of "packages", or of the
// "dependencies" tree that version 1 has alone and version 2 as a mirror.
type node struct {
	ecosystems.Entry
	legacy bool
	folder string // a legacy node's own key
	start  int    // offset of text in the file
	text   string

	inBundle bool // of the project or of a package
	bundles  bool // it has bundleDependencies
}

func load(fsys fs.FS) ([]*file, error) {
	var files []*file
	for _, name := range []string{shrinkwrapName, lockName} {
		text, err := splice.Read(fsys, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var f *file
		if err == nil {
			f, err = parsed(name, text, lockkit.ManifestIn(fsys, "."))
		}
		if err != nil {
			return nil, diag.New(codes.RedirectNPMLockUnparseable, "%w", err)
		}
		files = append(files, f)
	}
	return files, nil
}

// lastParsed is kept because a command reads the same lock several times: to
// plan, to edit, to confirm and to judge. Nothing changes a parsed file.
var lastParsed atomic.Pointer[file]

func parsed(name, text, manifest string) (*file, error) {
	if f := lastParsed.Load(); f != nil && f.name == name && f.text == text && f.manifest == manifest {
		return f, nil
	}
	f := &file{name: name, text: text}
	if err := f.parse(manifest); err != nil {
		return nil, err
	}
	lastParsed.Store(f)
	return f, nil
}

func (f *file) parse(manifest string) error {
	f.manifest = manifest
	f.nodes = make([]node, 0, strings.Count(f.text, `version":`))
	askedFor := map[string]bool{}
	addURLs(askedFor, jsonedit.Get(manifest, "overrides"))
	err := jsonedit.Walk(f.name, f.text, func(w *jsonedit.Walker) {
		w.Object(func(key string) {
			switch key {
			case "lockfileVersion":
				f.version = w.Value().Int()
			case "packages":
				f.readPackages(w, askedFor)
			case "dependencies":
				f.readTree(w.Value(), "")
			}
		})
	})
	if err != nil {
		return err
	}
	f.markBundled()
	f.locateMirrored()
	// npm would undo a pin on a dependency that is asked for by its URL.
	for i := range f.nodes {
		if n := &f.nodes[i]; n.Location != "" && askedFor[n.Location] && n.Origin == ecosystems.Registry {
			n.Origin = ecosystems.Foreign
		}
	}
	return nil
}

// locateMirrored gives a legacy node the vendored address of the package that it
// mirrors. npm drops a "file:" address from that tree whenever it writes the lock.
// The digest stays, so even npm 6, which reads nothing else, cannot install other bytes.
func (f *file) locateMirrored() {
	vendored := map[string]string{}
	for i := range f.nodes {
		if n := &f.nodes[i]; !n.legacy && n.Origin == ecosystems.Vendored && n.Integrity != "" {
			vendored[n.Integrity] = n.Location
		}
	}
	for i := range f.nodes {
		n := &f.nodes[i]
		if n.legacy && n.Origin == ecosystems.Registry && n.Location == "" && vendored[n.Integrity] != "" {
			lockkit.Locate(&n.Entry, "file:"+vendored[n.Integrity])
		}
	}
}

// addURLs adds each URL that a table has as a specifier, at any depth.
func addURLs(urls map[string]bool, table gjson.Result) {
	if !strings.Contains(table.Raw, "://") {
		return
	}
	for _, spec := range table.ForEach {
		if spec.IsObject() {
			addURLs(urls, spec)
		} else {
			urls[spec.Str] = true
		}
	}
}

func (f *file) tooNew() *ecosystems.Problem {
	if f.version <= newestVersion {
		return nil
	}
	return diag.New(codes.VendorLockfileVersionUnsupported, "%s has lockfileVersion %d, and the newest known is %d", f.name, f.version, newestVersion).
		Fix("upgrade socket-patch, or use --mode agent")
}

func (f *file) appendEntries(entries []ecosystems.Entry) []ecosystems.Entry {
	entries = slices.Grow(entries, len(f.nodes))
	for _, n := range f.nodes {
		entries = append(entries, n.Entry)
	}
	return entries
}

// fields are the members of a node that say what it is.
type fields struct {
	name, version, resolved, integrity string
	bundled, bundles, link, patched    bool
	children                           gjson.Result
}

func readFields(entry gjson.Result) (f fields) {
	for key, value := range entry.ForEach {
		f.set(key.Str, value, nil)
	}
	return f
}

// set also adds to urls each URL that the member names as a dependency.
func (f *fields) set(key string, value gjson.Result, urls map[string]bool) {
	switch key {
	case "name":
		f.name = value.Str
	case "version":
		f.version = value.Str
	case "resolved":
		f.resolved = value.Str
	case "integrity":
		f.integrity = value.Str
	case "inBundle", "bundled":
		f.bundled = value.Bool()
	case "bundleDependencies", "bundledDependencies":
		f.bundles = value.Bool() || len(value.Array()) > 0 && value.IsArray()
	case "link":
		f.link = value.Bool()
	case "patched":
		f.patched = value.IsObject()
	case "peerDependencies":
		if urls != nil {
			addURLs(urls, value)
		}
	case "dependencies", "devDependencies", "optionalDependencies":
		f.children = value
		if urls != nil {
			addURLs(urls, value)
		}
	}
}

func (f *file) readPackages(w *jsonedit.Walker, askedFor map[string]bool) {
	w.Object(func(dir string) {
		var entry fields
		value := w.Object(func(key string) { entry.set(key, w.Value(), askedFor) })
		switch {
		case dir == "":
			f.bundles = entry.bundles
			return
		case entry.link:
			f.links = append(f.links, dir)
			return
		case entry.version == "":
			if !strings.Contains(dir, modules) {
				f.unversioned = append(f.unversioned, dir)
			}
			return
		}
		entry.name = cmp.Or(entry.name, folderName(dir))
		if !strings.HasPrefix(dir, "node_modules/") && !strings.Contains(dir, "/node_modules/") {
			entry.resolved = "file:" + dir
		}
		f.nodes = append(f.nodes, f.node(dir, entry, value))
	})
}

func folderName(dir string) string {
	parent, name := path.Split(dir)
	if scope := path.Base(parent); strings.HasPrefix(scope, "@") {
		return scope + "/" + name
	}
	return path.Base(dir)
}

// readTree keys each node by its JSON pointer.
func (f *file) readTree(tree gjson.Result, parent string) {
	for key, value := range tree.ForEach {
		entry := readFields(value)
		entry.name = key.Str
		if alias, ok := strings.CutPrefix(entry.version, "npm:"); ok {
			if at := strings.LastIndexByte(alias, '@'); at > 0 {
				entry.name, entry.version = alias[:at], alias[at+1:]
			}
		}
		pointer := parent + "/dependencies/" + strings.ReplaceAll(strings.ReplaceAll(key.Str, "~", "~0"), "/", "~1")
		// In place of a version, a fork or a link has its address.
		if entry.version != "" && !strings.Contains(entry.version, ":") {
			n := f.node(pointer, entry, value)
			n.legacy, n.folder = true, key.Str
			f.nodes = append(f.nodes, n)
		}
		if entry.children.IsObject() {
			f.readTree(entry.children, pointer)
		}
	}
}

func (f *file) node(key string, entry fields, value gjson.Result) node {
	n := node{
		start: value.Index, text: value.Raw,
		inBundle: entry.bundled, bundles: entry.bundles,
	}
	n.Entry = ecosystems.Entry{Package: lockkit.Package(entry.name, entry.version), File: f.name, Key: key, Integrity: entry.integrity}
	lockkit.Locate(&n.Entry, entry.resolved)
	n.SelfPatched = entry.patched
	return n
}
