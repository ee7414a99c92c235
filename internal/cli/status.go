package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Check that every patch is in effect, and fail if not",
		Long: `Show each patch with its mode, hash every installed copy, and look for an
interrupted run. It writes nothing and needs no network.`,
		Example: "  npm ci && socket-patch status    # the gate for a CI job",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := &report.Recover{Envelope: report.NewEnvelope("status", a.dryRun)}
			return a.finish(cmd, r, a.status(cmd.Context(), r))
		},
	}
}

func (a *app) status(ctx context.Context, r *report.Recover) error {
	var unfinished error
	state, err := a.observe(ctx, func(ctx context.Context) (*txn.Store, error) {
		store, err := a.open(ctx, txn.Options{ReadOnly: true})
		if err == nil && store.Recovered() != nil {
			r.SetRecovery(store.Recovered())
			unfinished = pending(store.Recovered())
		}
		return store, err
	}, survey.Everything)
	if err == nil {
		err = check(state, r.Envelope, "")
	}
	return errors.Join(unfinished, err)
}

// audit is status for the patches of one mode.
func (a *app) audit(ctx context.Context, r *report.Envelope, mode driver.Mode) error {
	state, err := a.observe(ctx, a.openToAudit, survey.Everything)
	if err != nil {
		return err
	}
	return check(state, r, mode)
}

func check(s *survey.State, r *report.Envelope, only driver.Mode) (err error) {
	var orphans []survey.Orphan
	if only != driver.Agent {
		if orphans, err = s.Orphans(s.Ecosystems()); err != nil {
			return err
		}
	}
	driftCode := func(k survey.Known) string {
		if d := s.Drivers.Of(k.Package.Type); d != nil && only == driver.Agent {
			return d.DriftCode
		}
		return ""
	}
	known := index.Filter(s.Known(), func(k survey.Known) bool { return only == "" || k.Mode == only || driftCode(k) != "" })
	for _, v := range verdict.Judge(s, known) {
		problem := v.Problem()
		if only == driver.Vendored { // what is committed, whatever is installed
			problem = v.Committed()
		}
		if problem != nil && driftCode(v.Known) != "" {
			problem = diag.New(driftCode(v.Known), "%w", problem)
		}
		i := slices.IndexFunc(orphans, func(o survey.Orphan) bool { return o.UUID == v.UUID })
		if i >= 0 && v.Mode == driver.Vendored {
			if v.Repin {
				problem = orphans[i].Problem()
			}
			orphans = slices.Delete(orphans, i, i+1)
		}
		r.AddVerdict(v, problem)
	}
	r.AddOrphans(orphans)
	if len(r.Events) == 0 {
		r.Closing = "There is no patch to check."
	}
	return nil
}
