package report

import (
	"fmt"

	"github.com/socketpatch/socket-patch/txn"
)

// Recover is an Envelope that may tell of an interrupted transaction.
type Recover struct {
	*Envelope
	Recovery *Recovery `json:"recovery"`
}

// A Recovery is what became of an interrupted transaction, or what would.
type Recovery struct {
	ID        string   `json:"id"`
	Command   string   `json:"command"`
	Outcome   string   `json:"outcome"`
	Files     int      `json:"files"`
	Dropped   []string `json:"dropped"`
	Conflicts []string `json:"conflicts"`
	Saved     []string `json:"saved"`
}

// SetRecovery reports r, which may be nil.
func (e *Recover) SetRecovery(r *txn.Recovery) {
	if r != nil {
		list := func(names []string) []string { return append([]string{}, names...) }
		e.Recovery = &Recovery{
			ID:        r.ID,
			Command:   r.Label,
			Outcome:   r.Outcome.String(),
			Files:     r.Files,
			Dropped:   list(r.Dropped),
			Conflicts: list(r.Conflicts),
			Saved:     list(r.Saved),
		}
	}
}

// NameTransaction names an interrupted transaction in a sentence.
func NameTransaction(r *txn.Recovery) string {
	if r.Label == "" {
		return "an earlier run"
	}
	return "an earlier `" + r.Label + "`"
}

// DescribeRecovery says in one line what recovery did, or would do.
func DescribeRecovery(r *txn.Recovery, would bool) string {
	verb := tense(would, "Finished", "Would finish")
	if r.Outcome == txn.Aborted {
		verb = tense(would, "Undid", "Would undo")
	}
	text := fmt.Sprintf("%s %s that was interrupted (%s).", verb, NameTransaction(r), Count(r.Files, "file"))
	if len(r.Changed) > 0 && !would {
		const shown = 10
		text += " That changed " + firstFew(r.Changed, shown) + "."
	}
	if len(r.Dropped) > 0 {
		text += fmt.Sprintf(" Reinstalled or removed since, and left alone: %q; run `socket-patch status`.", r.Dropped)
	}
	if len(r.Saved) > 0 {
		text += fmt.Sprintf(" Your versions of %q are saved as %q.", r.Conflicts, r.Saved)
	} else if len(r.Conflicts) > 0 {
		text += fmt.Sprintf(" Changed by someone else since: %q.", r.Conflicts)
	}
	return text
}
