package report

import (
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/fix"
	"github.com/socketpatch/socket-patch/internal/reconcile"
)

// AddFixed reports what fix did: the files whose conflicts it merged, and the
// outcomes of the fixer's goals.
func (e *Envelope) AddFixed(merged []string, fixer *fix.Fixer, result *reconcile.Result) {
	for _, name := range merged {
		e.Add(Event{
			Action:  Applied,
			Details: map[string]string{"fix": "merged", "path": name},
			Text:    tense(e.DryRun, "Merged both branches' ", "Would merge both branches' ") + name,
		})
	}
	for _, failure := range fixer.Failures {
		e.Add(Failure(failure.PURL, failure.Err, codes.FixFailed))
	}
	for _, o := range result.Outcomes {
		switch {
		case o.Err != nil:
			e.Add(Failure(o.Patch.PURL, o.Err, codes.FixFailed))
		case o.Changed():
			e.Add(e.fixed(o, fixer))
		case o.Skip != nil && o.Pin != 0:
			e.Add(Failure(o.Patch.PURL, o.Skip, codes.FixFailed))
		}
		e.addWarnings(o)
	}
	e.AddVendored(&reconcile.Result{Swept: result.Swept, Warnings: result.Warnings}, "")
}

func (e *Envelope) fixed(o *reconcile.Outcome, fixer *fix.Fixer) Event {
	event := func(action, kind, did, would string) Event {
		return Event{
			Action:  action,
			PURL:    o.Patch.PURL,
			UUID:    o.Patch.UUID,
			Details: map[string]string{"fix": kind},
			Text:    e.did(did, would, o),
		}
	}
	from, carried := fixer.Carried[o.Patch.PURL]
	switch {
	case carried:
		added := event(Applied, "carried", "Added a patch for", "Would add a patch for")
		added.Text += ", which has the same flaw as " + from.String()
		return added
	case o.Record == reconcile.Forget:
		return event(Removed, "dropped", "Dropped the patch for", "Would drop the patch for")
	case o.Pin == reconcile.Lifted, o.Pin == reconcile.Unpinned, o.Files == reconcile.Original:
		return event(Removed, "unpinned", "Unpinned", "Would unpin")
	case o.Saved:
		return event(Applied, "recorded", "Restored the record of", "Would restore the record of")
	case o.DiffWritten:
		return event(Applied, "diff", "Wrote the diff of the patch for", "Would write the diff of the patch for")
	case o.Rewired:
		return event(Applied, "pinned", "Pinned", "Would pin")
	}
	return event(Applied, "patched", "Patched", "Would patch")
}
