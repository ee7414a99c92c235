package cli

import (
	"context"
	"slices"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// A closing is what a command that changes a project says of it at the end.
type closing struct {
	// changed is set once the command has planned or committed a change.
	changed bool
	// judged is set while verdicts hold for the project as the command leaves it.
	judged   bool
	verdicts []verdict.Verdict
	outcomes []*reconcile.Outcome
	// adopted is set by the commands that may bring a patch of the service's into agent mode.
	adopted bool
	// mustFail, if set, picks the gaps that make the command fail.
	mustFail func(report.Gap) bool
}

// unheard reports whether nobody would see a closing line or a project's name.
// That is the install hook's path, which does no work for them.
func (r *run) unheard() bool { return !r.json && (r.silent || r.inHook()) }

func (a *app) needsVerdict() bool { return a.mustFail != nil || !a.unheard() }

// judge keeps the verdicts on every patch, if s has observed enough for that.
func (a *app) judge(s *survey.State) {
	known := s.Known()
	unobserved := func(k survey.Known) bool { return s.Supports(k.Package.Type) && s.Ecosystem(k.Package.Type) == nil }
	if a.needsVerdict() && !slices.ContainsFunc(known, unobserved) {
		a.verdicts = verdict.Judge(s, known)
		a.judged = true
	}
}

// standing says which patches the command leaves out of effect.
func (a *app) standing(ctx context.Context) report.Standing {
	if !a.changed || !a.needsVerdict() || ctx.Err() != nil {
		return report.Standing{}
	}
	if !a.judged && !a.dryRun {
		err := a.inspect(ctx, a.openToAudit, survey.Everything, func(s *survey.State) error {
			a.judge(s)
			return nil
		})
		if err != nil {
			return report.Unjudged(explain(err))
		}
	}
	verdicts := a.verdicts
	if a.dryRun { // they are from before the plan, and hold for what it leaves alone
		verdicts = index.Filter(verdicts, func(v verdict.Verdict) bool {
			return !slices.ContainsFunc(a.outcomes, func(o *reconcile.Outcome) bool {
				return o.Changed() && a.project.KeyOf(o.Patch.PURL) == a.project.Key(v.Package)
			})
		})
	}
	return report.NewStanding(a.drivers, verdicts, a.outcomes)
}

// lacksHook reports whether the command has put a new patch in place that the next install would undo.
func (a *app) lacksHook() bool {
	if !a.adopted || a.dryRun || a.isGlobal() {
		return false
	}
	added := map[string]bool{}
	for _, o := range a.outcomes {
		added[o.Patch.UUID] = o.Saved && o.Wrote() || o.Rewired && o.Files == reconcile.Patched
	}
	return slices.ContainsFunc(a.verdicts, func(v verdict.Verdict) bool {
		return added[v.UUID] && v.Mode == driver.Agent && !v.Hooked && a.drivers.Of(v.Package.Type).Hooks != nil
	})
}

// enforce returns an error if a gap must fail the command.
func (a *app) enforce(standing report.Standing) error {
	if a.mustFail == nil {
		return nil
	}
	gaps := index.Filter(standing.NotInEffect, a.mustFail)
	if len(gaps) == 0 {
		return nil
	}
	return diag.New(codes.NotInEffect, "%s left out of effect: %s", report.Count(len(gaps), "patch"), gaps[0].Detail)
}
