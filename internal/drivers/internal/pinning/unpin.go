package pinning

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Unpin implements ecosystems.Format.
func (f Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	editor, err := f.Open(Staged(d))
	if editor == nil {
		return err
	}
	var vendored []*ecosystems.Pin
	trails := trail.NewSet(d.Ledger, f.step)
	for _, pin := range pins {
		if err := f.unpinSites(editor, pin, trails.Of(pin)); err != nil {
			return err
		}
		if pin.Mode == ecosystems.Vendored {
			vendored = append(vendored, pin)
		}
	}
	trails.Save()
	if w, ok := editor.(Unwirer); ok && len(vendored) > 0 {
		if err := w.Unwire(d, vendored); err != nil {
			return err
		}
	}
	for _, pin := range vendored {
		wiring := d.Ledger.Vendored[pin.Package]
		wiring.Edits = slices.DeleteFunc(wiring.Edits, func(e ecosystems.Edit) bool {
			return strings.HasPrefix(e.Kind, f.Tool+"_")
		})
		delete(wiring.Extra, f.Tool)
	}
	return editor.Parsed().save(d)
}

func (f Format) unpinSites(editor Editor, pin *ecosystems.Pin, back *trail.Trail) error {
	back.Forget(strings.ToLower(pin.UUID))
	for _, s := range editor.Parsed().Release(pin.Package) {
		if s.Origin != pin.Mode || !patch.IsLocal(s.File) {
			continue
		}
		if problem := editor.Parsed().Unsupported; problem != nil {
			pin.Err = problem // the caller drops the package's edits
			break
		}
		back.Forget(strings.ToLower(s.UUID))
		first, _ := back.First(strings.ToLower(s.UUID), s.File, "")
		was := Text(first.Original)
		sameEndings := splice.EOL(was) == splice.EOL(s.In.Text)
		// A file that was exported from a pinned lock had the patch's digest before it was pinned.
		exported := s.Integrity != "" && strings.Contains(was, s.Integrity)
		if was != "" && first.File == s.File && Text(first.New) == s.Text && sameEndings && !exported {
			s.replace(was)
			continue
		}
		text, err := editor.Restored(s, first.Original)
		if err != nil {
			return err
		}
		s.replace(text)
		digests, _ := editor.(DigestFinder)
		if first.Original == nil && text != "" && s.Integrity != "" && (digests == nil || !digests.HasDigests(text)) {
			relock := strings.ReplaceAll(f.Relock, "NAME", pin.Package.Name)
			pin.Warn(diag.New(ecosystems.OriginalUnknown,
				"no ledger holds the registry's digests for %s, so %s now lists it without them", pin.Package, s.File).
				Fix("run `%s`, or restore the entry from version control", relock))
		}
	}
	return nil
}
