package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show PACKAGE | UUID",
		Short: "Print a patch as a diff",
		Long: `Print what a patch does, as a diff that git apply takes in the package's
directory. PACKAGE is a name, name@version or a purl. A UUID may also name a
part of a stack, or a patch of the service that the project does not have.`,
		Example: "  socket-patch show minimist",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r := &report.Shown{Envelope: report.NewEnvelope("show", a.dryRun), Exact: !a.isTerminal(a.Stdout)}
			err := a.inspect(cmd.Context(), a.openToRead, survey.Everything, func(s *survey.State) error {
				return a.show(cmd.Context(), r, s, args[0])
			})
			return a.finish(cmd, r, err)
		},
	}
}

func (a *app) show(ctx context.Context, r *report.Shown, s *survey.State, id string) error {
	p, err := a.patchNamed(ctx, s, id)
	if err != nil {
		return err
	}
	d, err := (&author.Author{State: s, Offline: a.offline}).Delta(ctx, p)
	if err != nil {
		return err
	}
	r.Diff = d.Diff()
	r.Add(report.Event{Action: report.Discovered, PURL: p.PURL, UUID: p.UUID})
	if d.NeedsGitHeaders() {
		r.Warn(diag.New(codes.DiffFromTop, "inside a repository, git takes this diff's paths from the top").
			Fix("apply it there with `git apply --directory=DIR`"))
	}
	return nil
}

// patchNamed returns the one patch, or part of a stack, that id names.
func (a *app) patchNamed(ctx context.Context, s *survey.State, id string) (patch.Patch, error) {
	if patch.IsUUID(id) && len(s.Match(id)) == 0 {
		p, err := a.api.View(ctx, id)
		if err != nil {
			return patch.Patch{}, err
		}
		return *p, nil
	}
	k, err := matchOne(s, id)
	for _, part := range k.Parts {
		if strings.EqualFold(part.UUID, id) {
			k.Record = part
		}
	}
	return k.Patch, err
}

func matchOne(s *survey.State, id string) (survey.Known, error) {
	known, err := match(s, id)
	if err != nil {
		return survey.Known{}, err
	}
	var packages []ecosystems.Package
	for _, k := range known {
		packages = append(packages, k.Package)
	}
	if len(known) != 1 {
		return survey.Known{}, author.Ambiguous(id, packages)
	}
	return known[0], nil
}
