package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
)

func (a *app) removeCommand() *cobra.Command {
	var recordsOnly bool
	cmd := &cobra.Command{
		Use:   "remove NAME[@VERSION] | PURL | UUID",
		Short: "Undo a patch in any mode, and forget it",
		Example: `  socket-patch remove minimist
  socket-patch remove minimist@1.2.5    # if several versions have a patch`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r := report.NewEnvelope("remove", a.dryRun)
			return a.finish(cmd, r, a.remove(cmd.Context(), r, args[0], recordsOnly))
		},
	}
	cmd.Flags().BoolVar(&recordsOnly, "skip-rollback", false, "drop the record, and leave files and pins as they are")
	fromEnv(cmd.Flags(), "skip-rollback")
	return cmd
}

func (a *app) remove(ctx context.Context, r *report.Envelope, id string, recordsOnly bool) error {
	id = cmp.Or(id, `""`) // an empty one would match every patch
	if a.interactive() {
		s, err := a.observe(ctx, a.openToRead, survey.Everything)
		if err != nil {
			return err
		}
		known, err := match(s, id)
		if err != nil || !a.confirm(ctx, "Remove the patch for "+known[0].Package.String()+"?") {
			return err
		}
	}
	out, err := a.reconcile(ctx, change{label: "remove", options: reconcile.Options{Sweep: true},
		choose: func(s *survey.State) ([]reconcile.Goal, error) {
			known, err := match(s, id)
			goals := reconcile.RemoveGoals(s, id, recordsOnly)
			if err == nil && len(goals) == 0 && recordsOnly {
				err = errNoRecord(known[0])
			}
			return goals, err
		}})
	if err != nil {
		return err
	}
	return r.AddRemoved(out.Result)
}

// errNoRecord refuses --skip-rollback for a patch that is nothing but its pin.
func errNoRecord(k survey.Known) error {
	code := codes.VendorStateRetained
	if k.Mode == driver.Hosted {
		code = codes.HostedWiringRetained
	}
	return diag.New(code, "%s is %s, and the manifest has no record of it to drop", k.Package, k.Mode).
		Fix("leave out --skip-rollback")
}
