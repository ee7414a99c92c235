package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// scanCheckout is scan with another checkout's patches in place of the service's.
func (a *app) scanCheckout(ctx context.Context, r *report.Scan, f scanFlags) error {
	s, err := a.observe(ctx, a.openToRead, survey.Everything)
	if err != nil {
		return err
	}
	r.Warn(s.BlindSpots()...)
	r.Scanned = len(s.Packages())
	chosen, err := a.patchesIn(ctx, f.from, s)
	if err != nil {
		return err
	}
	for _, p := range chosen {
		pkg := survey.PackageOf(p.PURL)
		r.AddPackage(report.ScanPackage{PURL: pkg.String(), Patches: []api.Brief{api.BriefOf(p)},
			NotInstalled: !s.Installed(pkg)})
	}
	if f.mode == "" && a.json {
		return nil
	}
	f.mode = cmp.Or(f.mode, driver.Agent)
	if !a.json {
		r.PrintFindings(a.printer)
	}
	if len(chosen) > 0 && !a.confirm(ctx, "Apply "+report.Count(len(chosen), "patch")+" in "+string(f.mode)+" mode?") {
		return nil
	}
	a.vendorSource = "build"
	out, err := a.adopt(ctx, "scan --from", s, chosen, f.adoptFlags)
	if err != nil {
		return err
	}
	r.Add(report.Adopt(out.Result, f.mode, out.changed, a.dryRun), false)
	if f.prune {
		r.AddPruned(out.Result, a.dryRun)
	}
	return nil
}

// patchesIn returns, with their contents, a checkout's patches for the releases that s has.
func (a *app) patchesIn(ctx context.Context, dir string, s *survey.State) (patches []patch.Patch, err error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = disk.RealPath(root)
	}
	if err != nil {
		return nil, diag.New(codes.InvalidArgs, "%w", err).Fix("check --from")
	}
	there := a.in(ctx, project.Found{Root: root})
	err = there.inspect(ctx, there.openToAudit, survey.Everything, func(theirs *survey.State) (err error) {
		if len(theirs.Known()) == 0 {
			return diag.New(codes.ManifestNotFound, "%s has no patch",
				dir).Fix("name the directory that has .socket in it")
		}
		patches, err = (&author.Author{State: theirs, Offline: a.offline}).Share(ctx, s)
		return err
	})
	return patches, err
}
