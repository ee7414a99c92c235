package report

import (
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// AddNative reports the outcomes of handing patches to the package manager.
func (e *Envelope) AddNative(result *reconcile.Result) {
	for _, o := range result.Outcomes {
		purl := o.Patch.PURL
		switch {
		case o.Err != nil:
			e.Add(Failure(purl, o.Err, codes.ApplyFailed))
		case o.Skip != nil:
			e.Add(Skip(purl, o.Skip))
		case o.Rewired:
			e.Add(Event{
				Action: Applied, PURL: purl, UUID: o.Patch.UUID, Details: map[string]string{"diff": o.Artifact},
				Text: e.did("Wrote a diff for", "Would write a diff for", o),
			})
			if o.Install != "" && !e.DryRun {
				e.Closing = "Now " + o.Install + " with .socket/ and the changed settings."
			}
		case o.Pin != 0:
			e.Add(Skip(purl, diag.New(codes.AlreadyNative, "%s is already native", survey.PackageOf(purl))))
		}
		e.addWarnings(o)
	}
	e.Warnings = append(e.Warnings, Warnings(result.Warnings...)...)
}
