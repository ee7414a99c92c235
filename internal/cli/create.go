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
	"github.com/socketpatch/socket-patch/internal/patch/unified"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) createCommand() *cobra.Command {
	var (
		au      author.Author
		request author.Request
		how     ownFlags
		from    string
	)
	cmd := &cobra.Command{
		Use:   "create PACKAGE [PATH...]",
		Short: "Make a patch from your edits to a package, or from a diff",
		Long: `Compare an installed package with the published one, and keep the difference as
a patch in .socket/. PACKAGE is a name, name@version or a purl. Paths within the
package, if given, say which changes to take.`,
		Example: `  socket-patch create minimist --vuln CVE-2021-44906    # after editing node_modules/minimist
  socket-patch create jinja2 --from upstream.diff       # take an upstream commit`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := how.resolve(); err != nil {
				return err
			}
			request.Package = args[0]
			request.Paths = args[1:]
			r := report.NewEnvelope("create", a.dryRun)
			return a.finish(cmd, r, a.create(cmd.Context(), r, &au, request, from, how.mode))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "take the change from a unified diff in this `file`, or - for standard input")
	flags.StringSliceVar(&request.Advisories, "vuln", nil, "an advisory's `id` that the patch fixes; may be repeated")
	flags.StringVar(&request.Description, "description", "", "`text` that says what the patch does")
	flags.BoolVarP(&au.Force, "force", "f", false, "replace the package's present patch, even if that loses a change")
	how.bind(cmd)
	return cmd
}

// ownFlags say how a new own patch takes effect.
type ownFlags struct {
	name string
	mode driver.Mode
}

func (f *ownFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "mode", "",
		"`how` to patch: agent, vendored or native; by default agent, unless the package is pinned or shared")
}

func (f *ownFlags) resolve() error {
	f.mode = driver.Mode(f.name)
	switch f.mode {
	case "", driver.Agent, driver.Vendored, driver.Native:
		return nil
	case driver.Hosted:
		return errors.New("no server has a new patch; make it, publish it with `serve`, and run `scan --mode hosted`")
	}
	return notOneOf(f.name, "a mode", []string{string(driver.Agent), string(driver.Vendored), string(driver.Native)})
}

func (a *app) create(
	ctx context.Context, r *report.Envelope, au *author.Author, request author.Request, from string, mode driver.Mode,
) error {
	if from != "" {
		text, err := a.readInput(from, "--from")
		if err != nil {
			return err
		}
		request.Diff, err = unified.Parse(from, text, unified.Upstream)
		if err != nil {
			return err
		}
	}
	return a.keepOwn(ctx, r, au, a.ownChange(r.Command, au, mode, func() ([]author.Made, error) {
		au.Warnings = nil
		made, err := au.Create(ctx, request)
		return []author.Made{made}, err
	}))
}

const maxInput = 64 << 20

// readInput reads the file that a flag names, or standard input for "-".
func (a *app) readInput(name, flag string) ([]byte, error) {
	in := a.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, diag.New(codes.DiffUnreadable, "%w", err).Fix("check %s", flag)
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(in, maxInput+1))
	switch {
	case err != nil:
		return nil, diag.New(codes.DiffUnreadable, "%w", err).Fix("check %s", flag)
	case len(text) > maxInput:
		return nil, diag.New(codes.DiffInvalid, "%s is over the limit of %d MiB", name, maxInput>>20).
			Fix("keep only what is needed in it")
	}
	return text, nil
}

// ownChange records the user's own patches and puts them into effect, all or none.
func (a *app) ownChange(
	label string, au *author.Author, mode driver.Mode, produce func() ([]author.Made, error),
) change {
	c := change{label: label, scope: survey.Everything}
	c.choose = func(s *survey.State) (goals []reconcile.Goal, err error) {
		au.State = s
		au.Offline = a.offline
		patches, err := produce()
		if err != nil {
			return nil, err
		}
		for _, made := range patches {
			goals = append(goals, au.Goal(made, mode))
		}
		return goals, nil
	}
	c.then = func(_ *txn.Tx, _ *survey.State, result *reconcile.Result) error {
		for _, o := range result.Outcomes {
			// One that cannot take effect yet is still saved, so that the work is kept.
			if o.Err != nil && !o.Saved {
				return o.Err
			}
		}
		return nil
	}
	return c
}

func (a *app) keepOwn(ctx context.Context, r *report.Envelope, au *author.Author, c change) error {
	out, err := a.reconcile(ctx, c)
	if err == nil {
		r.AddOwn(out.Result)
	}
	r.Warnings = append(r.Warnings, report.Warnings(au.Warnings...)...)
	return err
}
