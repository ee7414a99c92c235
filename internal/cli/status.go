package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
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
	}, reconcile.Everything)
	if err == nil {
		err = check(state, r.Envelope, "")
	}
	return errors.Join(unfinished, err)
}

// audit is status for the patches of one mode.
func (a *app) audit(ctx context.Context, r *report.Envelope, mode reconcile.Mode) error {
	state, err := a.observe(ctx, a.openToAudit, reconcile.Everything)
	if err != nil {
		return err
	}
	return check(state, r, mode)
}

func check(s *reconcile.State, r *report.Envelope, only reconcile.Mode) (err error) {
	var orphans []reconcile.Orphan
	if only != reconcile.Agent {
		if orphans, err = s.Orphans(); err != nil {
			return err
		}
	}
	// Go ignores an outdated replace directive without a word, in any mode.
	isDirective := func(k reconcile.Known) bool { return only == reconcile.Agent && k.Package.Type == "golang" }
	known := slices.DeleteFunc(s.Known(), func(k reconcile.Known) bool { return only != "" && k.Mode != only && !isDirective(k) })
	for _, v := range s.Verify(known) {
		problem := v.Problem()
		orphan := slices.IndexFunc(orphans, func(o reconcile.Orphan) bool { return o.UUID == v.UUID && v.Mode == reconcile.Vendored })
		switch {
		case orphan >= 0:
			problem, orphans = orphans[orphan].Problem(), slices.Delete(orphans, orphan, orphan+1)
		case only == reconcile.Vendored: // what is committed, whatever is installed
			problem = cmp.Or(v.Lock, v.Artifact)
		case problem == nil && v.Mode == reconcile.Agent && s.NothingInstalled():
			problem = diag.New(codes.PackageNotInstalled, "%w", errNothingInstalled())
		case problem != nil && isDirective(v.Known):
			problem = diag.New(codes.GoRedirectDrift, "%w", problem)
		}
		r.AddVerdict(v, problem)
	}
	if r.AddOrphans(orphans); len(r.Events) == 0 {
		r.Closing = "There is no patch to check."
	}
	return nil
}
