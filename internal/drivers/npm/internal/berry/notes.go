package berry

import (
	"encoding/json"

	"github.com/socketpatch/socket-patch/ecosystems"
)

const notesMember = "berry"

// notes are this format's member of a vendored package's ledger entry. Most
// entries have none.
type notes struct {
	// Unlisted patterns had no dependent that the lock shows, so the lack of
	// one does not mean that they have gone out of use.
	Unlisted []string `json:"unlisted,omitempty"`
	// HadEmptyTable keeps "resolutions" when its last member goes.
	HadEmptyTable bool `json:"hadEmptyResolutions,omitempty"`
}

func notesOf(w *ecosystems.Wiring) (n notes) {
	if w != nil {
		_ = json.Unmarshal(w.Extra[notesMember], &n) // without them the way back is only less exact
	}
	return n
}

func (n notes) store(ledger *ecosystems.Ledger, pin *ecosystems.Pin) {
	ledger.Edits(pin) // makes the entry
	w := ledger.Vendored[pin.Package]
	if len(n.Unlisted) == 0 && !n.HadEmptyTable {
		delete(w.Extra, notesMember)
		return
	}
	if w.Extra == nil {
		w.Extra = map[string]json.RawMessage{}
	}
	w.Extra[notesMember], _ = json.Marshal(n) // strings always encode
}
