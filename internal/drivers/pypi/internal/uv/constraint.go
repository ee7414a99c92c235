package uv

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// constrain makes uv apply their sources to packages that only others require.
// An override would too, but it would also silence what those others ask for.
func (w *wiring) constrain(pins []*ecosystems.Pin) {
	slices.SortFunc(pins, func(a, b *ecosystems.Pin) int {
		return strings.Compare(a.Package.String(), b.Package.String())
	})
	unlisted := index.Filter(pins, func(pin *ecosystems.Pin) bool { return w.ourElement(pin, constraints()) == nil })
	w.appendAll(unlisted, w.project, kindListed, constraints(), func(pin *ecosystems.Pin) string {
		return tomledit.Quote(pin.Package.Name)
	})
	inLock := []string{"manifest", "constraints"}
	w.appendAll(pins, w.parts[0].Doc, kindManifest, inLock, func(pin *ecosystems.Pin) string {
		return requirement(pep.Requirement{Name: pin.Package.Name, URL: pin.Location})
	})
}

// appendAll adds an element for each pin to an array.
//
// The reference client reverts in the order of the purls, by putting each
// record's old text in place of its new. So the last pin has the record of the
// array, and each other one that of going before the next.
func (w *wiring) appendAll(
	pins []*ecosystems.Pin, doc *tomledit.Doc, kind string, path []string, elementOf func(*ecosystems.Pin) string,
) {
	if len(pins) == 0 {
		return
	}
	var elements []string
	for _, pin := range pins {
		elements = append(elements, elementOf(pin))
	}
	last, at := len(pins)-1, len(doc.Get(path...).Items())
	w.insert(pins[last], doc, kind, elements[last], at, path)
	if last == 0 || doc.Err != nil {
		return
	}
	array := doc.Get(path...)
	previous := cmp.Or(array.Get(strconv.Itoa(at-1)), array)
	anchor := doc.Text[previous.Start:array.Items()[at].Start] // so that no other list matches
	separator := doc.InsertBefore(array.Items()[at], elements[:last]...)
	for i, pin := range pins[:last] {
		w.record(pin, doc.Name, kind, anchor+elements[i+1], anchor+elements[i]+separator+elements[i+1])
	}
}

// insert adds an element to an array, and records all that this made.
func (w *wiring) insert(pin *ecosystems.Pin, doc *tomledit.Doc, kind, element string, at int, path []string) {
	was, table := doc.Get(path...), doc.Get(path[0])
	doc.InsertAt(element, at, path...)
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
