package requirements

import (
	"fmt"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Names lists the files that may hold pins, as far as they can be read.
func Names(p ecosystems.Project) (names []string) {
	r := reader{fsys: p.Disk, root: p.Root, sources: map[string]*source{}}
	names = find(p)
	for _, name := range names {
		_ = r.read(name) // one with a conflict fails, and is listed all the same
	}
	for _, src := range r.sources {
		for _, inc := range src.includes {
			names = append(names, inc.name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !patch.IsLocal(name) })
}

// Merge settles conflicts whose sides differ only in what they pin.
func Merge(text string) (string, bool) {
	return conflict.Resolve(text, func(h conflict.Hunk) (string, bool) {
		ours, oursAdded := readSide(h.Ours)
		theirs, theirsAdded := readSide(h.Theirs)
		if !slices.EqualFunc(ours, theirs, func(a, b sideLine) bool { return a.meaning == b.meaning }) {
			return "", false
		}
		var lines []string
		for i, l := range ours {
			if !l.pinned && theirs[i].pinned {
				l = theirs[i]
			}
			lines = append(lines, l.text)
		}
		for _, added := range append(oursAdded, theirsAdded...) {
			if !slices.Contains(lines, added) {
				lines = append(lines, added)
			}
		}
		eol := splice.EOL(text)
		return strings.Join(lines, eol) + eol, true
	})
}

// A sideLine is a line of one side of a conflict. Its meaning is the same, pinned or not.
type sideLine struct {
	text, meaning string
	pinned        bool
}

// readSide sets apart the lines that vendoring has added.
func readSide(text string) (lines []sideLine, added []string) {
	for _, text := range logicalLines(text) {
		l := parseLine(text)
		s := pinning.Site{Entry: ecosystems.Entry{Package: pep.Package(l.Name, pep.Exact(l.Specifier))}}
		if l.URL != "" {
			locks.Locate(&s, l.URL)
		}
		switch {
		case s.Ours() && l.appended():
			added = append(added, text)
		case s.Package.Version == "" || s.Origin == ecosystems.Foreign:
			lines = append(lines, sideLine{text: text, meaning: text})
		default:
			meaning := fmt.Sprint(pep.Canonical(s.Package), l.Extras, l.Marker, untagged(l.comment))
			lines = append(lines, sideLine{text: text, meaning: meaning, pinned: s.Ours()})
		}
	}
	return lines, added
}
