package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

func (a *app) vendorCommand() *cobra.Command {
	var (
		force, revert, check bool
		attest               vexFlags
	)
	cmd := &cobra.Command{
		Use:   "vendor",
		Short: "Commit patched archives to the repository, and point the lockfile at them",
		Long: `Vendor the manifest's patches, and revert those that have left it.
Hosted patches are ejected: all of them become vendored, or none does.`,
		Example: `  socket-patch vendor             # vendor, or eject a hosted project
  socket-patch vendor --check     # audit the artifacts and their pins
  socket-patch vendor --revert    # back to the registry`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.mayBuild = !check && !revert
			r, err := a.workInProjects(cmd, func(ctx context.Context, a *app) (report.Report, error) {
				if check {
					return a.audit(ctx, "vendor", driver.Vendored)
				}
				r := report.NewEnvelope("vendor", a.dryRun)
				if revert {
					return r, a.revert(ctx, r)
				}
				return r, a.vendor(ctx, r, force)
			})
			if !check && !revert {
				err = a.attestAfter(cmd.Context(), attest, r, err)
			}
			return a.finish(cmd, r, err)
		},
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "add patched files that the installed package lacks")
	cmd.Flags().BoolVar(&revert, "revert", false, "undo all vendoring, and keep the manifest")
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if an artifact is damaged or not pinned")
	cmd.MarkFlagsMutuallyExclusive("revert", "check")
	fromEnv(cmd.Flags(), "force")
	fromEnv(cmd.Flags(), "revert", "SOCKET_VENDOR_REVERT")
	attest.bindAfter(cmd.Flags())
	a.bindProjects(cmd)
	return cmd
}

func (a *app) vendor(ctx context.Context, r *report.Envelope, force bool) error {
	var others []verdict.Verdict // vendored patches that the manifest does not govern
	choose := func(s *survey.State) ([]reconcile.Goal, error) {
		goals := reconcile.VendorGoals(s)
		governed := map[driver.Key]bool{}
		for _, g := range goals {
			governed[s.KeyOf(g.Patch.PURL)] = true
		}
		isGoverned := func(k survey.Known) bool { return governed[s.Key(k.Package)] }
		others = verdict.Judge(s, slices.DeleteFunc(s.Known(), isGoverned))
		return goals, nil
	}
	out, err := a.reconcile(ctx, change{label: "vendor", options: reconcile.Options{Force: force}, choose: choose})
	if err != nil {
		return err
	}
	r.AddVendored(out.Result, codes.VendorReconciled)
	for _, v := range others {
		r.AddStanding(v, out.Orphans)
	}
	r.AddOrphans(out.Orphans)
	if len(r.Events) == 0 {
		r.Closing = "There is no patch to vendor."
		if !out.before.Manifest.Exists() {
			r.Status = report.NoManifest
		}
	}
	return noLocalSource(out.Outcomes)
}

// noLocalSource returns an error if nothing was vendored, and a patch lacked its contents.
func noLocalSource(outcomes []*reconcile.Outcome) error {
	i := slices.IndexFunc(outcomes, func(o *reconcile.Outcome) bool {
		return errors.Is(o.Err, reconcile.ErrNoContents)
	})
	if i < 0 || slices.ContainsFunc(outcomes, (*reconcile.Outcome).Changed) {
		return nil
	}
	return diag.New(codes.NoLocalSource, "%w", outcomes[i].Err)
}

func (a *app) revert(ctx context.Context, r *report.Envelope) error {
	out, err := a.reconcile(ctx, change{
		label:   "vendor --revert",
		options: reconcile.Options{SweepOrphans: true},
		choose:  func(s *survey.State) ([]reconcile.Goal, error) { return reconcile.RevertGoals(s.Known()), nil },
	})
	if err != nil {
		return err
	}
	r.AddVendored(out.Result, "")
	if len(r.Events) == 0 {
		r.Closing = "Nothing is vendored."
	}
	return nil
}
