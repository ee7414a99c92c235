package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) repairCommand() *cobra.Command {
	var (
		downloadOnly bool
		days, mib    uint16
	)
	cmd := &cobra.Command{
		Use:     "repair",
		Aliases: []string{"gc"},
		Short:   "Restore what is missing from .socket, and delete what is unused",
		Long: `Download missing contents, rebuild damaged vendored artifacts and recreate a lost
ledger. Then delete the contents that no patch needs, and the oldest history.`,
		Example: `  socket-patch repair
  socket-patch gc --offline --history-days 7`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			r := report.NewEnvelope("repair", a.dryRun)
			if downloadOnly && a.offline {
				a.exit = 2
				err := diag.New(codes.InvalidArgs, "--offline and --download-only leave nothing to do")
				return a.finish(cmd, r, err.Fix("leave out one of them"))
			}
			var cleanupErr error
			// The history goes first: on a full disk, that makes room for the repair.
			if !downloadOnly {
				cleanupErr = a.expireHistory(ctx, r, retention(days, mib))
			}
			err := cleanupErr
			if err == nil || diag.Code(err, "") == codes.CleanupFailed {
				err = cmp.Or(cleanupErr, a.repair(ctx, r, !downloadOnly))
			}
			if len(r.Events) == 0 && len(r.Warnings) == 0 {
				r.Closing = "There is nothing to repair."
			}
			return a.finish(cmd, r, err)
		},
	}
	cmd.Flags().BoolVar(&downloadOnly, "download-only", false, "delete nothing")
	cmd.Flags().Uint16Var(&days, "history-days", uint16(txn.DefaultMaxAge/(24*time.Hour)),
		"drop history older than this many `days`")
	cmd.Flags().Uint16Var(&mib, "history-mib", txn.DefaultMaxBytes>>20,
		"drop the oldest history beyond this `size` in MiB")
	fromEnv(cmd.Flags(), "download-only")
	return cmd
}

// retention never has a zero, which to the store means its default.
func retention(days, mib uint16) txn.Retention {
	return txn.Retention{MaxAge: max(1, time.Duration(days)*24*time.Hour), MaxBytes: max(1, int64(mib)<<20)}
}

func (a *app) repair(ctx context.Context, r *report.Envelope, sweep bool) error {
	if err := a.checkDownloadMode(); err != nil {
		return err
	}
	s, err := a.observe(ctx, a.openToRead, survey.Everything)
	if err != nil {
		return err
	}
	known, err := match(s, "")
	if err != nil {
		return err
	}
	keepsFiles := func(k survey.Known) bool { return k.Mode != driver.Hosted }
	if !s.Manifest.Exists() && !slices.ContainsFunc(known, keepsFiles) {
		r.Add(report.Skip("", diag.New(codes.RedirectOnlyProject, "hosted patches keep nothing here to repair").
			Fix("`scan --mode hosted` refreshes their pins")))
		return nil
	}
	var (
		found []verdict.Verdict
		stock []reconcile.Restock
	)
	// Without a manifest, nothing says which contents are unused.
	c := change{label: "repair", options: reconcile.Options{Sweep: sweep && s.Manifest.Exists()}}
	c.choose = func(s *survey.State) (goals []reconcile.Goal, _ error) {
		goals, found = reconcile.RepairGoals(s)
		return goals, nil
	}
	c.first = func(tx *txn.Tx, s *survey.State, _ []reconcile.Goal) (err error) {
		step, done := a.printer.Progress("Checking contents", len(s.Manifest.Patches))
		defer done()
		stock, err = reconcile.RestockAll(ctx, s, tx, a.downloadMode == "diff", step)
		return err
	}
	out, err := a.reconcile(ctx, c)
	if err == nil {
		r.AddRestocked(stock, a.downloadMode, a.offline)
		r.AddRepaired(out.before, found, out.Result)
	}
	return err
}

func (a *app) expireHistory(ctx context.Context, r *report.Envelope, keep txn.Retention) error {
	if err := a.locate(ctx); err != nil || a.project.Lacks(project.JournalDir) {
		return err
	}
	open := a.openAndRecover
	if a.dryRun {
		open = a.open
	}
	store, err := open(ctx, txn.Options{Retention: keep, ReadOnly: a.dryRun})
	if err != nil {
		return err
	}
	pruned, err := store.Prune()
	r.AddExpired(pruned)
	switch {
	case errors.Is(err, txn.ErrHistoryDamaged):
		r.Warn(diag.New(codes.HistoryDamaged, "%w", explain(err)))
		err = nil
	case err != nil:
		err = diag.New(codes.CleanupFailed, "%w", err)
	}
	return errors.Join(err, store.Close())
}
