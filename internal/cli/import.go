package cli

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/report"
)

func (a *app) importCommand() *cobra.Command {
	var au author.Author
	cmd := &cobra.Command{
		Use:   "import [DIRECTORY]",
		Short: "Convert the patches of patch-package, pnpm or Bun",
		Long: `Convert the patch-package patches in DIRECTORY (default: patches), and those in
pnpm's or Bun's patchedDependencies, all or none. The old files and settings
stay until you delete them.`,
		Example: "  socket-patch import --dry-run\n  socket-patch import",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "patches"
			if len(args) > 0 {
				dir = path.Clean(filepath.ToSlash(args[0]))
			}
			r := report.NewEnvelope("import", a.dryRun)
			return a.finish(cmd, r, a.importPatches(cmd.Context(), r, &au, dir))
		},
	}
	cmd.Flags().BoolVarP(&au.Force, "force", "f", false, "replace present patches, and patch copies that the old tool left out")
	return cmd
}

func (a *app) importPatches(ctx context.Context, r *report.Envelope, au *author.Author, dir string) error {
	var old []string
	err := a.keepOwn(ctx, r, au, func() (patches []patch.Patch, err error) {
		imported, err := au.Import(ctx, dir)
		for _, p := range imported {
			what := p.Tool + "'s patchedDependencies"
			if p.Tool == author.PatchPackage {
				what = "patch-package"
			}
			patches, old = append(patches, p.Patch), append(old, what)
		}
		return patches, err
	})
	if slices.Sort(old); err == nil && !a.dryRun {
		r.Closing = "To switch over, remove " + strings.Join(slices.Compact(old), " and ") +
			" and the old patch files, install, and run `socket-patch vendor` (or `setup` and `apply`)."
	}
	return err
}
