package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// VendoredPath is the ledger of vendored packages.
const VendoredPath = patch.VendorRoot + "/state.json"

// Vendored holds an Entry for each vendored purl.
type Vendored struct {
	Entries map[string]*Entry `json:"entries"`
	text    string
}

// An Entry is one vendored package. One that was read is written back as it
// was, whatever it holds, so to change it make a new one.
type Entry struct {
	Ecosystem string            `json:"ecosystem"`
	BasePURL  string            `json:"basePurl"`
	UUID      string            `json:"uuid"`
	Artifact  Artifact          `json:"artifact"`
	Edits     []ecosystems.Edit `json:"wiring"`
	Lock      json.RawMessage   `json:"lock,omitempty"`
	TookOver  json.RawMessage   `json:"tookOverGoPatches,omitempty"`
	Flavor    string            `json:"flavor,omitempty"`
	UV        json.RawMessage   `json:"uv,omitempty"`
	PNPM      json.RawMessage   `json:"pnpm,omitempty"`
	Berry     json.RawMessage   `json:"berry,omitempty"`
	Poetry    json.RawMessage   `json:"poetry,omitempty"`
	PDM       json.RawMessage   `json:"pdm,omitempty"`
	Pipenv    json.RawMessage   `json:"pipenv,omitempty"`
	// A detached entry holds its record, which the manifest then lacks.
	Detached bool          `json:"detached,omitempty"`
	Record   *patch.Record `json:"record,omitempty"`

	raw json.RawMessage
}

// An Artifact is the fingerprint of a vendored archive or directory.
type Artifact struct {
	Path           string            `json:"path"`
	SHA256         string            `json:"sha256,omitempty"`
	Size           int               `json:"size,omitempty"`
	PlatformLocked bool              `json:"platformLocked,omitempty"`
	Inventory      map[string]string `json:"fileInventory,omitempty"`
}

// UnmarshalJSON keeps the entry's text too.
func (e *Entry) UnmarshalJSON(data []byte) error {
	type fields Entry
	e.raw = bytes.Clone(data)
	return json.Unmarshal(data, (*fields)(e))
}

func (e *Entry) extras() map[string]*json.RawMessage {
	return map[string]*json.RawMessage{
		"lock": &e.Lock, "tookOverGoPatches": &e.TookOver,
		"uv": &e.UV, "pnpm": &e.PNPM, "berry": &e.Berry, "poetry": &e.Poetry, "pdm": &e.PDM, "pipenv": &e.Pipenv,
	}
}

// Wiring returns a copy of what a lockfile format recorded.
func (e *Entry) Wiring() *ecosystems.Wiring {
	w := &ecosystems.Wiring{Edits: append([]ecosystems.Edit{}, e.Edits...), Extra: map[string]json.RawMessage{}}
	for name, value := range e.extras() {
		if *value != nil {
			w.Extra[name] = *value
		}
	}
	return w
}

// Rewired returns a new entry like e with other wiring.
func (e *Entry) Rewired(w *ecosystems.Wiring) *Entry {
	next := *e
	next.raw, next.Edits = nil, append([]ecosystems.Edit{}, w.Edits...)
	for name, value := range next.extras() {
		*value = w.Extra[name]
	}
	return &next
}

// ReadVendored returns an empty ledger if there is no file.
func ReadVendored(fsys fs.FS) (*Vendored, error) {
	const code = codes.VendorStateUnreadable
	v := &Vendored{}
	var err error
	if v.text, err = read(fsys, VendoredPath, code, v); err != nil {
		return nil, err
	}
	for purl, entry := range v.Entries {
		if err := entry.check(purl); err != nil {
			return nil, damaged(VendoredPath, code, err)
		}
	}
	return v, nil
}

func (e *Entry) check(purl string) error {
	if e == nil || !patch.IsUUID(e.UUID) {
		return fmt.Errorf("the entry of %s has no valid uuid", purl)
	}
	if e.Record != nil {
		return manifest.Check(purl, *e.Record)
	}
	_, err := ecosystems.ParsePURL(purl)
	return err
}

// With returns the file with other entries, or nil if there are none.
func (v *Vendored) With(entries map[string]*Entry) ([]byte, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	values := make(map[string]any, len(entries))
	for purl, e := range entries {
		if values[purl] = e; e.raw != nil {
			values[purl] = e.raw
		}
	}
	text, err := jsonedit.Put(cmp.Or(v.text, "{\n  \"version\": 1\n}\n"), "entries", values, "")
	return []byte(text), err
}
