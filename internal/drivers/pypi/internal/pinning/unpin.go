package pinning

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Unpin implements ecosystems.Format.
func (f Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	editor, err := f.load(d, d.Project.Root)
	if editor == nil {
		return err
	}
	var vendored []*ecosystems.Pin
	for _, pin := range pins {
		if err := f.unpinSites(d, editor, pin); err != nil {
			return err
		}
		if pin.Mode == ecosystems.Vendored {
			vendored = append(vendored, pin)
		}
	}
	if w, ok := editor.(Unwirer); ok && len(vendored) > 0 {
		if err := w.Unwire(d, vendored); err != nil {
			return err
		}
	}
	for _, pin := range vendored {
		wiring := d.Ledger.Vendored[pin.Package]
		wiring.Edits = slices.DeleteFunc(wiring.Edits, func(e ecosystems.Edit) bool { return strings.HasPrefix(e.Kind, f.Tool+"_") })
		delete(wiring.Extra, f.Tool)
	}
	return editor.Parsed().save(d)
}

func (f Format) unpinSites(d *ecosystems.Draft, editor Editor, pin *ecosystems.Pin) error {
	edits := d.Ledger.Edits(pin)
	used := map[int]bool{}
	uuids := []string{pin.UUID}
	for _, s := range editor.Parsed().Named(pin.Package.Name) {
		if s.Origin != pin.Mode || !patch.IsLocal(s.File) || !pep.Same(s.Package, pin.Package) {
			continue
		}
		if problem := editor.Parsed().Unsupported; problem != nil {
			pin.Err = problem // the caller drops the package's edits
			break
		}
		uuids = append(uuids, s.UUID)
		first := f.trace(*edits, used, s)
		if was := Text(first.Original); was != "" && Text(first.New) == s.Text && splice.EOL(was) == splice.EOL(s.In.Text) {
			s.replace(was)
			continue
		}
		text, err := editor.Restored(s, first.Original)
		if err != nil {
			return err
		}
		s.replace(text)
		if first.Original == nil && text != "" && s.Integrity != "" {
			pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger holds the index's digests for %s, so %s now lists it without them", pin.Package, s.File).
				Fix("run `%s`, or restore the entry from version control", strings.ReplaceAll(f.Relock, "NAME", pin.Package.Name)))
		}
	}
	f.forget(edits, uuids...)
	return nil
}

// trace returns the edit that first pinned s, or a zero one. Each newer revision
// of a hosted patch adds an edit whose Original is the previous New.
func (f Format) trace(edits []ecosystems.Edit, used map[int]bool, s Site) ecosystems.Edit {
	for uuid, text := s.UUID, s.Text; ; {
		best, bestScore := -1, -1
		for i, e := range edits {
			score := count(Text(e.New) == text, e.Key == s.Key, e.File == s.File) + 4*count(!used[i])
			if f.pinnedEntry(e, uuid) && score > bestScore {
				best, bestScore = i, score
			}
		}
		if best < 0 {
			return ecosystems.Edit{}
		}
		used[best] = true
		e := edits[best]
		if uuid = uuidIn(e.Original); uuid == "" {
			return e
		}
		edits, text = edits[:best], Text(e.Original)
	}
}

func count(facts ...bool) (n int) {
	for _, fact := range facts {
		if fact {
			n++
		}
	}
	return n
}

// pinnedEntry reports whether e gave one of this format's entries that patch.
func (f Format) pinnedEntry(e ecosystems.Edit, uuid string) bool {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(e.Kind, "redirect_"), f.Tool+"_")
	return ok && slices.Contains([]string{"line", "lock_entry", "lock_package", "lock_wheel"}, rest) &&
		uuid != "" && strings.EqualFold(uuidIn(e.New), uuid)
}

// forget drops the edits of entries that had these patches or their forerunners.
func (f Format) forget(edits *[]ecosystems.Edit, uuids ...string) {
	for i, e := range slices.Backward(*edits) {
		if slices.ContainsFunc(uuids, func(uuid string) bool { return f.pinnedEntry(e, uuid) }) {
			uuids = append(uuids, uuidIn(e.Original))
			*edits = slices.Delete(*edits, i, i+1)
		}
	}
}

// uuidIn returns the patch that a ledger's value points at, if any.
func uuidIn(value json.RawMessage) string {
	for word := range strings.FieldsFuncSeq(string(value), func(r rune) bool { return strings.ContainsRune(`"' \@`, r) }) {
		if uuid := patch.HostedUUID(word) + patch.VendoredUUID(strings.TrimPrefix(word, "./")); uuid != "" {
			return uuid
		}
	}
	return ""
}
