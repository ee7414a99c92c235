package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
)

type applyFlags struct {
	options         reconcile.Options
	check, unpin    bool
	requireManifest bool
	vex             vexFlags
}

func (a *app) applyCommand() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Patch the installed packages from the manifest",
		Example: `  socket-patch apply --offline    # after an install, from committed .socket/
  socket-patch apply --unshare    # under a global store: patch a private copy`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.check {
				return a.forEachProject(cmd, func(ctx context.Context, a *app) (report.Report, error) {
					return a.audit(ctx, "apply", driver.Agent)
				})
			}
			r, err := a.workInProjects(cmd, func(ctx context.Context, a *app) (report.Report, error) {
				r := report.NewEnvelope("apply", a.dryRun)
				return r, a.apply(ctx, r, f)
			})
			return a.finish(cmd, r, a.attestAfter(cmd.Context(), f.vex, r, err))
		},
	}
	cmd.Flags().BoolVarP(&f.options.Force, "force", "f", false, "pass over files that a package lacks")
	cmd.Flags().BoolVar(&f.options.Unshare, "unshare", false,
		"give this project its own copy of packages in a shared store")
	cmd.Flags().BoolVar(&f.unpin, "unpin", false, "move the patches of the other modes to agent mode")
	cmd.Flags().BoolVar(&f.check, "check", false, "write nothing, and fail if a patch is not applied")
	cmd.Flags().BoolVar(&f.requireManifest, "require-manifest", false,
		"fail if there is no manifest, as when a build has left .socket behind")
	fromEnv(cmd.Flags(), "force")
	f.vex.bindAfter(cmd.Flags())
	a.bindProjects(cmd)
	return cmd
}

func (a *app) apply(ctx context.Context, r *report.Envelope, f applyFlags) error {
	c := change{label: "apply", scope: survey.Recorded, options: f.options}
	c.choose = func(s *survey.State) ([]reconcile.Goal, error) { return reconcile.ApplyGoals(s), nil }
	if f.unpin {
		a.adopted = true
		c.scope = survey.Everything
		c.choose = func(s *survey.State) ([]reconcile.Goal, error) { return reconcile.UnpinGoals(s), nil }
	}
	out, err := a.reconcile(ctx, c)
	if err != nil {
		return err
	}
	r.AddApplied(out.Result)
	switch {
	case len(out.Outcomes) > 0:
	case out.before.Manifest.Exists():
		r.Closing = "There is no patch to apply."
	case f.requireManifest && len(out.before.Vendored.Entries) == 0:
		return errPatchesLeftBehind(out.before.Manifest.Path)
	default:
		r.Status = report.NoManifest
		r.Closing = "There is no " + out.before.Manifest.Path + ", so there is no patch to apply."
	}
	return unappliable(out)
}

// unappliable returns an error if no package could be patched in place.
func unappliable(out *outcome) error {
	for _, o := range out.Outcomes {
		switch {
		case o.InArchives:
			return o.Err
		case o.Skip != nil && o.Skip.Code == codes.PackageNotInstalled && out.before.NothingInstalled():
			return report.PartError{Err: errNothingInstalled()}
		}
	}
	return nil
}

func errNothingInstalled() *diag.Error {
	return diag.New(codes.ApplyFailed, "no package is installed here, so nothing is patched").
		Fix("install first, or name the project's root with --cwd")
}
