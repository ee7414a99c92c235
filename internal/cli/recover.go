package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) recoverCommand() *cobra.Command {
	var abort, force bool
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Finish or undo an interrupted run",
		Long: `Finish an interrupted run that had committed, or undo one that had not.
It needs no network. Every command that may write does this first.`,
		Example: `  socket-patch recover --dry-run    # see what is pending
  socket-patch recover --abort      # undo it, keeping your edits since`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var opts txn.Options
			if abort {
				opts.Recovery = txn.Abort
			} else if force {
				opts.Recovery = txn.Force
			}
			r := &report.Recover{Envelope: report.NewEnvelope("recover", a.dryRun)}
			return a.finish(cmd, r, a.recover(cmd.Context(), r, opts))
		},
	}
	cmd.Flags().BoolVar(&abort, "abort", false, "undo the run, even if it had committed")
	cmd.Flags().BoolVar(&force, "force", false, "finish the run, after saving files that were edited since")
	cmd.Flags().BoolVar(&a.trust, "trust", false,
		"allow writes outside the project from a journal that was moved or copied")
	cmd.MarkFlagsMutuallyExclusive("abort", "force")
	return cmd
}

func (a *app) recover(ctx context.Context, r *report.Recover, opts txn.Options) error {
	if err := a.locate(ctx); err != nil {
		return err
	}
	opts.ReadOnly = a.dryRun || a.project.Lacks(project.JournalDir)
	store, err := a.open(ctx, opts)
	if err != nil {
		return err
	}
	found := store.Recovered()
	r.SetRecovery(found)
	switch {
	case found == nil:
		r.Closing = "There is nothing to recover."
	case a.dryRun:
		r.Aside(report.Event{Action: report.Verified, Text: report.DescribeRecovery(found, true)})
		err = pending(found)
	default:
		r.Closing = report.DescribeRecovery(found, false)
		if len(found.Changed) > 0 && (a.silent || a.json) {
			a.printer.Announce("%s", r.Closing)
		}
		a.committed = true
		a.changed = true
	}
	return errors.Join(err, store.Close())
}
