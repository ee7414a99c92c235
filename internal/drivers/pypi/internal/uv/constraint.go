package uv

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// constrain makes uv apply their sources to packages that only others require.
// An override would too, but it would also silence what those others ask for.
//
// The reference client reverts by purl and expects each array as its record has
// it, so the last purl goes in first.
func (w *wiring) constrain(pins []*ecosystems.Pin) {
	slices.SortFunc(pins, func(a, b *ecosystems.Pin) int {
		return strings.Compare(b.Package.String(), a.Package.String())
	})
	head := w.parts[0].Doc
	inProject := len(w.project.Get(constraints()...).Items())
	inLock := len(head.Get("manifest", "constraints").Items())
	listed := map[*ecosystems.Pin]bool{}
	for _, pin := range pins {
		listed[pin] = w.ourElement(pin, constraints()) != nil
	}
	for _, pin := range pins {
		r := pep.Requirement{Name: pin.Package.Name, URL: pin.Location}
		if !listed[pin] {
			w.insert(pin, w.project, kindListed, tomledit.Quote(r.Name), inProject, constraints())
		}
		w.insert(pin, head, kindManifest, requirement(r), inLock, []string{"manifest", "constraints"})
	}
}

// insert adds an element to an array, and records all that this made.
func (w *wiring) insert(pin *ecosystems.Pin, doc *tomledit.Doc, kind, element string, index int, path []string) {
	was, table := doc.Get(path...), doc.Get(path[0])
	doc.InsertAt(element, index, path...)
	made := doc.Get(path...).Raw()
	if was == nil {
		made = path[len(path)-1] + " = " + made
	}
	if table == nil && kind == kindManifest {
		made = "[manifest]" + doc.EOL + made
	}
	w.record(pin, doc.Name, kind, was.Raw(), made)
}

// ourElement returns the element of an array in pyproject.toml that the ledger
// says was added for the pin. Earlier releases and the reference client added
// an override.
func (w *wiring) ourElement(pin *ecosystems.Pin, array []string) *tomledit.Node {
	for _, n := range w.listed(array, pin.Package.Name) {
		if added(*w.d.Ledger.Edits(pin), n.Str()) {
			return n
		}
	}
	return nil
}

// added reports whether a package's edits put a requirement under [tool.uv].
func added(edits []ecosystems.Edit, requirement string) bool {
	element := tomledit.Quote(requirement)
	return slices.ContainsFunc(edits, func(e ecosystems.Edit) bool {
		return e.Kind == kindListed && strings.Contains(pinning.Text(e.New), element)
	})
}

// Overrode reports whether a package's edits gave it an override.
func Overrode(edits []ecosystems.Edit, name string) bool {
	return slices.ContainsFunc(edits, func(e ecosystems.Edit) bool {
		return e.Kind == kindListed && strings.Contains(pinning.Text(e.New), `"`+name) && !added(edits, name)
	})
}
