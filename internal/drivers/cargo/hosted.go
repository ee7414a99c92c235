package cargo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// The names that the reference client uses in the hosted ledger.
const (
	kindRegistry    = "redirect_cargo_registry"
	kindDeclaration = "redirect_cargo_toml_dep"
	kindLocked      = "redirect_cargo_lock_entry"
)

// kindHostedOverride records a [patch] entry that names a registry.
const kindHostedOverride = "redirect_cargo_patch_entry"

func (e *editor) host(pin *ecosystems.Pin, entry *tomledit.Node) *ecosystems.Problem {
	to, problem := hostedOrigin(pin)
	if problem != nil {
		return problem.Fix("use --mode vendored")
	}
	pkg := identify(entry)
	if entry.Str("source") != to.Source || e.hostedStale(pkg, to.Source) != "" {
		e.nameRegistry(pin, pkg, to.Source)
	}
	if before, after := e.lock.move(entry, to); before != after {
		e.record(pin, ecosystems.Edit{
			File: lockName, Kind: kindLocked, Action: "rewritten", Key: ledgerKey(pkg),
			Original: quote(before), New: quote(after),
		})
	}
	return nil
}

// nameRegistry adds the patch's registry, and makes it the source of pkg.
func (e *editor) nameRegistry(pin *ecosystems.Pin, pkg ecosystems.Package, index string) {
	name := registryName(pin.UUID)
	if e.config.Str("registries", name, "index") != index {
		e.config.SetLater(tomledit.Quote(index), "registries", name, "index")
		section := "[registries." + name + "]\nindex = " + tomledit.Quote(index) + "\n"
		e.record(pin, ecosystems.Edit{
			File: e.config.Name, Kind: kindRegistry, Action: "added", Key: name, New: quote(section),
		})
	}
	o, found := e.overrideOf(pkg, true)
	if found && o.registry == name {
		return
	}
	if !found {
		o = override{doc: e.config, pkg: pkg}
		// Cargo refuses a manifest that has both [replace] and [patch].
		if len(e.manifests) > 0 && e.manifests[0].Get("replace") == nil {
			o.doc = e.manifests[0]
		}
	}
	o.registry = name
	o.setLater(e.patchFiles())
	e.record(pin, ecosystems.Edit{File: o.doc.Name, Kind: kindHostedOverride, Action: "added", Key: o.key, New: quote(name)})
}

func hostedOrigin(pin *ecosystems.Pin) (origin, *ecosystems.Problem) {
	offered := cmp.Or(pin.Override, &ecosystems.Override{})
	checksum := cmp.Or(offered.Identifiers["cargoCksumSha256"], pin.Digests.SHA256)
	to := origin{Source: offered.IndexURL, Checksum: strings.ToLower(checksum)}
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }
	isOthers := !strings.EqualFold(cmp.Or(indexUUID(to.Source), pin.UUID), pin.UUID)
	switch {
	case offered.Kind != "cargo-sparse":
		return to, diag.New(codes.RedirectCargoMissingOverride, "the patch service has no registry for %s", pin.Package)
	case !patch.IsUUID(pin.UUID):
		return to, diag.New(codes.RedirectCargoInvalidUUID, "%q is not a patch uuid", pin.UUID)
	case !isSparse(to.Source) || isOthers || strings.ContainsFunc(to.Source, isOdd):
		return to, diag.New(codes.RedirectCargoInvalidIndexURL,
			"the patch service did not name a sparse index of patch %s", pin.UUID)
	case to.Checksum == "":
		return to, diag.New(codes.RedirectCargoMissingCksum, "the patch service gave no checksum for %s", pin.Package)
	case !patch.IsHash(to.Checksum):
		return to, diag.New(codes.RedirectCargoInvalidCksum,
			"the patch service gave %q as the sha256 of %s", to.Checksum, pin.Package)
	}
	return to, nil
}

// A history is what the hosted ledger tells of all crates.
type history struct {
	*trail.Trail
	// locked has the edits of the lock, by the crate's name.
	locked map[string][]ecosystems.Edit
	// declared has those of the manifests' declarations, which only the reference client makes.
	declared []ecosystems.Edit
}

func (e *editor) readHistory() *history {
	h := &history{Trail: trail.Read(&e.d.Ledger.Hosted, e.describe), locked: map[string][]ecosystems.Edit{}}
	for _, edit := range e.d.Ledger.Hosted {
		switch name, _, _ := strings.Cut(edit.Key, "@"); edit.Kind {
		case kindLocked:
			h.locked[name] = append(h.locked[name], edit)
		case kindDeclaration:
			h.declared = append(h.declared, edit)
		}
	}
	return h
}

func (h *history) isRetired(registry string) bool {
	return isOurRegistry(registry) && h.Forgotten(strings.TrimPrefix(registry, registryPrefix))
}

func (e *editor) unhost(pin *ecosystems.Pin) {
	if e.history == nil {
		e.history = e.readHistory()
	}
	pkg, history := pin.Package, e.history
	uuids := []string{pin.UUID}
	for _, edit := range history.locked[pkg.Name] {
		if isKeyOf(edit.Key, pkg) { // a merge may have left those of a patch that is not pinned
			uuids = append(uuids, e.describe(edit).To)
		}
	}
	entries := e.lock.find(pkg)
	isHosted := func(entry *tomledit.Node) bool { return e.hostedUUID(entry.Str("source")) != "" }
	switch i := slices.IndexFunc(entries, isHosted); {
	case i < 0:
	case slices.ContainsFunc(entries, func(n *tomledit.Node) bool { return isPublic(n.Str("source")) }):
		uuids = append(uuids, e.hostedUUID(entries[i].Str("source")))
		e.lock.merge(entries[i])
	default:
		uuids = append(uuids, e.hostedUUID(entries[i].Str("source")))
		e.restore(pin, entries[i], firstOrigin(history.Trail, uuids))
	}
	if o, ok := e.overrideOf(pkg, true); ok {
		uuids = append(uuids, o.uuid)
		e.removeOverride(o, pkg)
	}
	for _, uuid := range uuids {
		history.Forget(strings.ToLower(uuid))
	}
	var served []ecosystems.Edit
	history.declared = slices.DeleteFunc(history.declared, func(edit ecosystems.Edit) bool {
		if !history.Forgotten(e.describe(edit).To) {
			return false
		}
		served = append(served, edit)
		return true
	})
	e.undeclare(pkg, history.isRetired, served)
}

// retireRegistries takes what unhost has forgotten out of the ledger and the configuration.
func (e *editor) retireRegistries() {
	if e.history == nil {
		return
	}
	e.history.Save()
	for _, registry := range e.config.Get("registries").Items() {
		if e.history.isRetired(registry.Key) {
			e.config.DeleteLater(registry.Path()...)
		}
	}
	e.config.Flush()
}

// describe marks the edits of the lock, and those that name a registry, with their patch.
func (e *editor) describe(edit ecosystems.Edit) trail.Step {
	const uuidLength = 36
	switch edit.Kind {
	case kindLocked:
		patchOf := func(entry []byte) string { return strings.ToLower(e.hostedUUID(recordedOrigin(entry).Source)) }
		return trail.Step{From: patchOf(edit.Original), To: patchOf(edit.New)}
	case kindRegistry, kindDeclaration, kindHostedOverride:
		_, named, _ := strings.Cut(string(edit.New), registryPrefix)
		uuid := strings.ToLower(named[:min(len(named), uuidLength)])
		return trail.Step{From: uuid, To: uuid} // it leads no further back
	}
	return trail.Step{}
}

// firstOrigin returns where a crate came from before any of these patches.
func firstOrigin(history *trail.Trail, uuids []string) origin {
	for _, uuid := range uuids {
		edit, _ := history.First(strings.ToLower(uuid), lockName, "")
		if from := recordedOrigin(edit.Original); isPublic(from.Source) {
			return from
		}
	}
	return origin{}
}

func recordedOrigin(section []byte) origin {
	doc, err := tomledit.Parse(lockName, gjson.ParseBytes(section).Str)
	if err != nil {
		return origin{}
	}
	return originOf(doc.Get("package", "0"))
}

// undeclare takes the registries out of pkg's declarations. The edits, which
// are in the text's order, tell how each was spelled.
func (e *editor) undeclare(pkg ecosystems.Package, isRetired func(registry string) bool, edits []ecosystems.Edit) {
	for _, c := range e.declarations(pkg.Name) {
		if !isRetired(c.registry()) {
			continue
		}
		c.dropRegistry(func(long, short string) bool {
			for i, edit := range edits {
				original := strings.TrimSpace(gjson.ParseBytes(edit.Original).Str)
				isLong := original == strings.TrimSpace(long)
				if edit.File == c.manifest.Name && (isLong || original == strings.TrimSpace(short)) {
					edits = slices.Delete(edits, i, i+1)
					return isLong
				}
			}
			return false
		})
	}
}
