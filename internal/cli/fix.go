package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/fix"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) fixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Make right whatever status reports",
		Long: `Pin again what was lost, drop what an upgrade has outrun, carry patches to new
versions, rebuild lost artifacts and settle merge conflicts in .socket, in one
transaction. It uses the network only for what the project lacks.`,
		Example: `  socket-patch fix --dry-run
  socket-patch fix && npm install`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.mayBuild = true
			return a.forEachProject(cmd, func(ctx context.Context, a *app) (report.Report, error) {
				r := report.NewEnvelope("fix", a.dryRun)
				return r, a.fix(ctx, r)
			})
		},
	}
	a.bindProjects(cmd)
	return cmd
}

func (a *app) fix(ctx context.Context, r *report.Envelope) error {
	fixer := &fix.Fixer{Author: &author.Author{Offline: a.offline}, Offer: a.bestOffer}
	// What is unknown may only lack the install that follows fix.
	a.mustFail = func(gap report.Gap) bool { return !gap.Unknown }
	var merged, staged []string
	out, err := a.reconcile(ctx, change{
		label:   "fix",
		options: fix.Options(),
		prepare: func(tx *txn.Tx) (err error) {
			merged, err = fix.MergeConflicts(a.project.Project, tx)
			return err
		},
		choose: func(s *survey.State) ([]reconcile.Goal, error) { return fixer.Goals(ctx, s) },
		then: func(tx *txn.Tx, s *survey.State, _ *reconcile.Result) error {
			staged = nil
			for _, c := range tx.Changes() {
				staged = append(staged, c.Path)
			}
			return reconcile.KeepLineEnds(s, tx)
		},
	})
	if err != nil {
		return err
	}
	r.AddFixed(merged, fixer, out.Result)
	r.Warnings = append(r.Warnings, report.Warnings(fixer.Author.Warnings...)...)
	if len(r.Events) == 0 {
		r.Closing = closingOfIdleFix(staged, a.dryRun)
	}
	return nil
}

// closingOfIdleFix names what changed although no patch did, such as a build tool's stored answer.
func closingOfIdleFix(changed []string, dryRun bool) string {
	switch {
	case len(changed) == 0:
		return "There is nothing that fix can mend."
	case dryRun:
		return "Would update " + strings.Join(changed, ", ") + "."
	}
	return "Updated " + strings.Join(changed, ", ") + "."
}

// bestOffer returns the best patch for a release that this user may have.
func (a *app) bestOffer(ctx context.Context, pkg ecosystems.Package) (best patch.Patch, ok bool, err error) {
	found, paid, err := a.searchRelease(ctx, pkg)
	found = index.Filter(found, func(p patch.Patch) bool { return paid || p.Tier != patch.Paid })
	if len(found) == 0 {
		return best, false, err
	}
	return slices.MinFunc(found, func(x, y patch.Patch) int { return patch.Compare(x.Record, y.Record) }), true, err
}
