package report

import (
	"cmp"
	"errors"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

// AddRestocked reports downloaded contents. Offline, what is missing is no failure.
func (e *Envelope) AddRestocked(stock []reconcile.Restock, mode string, offline bool) {
	var blobs, diffs int
	for _, r := range stock {
		blobs += r.Blobs
		diffs += r.Diffs
		if problem := cmp.Or(r.Err, r.Warning); r.Err != nil && !offline {
			e.Add(Failure(r.PURL, r.Err, ""))
		} else if problem != nil {
			e.Warnings = append(e.Warnings, Warning{Code: diag.Code(problem, ""), Detail: problem.Error()})
		}
	}
	if blobs+diffs > 0 {
		e.Add(Event{
			Action:  Downloaded,
			Details: map[string]any{"count": blobs + diffs, "mode": mode},
			Text: tense(e.DryRun, "Downloaded ", "Would download ") + Count(blobs, "blob") +
				" and " + Count(diffs, "diff"),
		})
	}
}

// AddRepaired reports what became of the vendored packages that RepairGoals found.
func (e *Envelope) AddRepaired(s *survey.State, found []verdict.Verdict, result *reconcile.Result) {
	for _, v := range found {
		i := slices.IndexFunc(result.Outcomes, func(o *reconcile.Outcome) bool {
			return s.KeyOf(o.Patch.PURL) == s.Key(v.Package)
		})
		if problem := cmp.Or(v.Lock, v.Artifact); i >= 0 {
			e.addRebuilt(v, result.Outcomes[i], !s.InLedger(v.Known))
		} else if problem != nil {
			e.Add(Skip(v.PURL, problem))
		}
	}
	for _, o := range result.Orphans {
		e.Warn(o.Problem())
	}
	e.Warn(result.Warnings...)
	if swept := result.Swept; swept.Blobs+swept.Diffs+swept.Packages > 0 {
		count := swept.Blobs + swept.Diffs + swept.Packages
		e.Add(Event{Action: Removed, Details: map[string]any{"count": count, "bytesFreed": swept.Bytes},
			Text: tense(e.DryRun, "Deleted ", "Would delete ") + Count(count, "unused file")})
	}
}

func (e *Envelope) addRebuilt(v verdict.Verdict, o *reconcile.Outcome, lostEntry bool) {
	if o.Skip != nil {
		e.Add(Skip(v.PURL, o.Skip))
		return
	}
	if o.Err != nil {
		code := codes.VendorArtifactRebuildFailed
		switch {
		case o.Patch.Files == nil:
			code = codes.VendorArtifactUnrepairable
		case v.Artifact != nil && errors.Is(o.Err, api.ErrOffline):
			code = damageCode(v.Artifact)
		}
		e.Add(Failure(v.PURL, diag.New(code, "%s cannot be repaired: %w", v.Package, o.Err), ""))
		return
	}
	details := map[string]any{"path": o.Artifact, "ledgerRestored": lostEntry, "artifactRebuilt": v.Artifact != nil}
	if e.DryRun { // the reference client's names
		details["vendorArtifact"] = true
		details["wouldRebuild"] = v.Artifact != nil
		details["wouldRestoreLedgerEntry"] = lostEntry
	}
	text := e.did("Restored the ledger entry of", "Would restore the ledger entry of", o)
	if v.Artifact != nil {
		details["reason"] = damageCode(v.Artifact)
		text = e.did("Rebuilt the artifact of", "Would rebuild the artifact of", o)
	}
	e.Add(Event{Action: Rebuilt, PURL: v.PURL, Details: details, Text: text})
	for _, w := range o.Warnings {
		if w.Code == codes.VendorDigestChanged {
			e.Warn(w)
		}
	}
	if lostEntry {
		e.Warn(diag.New(codes.VendorWiringUnknown,
			"what the lock had for %s before it was vendored is lost", v.Package).
			Fix("after a `vendor --revert`, install to get its digest back"))
	}
}

func damageCode(problem *diag.Error) string {
	if problem.Code == codes.VendorArtifactMissing {
		return problem.Code
	}
	return codes.VendorArtifactCorrupt
}

// AddExpired reports the transactions that have left the history.
func (e *Envelope) AddExpired(pruned txn.Pruned) {
	if pruned.Transactions > 0 {
		e.Aside(Event{
			Action:  Removed,
			Details: map[string]any{"transactions": pruned.Transactions, "bytesFreed": pruned.Bytes},
			Text: tense(e.DryRun, "Dropped ", "Would drop ") + Count(pruned.Transactions, "transaction") +
				" from the history",
		})
	}
}
