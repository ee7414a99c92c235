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

// An editor changes a workspace's files in memory. Its edits wait until each
// crate has had a turn, so that a file is not parsed again for every pin.
type editor struct {
	*workspace
	d        *ecosystems.Draft
	settings settings
	// thinned has the files that lose a [patch] entry in this turn.
	thinned map[*tomledit.Doc]bool
	// public is the source of the default registry, as far as any entry shows it.
	public string
	// history is nil until a hosted pin is taken back.
	history *history
}

func (format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	return edit(d, declarePhase, pins, (*editor).pin)
}

func (format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	return edit(d, undeclarePhase, pins, (*editor).unpin)
}

// A change is what an editor does for one pin.
type change func(*editor, *ecosystems.Pin)

// edit calls do for each pin and stages the files that then differ.
func edit(d *ecosystems.Draft, manifestPhase txn.Phase, pins []*ecosystems.Pin, do change) error {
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
	e := &editor{workspace: w, d: d, settings: s, thinned: map[*tomledit.Doc]bool{}}
	for _, entry := range w.lock.packages() {
		e.notePublic(entry.Str("source"))
	}
	for _, turn := range turns(pins) {
		for _, pin := range turn {
			do(e, pin)
		}
		e.settle()
	}
	e.retireRegistries()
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

// turns parts the versions of one crate, which must see each other's edits.
func turns(pins []*ecosystems.Pin) (turns [][]*ecosystems.Pin) {
	met := map[string]int{}
	for _, pin := range pins {
		turn := met[pin.Package.Name]
		met[pin.Package.Name]++
		if turn == len(turns) {
			turns = append(turns, nil)
		}
		turns[turn] = append(turns[turn], pin)
	}
	return turns
}

// settle makes the edits that have been waiting.
func (e *editor) settle() {
	e.lock.settle()
	for _, doc := range e.patchFiles() {
		doc.Flush()
		if e.thinned[doc] {
			prunePatches(doc)
		}
	}
	clear(e.thinned)
}

// removeOverride also drops the lock's note that the entry was unused.
func (e *editor) removeOverride(o override, pkg ecosystems.Package) {
	o.doc.DeleteLater("patch", defaultRegistry, o.key)
	e.thinned[o.doc] = true
	e.lock.forgetUnused(pkg)
}

func (e *editor) notePublic(source string) {
	if isPublic(source) && !e.settings.namesRegistry(source) {
		e.public = source
	}
}

func (e *editor) pin(pin *ecosystems.Pin) {
	entry, problem := e.target(pin)
	before := len(e.lock.moves)
	switch {
	case problem != nil:
	case pin.Mode == ecosystems.Hosted:
		problem = e.host(pin, entry)
	default:
		problem = e.vendor(pin, entry)
	}
	if problem != nil {
		pin.Refuse(problem)
		return
	}
	isNotice := func(w *ecosystems.Problem) bool { return w.Code == codes.CargoUpdateKeepsPins }
	if len(e.lock.moves) > before && !slices.ContainsFunc(e.d.Warnings, isNotice) {
		e.d.Warn(diag.New(codes.CargoUpdateKeepsPins, "`cargo update` leaves a pinned crate at its version").
			Fix("to upgrade one, use `cargo add NAME@VERSION` or remove its patch"))
	}
	if slices.Contains(pin.Changed, manifestName) {
		pin.Warn(diag.New(codes.CargoManifestPatched, "the patch changes the %s of %s", manifestName, pin.Package).
			Fix("run `cargo update --workspace` to lock any new dependency"))
	}
}

func (e *editor) unpin(pin *ecosystems.Pin) {
	if pin.Mode == ecosystems.Hosted {
		e.unhost(pin)
	} else {
		e.unvendor(pin)
	}
}

// target returns the one lock entry that a pin replaces.
func (e *editor) target(pin *ecosystems.Pin) (*tomledit.Node, *ecosystems.Problem) {
	refuse := func(hosted, vendored, format string, args ...any) *ecosystems.Problem {
		if pin.Mode == ecosystems.Hosted {
			return diag.New(hosted, format, args...)
		}
		return diag.New(vendored, format, args...)
	}
	pkg := pin.Package
	entries := e.lock.find(pkg)
	// A path would collide with the project's own crate of that name and version. A registry does not.
	if others := slices.DeleteFunc(slices.Clone(entries), e.isUsers); pin.Mode == ecosystems.Hosted && len(others) > 0 {
		entries = others
	}
	switch file := e.userOverride(pkg.Name, e.settings[1:]); {
	case e.lock.unsupported() != nil:
		return nil, e.lock.unsupported()
	case file != "":
		return nil, refuse(codes.RedirectCargoTOMLDepUnrewritable, codes.UserAuthoredPatchEntry,
			"%s already overrides %s", file, pkg.Name).Fix("fix the flaw there, or drop that entry")
	case !e.locked():
		return nil, refuse(codes.RedirectCargoLockPkgNotFound, codes.LockedVersionMismatch,
			"there is no %s to say which %s is built", lockName, pkg.Name).
			Fix("run this at the top of the workspace, after `cargo generate-lockfile`")
	case len(entries) == 0:
		return nil, refuse(codes.RedirectCargoLockPkgNotFound, codes.LockedVersionMismatch,
			"%s does not have %s %s", lockName, pkg.Name, pkg.Version).Fix("run `socket-patch fix`")
	case len(entries) > 1:
		return nil, refuse(codes.RedirectCargoLockPkgAmbiguous, codes.LockedMultiSourceConflict,
			"%s has %s from %d sources", lockName, pkg, len(entries)).
			Fix("depend on one of them only; hosted mode can also pin the published one beside your own")
	case e.isUsers(entries[0]):
		return nil, refuse(codes.RedirectCargoTOMLDepUnrewritable, codes.VendorLockEntryNotRewritable,
			"%s comes from a directory, a repository or a registry of your choice", pkg).
			Fix("fix it there, or depend on the published release")
	}
	return entries[0], nil
}

// isUsers reports whether the user chose where an entry comes from.
func (e *editor) isUsers(entry *tomledit.Node) bool {
	from := e.entry(entry).Origin
	return from == ecosystems.Local || from == ecosystems.Foreign || e.settings.namesRegistry(entry.Str("source"))
}

// restore points a pinned entry back at the registry. With no record of where
// that is, it goes by the other entries.
func (e *editor) restore(pin *ecosystems.Pin, entry *tomledit.Node, original origin) {
	if original.Source == "" {
		original.Source = e.public
		pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger holds the registry's checksum for %s, so %s now lists it without one", pin.Package, lockName).
			Fix("run `cargo update --workspace`, or restore the entry from version control"))
	}
	e.notePublic(original.Source)
	e.lock.move(entry, original)
}

func (e *editor) record(pin *ecosystems.Pin, edit ecosystems.Edit) {
	edits := e.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

func quote(s string) json.RawMessage { return json.RawMessage(jsonedit.Quote(s)) }
