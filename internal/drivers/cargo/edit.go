package cargo

import (
	"encoding/json"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
	"github.com/socketpatch/socket-patch/txn"
)

// An editor changes a workspace's files in memory.
type editor struct {
	*workspace
	d        *ecosystems.Draft
	settings settings
}

func (format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	return edit(d, declarePhase, pins, editor.pin)
}

func (format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	return edit(d, undeclarePhase, pins, editor.unpin)
}

// edit calls change for each pin and stages the files that then differ.
func edit(d *ecosystems.Draft, manifestPhase txn.Phase, pins []*ecosystems.Pin, change func(editor, *ecosystems.Pin)) error {
	w, err := load(d)
	if w == nil || err != nil {
		return err
	}
	s, err := readSettings(d.Project)
	if err != nil {
		return err
	}
	docs, read := append([]*tomledit.Doc{w.lock.Doc, w.config}, w.manifests...), map[*tomledit.Doc]string{}
	for _, doc := range docs {
		read[doc] = doc.Text
	}
	for _, pin := range pins {
		change(editor{w, d, s}, pin)
	}
	for _, doc := range docs {
		switch {
		case doc.Err != nil:
			err = doc.Err
		case doc.Text == read[doc]:
		case doc == w.config:
			err = saveConfig(d, doc)
		case doc == w.lock.Doc:
			err = d.WriteFile(doc.Name, []byte(doc.Text))
		default:
			err = d.WriteFile(doc.Name, []byte(doc.Text), txn.InPhase(manifestPhase))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e editor) pin(pin *ecosystems.Pin) {
	entry, problem := e.target(pin)
	switch {
	case problem != nil:
	case pin.Mode == ecosystems.Hosted:
		problem = e.host(pin, entry)
	default:
		problem = e.vendor(pin, entry)
	}
	if problem != nil {
		pin.Refuse(problem)
	} else if slices.Contains(pin.Changed, manifestName) {
		pin.Warn(diag.New(codes.CargoManifestPatched, "the patch changes the %s of %s", manifestName, pin.Package).
			Fix("run `cargo update --workspace` to lock any new dependency"))
	}
}

func (e editor) unpin(pin *ecosystems.Pin) {
	if pin.Mode == ecosystems.Hosted {
		e.unhost(pin)
	} else {
		e.unvendor(pin)
	}
}

// target returns the one lock entry that a pin replaces.
func (e editor) target(pin *ecosystems.Pin) (*tomledit.Node, *ecosystems.Problem) {
	code := func(hosted, vendored string) string {
		if pin.Mode == ecosystems.Hosted {
			return "redirect_cargo_" + hosted
		}
		return vendored
	}
	notFound := code("lock_pkg_not_found", "locked_version_mismatch")
	pkg, entries := pin.Package, e.lock.find(pin.Package)
	switch file := e.userOverride(pkg.Name, e.settings[1:]); {
	case e.lock.unsupported() != nil:
		return nil, e.lock.unsupported()
	case file != "":
		return nil, diag.New(code(codes.TOMLDepUnrewritable, "user_authored_patch_entry"), "%s already overrides %s", file, pkg.Name).
			Fix("fix the flaw there, or drop that entry")
	case !e.locked():
		return nil, diag.New(notFound, "there is no %s to say which %s is built", lockName, pkg.Name).
			Fix("run this at the top of the workspace, after `cargo generate-lockfile`")
	case len(entries) == 0:
		return nil, diag.New(notFound, "%s does not have %s %s", lockName, pkg.Name, pkg.Version).Fix("remove that patch and scan again")
	case len(entries) > 1:
		return nil, diag.New(code("lock_pkg_ambiguous", "locked_multi_source_conflict"), "%s has %s from %d sources", lockName, pkg, len(entries)).
			Fix("depend on one of them only")
	}
	if from := e.entry(entries[0]).Origin; from == ecosystems.Local || from == ecosystems.Foreign || e.settings.namesRegistry(entries[0].Str("source")) {
		return nil, diag.New(code(codes.TOMLDepUnrewritable, codes.VendorLockEntryNotRewritable),
			"%s comes from a directory, a repository or a registry of your choice", pkg).Fix("fix it there, or depend on the published release")
	}
	return entries[0], nil
}

// restore points a pinned entry back at the registry. With no record of where
// that is, it goes by the other entries.
func (e editor) restore(pin *ecosystems.Pin, entry *tomledit.Node, original origin) {
	if original.Source == "" {
		for _, other := range e.lock.packages() {
			if source := other.Str("source"); isPublic(source) && !e.settings.namesRegistry(source) {
				original.Source = source
			}
		}
		pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger holds the registry's checksum for %s, so %s now lists it without one", pin.Package, lockName).
			Fix("run `cargo update --workspace`, or restore the entry from version control"))
	}
	e.lock.move(entry, original)
}

func (e editor) record(pin *ecosystems.Pin, edit ecosystems.Edit) {
	edits := e.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

func quote(s string) json.RawMessage { return json.RawMessage(jsonedit.Quote(s)) }
