package golang

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

func (format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	return edit(d, ecosystems.After, func(e editor) error {
		for _, pin := range pins {
			if err := e.unpin(pin); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e editor) unpin(pin *ecosystems.Pin) error {
	m := e.moduleFor(pin.Package)
	removed, err := e.drop(m, pin.Mode)
	if err != nil {
		return err
	}
	if pin.Mode == ecosystems.Vendored {
		edits := e.d.Ledger.Edits(pin)
		*edits = slices.DeleteFunc(*edits, func(edit ecosystems.Edit) bool { return edit.Kind == kindVendored })
		extra := e.d.Ledger.Vendored[pin.Package].Extra
		if gjson.ParseBytes(extra[extraTookOver]).Bool() {
			pin.Warn(diag.New(codes.TakeoverNotRestored,
				"the copy of %s that vendoring took from %s does not come back by itself", m, agentRoot).
				Fix("if the module is now unpatched, run `socket-patch apply`"))
		}
		if e.selected[m.Path] == m.Version {
			e.sums.add(gjson.ParseBytes(extra[extraSums]).Str)
		}
		delete(extra, extraSums)
	}
	// The reference client vendors a hosted module without restoring its sums.
	e.restoreSums(m)
	if problem := e.recoverSums(m, removed); problem != nil {
		pin.Warn(problem)
	}
	return nil
}

// drop removes our directives for m that are in the given mode, which for an
// agent directive is Registry. A merge may have left more than one.
func (e editor) drop(m module.Version, mode ecosystems.Origin) (removed bool, _ error) {
	for {
		r, ok := e.find(m.Path, func(r directive) bool {
			origin, _ := r.pin()
			return r.isOurs() && same(r.release(), m) && origin == mode
		})
		if !ok {
			return removed, nil
		}
		removed = true
		r.remove()
		if err := e.release(r); err != nil {
			return false, err
		}
	}
}

// release takes away what only the former directive r needed.
func (e editor) release(r directive) error {
	if r.isAgent() {
		return e.removeCopy(r.dir())
	}
	if origin, _ := r.pin(); origin == ecosystems.Hosted {
		e.sums.remove(r.New)
		e.restoreSums(r.release())
	}
	return nil
}

// restoreSums undoes the hosted edits of m to go.sum, for every revision of
// its patch, and drops all of m's edits from the ledger.
func (e editor) restoreSums(m module.Version) {
	for _, edit := range e.hosted.take(kindHosted, "replace "+spell(m)) {
		_, target, _ := strings.Cut(gjson.ParseBytes(edit.New).Str, " => ")
		if name, version, _ := strings.Cut(target, " "); hostedUUID(name) != "" {
			e.sums.remove(module.Version{Path: name, Version: version})
			e.hosted.take(kindSums, name+"@"+version)
		}
	}
	for _, edit := range e.hosted.take(kindPruned, m.String()) {
		if e.selected[m.Path] == m.Version {
			e.sums.add(gjson.ParseBytes(edit.Original).Str)
		}
	}
}

// recoverSums follows the removal of a directive. Once `go mod tidy` has seen a
// module replaced, go.sum lacks the hashes that the build now needs. They are
// taken from the module cache, or else the user is warned.
func (e editor) recoverSums(m module.Version, removed bool) *ecosystems.Problem {
	if !removed || e.selected[m.Path] != m.Version || e.hashes[m] != "" || e.sums.of(m) != "" {
		return nil
	}
	if lines := cacheOf(e.d.Project).sums(m); lines != "" {
		e.sums.add(lines)
		return nil
	}
	return diag.New(ecosystems.OriginalUnknown, "%s no longer has the hashes of %s", e.sums.name, m).
		Fix("run `go mod download %s`", m.Path)
}
