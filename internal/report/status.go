package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// The states of a patch, as status shows them.
const (
	statePatched      = "patched"
	statePinned       = "pinned"
	stateNotInEffect  = "not in effect"
	stateUnknown      = "unknown"
	stateObsolete     = "obsolete"
	stateOwnSource    = "your own source"
	stateNotInstalled = "not installed"
)

// verdictDetails are the details of an event of status.
type verdictDetails struct {
	Copies        int         `json:"copies"`
	Mode          driver.Mode `json:"mode"`
	PatchedCopies int         `json:"patchedCopies"`
	Pinned        bool        `json:"pinned"`
	State         string      `json:"state"`

	release string
}

// AddVerdict reports whether a patch is in effect.
func (e *Envelope) AddVerdict(v verdict.Verdict, problem *diag.Error) {
	event, state := describeVerdict(v, problem)
	event.UUID = v.UUID
	event.Details = verdictDetails{
		Copies:        v.Copies,
		Mode:          v.Mode,
		PatchedCopies: v.PatchedCopies,
		Pinned:        v.Pinned,
		State:         state,
		release:       v.Package.String(),
	}
	e.Add(event)
}

func describeVerdict(v verdict.Verdict, problem *diag.Error) (event Event, state string) {
	switch {
	case problem != nil && v.Result == verdict.Unknown:
		return Failure(v.PURL, problem, ""), stateUnknown
	case problem != nil:
		return Failure(v.PURL, problem, ""), stateNotInEffect
	case v.Gone:
		return Skip(v.PURL, v.Note), stateObsolete
	case v.Copies == 0 && v.Source != nil:
		return Skip(v.PURL, v.Source), stateOwnSource
	case v.Copies == 0 && v.Mode == driver.Agent:
		return Event{Action: Skipped, PURL: v.PURL, ErrorCode: codes.PackageNotInstalled}, stateNotInstalled
	case v.PatchedCopies < v.Copies || v.Copies == 0:
		return Event{Action: Verified, PURL: v.PURL}, statePinned
	}
	return Event{Action: Verified, PURL: v.PURL}, statePatched
}

// verdictTable has a row for each verdict, or none at all.
func (e *Envelope) verdictTable() [][]string {
	rows := [][]string{{"PROJECT", "PACKAGE", "MODE", "COPIES", "STATE"}}
	for _, event := range e.Events {
		if d, ok := event.Details.(verdictDetails); ok {
			copies := fmt.Sprintf("%d/%d", d.PatchedCopies, d.Copies)
			rows = append(rows, []string{cmp.Or(event.Project, "."), d.release, string(d.Mode), copies, d.State})
		}
	}
	if len(rows) == 1 {
		return nil
	}
	if !slices.ContainsFunc(e.Events, func(event Event) bool { return event.Project != "" }) {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}
