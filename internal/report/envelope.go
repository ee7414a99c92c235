package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// An Envelope is the result of most commands: a list of events.
type Envelope struct {
	Command  string    `json:"command"`
	Status   string    `json:"status"`
	DryRun   bool      `json:"dryRun"`
	Events   []Event   `json:"events"`
	Summary  Summary   `json:"summary"`
	Error    *Problem  `json:"error,omitempty"`
	Sidecars []Sidecar `json:"sidecars,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
	VEX      *VEX      `json:"vex,omitempty"`

	// Table and Closing frame the events in the text form.
	Table   [][]string `json:"-"`
	Closing string     `json:"-"`
	// Checking is set for --check.
	Checking bool `json:"-"`

	// failedInPart is set by a PartError, and by a skip that fails.
	failedInPart bool
}

// NoManifest is the status of a command that had no patches to work from, which is no failure.
const NoManifest = "noManifest"

// The actions of events.
const (
	Discovered = "discovered"
	Downloaded = "downloaded"
	Applied    = "applied"
	Skipped    = "skipped"
	Failed     = "failed"
	Removed    = "removed"
	Verified   = "verified"
	Rebuilt    = "rebuilt"
)

// A Summary counts events by action.
type Summary map[string]int

// MarshalJSON keeps the reference client's order.
func (s Summary) MarshalJSON() ([]byte, error) {
	actions := []string{Discovered, Downloaded, Applied, "updated", Skipped, Failed, Removed, Verified}
	if s[Rebuilt] > 0 {
		actions = append(actions, Rebuilt)
	}
	for i, action := range actions {
		actions[i] = fmt.Sprintf("%q:%d", action, s[action])
	}
	return []byte("{" + strings.Join(actions, ",") + "}"), nil
}

// An Event is one thing that happened, most often to one package.
type Event struct {
	Action    string      `json:"action"`
	PURL      string      `json:"purl,omitempty"`
	UUID      string      `json:"uuid,omitempty"`
	OldUUID   string      `json:"oldUuid,omitempty"`
	Files     []EventFile `json:"files,omitempty"`
	Reason    string      `json:"reason,omitempty"`
	ErrorCode string      `json:"errorCode,omitempty"`
	Error     string      `json:"error,omitempty"`
	Details   any         `json:"details,omitempty"`
	// Project is set in a report that covers more than one.
	Project string `json:"project,omitempty"`

	// Text is the event for people. Skips and failures speak for themselves.
	Text string `json:"-"`
	// fails is set on a skip that makes the command fail.
	fails bool
}

// An EventFile is a file of a patch.
type EventFile struct {
	Path       string `json:"path"`
	Verified   bool   `json:"verified"`
	AppliedVia string `json:"appliedVia,omitempty"`
}

// NewEnvelope starts a command's report.
func NewEnvelope(command string, dryRun bool) *Envelope {
	return &Envelope{Command: command, Status: succeeded, DryRun: dryRun, Events: []Event{}, Summary: Summary{}}
}

// Add counts an event. In a dry run, a change is only verified.
func (e *Envelope) Add(event Event) {
	e.Aside(event)
	e.Summary[e.Events[len(e.Events)-1].Action]++
	e.failedInPart = e.failedInPart || event.fails
	if (event.Action == Failed || event.fails) && e.Error == nil {
		e.Status = partlyFailed
	}
}

// Aside adds an event that the summary does not count.
func (e *Envelope) Aside(event Event) {
	// The reference client's vendor says "removed" in a dry run too.
	keepsAction := e.Command == "vendor" && event.Action == Removed
	if e.DryRun && !keepsAction && slices.Contains([]string{Applied, Removed, Downloaded, Rebuilt}, event.Action) {
		event.Action = Verified
	}
	e.Events = append(e.Events, event)
}

// Warn adds warnings.
func (e *Envelope) Warn(problems ...*diag.Error) {
	e.Warnings = append(e.Warnings, Warnings(problems...)...)
}

// Skip returns the event for a package that was passed over, or for a warning.
func Skip(purl string, why *diag.Error) Event {
	return Event{Action: Skipped, PURL: purl, Reason: why.Error(), ErrorCode: why.Code}
}

// Failure returns the event for a package's error, with code if it has none.
func Failure(purl string, err error, code string) Event {
	return Event{Action: Failed, PURL: purl, Error: err.Error(), ErrorCode: diag.Code(err, code)}
}

// Fail implements Report.
func (e *Envelope) Fail(err error) {
	if errors.As(err, new(PartError)) {
		e.Status = partlyFailed
		e.failedInPart = true
		return
	}
	e.Status = failed
	e.Error = &Problem{Code: diag.Code(err, commandFailed(e.Command)), Message: err.Error()}
	switch e.Error.Code {
	case codes.NotFound:
		e.Status = "notFound"
	case codes.ManifestInvalid, codes.ManifestUnreadable:
		e.Error.Code = cmp.Or(e.badManifestCode(), e.Error.Code)
	}
}

// badManifestCode is the reference client's, which differs from command to command.
func (e *Envelope) badManifestCode() string {
	switch {
	case e.Command == "vex", e.Command == "apply" && e.Checking:
		return codes.ManifestUnreadable
	case e.Command == "apply":
		return codes.ApplyFailed
	case e.Command == "vendor":
		return codes.InvalidManifest
	case e.Command == "repair":
		return codes.RepairFailed
	}
	return ""
}

// Failed implements Report.
func (e *Envelope) Failed() bool { return e.Error != nil || e.failedInPart || e.Summary[Failed] > 0 }

// Print implements Report.
func (e *Envelope) Print(p *Printer) {
	p.Table(e.Table)
	p.Table(e.verdictTable())
	said := map[string]bool{} // one cause may fail many packages
	if e.Error != nil {
		said[e.Error.Message] = true
	}
	for _, event := range e.Events {
		switch {
		case event.Text != "":
			p.Say("%s", event.Text)
		case event.Error != "" && !said[event.Error]:
			said[event.Error] = true
			p.Error("%s", event.Error)
		case event.fails:
			p.Error("%s", event.Reason)
		case event.Action == Skipped && event.Reason != "":
			printSkip(p, event.ErrorCode, event.Reason)
		}
	}
	for _, s := range e.Sidecars {
		s.print(p)
	}
	p.Warnings(e.Warnings)
	if e.Closing != "" && e.Error == nil {
		p.Say("%s", e.Closing)
	}
	e.VEX.print(p)
}

func printSkip(p *Printer, code, reason string) {
	switch code {
	case codes.VendorPrebuiltDownloaded, codes.VendorFetchedMissing, codes.VendorTakeoverRevertedRedirect:
		if p.Verbose {
			p.Note("%s", reason)
		}
	case codes.AlreadyPatched, codes.AlreadyVendored, codes.AlreadyNative,
		string(driver.Vendored), string(driver.Hosted), string(driver.Native):
		p.Say("%s", reason)
	default:
		p.Warn("%s", reason)
	}
}
