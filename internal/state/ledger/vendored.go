package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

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
	Builds    []Build           `json:"builds,omitempty"`
	Edits     []ecosystems.Edit `json:"wiring"`
	Flavor    string            `json:"flavor,omitempty"`
	// A detached entry holds its record, which the manifest then lacks.
	Detached bool          `json:"detached,omitempty"`
	Record   *patch.Record `json:"record,omitempty"`

	raw   json.RawMessage
	extra map[string]json.RawMessage
}

// An Artifact is the fingerprint of a vendored archive or directory.
type Artifact struct {
	Path           string            `json:"path"`
	SHA256         string            `json:"sha256,omitempty"`
	Size           int               `json:"size,omitempty"`
	PlatformLocked bool              `json:"platformLocked,omitempty"`
	Inventory      map[string]string `json:"fileInventory,omitempty"`
}

// A Build is another platform's archive of the release, in the same directory
// as the entry's own. It has a purl and a record if it holds another patch.
type Build struct {
	Artifact
	PURL   string        `json:"purl,omitempty"`
	Record *patch.Record `json:"record,omitempty"`
}

// Fingerprint describes an artifact that lies at name.
func Fingerprint(name string, a ecosystems.Artifact) Artifact {
	f := Artifact{Path: name, PlatformLocked: a.PlatformLocked}
	if a.Archive != nil {
		f.SHA256 = patch.SHA256(a.Archive)
		f.Size = len(a.Archive)
		return f
	}
	f.Inventory = map[string]string{}
	for file, content := range a.Files {
		f.Inventory[file] = patch.SHA256(content.Data)
	}
	return f
}

// fields is an Entry without its methods.
type fields Entry

// UnmarshalJSON keeps the entry's text, and the members that are a format's own.
func (e *Entry) UnmarshalJSON(data []byte) error {
	e.raw = bytes.Clone(data)
	if err := json.Unmarshal(data, &e.extra); err != nil {
		return err
	}
	for field := range reflect.TypeFor[Entry]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(e.extra, name)
	}
	return json.Unmarshal(data, (*fields)(e))
}

// text returns the entry as it was read, or else with the formats' members after its edits.
func (e *Entry) text() (json.RawMessage, error) {
	if e.raw != nil {
		return e.raw, nil
	}
	text, err := jsonedit.Encode((*fields)(e))
	after := "wiring"
	if e.Flavor != "" {
		after = "flavor"
	}
	for _, name := range slices.Sorted(maps.Keys(e.extra)) {
		if value := e.extra[name]; value != nil {
			text = jsonedit.Insert(text, name, string(value), after)
			after = name
		}
	}
	return json.RawMessage(text), err
}

// Wiring returns a copy of what the lockfile formats recorded.
func (e *Entry) Wiring() *ecosystems.Wiring {
	w := &ecosystems.Wiring{Edits: append([]ecosystems.Edit{}, e.Edits...), Extra: map[string]json.RawMessage{}}
	maps.Copy(w.Extra, e.extra)
	return w
}

// Rewired returns a new entry like e with other wiring.
func (e *Entry) Rewired(w *ecosystems.Wiring) *Entry {
	next := *e
	next.raw = nil
	next.Edits = append([]ecosystems.Edit{}, w.Edits...)
	next.extra = w.Extra
	return &next
}

// Has reports whether some entry is for a patch.
func (v *Vendored) Has(uuid string) bool {
	for _, entry := range v.Entries {
		if entry.UUID == uuid {
			return true
		}
	}
	return false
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
	for _, b := range e.Builds {
		if b.Record == nil {
			continue
		}
		if err := manifest.Check(b.PURL, *b.Record); err != nil {
			return err
		}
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
		text, err := e.text()
		if err != nil {
			return nil, err
		}
		values[purl] = text
	}
	text, err := jsonedit.Put(cmp.Or(v.text, "{\n  \"version\": 1\n}\n"), "entries", values, "")
	return []byte(text), err
}
