package nuget

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/txn"
)

func (format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	e, err := newEditor(d)
	if err != nil {
		return err
	}
	if len(e.unreadable) > 0 { // it may be a lockfile with a patched hash
		return e.unreadable[0]
	}
	written := e.pins()
	if err := e.restoreHashes(pins, written); err != nil {
		return err
	}
	if err := e.restoreWholeConfig(pins); err != nil {
		return err
	}
	for _, pin := range pins {
		for _, old := range append(pinsOf(written, pin.Package), nugetconfig.Pin{UUID: pin.UUID}) {
			if err := e.config.Remove(old.UUID); err != nil {
				return err
			}
		}
		e.forget(pin)
		if problem := e.patchedInCache(d.Project, pin.Package); problem != nil {
			pin.Warn(problem)
		}
		if problem := e.failedRestore(pin.Package.Name); problem != nil {
			pin.Warn(problem)
		}
	}
	if err := e.config.Save(d.Tx, txn.Secret()); err != nil || len(e.config.Pins()) > 0 {
		return err
	}
	return e.removeFolder()
}

func (e editor) forget(pin *ecosystems.Pin) {
	edits := e.d.Ledger.Edits(pin)
	*edits = slices.DeleteFunc(*edits, func(edit ecosystems.Edit) bool {
		return pin.Mode == ecosystems.Vendored || isHashOf(edit, pin.Package) || isSourceOf(edit, pin.Package)
	})
}

func (e editor) removeFolder() error {
	for _, name := range e.tree.All(msbuild.PropsName) {
		props, err := e.tree.OpenProps(name)
		if err != nil {
			continue // no project imports it, or loading the build would have said so
		}
		if err := props.RemoveFolder(); err != nil {
			return err
		}
		if err := props.Save(e.d.Tx, txn.InPhase(ecosystems.After)); err != nil {
			return err
		}
	}
	return nil
}

// restoreWholeConfig takes back the reference client's vendored pins, the last first. It records the whole file for
// each, and marks nothing in it.
func (e editor) restoreWholeConfig(pins []*ecosystems.Pin) error {
	var edits []ecosystems.Edit
	for _, pin := range pins {
		edits = append(edits, *e.d.Ledger.Edits(pin)...)
	}
	for range pins {
		i := slices.IndexFunc(edits, func(edit ecosystems.Edit) bool {
			return edit.Kind == kindVendoredSource && gjson.ParseBytes(edit.New).Str == e.config.Text
		})
		if i < 0 {
			break
		}
		if err := e.config.Set(cmp.Or(gjson.ParseBytes(edits[i].Original).Str, nugetconfig.Empty())); err != nil {
			return err
		}
	}
	return nil
}

// A wayBack is what is known of one release's hashes.
type wayBack struct {
	pin   *ecosystems.Pin
	edits []ecosystems.Edit
	// patched has those of the patches. With anyPatched, there is a pin whose hash nothing records.
	patched    []string
	anyPatched bool
	// cached is the published hash, if a package folder has it.
	cached string
}

func (e editor) wayBack(pin *ecosystems.Pin, written []nugetconfig.Pin) wayBack {
	w := wayBack{pin: pin}
	_, w.cached = e.publishedCopy(e.d.Project, pin.Package)
	// A merge may have left the edits in the other mode's ledger, and the reference client vendors over a hosted pin.
	recorded := slices.Clone(e.d.Ledger.Hosted)
	if wiring := e.d.Ledger.Vendored[pin.Package]; wiring != nil {
		recorded = append(recorded, wiring.Edits...)
	}
	w.edits = index.Filter(recorded, func(edit ecosystems.Edit) bool { return isHashOf(edit, pin.Package) })
	for _, edit := range w.edits {
		w.patched = append(w.patched, lockedIn(edit.New).Hash)
	}
	for _, old := range pinsOf(written, pin.Package) {
		w.patched = append(w.patched, old.Hash)
		w.anyPatched = old.Hash == "" && len(w.edits) == 0
	}
	return w
}

// original returns what the nth use of the release in a lockfile had. A lockfile that came after the pin gets what
// another had, since a release has one hash.
func (w wayBack) original(file string, n int, use graph.Use) locked {
	var own, others []locked
	for _, edit := range w.edits {
		was := lockedIn(edit.Original)
		if was.Hash == "" || slices.Contains(w.patched, was.Hash) {
			continue
		}
		if edit.File == file {
			own = append(own, was)
		}
		if was.Resolved == "" || strings.EqualFold(was.Resolved, use.Resolved.Str) {
			others = append(others, was)
		}
	}
	switch {
	case n < len(own):
		return own[n]
	case len(others) > 0:
		return others[0]
	}
	return locked{Hash: w.cached}
}

func (e editor) restoreHashes(pins []*ecosystems.Pin, written []nugetconfig.Pin) error {
	ways := make([]wayBack, len(pins))
	for i, pin := range pins {
		ways[i] = e.wayBack(pin, written)
	}
	for _, lock := range e.locks() {
		changes := lockChanges{Graph: lock}
		for _, w := range ways {
			w.restore(&changes)
		}
		if err := changes.save(e.d.Tx); err != nil {
			return err
		}
	}
	return nil
}

func (w wayBack) restore(lock *lockChanges) {
	complete := true
	uses := index.Filter(lock.Uses, func(use graph.Use) bool { return release.Same(use.Package, w.pin.Package) })
	for n, use := range uses {
		if w.anyPatched || slices.Contains(w.patched, use.Hash.Str) {
			was := w.original(lock.Path, n, use)
			lock.set(use, was)
			complete = complete && was.Hash != ""
		}
	}
	if !complete {
		w.pin.Warn(diag.New(ecosystems.OriginalUnknown, "the published hash of %s is not known, so %s has none",
			w.pin.Package, lock.Path).Fix("run `dotnet restore --force-evaluate`"))
	}
}
