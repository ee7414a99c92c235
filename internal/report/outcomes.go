package report

import (
	"cmp"
	"slices"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// AddApplied reports the outcomes of patching in place.
func (e *Envelope) AddApplied(result *reconcile.Result) {
	for _, o := range result.Outcomes {
		switch {
		case o.Err != nil:
			e.Add(Failure(o.Patch.PURL, o.Err, codes.ApplyFailed))
		case o.Wrote():
			e.addPatched(o)
		case o.Skip != nil && o.Skip.Code == codes.AlreadyPatched && slices.ContainsFunc(o.Warnings, isMissingFile):
			e.Summary[Skipped]++ // --force passed over a file, so "patched" would be untrue
		case o.Skip != nil:
			event := Skip(o.Patch.PURL, o.Skip)
			if o.Rewired && o.Pin == reconcile.Unpinned && o.Skip.Code == codes.AlreadyPatched {
				event.Text = e.did("Unpinned", "Would unpin", o) + ", whose installed files are already patched"
			}
			e.Add(event)
		}
		e.addWarnings(o)
	}
	e.Warn(result.Warnings...)
}

// addPatched has an event for each copy that was written, and one line of text.
func (e *Envelope) addPatched(o *reconcile.Outcome) {
	text := e.did("Patched", "Would patch", o)
	if o.Rewired && o.Pin == reconcile.Unpinned {
		text = e.did("Unpinned and patched", "Would unpin and patch", o)
	}
	for _, c := range index.Filter(o.Copies, (*reconcile.CopyOutcome).Changes) {
		event := Event{Action: Applied, PURL: o.Patch.PURL, UUID: o.Patch.UUID, Text: text}
		text = ""
		for _, f := range c.Files {
			if f.Status == reconcile.Ready {
				file := EventFile{Path: f.Key, Verified: true, AppliedVia: tense(e.DryRun, f.Via, "")}
				event.Files = append(event.Files, file)
			}
		}
		e.Add(event)
	}
	for _, c := range o.Copies {
		if s := sidecar(o, c); s != nil {
			e.Sidecars = append(e.Sidecars, *s)
		}
	}
}

func isMissingFile(w *diag.Error) bool { return w.Code == codes.FileNotFound }

func (e *Envelope) did(did, would string, o *reconcile.Outcome) string {
	return tense(e.DryRun, did, would) + " " + survey.PackageOf(o.Patch.PURL).String()
}

func (e *Envelope) addWarnings(o *reconcile.Outcome) {
	for _, w := range o.Warnings {
		switch {
		case w.Code != codes.ContentMismatchOverwritten:
			e.Aside(Skip(o.Patch.PURL, w))
		case o.Err == nil: // what a failed package would have overwritten is still there
			e.Add(Skip(o.Patch.PURL, w))
		}
	}
}

// AddVendored reports the outcomes of vendoring and of reverting it.
// Reverts get the code revertCode.
func (e *Envelope) AddVendored(result *reconcile.Result, revertCode string) {
	for _, o := range result.Outcomes {
		purl := o.Patch.PURL
		switch {
		case o.Pin == 0 && o.Err == nil && o.Skip == nil:
		case diag.Code(o.Err, "") == codes.UnsupportedEcosystem:
			e.Add(Skip(purl, diag.New(codes.VendorUnsupportedEcosystem, "%w", o.Err)))
		case o.Err != nil && o.Pin == reconcile.Unpinned:
			e.Add(Failure(purl, o.Err, codes.RevertFailed))
		case diag.Code(o.Err, "") == codes.PackageNotInstalled:
			e.Add(Event{
				Action: Skipped, PURL: purl, ErrorCode: codes.PackageNotInstalled, Reason: o.Err.Error(), fails: true,
			})
		case o.Err != nil:
			e.Add(Failure(purl, o.Err, codes.ApplyFailed))
		case o.Skip != nil:
			e.Add(Skip(purl, o.Skip))
		case o.Pin == reconcile.Unpinned:
			event := removal(purl, revertCode)
			event.Text = e.did("Unvendored", "Would unvendor", o)
			e.Add(event)
		case o.Rewired:
			e.addVendored(o)
		default:
			e.Add(Skip(purl, diag.New(codes.AlreadyVendored, "%s is already vendored", survey.PackageOf(purl))))
		}
		e.addWarnings(o)
	}
	for _, o := range result.Swept.Orphans {
		event := removal(o.PURL, codes.VendorOrphanRemoved)
		event.UUID = o.UUID
		event.Text = tense(e.DryRun, "Deleted ", "Would delete ") + o.Dir
		e.Add(event)
	}
	e.Warn(result.Warnings...)
}

// removal returns the event for a vendored artifact that goes.
func removal(purl, code string) Event {
	reasons := map[string]string{
		codes.VendorOrphanRemoved:        "no lockfile pins the artifact",
		codes.VendorReconciled:           "the patch has left the manifest",
		codes.VendorReverted:             "the package is no longer vendored",
		codes.VendorStaleArtifactRemoved: "another patch has taken its place",
		codes.VendorWouldRevert:          "the package would no longer be vendored",
	}
	return Event{Action: Removed, PURL: purl, ErrorCode: code, Reason: reasons[code]}
}

func (e *Envelope) addVendored(o *reconcile.Outcome) {
	event := Event{Action: Applied, PURL: o.Patch.PURL, UUID: o.Patch.UUID, Text: e.did("Vendored", "Would vendor", o)}
	for _, f := range o.Patch.List() {
		via := tense(e.DryRun, o.BuiltVia[f.Key], "")
		event.Files = append(event.Files, EventFile{Path: f.Key, Verified: true, AppliedVia: via})
	}
	e.Add(event)
	switch {
	case o.Was.Mode == driver.Hosted:
		takeover := diag.New(codes.VendorTakeoverRevertedRedirect, "%s is no longer hosted", o.Was.Package)
		e.Aside(Skip(o.Patch.PURL, takeover))
	case o.Was.Mode == driver.Vendored && o.Was.UUID != o.Patch.UUID:
		stale := removal(o.Patch.PURL, codes.VendorStaleArtifactRemoved)
		stale.UUID = o.Was.UUID
		e.Add(stale)
	}
	if !e.DryRun {
		e.Closing = "Commit .socket/ with the lockfile, then install again."
	}
}

// AddStanding reports a vendored patch that vendor had no goal for. If it is
// one of the orphans, AddOrphans tells of it.
func (e *Envelope) AddStanding(v verdict.Verdict, orphans []survey.Orphan) {
	switch {
	case slices.ContainsFunc(orphans, func(o survey.Orphan) bool { return o.UUID == v.UUID }):
	case v.Lock != nil && v.Lock.Code == codes.UnsupportedEcosystem:
		e.Add(Skip(v.PURL, diag.New(codes.VendorUnsupportedEcosystem, "%w", v.Lock)))
	case v.Committed() != nil:
		e.Add(Failure(v.PURL, v.Committed(), ""))
	case v.Gone:
		e.Add(Skip(v.PURL, v.Note))
	default:
		e.Add(Skip(v.PURL, diag.New(codes.AlreadyVendored, "%s is already vendored", v.Package)))
	}
}

// AddOrphans reports artifacts that no lock pins as failures.
func (e *Envelope) AddOrphans(orphans []survey.Orphan) {
	for _, o := range orphans {
		event := Failure(o.PURL, o.Problem(), "")
		event.UUID = o.UUID
		e.Add(event)
	}
}

// AddRemoved reports the outcomes of removing patches, and returns the first
// failure.
func (e *Envelope) AddRemoved(result *reconcile.Result) (first error) {
	rolledBack := 0
	for _, o := range result.Outcomes {
		purl := o.Patch.PURL
		if o.Parts != nil && o.Err == nil {
			e.addUnstacked(o)
			continue
		}
		reverted := removal(purl, tense(e.DryRun, codes.VendorReverted, codes.VendorWouldRevert))
		if o.Forgotten || o.Rewired {
			event := Event{Action: Removed, PURL: purl}
			if !o.Forgotten && o.Was.Mode == driver.Vendored { // a detached patch has this one event
				event = reverted
			}
			event.UUID = o.Patch.UUID
			event.Text = e.did("Removed the patch for", "Would remove the patch for", o)
			e.Add(event)
		}
		switch {
		case o.Err != nil:
			code := codes.RollbackFailed
			if o.Was.Mode == driver.Vendored {
				code = codes.VendorRevertFailed
			}
			e.Add(Failure(purl, o.Err, code))
			first = cmp.Or(first, error(diag.New(code, "%w", o.Err)))
		case o.Forgotten && o.Rewired && o.Was.Mode == driver.Vendored:
			e.Aside(reverted)
		case o.Pin == 0 && o.Was.Mode == driver.Vendored:
			e.Add(Skip(purl, diag.New(codes.VendorStateRetained, "%s stays vendored", o.Was.Package).
				Fix("the next `vendor` reverts it")))
		case o.FoundNoCopy():
			e.Aside(Skip(purl, diag.New(codes.RollbackNotInstalled,
				"%s is not installed here, so nothing was restored", o.Was.Package).
				Fix("reinstall any patched copy that lies elsewhere")))
		}
		if o.Wrote() && !e.DryRun {
			rolledBack++
		}
		e.addWarnings(o)
	}
	if result.Swept.Blobs > 0 || rolledBack > 0 {
		details := map[string]int{"blobsRemoved": result.Swept.Blobs, "rolledBack": rolledBack}
		e.Aside(Event{Action: Removed, Details: details})
	}
	e.Warn(result.Warnings...)
	return first
}

// A Sidecar lists the bookkeeping files that changed with a package.
type Sidecar struct {
	PURL      string              `json:"purl"`
	Ecosystem string              `json:"ecosystem"`
	Files     []map[string]string `json:"files"`
	Advisory  map[string]string   `json:"advisory,omitempty"`
}

func sidecar(o *reconcile.Outcome, c *reconcile.CopyOutcome) *Sidecar {
	s := &Sidecar{PURL: o.Patch.PURL, Ecosystem: c.Package.Type, Files: []map[string]string{}}
	for _, name := range c.Sidecar.Rewritten {
		s.Files = append(s.Files, map[string]string{"path": name, "action": "rewritten"})
	}
	for _, name := range c.Sidecar.Deleted {
		s.Files = append(s.Files, map[string]string{"path": name, "action": "deleted"})
	}
	if advice := c.Sidecar.Advice; advice != nil {
		s.Advisory = map[string]string{"code": advice.Code, "severity": "warning", "message": advice.Error()}
	}
	if len(s.Files) == 0 && s.Advisory == nil {
		return nil
	}
	return s
}

func (s *Sidecar) print(p *Printer) {
	if s != nil && s.Advisory != nil {
		p.Warn("%s", s.Advisory["message"])
	}
}
