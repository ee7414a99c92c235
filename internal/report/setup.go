package report

import (
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Setup is the result of setup. Each of its three forms has its own two counts.
type Setup struct {
	ownStatus
	Updated            *int       `json:"updated,omitempty"`
	AlreadyConfigured  *int       `json:"alreadyConfigured,omitempty"`
	Configured         *int       `json:"configured,omitempty"`
	NeedsConfiguration *int       `json:"needsConfiguration,omitempty"`
	Removed            *int       `json:"removed,omitempty"`
	NotConfigured      *int       `json:"notConfigured,omitempty"`
	Errors             int        `json:"errors"`
	Files              []hookFile `json:"files"`
	DryRun             bool       `json:"dryRun,omitempty"`
	WouldUpdate        int        `json:"wouldUpdate,omitempty"`
	WouldRemove        int        `json:"wouldRemove,omitempty"`
	Warnings           []Warning  `json:"warnings,omitempty"`

	changed, kept tally
	managers      map[string]string
}

// MarshalJSON adds a member for each package manager.
func (s *Setup) MarshalJSON() ([]byte, error) {
	type fields Setup
	text, err := jsonedit.Encode((*fields)(s))
	for _, member := range slices.Sorted(maps.Keys(s.managers)) {
		after := "files" // the reference client's order
		if member == "packageManager" {
			after = "errors"
		}
		text = jsonedit.Insert(text, member, jsonedit.Quote(s.managers[member]), after)
	}
	return []byte(text), err
}

// A tally counts the files of one status.
type tally struct {
	count        int
	status, text string
}

type hookFile struct {
	Kind   string  `json:"kind"`
	Path   string  `json:"path"`
	Status string  `json:"status"`
	Error  *string `json:"error"`
	text   string
}

// NewSetup starts the report.
func NewSetup(check, remove, dryRun bool) *Setup {
	s := &Setup{Files: []hookFile{}, DryRun: dryRun && !check}
	switch {
	case check:
		s.changed = tally{status: "needs_configuration"}
		s.kept = tally{status: "configured", text: "The hook is in"}
		s.NeedsConfiguration = &s.changed.count
		s.Configured = &s.kept.count
	case remove:
		s.changed = tally{status: "removed", text: tense(dryRun, "Took the hook out of", "Would take the hook out of")}
		s.kept = tally{status: "not_configured", text: "There is no hook in"}
		s.Removed = &s.changed.count
		s.NotConfigured = &s.kept.count
	default:
		s.changed = tally{status: "updated", text: tense(dryRun, "Put the hook in", "Would put the hook in")}
		s.kept = tally{status: "already_configured", text: "The hook is already in"}
		s.Updated = &s.changed.count
		s.AlreadyConfigured = &s.kept.count
	}
	s.setStatus()
	return s
}

// AddPlan reports each place for a hook.
func (s *Setup) AddPlan(plan *driver.HookPlan) {
	for _, f := range plan.Files {
		file := hookFile{Kind: f.Kind, Path: "./" + f.Path}
		t := &s.kept
		if f.Changes() {
			t = &s.changed
		}
		if f.Err != nil {
			file.Status = failed
			file.Error = orNull(f.Err.Error())
			s.Errors++
		} else {
			file.Status = t.status
			file.text = t.text + " " + f.Path
			t.count++
		}
		s.Files = append(s.Files, file)
	}
	if s.Updated != nil {
		s.managers = plan.Managers
	}
	s.Warnings = Warnings(plan.Warnings...)
	s.setStatus()
}

// AddUnpatched reports, for --check, a patch that is not in effect.
func (s *Setup) AddUnpatched(purl string, problem *diag.Error) {
	file := hookFile{Kind: "patch", Path: purl, Status: s.changed.status, Error: orNull(problem.Error())}
	s.Files = append(s.Files, file)
	s.changed.count++
	s.setStatus()
}

func (s *Setup) setStatus() {
	switch check := s.Configured != nil; {
	case len(s.Files) == 0:
		s.Status = codes.NoFiles
	case s.Errors > 0 && (check || s.changed.count == 0):
		s.Status = failed
	case s.Errors > 0 && !s.DryRun:
		s.Status = partlyFailedOwn
	case s.changed.count == 0:
		s.Status = s.kept.status
	case check:
		s.Status = s.changed.status
	case !s.DryRun:
		s.Status = succeeded
	case s.Removed != nil:
		s.Status = "dry_run"
		s.WouldRemove = s.changed.count
	default:
		s.Status = "dry_run"
		s.WouldUpdate = s.changed.count
	}
}

// Failed implements Report.
func (s *Setup) Failed() bool {
	return s.Error != nil || s.Errors > 0 || s.Status == "needs_configuration"
}

// Print implements Report.
func (s *Setup) Print(p *Printer) {
	for _, f := range s.Files {
		switch {
		case f.Error != nil:
			p.Error("%s", *f.Error)
		case f.Status == "needs_configuration":
			p.Error("there is no hook in %s; run `socket-patch setup`", f.Path)
		default:
			p.Say("%s", f.text)
		}
	}
	if s.Status == codes.NoFiles {
		p.Say("This project has no file that can hold an install hook.")
	}
	p.Warnings(s.Warnings)
}
