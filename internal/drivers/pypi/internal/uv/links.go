package uv

import (
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// A path source stands for every version of a package on every platform. So a
// release that the lock has for some environments only, or that has a wheel for
// each platform, is pinned another way: its directory goes under find-links. uv
// prefers that to an index for the versions which it holds, and picks by tags.

const kindLinks = "uv_find_links"

func findLinks() []string { return []string{"tool", "uv", "find-links"} }

// needsLinks reports whether a path source cannot express the pin.
func (l *lock) needsLinks(t pinning.Target) bool {
	return len(t.All) > 1 || len(l.AnyVersion(t.Package)) > 1
}

// vendoredDir returns the clean form of a patch's directory, or "" for any other.
func vendoredDir(dir string) string {
	if name, _ := locks.Vendored(dir + "/wheel"); name != "" {
		return path.Dir(name)
	}
	return ""
}

// link returns the element of find-links that names a directory, or nil.
func (l *lock) link(dir string) *tomledit.Node {
	if l.project == nil {
		return nil
	}
	for _, n := range l.project.Get(findLinks()...).Items() {
		if vendoredDir(n.Str()) == dir {
			return n
		}
	}
	return nil
}

func (l *lock) describeLinked(s *pinning.Site, dir string) {
	for i, a := range s.Archives {
		s.Archives[i].Location = dir + "/" + a.Name
	}
	locks.LocateArchives(s)
	s.DigestOptional = true
	if l.link(vendoredDir(dir)) == nil || l.ownSettings {
		s.Stale = "uv is not given the wheels' directory under find-links in " + locks.Pyproject +
			", so it would lock the package again"
	}
}

func linkSection(section pinning.Section, t pinning.Target) {
	var wheels []string
	for _, pin := range t.All {
		wheels = append(wheels, archive("path", path.Base(pin.Location), pin))
	}
	section.Set("{ registry = "+tomledit.Quote(path.Dir(t.Location))+" }", pinning.At("source")...)
	section.Set(list(wheels...), pinning.At("wheels")...)
	section.Delete(pinning.At("sdist")...)
}

func (w *wiring) addLink(t pinning.Target) {
	dir := path.Dir(t.Location)
	w.Files[0].Finish = followSources
	if w.link(dir) != nil {
		return
	}
	w.project.InsertAt(tomledit.Quote(dir), 0, findLinks()...)
	w.record(t.Pin, locks.Pyproject, kindLinks, "", tomledit.Quote(dir))
	t.Warn(diag.New(codes.PyPIExportLosesPin, "%s is pinned by find-links, which `uv export` leaves out", t.Package).
		Fix("install with `uv sync`, or run `socket-patch fix` after exporting to a requirements file"))
}

func (w *wiring) removeLinks(pin *ecosystems.Pin) {
	dirs := []string{patch.VendorDir(pin.Package.Type, pin.UUID)}
	for _, s := range w.Release(pin.Package) {
		if s.Origin == ecosystems.Vendored {
			dirs = append(dirs, path.Dir(s.Location))
		}
	}
	for _, dir := range dirs {
		if n := w.link(dir); n != nil {
			w.project.Delete(n.Path()...)
		}
	}
	if len(w.AnyVersion(pin.Package)) > 1 {
		w.Files[0].Finish = followSources
	}
}

// followSources mends the dependencies on a package with several entries, each
// of which repeats the version and the source of the entry that it means.
func followSources(text string) (string, error) {
	doc, err := tomledit.Parse(lockfile, text)
	if err != nil {
		return "", err
	}
	release := func(n *tomledit.Node) string { return n.Str("name") + "==" + n.Str("version") }
	known := map[string][]string{}
	for _, n := range doc.Get("package").Items() {
		known[release(n)] = append(known[release(n)], n.Get("source").Raw())
	}
	var edits []splice.Edit
	var visit func(n *tomledit.Node)
	visit = func(n *tomledit.Node) {
		if source := n.Get("source"); n.Raw() != "" && source != nil && len(known[release(n)]) == 1 {
			edits = append(edits, splice.Edit{Start: source.Start, End: source.End, Text: known[release(n)][0]})
		}
		for _, item := range n.Items() {
			visit(item)
		}
	}
	visit(doc.Get("package"))
	return splice.Apply(text, edits...)
}
