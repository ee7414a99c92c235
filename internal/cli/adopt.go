package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// adoptFlags are what scan and get share: how to take chosen patches in.
type adoptFlags struct {
	modeName                    string
	mode                        driver.Mode
	allReleases, unpin, unshare bool
	detached, saveOnly, prune   bool
	failOnSkip, force           bool
	// wholeProject is set by scan, which answers for every package.
	wholeProject bool
}

func (f *adoptFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.modeName, "mode", "",
		"`how` to patch: agent (in place), vendored (committed archives), hosted (a patch server) "+
			"or native (diffs that the package manager applies)")
	flags.BoolVar(&f.allReleases, "all-releases", false,
		"keep the patches of every release variant, not only the installed one")
	flags.BoolVar(&f.unpin, "unpin", false, "agent mode: take over from the other modes")
	flags.BoolVar(&f.unshare, "unshare", false,
		"agent mode: give this project its own copy of packages in a shared store")
	flags.BoolVar(&f.force, "force", false, "go on although a package lacks a patched file, as apply and vendor do")
	flags.BoolVar(&f.failOnSkip, "fail-on-skip", false, "exit 1 if a patch is left out of effect")
	fromEnv(flags, "all-releases")
	fromEnv(flags, "fail-on-skip")
}

// resolveMode reads --mode and the older flags that imply one.
func (f *adoptFlags) resolveMode(implied ...driver.Mode) error {
	switch f.modeName {
	case "":
	case "agent":
		implied = append(implied, driver.Agent)
	case "vendored", "vendor":
		implied = append(implied, driver.Vendored)
	case "native":
		implied = append(implied, driver.Native)
	case "hosted", "host", "redirect":
		implied = append(implied, driver.Hosted)
	default:
		return notOneOf(f.modeName, "a mode", choices("mode"))
	}
	for _, mode := range implied {
		if f.mode != "" && f.mode != mode {
			return fmt.Errorf("the flags ask for both %s and %s mode; choose one", f.mode, mode)
		}
		f.mode = mode
	}
	return nil
}

// adopt brings chosen patches into the mode, in one transaction.
func (a *app) adopt(
	ctx context.Context, command string, seen *survey.State, patches []patch.Patch, f adoptFlags,
) (*outcome, error) {
	if seen.Env.Global && f.mode != driver.Agent {
		return nil, diag.New(codes.InvalidArgs, "global installs have no lockfile to pin").Fix("use --mode agent")
	}
	a.adopted = true
	if f.failOnSkip {
		a.mustFail = func(report.Gap) bool { return true }
	}
	if err := a.fetchVariants(ctx, seen, patches); err != nil {
		return nil, err
	}
	options := reconcile.Options{
		Force:        f.force,
		Unshare:      f.unshare,
		Sweep:        f.prune,
		SweepOrphans: f.prune,
		Offered:      patches,
	}
	if !f.allReleases && !f.saveOnly {
		patches = seen.Fit(patches)
	}
	return a.reconcile(ctx, change{
		label:   command + " --mode " + string(f.mode),
		options: options,
		choose:  func(s *survey.State) ([]reconcile.Goal, error) { return f.goals(s, patches), nil },
	})
}

// unanswered returns an error if the patch server could not be asked where it hosts the patches.
func unanswered(outcomes []*reconcile.Outcome) error {
	i := slices.IndexFunc(outcomes, func(o *reconcile.Outcome) bool { return o.Unanswered })
	if i < 0 {
		return nil
	}
	return diag.New(diag.Code(outcomes[i].Err, codes.HostingFailed), "nothing was pinned: %w", outcomes[i].Err)
}

func (f *adoptFlags) goals(s *survey.State, patches []patch.Patch) []reconcile.Goal {
	goals := reconcile.AdoptGoals(s, patches, f.mode, f.detached)
	for i := range goals {
		g := &goals[i]
		g.Patch = s.Recall(g.Patch)
		g.IfInstalled = f.wholeProject
		if f.saveOnly {
			g.Files = 0
		}
		if f.unpin && g.Files != 0 && s.Lookup(survey.PackageOf(g.Patch.PURL)).Mode != driver.Agent {
			g.Pin = reconcile.Unpinned
		}
	}
	if f.prune {
		goals = append(goals, reconcile.PruneGoals(s)...)
	}
	if f.wholeProject && (f.mode == driver.Vendored || f.mode == driver.Native) {
		goals = coverManifest(s, goals, f.mode)
	}
	return goals
}

// coverManifest adds goals for the manifest's patches which have none,
// since the service may have withdrawn them, or never have had them.
func coverManifest(s *survey.State, goals []reconcile.Goal, mode driver.Mode) []reconcile.Goal {
	covered := map[driver.Key]bool{}
	for _, g := range goals {
		covered[s.KeyOf(g.Patch.PURL)] = true
	}
	for _, k := range vendorable(s) {
		possible := mode != driver.Native || s.Drivers.Of(k.Package.Type).Patcher != nil
		if possible && !covered[s.Key(k.Package)] {
			goal := reconcile.VendorSaved(s, k)
			goal.Pin = reconcile.PinIn(mode)
			goals = append(goals, goal)
		}
	}
	return goals
}

// vendorable returns the manifest's patches for the releases that the project has.
func vendorable(s *survey.State) []survey.Known {
	return index.Filter(s.Known(), func(k survey.Known) bool { return k.InManifest && s.Has(k.Package) })
}

// fetchVariants gets the records of patches that compete for one package,
// since only their hashes tell which fits.
func (a *app) fetchVariants(ctx context.Context, s *survey.State, patches []patch.Patch) error {
	rivals := map[driver.Key]int{}
	for _, p := range patches {
		rivals[s.KeyOf(p.PURL)]++
	}
	errs := make([]error, len(patches))
	survey.Each(len(patches), func(i int) {
		patches[i] = s.Recall(patches[i])
		if patches[i].Files == nil && rivals[s.KeyOf(patches[i].PURL)] > 1 {
			errs[i] = s.Fetch(ctx, &patches[i])
		}
	})
	return cmp.Or(errs...)
}

// survey reads the project for scan and get. A hosted run never writes over a
// ledger that it cannot parse: it moves the file aside, and fails.
func (a *app) survey(ctx context.Context, command string, mode driver.Mode) (*survey.State, error) {
	if a.offline {
		return nil, errOffline(command)
	}
	_, done := a.printer.Progress("Reading the project", -1)
	s, damage := a.observe(ctx, a.openToRead, survey.Everything)
	done()
	const aside = ledger.HostedPath + ".corrupt"
	corrupt := diag.Code(damage, "") == ledger.HostedCorrupt
	if !corrupt || mode != driver.Hosted || a.dryRun || !a.project.Lacks(aside) {
		return s, damage
	}
	_, err := a.transact(ctx, command+" --mode hosted", func(tx *txn.Tx) error {
		data, err := tx.ReadFile(ledger.HostedPath)
		if err != nil {
			return err
		}
		return errors.Join(tx.WriteFile(aside, data, txn.InPhase(txn.Add)), tx.Remove(ledger.HostedPath))
	})
	if err != nil {
		return nil, errors.Join(damage, err)
	}
	return nil, diag.New(ledger.HostedCorrupt, "%s cannot be parsed, and is now %s", ledger.HostedPath, aside).
		Fix("restore it from version control, as it holds the way back to the registry, " +
			"or run this again to start a new one")
}

func errOffline(command string) error {
	return diag.New(codes.Offline, "%s asks the patch service, and --offline forbids that", command).
		Fix("use `apply` or `vendor` for the patches that the project has")
}
