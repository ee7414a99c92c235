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
		s.changed, s.kept = tally{status: "needs_configuration"}, tally{0, "configured", "The hook is in"}
		s.NeedsConfiguration, s.Configured = &s.changed.count, &s.kept.count
	case remove:
		s.changed = tally{0, "removed", tense(dryRun, "Took the hook out of", "Would take the hook out of")}
		s.kept = tally{0, "not_configured", "There is no hook in"}
		s.Removed, s.NotConfigured = &s.changed.count, &s.kept.count
	default:
		s.changed = tally{0, "updated", tense(dryRun, "Put the hook in", "Would put the hook in")}
		s.kept = tally{0, "already_configured", "The hook is already in"}
		s.Updated, s.AlreadyConfigured = &s.changed.count, &s.kept.count
	}
	s.settle()
	return s
}

// AddPlan reports each place for a hook.
func (s *Setup) AddPlan(plan *driver.HookPlan) {
	for _, f := range plan.Files {
		file, t := hookFile{Kind: f.Kind, Path: "./" + f.Path}, &s.kept
		if f.Changes() {
			t = &s.changed
		}
		if f.Err != nil {
			file.Status, file.Error = "error", orNull(f.Err.Error())
			s.Errors++
		} else {
			file.Status, file.text = t.status, t.text+" "+f.Path
			t.count++
		}
		s.Files = append(s.Files, file)
	}
	if s.Updated != nil {
		s.managers = plan.Managers
	}
	s.Warnings = Warnings(plan.Warnings...)
	s.settle()
}

// AddUnpatched reports, for --check, a patch that is not in effect.
func (s *Setup) AddUnpatched(purl string, problem *diag.Error) {
	s.Files = append(s.Files, hookFile{Kind: "patch", Path: purl, Status: s.changed.status, Error: orNull(problem.Error())})
	s.changed.count++
	s.settle()
}

func (s *Setup) settle() {
	switch check := s.Configured != nil; {
	case len(s.Files) == 0:
		s.Status = codes.NoFiles
	case s.Errors > 0 && (check || s.changed.count == 0):
		s.Status = "error"
	case s.Errors > 0:
		s.Status = "partial_failure"
	case s.changed.count == 0:
		s.Status = s.kept.status
	case check:
		s.Status = s.changed.status
	case !s.DryRun:
		s.Status = "success"
	case s.Removed != nil:
		s.Status, s.WouldRemove = "dry_run", s.changed.count
	default:
		s.Status, s.WouldUpdate = "dry_run", s.changed.count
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
		p.Say("There is no package.json, pyproject.toml or requirements.txt for a hook.")
	}
	p.Warnings(s.Warnings)
}
