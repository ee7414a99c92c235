package packagelock

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// hostedCodes are this format's own.
var hostedCodes = lockkit.Codes{
	NotFound:      codes.RedirectNPMEntryNotFound,
	MissingSHA512: codes.RedirectNPMMissingSHA512,
	Bundled:       codes.RedirectNPMBundledInstanceSkipped,
	Local:         codes.RedirectNPMLinkEntrySkipped,
	Foreign:       codes.RedirectNPMForeignEntrySkipped,
}

// Pin implements ecosystems.Format.
func (Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	files, err := load(d)
	if err != nil {
		return err
	}
	var entries []ecosystems.Entry
	for _, f := range files {
		if problem := f.tooNew(); problem != nil {
			for _, pin := range pins {
				pin.Refuse(problem)
			}
			return nil
		}
		entries = append(entries, f.appendEntries(nil)...)
	}
	selected := lockkit.Select(pins, entries, files[0].name, hostedCodes)
	changed, hosted := false, false
	for _, f := range files {
		err := f.rewrite(d, func(n node) string {
			pin := selected.For(n.Package)
			if pin == nil || !lockkit.Pinnable(n.Entry) {
				return n.text
			}
			hosted = hosted || pin.Mode == ecosystems.Hosted
			pinned := n.pinnedTo(pin)
			if pinned != n.text {
				changed = true
				warnOfOwnPatch(n, pin)
				edits := d.Ledger.Edits(pin)
				*edits = append(*edits, n.edit(pin.Mode, pinned))
			}
			return pinned
		})
		if err != nil {
			return err
		}
	}
	if changed {
		warnIfStripped(d)
	}
	if !hosted {
		return nil
	}
	if files[0].version <= 1 {
		d.Warn(diag.New(codes.RedirectNPMLockfileV1, "%s has npm 6's format, and npm 6 ignores a pinned URL: its `npm ci` will fail the integrity check", files[0].name).
			Fix("install with npm 7 or later, or use --mode vendored"))
	}
	return allowRemote(d)
}

// warnOfOwnPatch is for a package in patchedDependencies. npm finds the patch by
// name and version, which a pin leaves as they are.
func warnOfOwnPatch(n node, pin *ecosystems.Pin) {
	code := lockkit.ByMode(pin.Mode, codes.RedirectNPMOwnPatchKept, codes.VendorOwnPatchKept)
	warned := slices.ContainsFunc(pin.Warnings, func(w *ecosystems.Problem) bool { return w.Code == code })
	if n.SelfPatched && !warned {
		pin.Warn(diag.New(code, "npm applies your own patch for %s on top of this one", n.Package).
			Fix("if the install fails, make yours again with `npm patch`"))
	}
}

// rewrite replaces each node's text with what change returns.
func (f *file) rewrite(d *ecosystems.Draft, change func(node) string) error {
	var edits []splice.Edit
	for _, n := range f.nodes {
		if text := change(n); text != n.text {
			edits = append(edits, n.splices(text)...)
		}
	}
	if len(edits) == 0 {
		return nil
	}
	text, err := splice.Apply(f.text, edits...)
	if err != nil {
		return err
	}
	return d.WriteFile(f.name, []byte(text))
}

// splices leaves out a legacy node's children, which have edits of their own.
func (n node) splices(text string) []splice.Edit {
	end := n.start + len(n.text)
	was, is := jsonedit.Get(n.text, "dependencies"), jsonedit.Get(text, "dependencies")
	if !n.legacy || !was.IsObject() {
		return []splice.Edit{{Start: n.start, End: end, Text: text}}
	}
	return []splice.Edit{
		{Start: n.start, End: n.start + was.Index, Text: text[:is.Index]},
		{Start: n.start + was.Index + len(was.Raw), End: end, Text: text[is.Index+len(is.Raw):]},
	}
}

func (n node) pinnedTo(pin *ecosystems.Pin) string {
	if n.Origin == pin.Mode && n.Location == pin.Location && n.Integrity == pin.Digests.SHA512 {
		return n.text
	}
	resolved := pin.Location
	if pin.Mode == ecosystems.Vendored {
		resolved = "file:" + resolved
	}
	text := jsonedit.Insert(n.text, "resolved", jsonedit.Quote(resolved), "version")
	text = jsonedit.Insert(text, "integrity", jsonedit.Quote(pin.Digests.SHA512), "resolved")
	manifest, packed := pin.Artifact.Files["package.json"]
	if n.legacy || !packed || !slices.Contains(pin.Changed, "package.json") {
		return text
	}
	updated := withDependencies(text, string(manifest.Data))
	if updated != text {
		pin.Warn(diag.New(codes.VendorDepManifestRewritten, "the patch changes the dependencies of %s, and %s now says so", pin.Package, n.File).
			Fix("run npm install to lock what they need"))
	}
	return updated
}

// withDependencies copies the dependency fields of a package.json to an entry.
func withDependencies(entry, manifest string) string {
	for _, field := range []string{"dependencies", "optionalDependencies", "peerDependencies"} {
		want := jsonedit.Get(manifest, field)
		switch {
		case len(want.Map()) == 0:
			entry = jsonedit.Delete(entry, field)
		case !jsonedit.Equal(want, jsonedit.Get(entry, field)):
			entry = jsonedit.Insert(entry, field, want.Raw, "")
		}
	}
	return entry
}

// edit records a change as the reference client does, so that either tool can
// undo it: the whole entry when vendoring, two fields when hosting.
func (n node) edit(mode ecosystems.Origin, pinned string) ecosystems.Edit {
	kind, key := n.ledgerName(mode)
	record := func(text string) json.RawMessage {
		if mode == ecosystems.Hosted {
			text = `{"resolved":` + cmp.Or(jsonedit.Get(text, "resolved").Raw, "null") +
				`,"integrity":` + cmp.Or(jsonedit.Get(text, "integrity").Raw, "null") + `}`
		}
		return json.RawMessage(strings.Clone(text))
	}
	return ecosystems.Edit{File: n.File, Kind: kind, Action: "rewritten", Key: key, Original: record(n.text), New: record(pinned)}
}

// The kinds of edit, as the reference client names them.
const (
	kindHosted         = "redirect_npm_lock_entry"
	kindHostedLegacy   = "redirect_npm_lock_dep"
	kindVendored       = "npm_lock_entry"
	kindVendoredLegacy = "npm_lock_legacy_entry"
)

var editKinds = []string{kindHosted, kindHostedLegacy, kindVendored, kindVendoredLegacy}

func (n node) ledgerName(mode ecosystems.Origin) (kind, key string) {
	switch {
	case mode == ecosystems.Hosted && n.legacy:
		return kindHostedLegacy, n.folder
	case mode == ecosystems.Hosted:
		return kindHosted, n.Key
	case n.legacy:
		return kindVendoredLegacy, n.Key
	}
	return kindVendored, n.Key
}
