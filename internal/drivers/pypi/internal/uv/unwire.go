package uv

import (
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

func (l *lock) Unwire(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	if l.project == nil {
		l.project = pinning.Open(locks.Pyproject, "").Doc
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
	edits := slices.Clone(*w.d.Ledger.Edits(pin))
	w.unwireManifest(pin, "overrides", overrides())
	w.unwireManifest(pin, "constraints", constraints())
	for _, p := range w.parts {
		for _, n := range p.requirements(pin.Package.Name) {
			i := slices.IndexFunc(edits, func(e ecosystems.Edit) bool { return e.Kind == kindRequirement && pinning.Text(e.New) == n.Raw() })
			if i >= 0 {
				p.Set(pinning.Text(edits[i].Original), n.Path()...)
				edits = slices.Delete(edits, i, i+1)
			} else if isVendored(n) {
				p.Delete(n.Path("path")...) // uv fills in the specifier when it next locks
				if n.Path()[1] == "overrides" {
					pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger says who added %s to override-dependencies in %s, so it stays", pin.Package.Name, locks.Pyproject).
						Fix("remove it if it is not yours"))
				}
			}
		}
	}
}

func (w *wiring) unwireProject(pin *ecosystems.Pin) {
	before := w.project.Text
	w.removeLinks(pin)
	for _, array := range [][]string{overrides(), constraints()} {
		if n := w.ourElement(pin, array); n != nil {
			w.project.Delete(n.Path()...)
		}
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

// unwireManifest takes out what the lock repeats of an array in pyproject.toml,
// unless the user has put the package there.
func (w *wiring) unwireManifest(pin *ecosystems.Pin, list string, array []string) {
	if w.lists(array, pin.Package.Name) && w.ourElement(pin, array) == nil {
		return
	}
	head := w.parts[0]
	for _, n := range slices.Backward(requirements(head.Get("manifest", list), pin.Package.Name)) {
		if isVendored(n) {
			head.Delete(n.Path()...)
			head.Prune("manifest", list)
			head.Prune("manifest")
		}
	}
}
