package report

import (
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// AddAttested reports which of a project's patches its policy lets through and
// no other project contradicts, and returns them.
func (e *Envelope) AddAttested(project attest.Evidence, all []attest.Evidence) (attested []survey.Known) {
	for _, v := range project.Verdicts {
		if objection := project.Policy.Objection(v); objection != nil {
			e.withhold(v, objection)
			continue
		}
		k := v.Known
		for _, other := range all {
			if other.Project == project.Project || len(k.Vulnerabilities) == 0 {
				continue
			}
			var objection *diag.Error
			k, objection = other.Narrow(k)
			if objection != nil {
				e.withhold(v, objection)
			}
		}
		attested = append(attested, k)
		e.addStatements(v, k, project.Policy)
	}
	return attested
}

func (e *Envelope) withhold(v verdict.Verdict, objection *diag.Error) {
	e.Add(Skip(v.PURL, objection))
	e.Status = partlyFailed
}

func (e *Envelope) addStatements(v verdict.Verdict, k survey.Known, policy attest.Policy) {
	justPinned := policy.JustPinned != nil && policy.JustPinned(k)
	if justPinned && len(k.Vulnerabilities) > 0 && (v.Install != nil || v.Copies == 0) {
		e.Warn(diag.New(codes.VEXUnverified, "%s is attested by its pin, and is not installed that way yet", v.Package).
			Fix("install again before you ship"))
	}
	for _, id := range slices.Sorted(maps.Keys(k.Vulnerabilities)) {
		claim := k.Vulnerabilities[id]
		aliases := append([]string{}, claim.CVEs...)
		details := map[string]any{"vulnerability": id, "aliases": aliases, "status": attest.StatusOf(claim)}
		e.Add(Event{Action: Verified, PURL: v.PURL, Details: details})
	}
}

// Retract takes back the statements of a document that was not written.
func (e *Envelope) Retract() {
	e.Events = slices.DeleteFunc(e.Events, func(event Event) bool { return event.Action == Verified })
	e.Summary[Verified] = 0
}

// FirstReason returns why the first package was skipped, or "".
func (e *Envelope) FirstReason() string {
	if i := slices.IndexFunc(e.Events, func(event Event) bool { return event.Reason != "" }); i >= 0 {
		return e.Events[i].Reason
	}
	return ""
}

// Attested sums up the report of vex for the command that was given --vex.
func (e *Envelope) Attested() *VEX {
	summary := *e.VEX
	for _, event := range e.Events {
		if event.Action == Skipped {
			summary.Warnings = append(summary.Warnings, Warning{Code: event.ErrorCode, Detail: event.Reason})
		}
	}
	summary.Warnings = append(summary.Warnings, e.Warnings...)
	return &summary
}

// An Attesting report can tell of the document that --vex wrote.
type Attesting interface {
	Report
	SetVEX(*VEX)
}

// SetVEX implements Attesting.
func (e *Envelope) SetVEX(v *VEX) { e.VEX = v }

// SetVEX implements Attesting.
func (r *Repository) SetVEX(v *VEX) { r.VEX = v }

// SetVEX implements Attesting.
func (s *Scan) SetVEX(v *VEX) {
	s.VEX = v
	unverified := func(w Warning) bool { return w.Code == codes.VEXUnverified }
	if s.Redirect != nil || slices.ContainsFunc(v.Warnings, unverified) {
		v.Verified = new(false)
	}
}

// AddInventory tells of the file that sbom writes.
func (e *Envelope) AddInventory(path string, packages int) {
	e.Aside(Event{
		Action:  Discovered,
		Details: map[string]any{"path": path, "components": packages, "format": "cyclonedx-1.6"},
		Text:    tense(e.DryRun, "Wrote ", "Would write ") + Count(packages, "package") + " to " + path + ".",
	})
}
