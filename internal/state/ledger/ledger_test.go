package ledger

import (
	"testing"
	"testing/fstest"
)

// Whatever a ledger holds, it is refused or survives a rewrite.
func FuzzLedgers(f *testing.F) {
	f.Add(`{"version": 1, "entries": {"pkg:npm/x@1": {"uuid": "11111111-1111-4111-8111-111111111111", "wiring": [{"file": "f", "new": {"a": 1}}]}}}`)
	f.Add(`{"mode": "redirect", "edits": [{"path": "f", "original": null}], "records": {"pkg:npm/x@1": {"uuid": "u", "files": {}}}}`)
	f.Add(`{"entries": {"pkg:npm/x@1": null}}`)
	f.Add(`{"ENTRIES": {"pkg:npm/x@1": null}}`)
	holding := func(data []byte) fstest.MapFS {
		return fstest.MapFS{VendoredPath: {Data: data}, HostedPath: {Data: data}}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := ReadVendored(holding([]byte(text))); err == nil && len(v.Entries) > 0 {
			data, _ := v.With(v.Entries)
			if again, err := ReadVendored(holding(data)); err != nil || len(again.Entries) != len(v.Entries) {
				t.Fatalf("%q was rewritten as %q: %v", text, data, err)
			}
		}
		if h, err := ReadHosted(holding([]byte(text))); err == nil && len(h.Edits) > 0 {
			data, _ := h.With(h.Edits, h.Records)
			if again, err := ReadHosted(holding(data)); err != nil || len(again.Edits) != len(h.Edits) || len(again.Records) != len(h.Records) {
				t.Fatalf("%q was rewritten as %q: %v", text, data, err)
			}
		}
	})
}
