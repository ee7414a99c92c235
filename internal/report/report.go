// Package report gives each command's result its two forms: the JSON that
// scripts read, whose shapes are the reference client's, and text for people.
package report

import (
	"errors"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Report is a command's result. It marshals as the command's JSON.
type Report interface {
	// Fail records the error that ended the command.
	Fail(err error)
	// Failed reports whether anything went wrong, even in part.
	Failed() bool
	// Print writes the text form, less the error given to Fail.
	Print(p *Printer)
}

// The statuses that most reports share.
const (
	succeeded = "success"
	failed    = "error"
	// The reference client spells this one way in an Envelope, and another way elsewhere.
	partlyFailed    = "partialFailure"
	partlyFailedOwn = "partial_failure"
)

// A PartError fails a command whose report stands all the same.
type PartError struct{ Err error }

func (e PartError) Error() string { return e.Err.Error() }
func (e PartError) Unwrap() error { return e.Err }

// A StepError is the failure of a step that follows the main work.
type StepError struct{ Err error }

func (e StepError) Error() string { return e.Err.Error() }
func (e StepError) Unwrap() error { return e.Err }

// A Warning leaves the exit code alone.
type Warning struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Warnings converts problems, each distinct one once. It never returns nil.
func Warnings(problems ...*diag.Error) []Warning {
	warnings := []Warning{}
	for _, p := range problems {
		if w := (Warning{Code: p.Code, Detail: p.Error()}); !slices.Contains(warnings, w) {
			warnings = append(warnings, w)
		}
	}
	return warnings
}

// A Problem is the error that ended a command.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// VEX tells of the document that --vex wrote.
type VEX struct {
	Path       string    `json:"path"`
	Statements int       `json:"statements"`
	Format     string    `json:"format"`
	Verified   *bool     `json:"verified,omitempty"`
	Warnings   []Warning `json:"warnings,omitempty"`
}

func (v *VEX) print(p *Printer) {
	if v != nil {
		p.Warnings(v.Warnings)
		p.Say("Wrote %s to %s.", Count(v.Statements, "OpenVEX statement"), v.Path)
	}
}

// Details describes a patch.
type Details struct {
	Description     string          `json:"description"`
	License         string          `json:"license"`
	Tier            string          `json:"tier"`
	ExportedAt      string          `json:"exportedAt"`
	Severity        string          `json:"severity,omitempty"`
	Vulnerabilities []Vulnerability `json:"vulnerabilities"`
}

// A Vulnerability is an advisory with its id.
type Vulnerability struct {
	ID string `json:"id"`
	patch.Vulnerability
}

// Describe returns the details of a record.
func Describe(r patch.Record) *Details {
	d := &Details{
		Description:     r.Description,
		License:         r.License,
		Tier:            r.Tier,
		ExportedAt:      r.ExportedAt,
		Severity:        r.Severity(),
		Vulnerabilities: []Vulnerability{},
	}
	for _, id := range slices.Sorted(maps.Keys(r.Vulnerabilities)) {
		v := Vulnerability{ID: id, Vulnerability: r.Vulnerabilities[id]}
		v.CVEs = append([]string{}, v.CVEs...) // a record may have none, and scripts expect a list
		d.Vulnerabilities = append(d.Vulnerabilities, v)
	}
	return d
}

// ownStatus is the head of the shapes that are not an Envelope.
type ownStatus struct {
	Status string `json:"status"`
	// Error is a string, or a Problem if a vendor or VEX step failed.
	Error     any    `json:"error,omitempty"`
	ErrorCode string `json:"errorCode,omitempty"`
}

// Fail implements Report.
func (s *ownStatus) Fail(err error) {
	if errors.As(err, new(PartError)) {
		s.Status = partlyFailedOwn
		return
	}
	s.Status = failed
	if errors.As(err, new(StepError)) {
		s.Error = Problem{Code: diag.Code(err, codes.Failed), Message: err.Error()}
		return
	}
	s.Error = err.Error()
	s.ErrorCode = diag.Code(err, "")
}

// Failed implements Report.
func (s *ownStatus) Failed() bool { return s.Error != nil || s.Status == partlyFailedOwn }

func (s *ownStatus) failIf(partly bool) {
	if partly {
		s.Status = partlyFailedOwn
	}
}
