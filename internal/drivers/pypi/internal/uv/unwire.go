package uv

import (
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

func (l *lock) Unwire(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	if l.project == nil {
		l.project = pinning.Open(locks.Pyproject, "").Doc
	}
	w := l.open(d)
	pins = index.Filter(pins, func(pin *ecosystems.Pin) bool { return !w.anotherVersion(pin) })
	w.unwireManifest(pins, "overrides", overrides())
	w.unwireManifest(pins, "constraints", constraints())
	for _, pin := range pins {
		w.unwireLock(pin)
	}
	w.unwireProject(pins)
	return w.close(ecosystems.After)
}

// anotherVersion reports whether the wiring under the pin's name is not its own.
func (w *wiring) anotherVersion(pin *ecosystems.Pin) bool {
	named, ok := pep.Archive(w.source(pin.Package.Name).Str("path"))
	return ok && isVendored(w.source(pin.Package.Name)) && !pep.Same(named, pin.Package)
}

func (w *wiring) unwireLock(pin *ecosystems.Pin) {
	edits := slices.Clone(*w.d.Ledger.Edits(pin))
	for _, p := range w.parts {
		for _, n := range p.requirements(pin.Package.Name) {
			i := slices.IndexFunc(edits, func(e ecosystems.Edit) bool { return e.Kind == kindRequirement && pinning.Text(e.New) == n.Raw() })
			if i >= 0 {
				p.SetLater(pinning.Text(edits[i].Original), n.Path()...)
				edits = slices.Delete(edits, i, i+1)
			} else if isVendored(n) {
				p.DeleteLater(n.Path("path")...) // uv fills in the specifier when it next locks
				if n.Path()[1] == "overrides" {
					pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger says who added %s to override-dependencies in %s, so it stays", pin.Package.Name, locks.Pyproject).
						Fix("remove it if it is not yours"))
				}
			}
		}
	}
}

func (w *wiring) unwireProject(pins []*ecosystems.Pin) {
	for _, pin := range pins {
		w.removeLinks(pin)
	}
	var ours []*tomledit.Node
	keep := map[string]bool{}
	for _, pin := range pins {
		ours = append(ours, w.ourElement(pin, overrides()), w.ourElement(pin, constraints()))
		if n := w.source(pin.Package.Name); isVendored(n) {
			ours = append(ours, n)
		}
		for _, name := range recall(w.d.Ledger.Vendored[pin.Package]).Keep {
			keep[name] = true
		}
	}
	w.project.DeleteAll(ours)
	w.flush()
	for _, path := range containers() {
		if w.project.Text != w.before && !keep[path[len(path)-1]] {
			w.project.Prune(path...)
		}
	}
}

// unwireManifest takes out what the lock repeats of an array in pyproject.toml,
// unless the user has put the package there.
func (w *wiring) unwireManifest(pins []*ecosystems.Pin, list string, array []string) {
	head := w.parts[0]
	var ours []*tomledit.Node
	for _, pin := range pins {
		if w.lists(array, pin.Package.Name) && w.ourElement(pin, array) == nil {
			continue
		}
		ours = append(ours, index.Filter(head.requirements(pin.Package.Name), func(n *tomledit.Node) bool {
			return isVendored(n) && n == head.Get("manifest", list, n.Key)
		})...)
	}
	if len(ours) > 0 {
		head.DeleteAll(ours)
		head.Prune("manifest", list)
		head.Prune("manifest")
	}
}
