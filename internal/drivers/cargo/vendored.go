package cargo

import (
	"encoding/json"
	"slices"
	"strings"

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

func (e editor) vendor(pin *ecosystems.Pin, entry *tomledit.Node) *ecosystems.Problem {
	pkg := pin.Package
	if dir := e.inTree(pkg); dir != "" && ourOverride(e.config, pkg) == nil {
		return diag.New(codes.AlreadyVendoredInTree, "%s is already committed in %s", pkg, dir).Fix("patch it there with `socket-patch apply`")
	}
	if key, changed := e.override(pkg, pin.Location); changed {
		e.record(pin, ecosystems.Edit{File: e.config.Name, Kind: kindOverride, Action: "added", Key: key, New: quote(pin.Location)})
	}
	from := originOf(entry)
	if from.Source == "" {
		return nil
	}
	original, _ := json.Marshal(from) // two strings always encode
	e.lock.move(entry, origin{})
	e.record(pin, ecosystems.Edit{File: lockName, Kind: kindDetached, Action: "rewritten", Key: ledgerKey(pkg), Original: original})
	e.d.Ledger.Vendored[pkg].Extra = map[string]json.RawMessage{extraLock: original}
	return nil
}

// inTree returns pkg's directory if the build takes it from `cargo vendor`.
func (e editor) inTree(pkg ecosystems.Package) string {
	if dir := e.settings.vendorDir(e.d.Project.Root); dir != "" {
		return findIn(e.d.Project.Disk, dir, pkg)
	}
	return ""
}

// override makes a [patch] entry point pkg at dir. Entries are keyed by name,
// so a crate's second version needs another key.
func (e editor) override(pkg ecosystems.Package, dir string) (key string, changed bool) {
	if ours := ourOverride(e.config, pkg); ours != nil {
		if changed = ourPath(ours) != dir; changed {
			e.config.Set(tomledit.Quote(dir), ours.Path("path")...)
		}
		return ours.Key, changed
	}
	key, fields := pkg.Name, "path = "+tomledit.Quote(dir)
	if e.config.Get("patch", defaultRegistry, key) != nil {
		key = strings.NewReplacer(".", "_", "+", "_").Replace(dirName(pkg))
		fields += ", package = " + tomledit.Quote(pkg.Name)
	}
	e.config.Set("{ "+fields+" }", "patch", defaultRegistry, key)
	return key, true
}

func (e editor) unvendor(pin *ecosystems.Pin) {
	pkg, edits := pin.Package, e.d.Ledger.Edits(pin)
	wiring := e.d.Ledger.Vendored[pkg]
	var original origin
	_ = json.Unmarshal(wiring.Extra[extraLock], &original) // restore warns if there is none
	for _, entry := range e.lock.find(pkg) {
		if e.entry(entry).Origin == ecosystems.Vendored || entry.Get("source") == nil && original.Source != "" && !e.isLocal(pkg) {
			e.restore(pin, entry, original)
			break
		}
	}
	if ours := ourOverride(e.config, pkg); ours != nil {
		e.config.Delete(ours.Path()...)
		e.config.Prune("patch", defaultRegistry)
		e.lock.forgetUnused(pkg)
	}
	delete(wiring.Extra, extraLock)
	*edits = slices.DeleteFunc(*edits, func(edit ecosystems.Edit) bool { return edit.Kind == kindOverride || edit.Kind == kindDetached })
}
