package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
)

func (a *app) rollbackCommand() *cobra.Command {
	var oneOff bool
	cmd := &cobra.Command{
		Use:   "rollback [NAME[@VERSION] | PURL | UUID]",
		Short: "Restore installed files and undo hosted and native patches, and keep the manifest",
		Example: `  socket-patch rollback
  socket-patch rollback minimist@1.2.5`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r := report.NewRollback(a.dryRun)
			if oneOff {
				return a.finish(cmd, r, errOneOff())
			}
			id := ""
			if len(args) > 0 {
				id = cmp.Or(args[0], `""`) // an empty one would match every patch
			}
			return a.finish(cmd, r, a.rollback(cmd.Context(), r, id))
		},
	}
	bindOneOff(cmd, &oneOff)
	return cmd
}

func (a *app) rollback(ctx context.Context, r *report.Rollback, id string) error {
	var known []survey.Known
	choose := func(s *survey.State) (_ []reconcile.Goal, err error) {
		known, err = match(s, id)
		return reconcile.RollbackGoals(known), err
	}
	out, err := a.reconcile(ctx, change{label: "rollback", choose: choose})
	if isNoManifest(err) {
		r.Manifest = a.manifestPath
		if !filepath.IsAbs(r.Manifest) {
			r.Manifest = "./" + r.Manifest
		}
	}
	if err != nil {
		return err
	}
	for _, k := range known {
		if k.Mode == driver.Vendored {
			r.Vendored = append(r.Vendored, k.PURL)
		}
	}
	if a.isGlobal() {
		r.GlobalRoot = a.project.Env.Root
	}
	r.Add(out.Result)
	return nil
}

// bindOneOff adds a flag that the reference client parses and then refuses.
func bindOneOff(cmd *cobra.Command, oneOff *bool) {
	cmd.Flags().BoolVar(oneOff, "one-off", false, "not implemented")
	cmd.Flags().Lookup("one-off").Hidden = true
	fromEnv(cmd.Flags(), "one-off")
}

func errOneOff() error {
	return diag.New(codes.InvalidArgs, "--one-off is not implemented").Fix("leave it out")
}
