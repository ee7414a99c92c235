package pinning

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// TextEdit returns the record of a change from one text to another.
func TextEdit(kind, key, original, changed string) ecosystems.Edit {
	e := ecosystems.Edit{Kind: kind, Action: "added", Key: key, New: json.RawMessage(jsonedit.Quote(changed))}
	if original != "" {
		e.Action = "rewritten"
		e.Original = json.RawMessage(jsonedit.Quote(original))
	}
	return e
}

// Text returns the string in a ledger's value, or "" if it is not one.
func Text(value json.RawMessage) string {
	var s string
	_ = json.Unmarshal(value, &s)
	return s
}

// Describe sets the tool's own member of a vendored package's ledger entry.
func Describe(d *ecosystems.Draft, pin *ecosystems.Pin, tool string, value any) {
	d.Ledger.Edits(pin) // makes the entry
	wiring := d.Ledger.Vendored[pin.Package]
	if wiring.Extra == nil {
		wiring.Extra = map[string]json.RawMessage{}
	}
	wiring.Extra[tool], _ = json.Marshal(value) // plain data always encodes
}

// step describes an edit that gave one of this format's entries a patch. It
// has no Key, as a line's number changes: a file's entries get its edits in turn.
func (f Format) step(e ecosystems.Edit) trail.Step {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(e.Kind, "redirect_"), f.Tool+"_")
	if !ok || !slices.Contains([]string{"line", "lock_entry", "lock_package", "lock_wheel", "dist"}, rest) {
		return trail.Step{}
	}
	step := trail.Step{From: uuidIn(e.Original), To: uuidIn(e.New)}
	if !strings.HasPrefix(e.Kind, "redirect_") && !strings.Contains(string(e.Original), patch.VendorRoot) {
		step.From = "" // if it was a hosted pin, the other ledger has the way on from there
	}
	return step
}

// uuidIn returns the patch that a ledger's value points at, if any.
func uuidIn(value json.RawMessage) string {
	separates := func(r rune) bool { return strings.ContainsRune(`"' \@`, r) }
	for word := range strings.FieldsFuncSeq(string(value), separates) {
		if uuid := patchAt(word); uuid != "" {
			return strings.ToLower(uuid)
		}
	}
	return ""
}

// patchAt returns the patch that a location, however it begins, belongs to.
func patchAt(location string) string {
	if _, inside, ok := strings.Cut(location, patch.VendorRoot+"/"); ok {
		return patch.VendoredUUID(patch.VendorRoot + "/" + path.Join(inside, "any"))
	}
	return patch.HostedUUID(location)
}
