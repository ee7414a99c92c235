package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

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
			ctx, r := cmd.Context(), report.NewEnvelope("vendor", a.dryRun)
			switch {
			case check:
				return a.finish(cmd, r, a.audit(ctx, r, driver.Vendored))
			case revert:
				return a.finish(cmd, r, a.revert(ctx, r))
			}
			return a.finish(cmd, r, a.attestAfter(ctx, attest, r, a.vendor(ctx, r, force), &r.VEX))
		},
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "add patched files that the installed package lacks")
	cmd.Flags().BoolVar(&revert, "revert", false, "undo all vendoring, and keep the manifest")
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if an artifact is damaged or not pinned")
	cmd.MarkFlagsMutuallyExclusive("revert", "check")
	fromEnv(cmd.Flags(), "force")
	fromEnv(cmd.Flags(), "revert", "SOCKET_VENDOR_REVERT")
	attest.bindAfter(cmd.Flags())
	return cmd
}

func (a *app) vendor(ctx context.Context, r *report.Envelope, force bool) error {
	var others []verdict.Verdict // vendored patches that the manifest does not govern
	out, err := a.reconcile(ctx, change{label: "vendor", options: reconcile.Options{Force: force},
		choose: func(s *survey.State) ([]reconcile.Goal, error) {
			goals := reconcile.VendorGoals(s)
			others = verdict.Judge(s, slices.DeleteFunc(s.Known(), func(k survey.Known) bool {
				return slices.ContainsFunc(goals, func(g reconcile.Goal) bool { return survey.PackageOf(g.Patch.PURL) == k.Package })
			}))
			return goals, nil
		}})
	if err != nil {
		return err
	}
	r.AddVendored(out.Result, codes.VendorReconciled)
	for _, v := range others {
		r.AddStanding(v, out.Orphans)
	}
	r.AddOrphans(out.Orphans)
	if len(r.Events) == 0 {
		if r.Closing = "There is no patch to vendor."; !out.before.Manifest.Exists() {
			r.Status = "noManifest"
		}
	}
	return nil
}

func (a *app) revert(ctx context.Context, r *report.Envelope) error {
	out, err := a.reconcile(ctx, change{label: "vendor --revert", options: reconcile.Options{SweepOrphans: true},
		choose: func(s *survey.State) ([]reconcile.Goal, error) { return reconcile.RevertGoals(s.Known()), nil }})
	if err != nil {
		return err
	}
	if r.AddVendored(out.Result, ""); len(r.Events) == 0 {
		r.Closing = "Nothing is vendored."
	}
	return nil
}
