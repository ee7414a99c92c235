package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
)

// Created is the action for a patch of the user's own.
const Created = "created"

// AddOwn reports patches that the user made, and how each was put into effect.
func (e *Envelope) AddOwn(result *reconcile.Result) {
	e.Summary[Created] = 0
	for _, o := range result.Outcomes {
		if o.Saved {
			e.Add(e.created(o))
		} else {
			same := Skip(o.Patch.PURL,
				diag.New(codes.AlreadyCreated, "%s already has this patch, %s", o.Was.Package, o.Patch.UUID))
			same.UUID = o.Patch.UUID
			same.Text = same.Reason
			e.Add(same)
		}
		switch one := (&reconcile.Result{Outcomes: []*reconcile.Outcome{o}}); {
		case o.Pin == reconcile.PinVendored:
			e.AddVendored(one, "")
		case o.Pin == reconcile.PinNative:
			e.AddNative(one)
		case o.Skip == nil || o.Skip.Code != codes.AlreadyPatched:
			e.AddApplied(one)
		}
	}
	e.Warnings = append(e.Warnings, Warnings(result.Warnings...)...)
	inPlace := slices.ContainsFunc(result.Outcomes,
		func(o *reconcile.Outcome) bool { return o.Pin != reconcile.PinVendored && o.Pin != reconcile.PinNative })
	switch {
	case e.Closing != "" || e.Summary[Created] == 0 || e.DryRun:
	case inPlace:
		e.Closing = "Commit .socket/. To keep the patch across installs, " +
			"run `socket-patch vendor` or `socket-patch setup`."
	default:
		e.Closing = "Commit .socket/ together with the lockfile."
	}
}

func (e *Envelope) created(o *reconcile.Outcome) Event {
	event := Event{Action: Created, PURL: o.Patch.PURL, UUID: o.Patch.UUID, OldUUID: o.Replaced}
	var names []string
	for _, f := range o.Patch.List() {
		event.Files = append(event.Files, EventFile{Path: f.Key, Verified: true})
		switch {
		case f.Before == "":
			f.Name += " (new)"
		case f.Deleted:
			f.Name += " (deleted)"
		case f.AfterMode != "":
			f.Name += " (mode " + string(f.AfterMode) + ")"
		}
		names = append(names, f.Name)
	}
	event.Text = fmt.Sprintf("%s patch %s for %s: %s",
		tense(e.DryRun, "Created", "Would create"), o.Patch.UUID, o.Was.Package, strings.Join(names, ", "))
	return event
}

// addUnstacked reports the parts that have left a stack.
func (e *Envelope) addUnstacked(o *reconcile.Outcome) {
	for _, part := range o.Was.Parts {
		if !o.Patch.Includes(part.UUID) {
			text := fmt.Sprintf("%s patch %s from %s, which keeps its other changes",
				tense(e.DryRun, "Removed", "Would remove"), part.UUID, o.Was.Package)
			e.Add(Event{Action: Removed, PURL: o.Patch.PURL, UUID: part.UUID, Text: text})
		}
	}
	e.addWarnings(o)
}

// A Shown patch is a diff.
type Shown struct {
	*Envelope
	Diff string `json:"diff"`
	// Exact is set if the diff goes to a program, which needs its very bytes.
	Exact bool `json:"-"`
}

// Print implements Report.
func (s *Shown) Print(p *Printer) {
	if s.Exact {
		_, _ = io.WriteString(p.Raw(), s.Diff) // the printer notes a failure
	} else {
		p.Diffs([]FileChange{{Diff: s.Diff}})
	}
	s.Envelope.Print(p)
}

// Serve is the result of serve, printed once it listens.
type Serve struct {
	*Envelope
	URL string `json:"url,omitempty"`
	// Registries are what clients in hosted mode must add to a setting, by its name.
	Registries map[string]string `json:"registries,omitempty"`
}

// AddOffer reports a patch that is served, with its package or without.
func (s *Serve) AddOffer(p patch.Patch, archive bool) {
	s.Add(Event{Action: Discovered, PURL: p.PURL, UUID: p.UUID, Details: map[string]bool{"archive": archive}})
	s.Closing = "Would serve " + Count(len(s.Events), "patch") + "."
}

// Listening reports the feed's address.
func (s *Serve) Listening(url string, registries map[string]string) {
	s.URL = url
	s.Registries = registries
	s.Closing = "Serving " + Count(len(s.Events), "patch") + " at " + url
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		s.Closing += " (for hosted mode, clients put " + registries[name] + " first in " + name + ")"
	}
}
