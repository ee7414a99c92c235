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
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
)

type scanFlags struct {
	adoptFlags
	agent, vendored, hosted, sync bool
	vex                           vexFlags
	// from is another checkout, to ask in place of the service.
	from string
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
			if err := f.resolve(a.batchSize); err != nil {
				return err
			}
			a.mayBuild = true
			var tally scanTally
			r, err := a.workInProjects(cmd, func(ctx context.Context, a *app) (report.Report, error) {
				r := report.NewScan()
				if f.mode == driver.Hosted {
					r.ExpectHosting(a.dryRun)
				}
				if f.vex.output != "" && a.dryRun {
					r.SkipVEX()
				}
				if f.from != "" {
					return r, a.scanCheckout(ctx, r, f)
				}
				return r, a.scan(ctx, r, f, &tally)
			})
			if err == nil && tally.packages == 0 {
				err = tally.unlisted
			}
			return a.finish(cmd, r, a.attestAfter(cmd.Context(), f.vex, r, err))
		},
	}
	flags := cmd.Flags()
	f.bind(flags)
	flags.BoolVar(&f.prune, "prune", false, "drop the patches of packages that are neither installed nor locked")
	flags.BoolVar(&f.sync, "sync", false, "short for --mode agent --prune")
	flags.BoolVar(&f.detached, "detached", false, "vendored mode: keep the records out of the manifest")
	flags.StringVar(&f.from, "from", "", "take the patches of the checkout in this `directory`, and ask no service")
	flags.IntVar(&a.batchSize, "batch-size", 100, "`packages` in one request, at most 500")
	for name, flag := range map[string]*bool{"apply": &f.agent, "vendor": &f.vendored, "redirect": &f.hosted} {
		flags.BoolVar(flag, name, false, "an older spelling of --mode")
		flags.Lookup(name).Hidden = true
	}
	fromEnv(flags, "batch-size")
	f.vex.bindAfter(flags)
	a.bindProjects(cmd)
	return cmd
}

// resolve reads the flags that imply others, and checks them together.
func (f *scanFlags) resolve(batchSize int) error {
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
	f.prune = f.prune || f.sync
	f.wholeProject = true
	switch err := f.resolveMode(implied...); {
	case err != nil:
		return err
	case f.detached && f.mode != driver.Vendored:
		return errors.New("--detached needs --mode vendored")
	case f.from != "" && (f.mode == driver.Hosted || f.detached):
		return errors.New("--from copies patches into the manifest; use --mode agent or --mode vendored")
	case batchSize < 0:
		return errors.New("--batch-size cannot be negative")
	}
	return nil
}

// A scanTally counts across projects, since a scan fails only if it saw nothing at all.
type scanTally struct {
	packages int
	// unlisted is why the first project that showed no package did not.
	unlisted error
}

func (a *app) scan(ctx context.Context, r *report.Scan, f scanFlags, tally *scanTally) error {
	if len(a.memberOf) > 0 {
		a.project.Leave(a.memberOf)
	}
	s, err := a.survey(ctx, "scan", f.mode)
	if err != nil {
		return err
	}
	blind := unlisted(s)
	if blind != nil && !a.recursive {
		return blind
	}
	return cmp.Or(a.scanListed(ctx, s, r, f, tally, blind), s.Unresolved())
}

// scanListed finds and adopts the patches for the packages that could be listed.
func (a *app) scanListed(
	ctx context.Context, s *survey.State, r *report.Scan, f scanFlags, tally *scanTally, blind error,
) error {
	failsScan := func(problem *diag.Error) bool { return errors.Is(s.Unresolved(), problem) }
	r.Warn(slices.DeleteFunc(s.BlindSpots(), failsScan)...)
	offered, chosen, err := a.discover(ctx, s, r)
	tally.packages += r.Scanned
	tally.unlisted = cmp.Or(tally.unlisted, blind)
	if err != nil || blind != nil {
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
	case f.mode != driver.Hosted && !a.agree(ctx, s, offered, chosen, f.mode):
		return nil
	default:
		var kept []*diag.Error
		chosen, kept = offered.keepPaid(s, chosen, f.mode)
		r.Warn(slices.Concat(kept, offered.leftOpen(s, s.Packages(), chosen))...)
	}
	ignorePrune := f.prune && f.mode == driver.Hosted
	f.prune = f.prune && !ignorePrune
	out, err := a.adopt(ctx, "scan", s, chosen, f.adoptFlags)
	if err != nil {
		return err
	}
	if ignorePrune {
		out.Warnings = append(out.Warnings, diag.New(codes.RedirectPruneIgnored, "hosted mode ignores --prune").
			Fix("drop a patch with `socket-patch remove`"))
	}
	if !reportOnly {
		r.Add(report.Adopt(out.Result, f.mode, out.changed, a.dryRun), f.detached)
	}
	if f.prune {
		r.AddPruned(out.Result, a.dryRun)
	}
	for _, o := range out.Outcomes {
		if o.Pin > reconcile.Unpinned && o.Skip == nil && o.Err == nil {
			a.justPinned[pinnedIn{root: s.Env.Root, uuid: o.Patch.UUID}] = true
		}
	}
	return cmp.Or(unanswered(out.Outcomes), noRecordFetched(out.Outcomes, f.mode))
}

// agree asks before a scan changes the project, and lets the user choose other patches.
func (a *app) agree(ctx context.Context, s *survey.State, o offers, chosen []patch.Patch, mode driver.Mode) bool {
	count := len(chosen)
	for _, k := range vendorable(s) {
		offered := slices.ContainsFunc(chosen, func(p patch.Patch) bool { return s.KeyOf(p.PURL) == s.Key(k.Package) })
		if (mode == driver.Vendored || mode == driver.Native) && k.Mode != mode && !offered {
			count++
		}
	}
	if count > 0 && !a.confirm(ctx, "Apply "+report.Count(count, "patch")+" in "+string(mode)+" mode?") {
		return false
	}
	return o.paid || a.pickEach(ctx, s, o, chosen)
}

// noRecordFetched returns an error if the service listed patches and then gave none of them.
func noRecordFetched(outcomes []*reconcile.Outcome, mode driver.Mode) error {
	fetched := func(o *reconcile.Outcome) bool { return diag.Code(o.Err, "") != codes.RecordFetchFailed }
	if mode == driver.Hosted || len(outcomes) == 0 || slices.ContainsFunc(outcomes, fetched) {
		return nil
	}
	return diag.New(codes.RecordFetchFailed, "the service listed %s, and none could be fetched",
		report.Count(len(outcomes), "patch")).Fix("try again later")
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
		record := map[string]string{"purl": k.Package.String(), "ledgerKey": k.PURL, "uuid": k.UUID}
		r.Hosting.Records = append(r.Hosting.Records, record)
		r.Hosting.Live = append([]string{}, live[driver.Hosted]...)
	}
	stay := func(mode driver.Mode, code string) {
		if warn && len(live[mode]) > 0 {
			r.Warn(diag.New(code, "these stay %s: %s", mode, strings.Join(live[mode], ", ")).
				Fix("add --unpin to move them to agent mode"))
		}
	}
	stay(driver.Vendored, codes.VendoredOwnershipRetained)
	stay(driver.Hosted, codes.HostedWiringRetained)
	stay(driver.Native, codes.NativeWiringRetained)
}
