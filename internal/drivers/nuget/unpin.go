package nuget

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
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
	var uuids []string
	shared := sharedFolder(d.Project, e.settingsIn(".", e.outside))
	for _, pin := range pins {
		uuids = append(uuids, pin.UUID)
		for _, old := range pinsOf(written, pin.Package) {
			uuids = append(uuids, old.UUID)
		}
		if problem := patchedInCache(d.Project.Disk, shared, pin.Package); problem != nil {
			pin.Warn(problem)
		}
		if problem := e.failedRestore(pin.Package.Name); problem != nil {
			pin.Warn(problem)
		}
	}
	e.forget(pins)
	if err := e.config.Remove(uuids...); err != nil {
		return err
	}
	if err := e.config.Save(d.Tx, txn.Secret()); err != nil || len(e.config.Pins()) > 0 {
		return err
	}
	return e.removeFolder()
}

// forget goes by id alone, as a package has at most one pin.
func (e editor) forget(pins []*ecosystems.Pin) {
	hosted := map[string]bool{}
	for _, pin := range pins {
		if pin.Mode == ecosystems.Vendored {
			*e.d.Ledger.Edits(pin) = nil
		} else {
			hosted[strings.ToLower(pin.Package.Name)] = true
		}
	}
	isSpent := func(edit ecosystems.Edit) bool { return hosted[idOf(edit)] }
	e.d.Ledger.Hosted = slices.DeleteFunc(e.d.Ledger.Hosted, isSpent)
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
		if pin.Mode == ecosystems.Vendored {
			edits = append(edits, *e.d.Ledger.Edits(pin)...)
		}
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
	// cached returns the published hash, if a package folder has it.
	cached func() string
}

func (e editor) wayBack(pin *ecosystems.Pin, written []nugetconfig.Pin, hosted []ecosystems.Edit) wayBack {
	w := wayBack{pin: pin}
	w.cached = sync.OnceValue(func() string {
		_, hash := e.publishedCopy(e.d.Project, pin.Package)
		return hash
	})
	// A merge may have left the edits in the other mode's ledger, and the reference client vendors over a hosted pin.
	recorded := slices.Clone(hosted)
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
	return locked{Hash: w.cached()}
}

func (e editor) restoreHashes(pins []*ecosystems.Pin, written []nugetconfig.Pin) error {
	hosted := index.By(e.d.Ledger.Hosted, idOf)
	ways := make([]wayBack, len(pins))
	for i, pin := range pins {
		ways[i] = e.wayBack(pin, written, hosted[strings.ToLower(pin.Package.Name)])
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
	for n, use := range lock.UsesOf(w.pin.Package) {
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
