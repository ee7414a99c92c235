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

// Unverified is the code of the warning that a pin is attested ahead of its install.
const Unverified = codes.VEXUnverified

// AddAttested reports which patches a policy lets through, and returns them.
func (e *Envelope) AddAttested(verdicts []verdict.Verdict, policy attest.Policy) (attested []survey.Known) {
	for _, v := range verdicts {
		if objection := policy.Objection(v); objection != nil {
			e.Add(Skip(v.PURL, objection))
			e.Status = "partialFailure"
			continue
		}
		attested = append(attested, v.Known)
		if policy.JustPinned != nil && policy.JustPinned(v.Known) && (v.Install != nil || v.Copies == 0) {
			e.Warnings = append(e.Warnings, Warnings(diag.New(Unverified, "%s is attested by its pin, and is not installed that way yet", v.Package).
				Fix("install again before you ship"))...)
		}
		for _, id := range slices.Sorted(maps.Keys(v.Vulnerabilities)) {
			details := map[string]any{"vulnerability": id, "aliases": v.Vulnerabilities[id].CVEs, "status": "not_affected"}
			e.Add(Event{Action: Verified, PURL: v.PURL, Details: details})
		}
	}
	return attested
}

// FirstReason returns why the first package was skipped, in parentheses.
func (e *Envelope) FirstReason() string {
	if i := slices.IndexFunc(e.Events, func(event Event) bool { return event.Reason != "" }); i >= 0 {
		return " (" + e.Events[i].Reason + ")"
	}
	return ""
}
