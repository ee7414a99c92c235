package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) createCommand() *cobra.Command {
	var (
		au      author.Author
		request author.Request
		from    string
	)
	cmd := &cobra.Command{
		Use:   "create PACKAGE [PATH...]",
		Short: "Make a patch from your edits to a package, or from a diff",
		Long: `Compare an installed npm or Python package with the published one, and keep the
difference as a patch in .socket/. PACKAGE is a name, name@version or a purl.
Paths within the package, if given, say which edits to take.`,
		Example: `  socket-patch create minimist --vuln CVE-2021-44906    # after editing node_modules/minimist
  socket-patch create jinja2 --from upstream.diff       # backport a fix`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Package, request.Paths = args[0], args[1:]; from != "" && len(args) > 1 {
				return errors.New("--from takes the whole diff, so give no paths with it")
			}
			r := report.NewEnvelope("create", a.dryRun)
			return a.finish(cmd, r, a.create(cmd.Context(), r, &au, request, from))
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "take the change from a unified diff in this `file`, or - for standard input")
	cmd.Flags().StringSliceVar(&request.Advisories, "vuln", nil, "a CVE or GHSA `id` that the patch fixes; may be repeated")
	cmd.Flags().StringVar(&request.Description, "description", "", "`text` that says what the patch does")
	cmd.Flags().BoolVarP(&au.Force, "force", "f", false, "replace the package's present patch, even if that loses a change")
	return cmd
}

func (a *app) create(ctx context.Context, r *report.Envelope, au *author.Author, request author.Request, from string) (err error) {
	if from != "" {
		if request.Diff, err = a.readDiff(from); err != nil {
			return err
		}
	}
	return a.keepOwn(ctx, r, au, func() ([]patch.Patch, error) {
		p, err := au.Create(ctx, request)
		return []patch.Patch{p}, err
	})
}

const maxDiff = 64 << 20

func (a *app) readDiff(name string) (*author.Diff, error) {
	in := a.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, diag.New(codes.DiffUnreadable, "%w", err).Fix("check --from")
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(in, maxDiff+1))
	switch {
	case err != nil:
		return nil, diag.New(codes.DiffUnreadable, "%w", err).Fix("check --from")
	case len(text) > maxDiff:
		return nil, diag.New(codes.DiffInvalid, "%s is over a diff's limit of %d MiB", name, maxDiff>>20).Fix("keep only the fix in it")
	}
	return author.ParseDiff(name, text)
}

// keepOwn records the user's own patches and puts them into effect, all or
// none. A pinned package is vendored, since no server has the new patch.
func (a *app) keepOwn(ctx context.Context, r *report.Envelope, au *author.Author, produce func() ([]patch.Patch, error)) error {
	c := change{label: r.Command, scope: survey.Everything}
	c.choose = func(s *survey.State) (goals []reconcile.Goal, err error) {
		au.State, au.Offline, au.Warnings = s, a.offline, nil
		patches, err := produce()
		if err != nil {
			return nil, err
		}
		for _, p := range patches {
			goal := reconcile.Goal{Patch: p, Record: reconcile.Save, Files: reconcile.Patched}
			if s.Lookup(survey.PackageOf(p.PURL)).Mode != driver.Agent {
				goal.Files, goal.Pin = 0, reconcile.PinVendored
			}
			goals = append(goals, goal)
		}
		return goals, nil
	}
	c.then = func(_ *txn.Tx, _ *survey.State, result *reconcile.Result) error {
		for _, o := range result.Outcomes {
			// One that cannot be applied in place is still saved, to be vendored.
			if o.Err != nil && !o.Saved {
				return o.Err
			}
		}
		return nil
	}
	out, err := a.reconcile(ctx, c)
	if err == nil {
		r.AddOwn(out.Result)
	}
	r.Warnings = append(r.Warnings, report.Warnings(au.Warnings...)...)
	return err
}
