package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// A planner turns goals into edits.
type planner struct {
	*survey.State
	Options
	tx         *txn.Tx
	jobs       []*job
	receipts   receipts
	references func() (map[string]api.Reference, error)
	checks     checks
}

var errDiscard = errors.New("discard the savepoint")

// Plan stages in tx whatever brings each package to its goal. The state must
// have been observed through tx, and there is at most one goal with Files or
// Pin for a package. All downloads happen here, before anything is committed.
func Plan(ctx context.Context, s *survey.State, tx *txn.Tx, goals []Goal, opts Options) (*Result, error) {
	p := &planner{State: s, Options: opts, tx: tx}
	result := &Result{}
	for _, goal := range goals {
		j := newJob(s, goal)
		p.jobs = append(p.jobs, j)
		result.Outcomes = append(result.Outcomes, j.Outcome)
	}
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}
	if err := p.attemptUntilStaged(result); err != nil {
		return nil, err
	}
	p.offerNative(ctx)
	var packages []string
	for _, j := range p.jobs {
		j.Warnings = append(j.Warnings, j.attemptWarnings...)
		if !j.active() {
			j.Rewired = false // its edits were discarded with the savepoint
		}
		if j.Changed() {
			packages = append(packages, j.pkg.String())
		}
	}
	tx.Annotate("packages", packages...)
	result.Warnings = append(result.Warnings, p.deployWarnings(ctx)...)
	result.Warnings = append(result.Warnings, p.scannerWarnings()...)
	if err := p.rememberOptions(); err != nil {
		return nil, err
	}
	return result, p.stageGitSettings()
}

// attemptUntilStaged leaves in the transaction the first attempt that no job
// spoils. Lockfiles are edited for all packages at once, so a package cannot
// have a savepoint of its own. Instead the whole is planned again without it.
func (p *planner) attemptUntilStaged(result *Result) error {
	for {
		p.holdBackEject()
		p.holdBackDependents()
		jobs := index.Filter(p.jobs, (*job).active)
		for _, j := range jobs {
			j.spoiled = false
			j.attemptWarnings = nil
		}
		err := p.tx.Savepoint(func() error {
			err := p.attempt(jobs, result)
			if slices.ContainsFunc(jobs, func(j *job) bool { return j.spoiled }) {
				return errDiscard
			}
			return err
		})
		if !errors.Is(err, errDiscard) {
			return err
		}
	}
}

// holdBackEject keeps a project from ending half hosted and half vendored.
func (p *planner) holdBackEject() {
	i := slices.IndexFunc(p.jobs, func(j *job) bool { return j.Err != nil && j.ejecting() })
	if i < 0 {
		return
	}
	for _, j := range p.jobs {
		if j.Pin == PinVendored && j.active() && !j.alreadyPinned {
			j.fail(diag.New(codes.VendorEjectAborted,
				"%s is left as it is, because %s could not be vendored", j.pkg, p.jobs[i].pkg).
				Fix("mend that and run this again"))
		}
	}
}

// holdBackDependents fails the jobs that come After one which has been withdrawn.
func (p *planner) holdBackDependents() {
	withdrawn := index.Filter(p.jobs, func(j *job) bool { return !j.active() })
	for _, j := range p.jobs {
		for _, other := range withdrawn {
			if slices.Contains(j.After, other.Patch.PURL) {
				j.fail(diag.New(codes.PatchLeftBehind, "the patch for %s is kept, because %s could not be patched",
					j.pkg, other.pkg).Fix("mend that and run this again"))
			}
		}
	}
}

// attempt stages the jobs. If any is spoiled, what it staged is void.
func (p *planner) attempt(jobs []*job, result *Result) error {
	wayBack := p.copyLedgers()
	result.Warnings = nil
	groups := byEcosystem(jobs)
	var planned []*survey.Ecosystem
	for _, eco := range p.Ecosystems() {
		d := p.draft(eco, wayBack)
		d.Warnings = slices.Clone(eco.Installs.Warnings)
		after, err := p.rewire(d, eco, groups[eco])
		if err != nil {
			return err
		}
		p.stageCopies(d, eco, groups[eco])
		others := index.Filter(groups[eco], func(j *job) bool { return !j.pinning() && (j.Pin != 0 || j.Files != 0) })
		if err := mirror(d, eco, others); err != nil {
			return err
		}
		planned = append(planned, after)
		result.Warnings = append(result.Warnings, d.Warnings...)
	}
	if err := p.stageReceipts(jobs); err != nil {
		return err
	}
	records, err := p.stageManifest()
	if err != nil {
		return err
	}
	if err := p.stageDiffs(records); err != nil {
		return err
	}
	if err := p.stageLedgers(jobs, wayBack, records); err != nil {
		return err
	}
	for _, after := range planned {
		if err := p.stageAnswers(after, groups[p.Ecosystem(after.Type())], records); err != nil {
			return err
		}
	}
	return p.sweep(records, planned, result)
}

func (p *planner) draft(eco *survey.Ecosystem, wayBack *ecosystems.Ledger) *ecosystems.Draft {
	return &ecosystems.Draft{Tx: p.tx, Project: eco.Env, Ledger: wayBack, KeepTrustSettings: p.KeepTrustSettings}
}

// deployWarnings asks each driver about each mode in which it gained a patch.
func (p *planner) deployWarnings(ctx context.Context) (warnings []*diag.Error) {
	groups := byEcosystem(index.Filter(p.jobs, func(j *job) bool { return j.Saved || j.Rewired && j.pinning() }))
	for _, eco := range p.Ecosystems() {
		byMode := index.By(groups[eco], (*job).mode)
		for _, mode := range slices.Sorted(maps.Keys(byMode)) {
			if eco.Deploying != nil && !p.Env.Global {
				found := eco.Deploying(eco.Env, mode)
				p.offerNativeFor(ctx, eco, byMode[mode], found)
				warnings = append(warnings, found...)
			}
		}
	}
	return warnings
}

// scannerWarnings names, in one warning, the releases that this plan hides from scanners.
func (p *planner) scannerWarnings() []*diag.Error {
	var hidden []string
	for _, j := range index.Filter(p.jobs, (*job).active) {
		isNew := j.Was.UUID == "" || j.Was.Mode != j.mode()
		takesEffect := j.Rewired && j.pinning() || j.Files == Patched && j.Wrote()
		if !isNew || !takesEffect || j.eco.HidesFromScanners == nil {
			continue
		}
		hides := func(e ecosystems.Entry) bool { return j.eco.HidesFromScanners(j.mode(), e.File) }
		if slices.ContainsFunc(p.Entries(j.pkg), hides) {
			hidden = append(hidden, j.pkg.String())
		}
	}
	if hidden == nil {
		return nil
	}
	return []*diag.Error{diag.New(codes.HiddenFromScanners,
		"a scanner that reads this project may no longer see %s, and would miss later advisories",
		strings.Join(hidden, ", ")).Fix("scan the output of `socket-patch sbom`")}
}
