package uv

import (
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
)

func (l *lock) Unwire(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	if l.project == nil {
		l.project = pinning.Open(pinning.Pyproject, "").Doc
	}
	w := l.open(d)
	for _, pin := range pins {
		if !w.anotherVersion(pin) {
			w.unwireLock(pin)
			w.unwireProject(pin)
		}
	}
	return w.close(ecosystems.After)
}

// anotherVersion reports whether the wiring under the pin's name is not its own.
func (w *wiring) anotherVersion(pin *ecosystems.Pin) bool {
	named, ok := pep.Archive(w.source(pin.Package.Name).Str("path"))
	return ok && isVendored(w.source(pin.Package.Name)) && !pep.Same(named, pin.Package)
}

func (w *wiring) unwireLock(pin *ecosystems.Pin) {
	head, edits := w.parts[0], slices.Clone(*w.d.Ledger.Edits(pin))
	if w.ourOverride(pin) != nil || slices.ContainsFunc(edits, func(e ecosystems.Edit) bool { return e.Kind == kindManifest }) {
		for _, n := range slices.Backward(requirements(head.Get("manifest", "overrides"), pin.Package.Name)) {
			head.Delete(n.Path()...)
			head.Prune("manifest", "overrides")
			head.Prune("manifest")
		}
	}
	for _, p := range w.parts {
		for _, n := range p.requirements(pin.Package.Name) {
			i := slices.IndexFunc(edits, func(e ecosystems.Edit) bool { return e.Kind == kindRequirement && pinning.Text(e.New) == n.Raw() })
			if i >= 0 {
				p.Set(pinning.Text(edits[i].Original), n.Path()...)
				edits = slices.Delete(edits, i, i+1)
			} else if isVendored(n) {
				p.Delete(n.Path("path")...) // uv fills in the specifier when it next locks
				if n.Path()[1] == "overrides" {
					pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger says who added %s to override-dependencies in %s, so it stays", pin.Package.Name, pinning.Pyproject).
						Fix("remove it if it is not yours"))
				}
			}
		}
	}
}

func (w *wiring) unwireProject(pin *ecosystems.Pin) {
	before := w.project.Text
	if n := w.ourOverride(pin); n != nil {
		w.project.Delete(n.Path()...)
	}
	if n := w.source(pin.Package.Name); isVendored(n) {
		w.project.Delete(n.Path()...)
	}
	for _, path := range containers() {
		if w.project.Text != before && !slices.Contains(recall(w.d.Ledger.Vendored[pin.Package]).Keep, path[len(path)-1]) {
			w.project.Prune(path...)
		}
	}
}
