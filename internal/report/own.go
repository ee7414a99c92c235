package report

import (
	"fmt"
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
			same := Skip(o.Patch.PURL, diag.New(codes.AlreadyCreated, "%s already has this patch, %s", o.Was.Package, o.Patch.UUID))
			same.UUID, same.Text = o.Patch.UUID, same.Reason
			e.Add(same)
		}
		switch one := (&reconcile.Result{Outcomes: []*reconcile.Outcome{o}}); {
		case o.Pin != 0:
			e.AddVendored(one, "")
		case o.Skip == nil || o.Skip.Code != codes.AlreadyPatched:
			e.AddApplied(one)
		}
	}
	e.Warnings = append(e.Warnings, Warnings(result.Warnings...)...)
	if e.Closing == "" && e.Summary[Created] > 0 && !e.DryRun {
		e.Closing = "Commit .socket/. To keep the patch across installs, run `socket-patch vendor` or `socket-patch setup`."
	}
}

func (e *Envelope) created(o *reconcile.Outcome) Event {
	event := Event{Action: Created, PURL: o.Patch.PURL, UUID: o.Patch.UUID, OldUUID: o.Replaced}
	var names []string
	for _, f := range o.Patch.List() {
		event.Files = append(event.Files, EventFile{Path: f.Key, Verified: true})
		if f.Before == "" {
			f.Name += " (new)"
		}
		names = append(names, f.Name)
	}
	event.Text = fmt.Sprintf("%s patch %s for %s: %s", tense(e.DryRun, "Created", "Would create"), o.Patch.UUID, o.Was.Package, strings.Join(names, ", "))
	return event
}

// Serve is the result of serve, printed once it listens.
type Serve struct {
	*Envelope
	URL string `json:"url,omitempty"`
}

// AddOffer reports a patch that is served, with its package or without.
func (s *Serve) AddOffer(p patch.Patch, archive bool) {
	s.Add(Event{Action: Discovered, PURL: p.PURL, UUID: p.UUID, Details: map[string]bool{"archive": archive}})
	s.Closing = "Would serve " + Count(len(s.Events), "patch") + "."
}

// Listening reports the feed's address.
func (s *Serve) Listening(url string) {
	s.URL, s.Closing = url, "Serving "+Count(len(s.Events), "patch")+" at "+url
}
