package golang

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// hostedEdits takes edits out of the hosted ledger without a search for each.
// Until save, the ledger may only be appended to.
type hostedEdits struct {
	ledger *ecosystems.Ledger
	places map[subject][]int
	taken  map[int]bool
}

// A subject is what an edit is about: its key, or a directive's left side.
type subject struct{ kind, name string }

func subjectOf(edit ecosystems.Edit) subject {
	if edit.Kind != kindHosted {
		return subject{edit.Kind, edit.Key}
	}
	left, _, _ := strings.Cut(gjson.ParseBytes(edit.New).Str, " => ")
	return subject{edit.Kind, left}
}

// take returns the edits about a subject, which save will drop.
func (h *hostedEdits) take(kind, name string) (edits []ecosystems.Edit) {
	if h.places == nil {
		h.places = map[subject][]int{}
		h.taken = map[int]bool{}
		for i, edit := range h.ledger.Hosted {
			about := subjectOf(edit)
			h.places[about] = append(h.places[about], i)
		}
	}
	for _, i := range h.places[subject{kind, name}] {
		if !h.taken[i] {
			h.taken[i] = true
			edits = append(edits, h.ledger.Hosted[i])
		}
	}
	return edits
}

func (h *hostedEdits) save() {
	if len(h.taken) == 0 {
		return
	}
	var kept []ecosystems.Edit
	for i, edit := range h.ledger.Hosted {
		if !h.taken[i] {
			kept = append(kept, edit)
		}
	}
	h.ledger.Hosted = kept
}
