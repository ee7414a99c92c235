package cargo

import (
	"encoding/json"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// The names that the reference client uses in the vendored ledger.
const (
	kindOverride = "cargo_patch_entry"
	kindDetached = "cargo_lock_entry"
	extraLock    = "lock"
)

func (e *editor) vendor(pin *ecosystems.Pin, entry *tomledit.Node) *ecosystems.Problem {
	pkg := pin.Package
	former, found := e.overrideOf(pkg, false)
	if dir := e.inTree(pkg); dir != "" && !found {
		return diag.New(codes.AlreadyVendoredInTree, "%s is already committed in %s", pkg, dir).
			Fix("patch it there with `socket-patch apply`")
	}
	o := override{doc: e.config, key: former.key, pkg: pkg, dir: pin.Location}
	var to origin
	if _, capped := pin.Artifact.Files[checksumName]; capped {
		o.registry = vendoredRegistryPrefix + pin.UUID
		to.Source = standInSource(pin.UUID)
	}
	if former.dir != o.dir || former.registry != o.registry {
		o.setLater(e.patchFiles())
		e.record(pin, ecosystems.Edit{
			File: e.config.Name, Kind: kindOverride, Action: "added", Key: o.key, New: quote(pin.Location),
		})
		if o.registry != "" {
			e.addStandIn(pin)
		}
	}
	from := originOf(entry)
	if from.Source == to.Source {
		return nil
	}
	original, _ := json.Marshal(from) // two strings always encode
	e.lock.move(entry, to)
	e.record(pin, ecosystems.Edit{
		File: lockName, Kind: kindDetached, Action: "rewritten", Key: ledgerKey(pkg), Original: original,
	})
	e.d.Ledger.Vendored[pkg].Extra = map[string]json.RawMessage{extraLock: original}
	return nil
}

func (e *editor) addStandIn(pin *ecosystems.Pin) {
	for _, setting := range standIn(pin.UUID) {
		e.config.SetLater(tomledit.Quote(setting[0]), setting[1:]...)
	}
	pin.Warn(diag.New(codes.CargoLintsCapped,
		"%s denies warnings, so it is vendored as a directory source, where they do not stop the build", pin.Package).
		Fix("if you run `cargo vendor`, add --respect-source-config"))
}

// inTree returns pkg's directory if the build takes it from `cargo vendor`.
func (e *editor) inTree(pkg ecosystems.Package) string {
	if dir := e.settings.vendorDir(e.d.Project.Root); dir != "" {
		return findIn(e.d.Project.Disk, dir, pkg)
	}
	return ""
}

func (e *editor) unvendor(pin *ecosystems.Pin) {
	pkg, edits := pin.Package, e.d.Ledger.Edits(pin)
	wiring := e.d.Ledger.Vendored[pkg]
	var original origin
	_ = json.Unmarshal(wiring.Extra[extraLock], &original) // restore warns if there is none
	for _, entry := range e.lock.find(pkg) {
		lostItsOverride := entry.Get("source") == nil && original.Source != "" && !e.isLocal(pkg)
		if e.entry(entry).Origin == ecosystems.Vendored || lostItsOverride {
			e.restore(pin, entry, original)
			break
		}
	}
	uuids := []string{pin.UUID}
	if o, ok := e.overrideOf(pkg, false); ok {
		uuids = append(uuids, o.uuid)
		e.removeOverride(o, pkg)
	}
	for _, uuid := range uuids {
		for _, setting := range slices.Backward(standIn(uuid)) {
			e.config.DeleteLater(setting[1:3]...)
		}
	}
	delete(wiring.Extra, extraLock)
	*edits = slices.DeleteFunc(*edits, func(edit ecosystems.Edit) bool {
		return edit.Kind == kindOverride || edit.Kind == kindDetached
	})
}
