package uv

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// override makes uv apply their sources to packages that only others require.
// The reference client reverts by purl and expects each array as its record has
// it, so the last purl goes in first.
func (w *wiring) override(pins []*ecosystems.Pin) {
	slices.SortFunc(pins, func(a, b *ecosystems.Pin) int { return strings.Compare(b.Package.String(), a.Package.String()) })
	head := w.parts[0].Doc
	inProject, inLock := len(w.project.Get(overrides()...).Items()), len(head.Get("manifest", "overrides").Items())
	for _, pin := range pins {
		r := w.demand(pin.Package.Name)
		text := r.Name + pep.Brackets(r.Extras) + "==" + pin.Package.Version
		if r.Marker != "" {
			text += " ; " + r.Marker
		}
		if w.ourOverride(pin) == nil {
			w.insert(pin, w.project, kindOverride, tomledit.Quote(text), inProject, overrides()...)
		}
		r.URL = pin.Location
		w.insert(pin, head, kindManifest, requirement(r), inLock, "manifest", "overrides")
	}
}

// demand sums up what other packages ask of one. An override replaces all
// their requirements, so it must have every extra and no wider a marker.
func (w *wiring) demand(name string) pep.Requirement {
	r := pep.Requirement{Name: name}
	var markers []string
	for _, pkg := range w.doc.Get("package").Items() {
		for _, edge := range append(requirements(pkg.Get("dependencies"), name), requirements(pkg.Get("optional-dependencies"), name)...) {
			for _, extra := range edge.Get("extra").Items() {
				r.Extras = append(r.Extras, extra.Str())
			}
			markers = append(markers, edge.Str("marker"))
		}
	}
	slices.Sort(r.Extras)
	slices.Sort(markers)
	r.Extras = slices.Compact(r.Extras)
	if either := strings.Join(slices.Compact(markers), " or "); !slices.Contains(markers, "") && !strings.Contains(either, "extra") {
		r.Marker = either
	}
	return r
}

// insert adds an element to an array, and records all that this made.
func (w *wiring) insert(pin *ecosystems.Pin, doc *tomledit.Doc, kind, element string, index int, path ...string) {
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

// ourOverride returns the element that the ledger says was added for the pin.
func (w *wiring) ourOverride(pin *ecosystems.Pin) *tomledit.Node {
	for _, n := range w.project.Get(overrides()...).Items() {
		r, _ := pep.ParseRequirement(n.Str())
		added := func(e ecosystems.Edit) bool {
			return e.Kind == kindOverride && strings.Contains(pinning.Text(e.New), n.Str())
		}
		if pep.Name(r.Name) == pin.Package.Name && slices.ContainsFunc(*w.d.Ledger.Edits(pin), added) {
			return n
		}
	}
	return nil
}
