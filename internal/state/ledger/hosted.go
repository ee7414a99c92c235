package ledger

import (
	"cmp"
	"encoding/json"
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// HostedPath is the ledger of hosted packages.
const HostedPath = patch.VendorRoot + "/redirect-state.json"

// HostedCorrupt is the code for a hosted ledger that does not parse.
const HostedCorrupt = codes.RedirectLedgerCorrupt

// Hosted holds the edits made for hosted packages, and their records by purl.
type Hosted struct {
	Edits   []ecosystems.Edit
	Records map[string]patch.Record
	text    string
}

// hostedEdit is an edit as this ledger spells it.
type hostedEdit struct {
	File     string          `json:"path"`
	Kind     string          `json:"kind"`
	Action   string          `json:"action"`
	Key      string          `json:"key,omitempty"`
	Original json.RawMessage `json:"original,omitempty"`
	New      json.RawMessage `json:"new,omitempty"`
}

// ReadHosted returns an empty ledger if there is no file.
func ReadHosted(fsys fs.FS) (*Hosted, error) {
	var file struct {
		Edits   []hostedEdit            `json:"edits"`
		Records map[string]patch.Record `json:"records"`
	}
	text, err := read(fsys, HostedPath, HostedCorrupt, &file)
	if err != nil {
		return nil, err
	}
	h := &Hosted{Records: file.Records, text: text}
	for _, e := range file.Edits {
		h.Edits = append(h.Edits, ecosystems.Edit(e))
	}
	for purl, record := range h.Records {
		if err := manifest.Check(purl, record); err != nil {
			return nil, damaged(HostedPath, HostedCorrupt, err)
		}
	}
	return h, nil
}

// With returns the file with other contents, or nil if there are none.
func (h *Hosted) With(edits []ecosystems.Edit, records map[string]patch.Record) ([]byte, error) {
	if len(edits) == 0 && len(records) == 0 {
		return nil, nil
	}
	spelled := make([]hostedEdit, len(edits))
	for i, e := range edits {
		spelled[i] = hostedEdit(e)
	}
	text := jsonedit.Insert(cmp.Or(h.text, "{\n  \"version\": 1\n}\n"), "mode", `"hosted"`, "version")
	text, err := jsonedit.Put(text, "edits", spelled, "mode")
	if err != nil {
		return nil, err
	}
	if text, err = jsonedit.Put(text, "records", records, "edits"); len(records) == 0 {
		text = jsonedit.Delete(text, "records")
	}
	if len(edits) == 0 {
		text = jsonedit.Delete(text, "edits")
	}
	return []byte(text), err
}
