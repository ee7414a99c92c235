package report

import (
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Intake is what scan and get did with the patches that they chose.
type Intake struct {
	Found      int     `json:"found"`
	Downloaded int     `json:"downloaded"`
	Skipped    int     `json:"skipped"`
	Failures   int     `json:"failed"`
	Applied    *int    `json:"applied,omitempty"`
	Updated    int     `json:"updated"`
	Added      *int    `json:"added,omitempty"`
	DryRun     bool    `json:"dryRun,omitempty"`
	Detached   bool    `json:"detached,omitempty"`
	Patches    []taken `json:"patches"`
}

type taken struct {
	PURL      string `json:"purl"`
	UUID      string `json:"uuid"`
	Action    string `json:"action,omitempty"`
	Tier      string `json:"tier,omitempty"`
	OldUUID   string `json:"oldUuid,omitempty"`
	ErrorCode string `json:"errorCode,omitempty"`
	Error     string `json:"error,omitempty"`
	*Details
}

func newIntake(outcomes []*reconcile.Outcome, mode driver.Mode, dryRun bool) Intake {
	in := Intake{Found: len(outcomes), DryRun: dryRun, Patches: []taken{}}
	var applied, added int
	for _, o := range outcomes {
		t := describeTaken(o)
		switch t.Action {
		case Failed:
			in.Failures++
		case actionUpdated:
			in.Updated++
		case actionAdded, Downloaded:
			added++
		default:
			in.Skipped++
		}
		if o.Wrote() && !dryRun {
			applied++
		}
		in.Patches = append(in.Patches, t)
	}
	if dryRun {
		in.Added = &added
	} else {
		in.Downloaded = added + in.Updated
	}
	if mode == driver.Agent {
		in.Applied = &applied
	}
	return in
}

const (
	actionAdded   = "added"
	actionUpdated = "updated"
)

func describeTaken(o *reconcile.Outcome) taken {
	t := taken{PURL: o.Patch.PURL, UUID: o.Patch.UUID, Action: Skipped, OldUUID: o.Replaced}
	detached := o.Record == 0 && o.Rewired && o.Was.UUID != o.Patch.UUID
	if detached {
		t.OldUUID = o.Was.UUID
	}
	switch {
	case o.Err != nil:
		t.Action = Failed
		t.ErrorCode = diag.Code(o.Err, codes.ApplyFailed)
		t.Error = o.Err.Error()
	case o.Saved || detached:
		t.Action = actionAdded
		if t.OldUUID != "" {
			t.Action = actionUpdated
		} else if detached { // nothing is added to the manifest
			t.Action = Downloaded
		}
		t.Details = Describe(o.Patch.Record)
		t.Tier = o.Patch.Tier // it hides the tier of Details
	}
	if o.Skip != nil && o.Skip.Code != codes.AlreadyPatched {
		t.ErrorCode = o.Skip.Code
	}
	return t
}

// Redirect is the result of pinning hosted patches.
type Redirect struct {
	Mode       string     `json:"mode"`
	Redirected int        `json:"redirected"`
	Rewritten  []string   `json:"rewrittenFiles"`
	Skipped    []unhosted `json:"skipped"`
	Warnings   []Warning  `json:"warnings"`
	DryRun     bool       `json:"dryRun"`
}

func newRedirect(dryRun bool) *Redirect {
	return &Redirect{
		Mode:      string(driver.Hosted),
		Rewritten: []string{},
		Skipped:   []unhosted{},
		Warnings:  []Warning{},
		DryRun:    dryRun,
	}
}

type unhosted struct {
	PURL   string `json:"purl"`
	UUID   string `json:"uuid"`
	Reason string `json:"reason"`
	Error  string `json:"error,omitempty"`
}

// An Adoption is the part that scan and get share: patches brought into a mode.
type Adoption struct {
	Vendor   any       `json:"vendor,omitempty"`
	Redirect *Redirect `json:"redirect,omitempty"`
	Native   *Envelope `json:"native,omitempty"`

	intake   Intake
	warnings []Warning
	// text has the events to print, in every mode.
	text *Envelope
}

// ExpectHosting gives the report its redirect member, which scripts read even after an error.
func (a *Adoption) ExpectHosting(dryRun bool) { a.Redirect = newRedirect(dryRun) }

// Adopt reports a plan made of AdoptGoals, and of PruneGoals after them.
func Adopt(result *reconcile.Result, mode driver.Mode, rewritten []string, dryRun bool) Adoption {
	adopted := &reconcile.Result{Warnings: result.Warnings}
	for _, o := range result.Outcomes {
		if o.Record != reconcile.Forget {
			adopted.Outcomes = append(adopted.Outcomes, o)
		}
	}
	a := Adoption{intake: newIntake(adopted.Outcomes, mode, dryRun), text: NewEnvelope("vendor", dryRun)}
	switch mode {
	case driver.Agent:
		a.text.AddApplied(adopted)
		a.warnings = Warnings(result.Warnings...)
		for _, o := range adopted.Outcomes {
			a.warnings = append(a.warnings, Warnings(o.Warnings...)...)
			if o.Saved && o.Files == 0 {
				a.text.Aside(Event{Text: a.text.did("Saved the patch for", "Would save the patch for", o)})
			}
			if o.Skip != nil && o.Skip.Code == codes.FirstPartySource {
				a.warnings = append(a.warnings, Warnings(o.Skip)...)
			}
		}
	case driver.Vendored:
		a.text.AddVendored(adopted, "")
		a.Vendor = a.text
		if dryRun {
			a.Vendor = vendorPreview(a.text, adopted.Outcomes)
		}
	case driver.Native:
		a.text = NewEnvelope("native", dryRun)
		a.text.AddNative(adopted)
		a.Native = a.text
	case driver.Hosted:
		a.host(adopted, rewritten)
	}
	return a
}

func vendorPreview(e *Envelope, outcomes []*reconcile.Outcome) any {
	patches := []taken{}
	for _, o := range outcomes {
		t := taken{PURL: o.Patch.PURL, UUID: o.Patch.UUID, Action: "would_vendor"}
		switch {
		case o.Err != nil || o.Skip != nil || o.Pin == 0:
			continue
		case !o.Rewired:
			t.Action = codes.AlreadyVendored
		case o.Was.Mode == driver.Vendored && o.Was.UUID != o.Patch.UUID:
			t.Action = "would_revendor"
			t.OldUUID = o.Was.UUID
		}
		patches = append(patches, t)
	}
	return struct {
		*Envelope
		Patches []taken `json:"patches"`
	}{Envelope: e, Patches: patches}
}

func (a *Adoption) host(result *reconcile.Result, rewritten []string) {
	r := newRedirect(a.text.DryRun)
	r.Rewritten = append(r.Rewritten, rewritten...)
	var warnings []*diag.Error
	for _, o := range result.Outcomes {
		purl := o.Patch.PURL
		warnings = append(warnings, o.Warnings...)
		switch {
		case o.Pin == 0:
		case o.Err != nil:
			reason := diag.Code(o.Err, codes.HostingFailed)
			r.Skipped = append(r.Skipped, unhosted{
				PURL:   purl,
				UUID:   o.Patch.UUID,
				Reason: reason,
				Error:  o.Err.Error(),
			})
			a.text.Add(Failure(purl, o.Err, ""))
		case o.Skip != nil:
			a.text.Add(Skip(purl, o.Skip))
			if o.Skip.Code != codes.NotPinned {
				r.Skipped = append(r.Skipped, unhosted{PURL: purl, UUID: o.Patch.UUID, Reason: o.Skip.Code})
			}
		case len(rewritten) == 0:
			r.Redirected++
			a.text.Aside(Event{Text: survey.PackageOf(purl).String() + " is already pinned"})
		default:
			r.Redirected++
			a.text.Aside(Event{Text: a.text.did("Pinned", "Would pin", o)})
			a.text.Closing = tense(r.DryRun, "Commit .socket/ with the changed files, then install again.", "")
		}
		if o.Rewired && o.Was.Mode == driver.Vendored {
			takeover := diag.New(codes.RedirectTakeoverRevertedVendored, "%s is no longer vendored", o.Was.Package)
			if r.DryRun {
				takeover = diag.New(codes.RedirectWouldRevertVendored, "%s would no longer be vendored", o.Was.Package)
			}
			warnings = append(warnings, takeover)
		}
	}
	r.Warnings = Warnings(append(warnings, result.Warnings...)...)
	a.Redirect = r
	a.text.Warnings = r.Warnings
}

func (a Adoption) failed() bool { return a.text != nil && a.text.Failed() }

func (a Adoption) print(p *Printer) {
	if a.text != nil {
		a.text.Print(p)
	}
}
