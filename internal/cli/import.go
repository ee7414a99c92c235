package cli

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) importCommand() *cobra.Command {
	var (
		au         author.Author
		switchOver bool
	)
	cmd := &cobra.Command{
		Use:   "import [DIRECTORY]",
		Short: "Convert the patches of patch-package, npm, pnpm, Yarn or Bun",
		Long: `Convert the patch-package patches in DIRECTORY (default: patches), those in a
patchedDependencies setting and Yarn's patch: ranges, all or none. The old files
and settings stay, unless --switch is given.`,
		Example: "  socket-patch import --dry-run\n  socket-patch import --switch",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "patches"
			if len(args) > 0 {
				dir = path.Clean(filepath.ToSlash(args[0]))
			}
			r := report.NewEnvelope("import", a.dryRun)
			if switchOver {
				return a.finish(cmd, r, a.importAndSwitch(cmd.Context(), r, &au, dir))
			}
			return a.finish(cmd, r, a.importPatches(cmd.Context(), r, &au, dir))
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&au.Force, "force", "f", false,
		"replace present patches, and patch copies that the old tool left out")
	flags.BoolVar(&switchOver, "switch", false, "also vendor the patches, and delete the old files and settings")
	return cmd
}

func (a *app) importPatches(ctx context.Context, r *report.Envelope, au *author.Author, dir string) error {
	var imported author.Import
	c := a.ownChange(r.Command, au, "", func() (_ []author.Made, err error) {
		au.Warnings = nil
		imported, err = au.Import(ctx, dir)
		return imported.Patches, err
	})
	if err := a.keepOwn(ctx, r, au, c); err != nil || a.dryRun {
		return err
	}
	var settings []string
	for _, series := range imported.Series {
		settings = append(settings, series.Setting)
	}
	slices.Sort(settings)
	r.Closing = "To do without " + strings.Join(slices.Compact(settings), " and ") +
		", run `socket-patch import --switch`."
	return nil
}

// importAndSwitch takes the old tools out before the project is observed for
// the plan, so that the patches are pinned in a lock that has forgotten them.
func (a *app) importAndSwitch(ctx context.Context, r *report.Envelope, au *author.Author, dir string) error {
	var imported author.Import
	c := a.ownChange("import --switch", au, driver.Vendored,
		func() ([]author.Made, error) { return imported.Patches, nil })
	c.prepare = func(tx *txn.Tx) (err error) {
		au.Offline = a.offline
		au.Warnings = nil
		au.State, err = a.project.Observe(tx, survey.Everything)
		if err != nil {
			return err
		}
		imported, err = au.Import(ctx, dir)
		if err != nil {
			return err
		}
		return au.Retire(tx, imported.Series)
	}
	// The goals are known only inside the transaction, which this asks for.
	c.first = func(*txn.Tx, *survey.State, []reconcile.Goal) error { return nil }
	c.then = func(_ *txn.Tx, _ *survey.State, result *reconcile.Result) error { return allInEffect(result) }
	if err := a.keepOwn(ctx, r, au, c); err != nil || a.dryRun {
		return err
	}
	r.Closing = "Install, and commit .socket/ together with the other changes."
	return nil
}

// allInEffect returns why a patch was not pinned or applied, if one was not.
func allInEffect(result *reconcile.Result) error {
	for _, o := range result.Outcomes {
		switch {
		case o.Err != nil:
			return o.Err
		case o.Skip != nil && o.Pin == reconcile.PinVendored && o.Artifact == "":
			return o.Skip
		}
	}
	return nil
}
