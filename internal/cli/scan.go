package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
)

type scanFlags struct {
	adoptFlags
	agent, vendored, hosted, sync bool
	vex                           vexFlags
}

func (a *app) scanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Find patches for the project's packages, and apply them",
		Long: `Ask the patch service about every installed and locked package. With --mode,
bring the best patch for each into that mode. With none, --json only reports,
and otherwise agent mode is offered.`,
		Example: `  socket-patch scan --json             # only report
  socket-patch scan --mode vendored    # commit patched archives
  socket-patch scan --sync             # patch in place, and drop unused patches`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.settle(a.batchSize); err != nil {
				return err
			}
			ctx, r := cmd.Context(), report.NewScan()
			err := a.scan(ctx, r, &f)
			vexErr := a.attestAfter(ctx, f.vex, r, err, &r.VEX)
			if r.VEX != nil && (f.mode == driver.Hosted || slices.ContainsFunc(r.VEX.Warnings, func(w report.Warning) bool { return w.Code == report.Unverified })) {
				r.VEX.Verified = new(false)
			}
			if err == nil && vexErr != nil && a.json {
				r.FailStep(vexErr)
				vexErr = nil
			}
			return a.finish(cmd, r, vexErr)
		},
	}
	flags := cmd.Flags()
	f.bind(flags)
	flags.BoolVar(&f.prune, "prune", false, "drop the patches of packages that are neither installed nor locked")
	flags.BoolVar(&f.sync, "sync", false, "short for --mode agent --prune")
	flags.BoolVar(&f.detached, "detached", false, "vendored mode: keep the records out of the manifest")
	flags.IntVar(&a.batchSize, "batch-size", 100, "`packages` in one request, at most 500")
	for name, flag := range map[string]*bool{"apply": &f.agent, "vendor": &f.vendored, "redirect": &f.hosted} {
		flags.BoolVar(flag, name, false, "an older spelling of --mode")
		flags.Lookup(name).Hidden = true
	}
	fromEnv(flags, "batch-size")
	f.vex.bindAfter(flags)
	return cmd
}

func (f *scanFlags) settle(batchSize int) error {
	var implied []driver.Mode
	if f.agent || f.sync {
		implied = append(implied, driver.Agent)
	}
	if f.vendored {
		implied = append(implied, driver.Vendored)
	}
	if f.hosted {
		implied = append(implied, driver.Hosted)
	}
	f.prune, f.ifInstalled = f.prune || f.sync, true
	switch err := f.settleMode(implied...); {
	case err != nil:
		return err
	case f.detached && f.mode != driver.Vendored:
		return errors.New("--detached needs --mode vendored")
	case batchSize < 0:
		return errors.New("--batch-size cannot be negative")
	}
	return nil
}

func (a *app) scan(ctx context.Context, r *report.Scan, f *scanFlags) error {
	s, err := a.survey(ctx, "scan", f.mode)
	if err != nil {
		return err
	}
	r.Warnings = append(report.Warnings(s.BlindSpots()...), a.unscanned(s)...)
	chosen, err := a.choosePatches(ctx, s, r)
	if err != nil {
		return err
	}
	reportOnly := f.mode == "" && a.json
	f.mode = cmp.Or(f.mode, driver.Agent)
	if f.mode == driver.Agent && !f.unpin {
		describePins(s, r, !reportOnly)
	}
	if !a.json {
		r.PrintFindings(a.printer)
	}
	switch {
	case reportOnly && !f.prune:
		return nil
	case reportOnly:
		chosen = nil
	case len(chosen) > 0 && f.mode != driver.Hosted && !a.confirm(ctx, "Apply "+report.Count(len(chosen), "patch")+" in "+string(f.mode)+" mode?"):
		return nil
	}
	if f.mode != driver.Hosted && !r.PaidAccess && !a.pickEach(ctx, r.Packages, chosen) {
		return nil
	}
	ignorePrune := f.prune && f.mode == driver.Hosted
	f.prune = f.prune && !ignorePrune
	out, err := a.adopt(ctx, "scan", s, chosen, f.adoptFlags)
	if err != nil {
		return err
	}
	if ignorePrune {
		out.Warnings = append(out.Warnings, diag.New(codes.RedirectPruneIgnored, "hosted mode ignores --prune").Fix("drop a patch with `socket-patch remove`"))
	}
	if !reportOnly {
		r.Add(report.Adopt(out.Result, f.mode, out.changed, a.dryRun))
	}
	if f.prune {
		r.AddPruned(out.Result, a.dryRun)
	}
	f.vex.justPinned = func(k survey.Known) bool {
		return slices.ContainsFunc(out.Outcomes, func(o *reconcile.Outcome) bool {
			return o.Pin > reconcile.Unpinned && o.Skip == nil && o.Patch.UUID == k.UUID
		})
	}
	return nil
}

// unscanned names the ecosystems that the project uses and that are not built.
func (a *app) unscanned(s *survey.State) (warnings []report.Warning) {
	for _, sign := range [][2]string{
		{"gem", "Gemfile.lock"}, {"maven", "pom.xml"}, {"composer", "composer.json"}, {"nuget", "packages.lock.json"}, {"jsr", "deno.lock"},
	} {
		if _, err := s.Env.Disk.Lstat(sign[1]); err == nil && s.Selected(sign[0]) && !s.Supports(sign[0]) && !s.Env.Global {
			warnings = append(warnings, report.Warnings(diag.New(codes.UnsupportedEcosystem, "the %s packages of %s were not scanned: that ecosystem is unsupported", sign[0], sign[1]).
				Fix("use the reference client for them"))...)
		}
	}
	return warnings
}

// describePins tells of the pins that a report or an agent-mode scan leaves.
func describePins(s *survey.State, r *report.Scan, warn bool) {
	live := map[driver.Mode][]string{}
	for _, k := range s.Known() {
		if k.Pinned {
			live[k.Mode] = append(live[k.Mode], k.Package.String())
		}
		if k.Mode != driver.Hosted {
			continue
		}
		if r.Hosting == nil {
			r.Hosting = &report.Hosting{Mode: string(driver.Hosted), Ledger: ledger.HostedPath}
		}
		r.Hosting.Records = append(r.Hosting.Records, map[string]string{"purl": k.Package.String(), "ledgerKey": k.PURL, "uuid": k.UUID})
		r.Hosting.Live = append([]string{}, live[driver.Hosted]...)
	}
	for _, kept := range [][2]string{{"vendored", codes.VendoredOwnershipRetained}, {"hosted", codes.HostedWiringRetained}} {
		if packages := live[driver.Mode(kept[0])]; warn && len(packages) > 0 {
			r.Warnings = append(r.Warnings, report.Warnings(diag.New(kept[1], "these stay %s: %s", kept[0], strings.Join(packages, ", ")).
				Fix("add --unpin to move them to agent mode"))...)
		}
	}
}
