package backport

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/source"
)

// A file is one that the fix changes, as far as it has been merged.
type file struct {
	// upstream is its name in the fixed release, and name that in the old one.
	upstream, name string
	text           string
	deleted        bool
	strategy       strategy
	problem        string
	// attempt is the first, whose markers show best what is in the way.
	attempt *file
	// baseline is what the parser finds in the file without any merge.
	baseline *source.Report
}

func (p *porter) isCode(name string) bool { return p.Language.Owns(name) && !source.IsAside(name) }

// differing returns the files in which two releases do different things.
func (p *porter) differing(before, after ecosystems.Tree) (names []string) {
	for _, name := range delta.Between(before, after).Names() {
		old, existed := before[name]
		changed, stays := after[name]
		switch {
		case source.IsAside(name) || p.Describes(name):
		case existed != stays:
			names = append(names, name)
		case p.isCode(name):
			if !equivalent(p.read(string(old.Data)).Statements, p.read(string(changed.Data)).Statements) {
				names = append(names, name)
			}
		case p.plainText(old.Data) != p.plainText(changed.Data):
			names = append(names, name)
		}
	}
	return names
}

func (p *porter) plainText(data []byte) string {
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	for _, version := range p.versions() {
		text = strings.ReplaceAll(text, version, "")
	}
	return text
}

// nameInOld follows a file that has been moved since the old release.
func (p *porter) nameInOld(name string) string {
	_, existed := p.Flawed.Files[name]
	if _, same := p.Old.Files[name]; same || !existed || !p.isCode(name) {
		return name
	}
	best, score := name, alike
	for _, other := range slices.Sorted(maps.Keys(p.Old.Files)) {
		_, known := p.Flawed.Files[other]
		if known || !p.isCode(other) || isCopy(other, p.Old.Files[other].Data) != isCopy(name,
			p.Flawed.Files[name].Data) {
			continue
		}
		before := source.Keys(p.parsed(p.Flawed, name).Statements)
		old := source.Keys(p.parsed(p.Old, other).Statements)
		shared := len(slices.DeleteFunc(align(before, old), func(place int) bool { return place < 0 }))
		if got := 2 * float64(shared) / float64(len(before)+len(old)); got > score &&
			path.Ext(other) == path.Ext(name) {
			best = other
			score = got
		}
	}
	return best
}

// isCopy reports whether a file looks like a second form of the package's code: a
// bundle, or the source that the code was compiled from.
func isCopy(name string, data []byte) bool {
	top, _, _ := strings.Cut(name, "/")
	base := path.Base(name)
	return isMinified(data) || slices.Contains([]string{"dist", "build", "umd", "browser", "bundle", "bundles"}, top) ||
		slices.Contains([]string{".ts", ".tsx", ".mts", ".cts", ".jsx", ".coffee"}, path.Ext(name)) ||
		strings.Contains(base, ".min.") || strings.Contains(base, ".umd.") || strings.Contains(base, "bundle.")
}

func isMinified(data []byte) bool {
	const longestUsualLine = 250
	return len(data) > 4*longestUsualLine && len(data)/(bytes.Count(data, []byte("\n"))+1) > longestUsualLine
}

// load notes a file of the old release, and all that it loads.
func (p *porter) load(name string) {
	if name == "" || p.loaded[name] {
		return
	}
	p.loaded[name] = true
	if !p.Language.Owns(name) || p.Language.Imports == nil {
		return
	}
	for _, s := range p.parsed(p.Old, name).Statements {
		for _, candidates := range p.Language.Imports(s, name) {
			p.load(first(p.Old.Files, candidates))
		}
	}
}

// mayStay reports whether a file is a copy that nothing loads, or that the old
// release does not have at all.
func (p *porter) mayStay(f *file) bool {
	return len(p.Entrypoints) > 0 && !p.loaded[f.name] &&
		(isCopy(f.name, p.Old.Files[f.name].Data) || isCopy(f.upstream, p.Fixed.Files[f.upstream].Data))
}
