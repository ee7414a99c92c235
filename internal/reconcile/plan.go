package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/txn"
)

// A planner turns goals into edits.
type planner struct {
	*State
	Options
	tx         *txn.Tx
	jobs       []*job
	receipts   receipts
	references func() (map[string]api.Reference, error)
}

// A job is an Outcome in the making.
type job struct {
	*Outcome
	pkg  ecosystems.Package
	site *site
	// pin is what the locks should name, if the job pins.
	pin *ecosystems.Pin
	// flavor names the lockfile format that it was vendored into.
	flavor string
	// settled means that the locks already name pin; stored, that the artifact is there.
	settled, stored bool
	// notes are the warnings of the latest attempt.
	notes []*diag.Error
	// dropped jobs take no part in the next attempt.
	dropped bool
	// recordAnyway keeps the record of a patch that cannot be applied yet, so
	// that status goes on failing and a later apply finds it.
	recordAnyway bool
}

func (j *job) fail(err error) {
	if err != nil && j.Err == nil {
		j.Err, j.dropped = err, true
	}
}

func (j *job) pinning() bool { return j.Pin == PinHosted || j.Pin == PinVendored }

// local patches were made in this project, and no service hears of them.
func (j *job) local() bool { return j.Patch.Tier == patch.Local }

func (j *job) skip(why *diag.Error) { j.Skip, j.dropped = why, true }

var errDiscard = errors.New("discard the savepoint")

// Plan stages in tx whatever brings each package to its goal. The state must
// have been observed through tx, and there is at most one goal with Files or
// Pin for a package. All downloads happen here, before anything is committed.
func (s *State) Plan(ctx context.Context, tx *txn.Tx, goals []Goal, opts Options) (*Result, error) {
	p := &planner{State: s, Options: opts, tx: tx}
	result := &Result{}
	for _, goal := range goals {
		pkg := PackageOf(goal.Patch.PURL)
		j := &job{Outcome: &Outcome{Goal: goal, Was: s.Lookup(pkg)}, pkg: pkg, site: s.sites[pkg.Type]}
		p.jobs, result.Outcomes = append(p.jobs, j), append(result.Outcomes, j.Outcome)
	}
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}

	// Lockfiles are edited for all packages at once, so a package cannot have
	// a savepoint of its own. Instead the whole is planned again without it.
	for {
		p.holdBackEject()
		jobs := filter(p.jobs, func(j *job) bool { return !j.dropped })
		err := tx.Savepoint(func() error {
			err := p.attempt(jobs, result)
			if slices.ContainsFunc(jobs, func(j *job) bool { return j.dropped }) {
				return errDiscard
			}
			return err
		})
		if err == nil {
			break
		}
		if !errors.Is(err, errDiscard) {
			return nil, err
		}
	}
	var packages []string
	for _, j := range p.jobs {
		j.Warnings = append(j.Warnings, j.notes...)
		if j.Rewired = j.Rewired && !j.dropped; j.Rewired || j.Saved || j.Forgotten || j.Wrote() {
			packages = append(packages, j.pkg.String())
		}
	}
	tx.Annotate("packages", packages...)
	return result, nil
}

// prepare does each job's reading and downloading, and stages nothing.
func (p *planner) prepare(ctx context.Context) error {
	if err := p.foreseeInstalls(); err != nil {
		return err
	}
	var uuids []string
	for _, j := range filter(p.jobs, (*job).pinning) {
		if !j.local() {
			uuids = append(uuids, j.Patch.UUID)
		}
	}
	p.references = sync.OnceValues(func() (map[string]api.Reference, error) { return p.Service.References(ctx, uuids) })
	if slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Pin == PinHosted }) {
		go func() { _, _ = p.references() }() // alongside the records; each job sees the error
	}
	each(len(p.jobs), func(i int) {
		j := p.jobs[i]
		if j.fail(p.prepareJob(ctx, j)); j.pinning() && !j.local() {
			j.Patch.Blobs = nil // the archive has the contents
		}
		if p.Progress != nil {
			p.Progress()
		}
	})
	return context.Cause(ctx)
}

func (p *planner) prepareJob(ctx context.Context, j *job) error {
	if j.Patch.Files == nil && (j.Record == Save || j.Files == Patched || j.pinning()) {
		if err := p.Fetch(ctx, &j.Patch); err != nil {
			return err
		}
	}
	own := slices.ContainsFunc(p.saved(j.pkg), func(saved patch.Patch) bool { return saved.Tier == patch.Local })
	if own && !j.local() && (j.Record == Save || j.pinning()) {
		j.skip(diag.New(codes.LocalPatchKept, "%s has your own patch, which patch %s would replace", j.pkg, j.Patch.UUID).Fix("`remove` yours first"))
		return nil
	}
	if j.Files == Patched && j.Pin == Unpinned && j.site != nil {
		p.salvage(j)
	}
	if j.Record == Save && (!j.pinning() || j.local()) {
		if err := p.fetchBlobs(ctx, j); err != nil {
			return err
		}
		j.recordAnyway = true
	}
	if j.site != nil && j.pinning() {
		p.warnOfSource(j)
	}
	switch {
	case j.site == nil && (j.Files != 0 || j.Pin != 0):
		return Unsupported(j.pkg)
	case j.Pin == PinHosted:
		return p.prepareHosted(j)
	case j.Pin == PinVendored:
		return p.prepareVendored(ctx, j)
	case j.Files == Patched:
		err := p.preparePatch(ctx, j)
		if j.Skip != nil && j.Copies == nil && (j.IfInstalled || j.Pin == Unpinned) {
			j.dropped, j.recordAnyway = true, j.recordAnyway && !j.IfInstalled
		}
		return err
	case j.Files == Original:
		return p.prepareRestore(ctx, j)
	}
	return nil
}

// Unsupported is the problem with a package of such an ecosystem.
func Unsupported(pkg ecosystems.Package) *diag.Error {
	return diag.New(codes.UnsupportedEcosystem, "%s is left as it is: the %s ecosystem is unsupported", pkg, pkg.Type).
		Fix("use the reference client for it, and leave it out here with --ecosystems")
}

// foreseeInstalls finds the copies again as they will be without the pins
// that make way for agent mode: a pin can decide which copy the build loads.
func (p *planner) foreseeInstalls() error {
	jobs := filter(p.jobs, func(j *job) bool { return j.Pin == Unpinned && j.Files == Patched && j.Was.Pinned })
	err := p.tx.Savepoint(func() error {
		for site, jobs := range bySite(jobs) {
			if err := p.unpin(p.draft(site, p.openLedger()), site, jobs); err != nil {
				return err
			}
			locks, err := site.readLocks(p.tx)
			if err != nil {
				return err
			}
			env := site.env
			env.Disk, env.Entries = p.tx, func() []ecosystems.Entry { return entriesOf(locks) }
			if site.install, err = discover(site, env); err != nil {
				return err
			}
		}
		return errDiscard
	})
	if errors.Is(err, errDiscard) {
		return nil
	}
	return err
}

// holdBackEject keeps a project from ending half hosted and half vendored.
func (p *planner) holdBackEject() {
	i := slices.IndexFunc(p.jobs, func(j *job) bool {
		return j.Err != nil && j.Pin == PinVendored && j.Was.Mode == Hosted && j.Was.Pinned && j.site != nil
	})
	for _, j := range p.jobs {
		if i >= 0 && j.Pin == PinVendored && !j.dropped && !j.settled {
			j.fail(diag.New(codes.VendorEjectAborted, "%s is left as it is, because %s could not be vendored", j.pkg, p.jobs[i].pkg).
				Fix("mend that and run this again"))
		}
	}
}

// attempt stages the jobs. If it drops any, what it staged is void.
func (p *planner) attempt(jobs []*job, result *Result) error {
	book := p.openLedger()
	result.Warnings, result.Orphans = nil, nil
	for _, j := range jobs {
		j.notes = nil
	}
	groups := bySite(jobs)
	var locks []lock
	for _, eco := range p.Ecosystems {
		site := p.sites[eco.Type()]
		if site == nil {
			continue
		}
		d := p.draft(site, book)
		if site.unsearched != nil {
			d.Warn(site.unsearched)
		}
		after, err := p.rewire(d, site, groups[site])
		if err != nil {
			return err
		}
		for _, j := range groups[site] {
			j.fail(p.stageFiles(d, j))
		}
		locks, result.Warnings = append(locks, after...), append(result.Warnings, d.Warnings...)
	}
	if err := p.stageReceipts(jobs); err != nil {
		return err
	}
	patches, err := p.stageManifest()
	if err != nil {
		return err
	}
	if err := p.stageLedgers(jobs, book, patches); err != nil {
		return err
	}
	return p.sweep(patches, locks, result)
}

func (p *planner) draft(site *site, book *ecosystems.Ledger) *ecosystems.Draft {
	return &ecosystems.Draft{Tx: p.tx, Project: site.env, Ledger: book, KeepTrustSettings: p.KeepTrustSettings}
}

func bySite(jobs []*job) map[*site][]*job {
	groups := map[*site][]*job{}
	for _, j := range jobs {
		groups[j.site] = append(groups[j.site], j)
	}
	return groups
}
