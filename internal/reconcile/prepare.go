package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// prepare does each job's reading and downloading, and stages nothing.
func (p *planner) prepare(ctx context.Context) error {
	if err := p.surveyAsUnpinned(); err != nil {
		return err
	}
	p.askForReferences(ctx)
	survey.Each(len(p.jobs), func(i int) {
		j := p.jobs[i]
		j.supply = p.supply(ctx, j)
		j.fail(p.prepareJob(ctx, j))
		if j.pinning() && !j.own() && !j.lostArtifact && j.Files != CaughtUp {
			j.Patch.Blobs = nil // the archive has the contents
		}
		if p.Progress != nil {
			p.Progress()
		}
	})
	if err := p.findWired(); err != nil {
		return err
	}
	if err := p.replaceLostArtifacts(ctx); err != nil {
		return err
	}
	if err := p.addBuilds(ctx); err != nil {
		return err
	}
	for _, j := range p.jobs {
		if j.active() && j.Files == CaughtUp {
			p.prepareCatchUp(ctx, j)
		}
	}
	return context.Cause(ctx)
}

// askForReferences makes one request serve all jobs, if any of them needs it.
func (p *planner) askForReferences(ctx context.Context) {
	var uuids []string
	for _, j := range p.jobs {
		if j.Pin == PinHosted || j.Pin == PinVendored && !j.own() {
			uuids = append(uuids, j.Patch.UUID)
		}
	}
	p.references = sync.OnceValues(func() (map[string]api.Reference, error) {
		return p.Service.References(ctx, uuids)
	})
	if slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Pin == PinHosted }) {
		go func() { _, _ = p.references() }() // alongside the records; each job sees the error
	}
}

func (p *planner) prepareJob(ctx context.Context, j *job) error {
	if err := p.prepareRecord(ctx, j); err != nil || !j.active() {
		return err
	}
	if j.eco == nil && (j.Files != 0 || j.Pin != 0) {
		return survey.Unsupported(j.pkg)
	}
	if problem := j.eco.Unresolved(); problem != nil && (j.pinning() || j.Files == Patched) {
		return problem
	}
	if j.pinning() && j.eco.CheckVariant != nil {
		if err := j.eco.CheckVariant(j.pkg, survey.Variant(j.Patch.PURL)); err != nil {
			return err
		}
	}
	if j.pinning() {
		p.warnOfSource(j)
	}
	switch {
	case j.Pin == PinHosted:
		return p.prepareHosted(j)
	case j.Pin == PinVendored:
		return p.prepareVendored(ctx, j)
	case j.Pin == PinNative:
		return p.prepareNative(ctx, j)
	case j.Files == Original:
		return p.prepareRestore(ctx, j)
	case j.Files != Patched:
		return nil
	}
	err := p.preparePatch(ctx, j)
	if noCopy := j.Skip != nil && j.Copies == nil; noCopy && j.IfInstalled {
		j.share = nothing
	} else if noCopy && j.Pin == Unpinned {
		j.withdraw() // the pin is all that protects the package
	}
	return err
}

// prepareRecord gets the patch's record, and the contents to store with it.
func (p *planner) prepareRecord(ctx context.Context, j *job) error {
	adopting := j.Record == Save || j.pinning()
	if j.Patch.Files == nil && (adopting || j.Files == Patched || j.Files == CaughtUp) {
		if err := p.Fetch(ctx, &j.Patch); err != nil {
			return err
		}
	}
	if adopting {
		if err := p.stack(ctx, j); err != nil || !j.active() {
			return err
		}
	}
	if p.leavesToHook(j) {
		p.gatherForHook(ctx, j)
	} else if j.Files == Patched && j.Pin == Unpinned && j.eco != nil {
		p.takeBlobsFromArtifact(j)
		if j.Was.Mode == driver.Native { // which stores no whole file
			p.takeBlobsFromCopies(j)
		}
	}
	if j.Record != Save || j.pinning() && !j.own() {
		return nil
	}
	if err := p.fetchBlobs(ctx, j); err != nil {
		return err
	}
	if err := p.prepareDiff(ctx, j); err != nil {
		return err
	}
	j.ifWithdrawn = recordOnly
	return nil
}

// leavesToHook reports whether a job takes away a pin and leaves a record that the manifest already has. An install
// hook then applies that patch, perhaps offline, and its contents may have been only in the pinned archive.
func (p *planner) leavesToHook(j *job) bool {
	fromArchive := j.Was.Mode == driver.Vendored || j.Was.Mode == driver.Hosted
	return j.Pin == Unpinned && j.Record != Forget && fromArchive && j.eco != nil && j.eco.Hooks != nil &&
		p.Manifest.Patches[j.Patch.PURL].UUID == j.Patch.UUID
}

// gatherForHook finds the patched files for such a job to store.
func (p *planner) gatherForHook(ctx context.Context, j *job) {
	p.takeBlobsFromArtifact(j)
	p.takeBlobsFromCopies(j)
	c := p.contents(ctx, j)
	for _, f := range j.Patch.List() {
		if !f.Deleted {
			_, _ = c.blob(f.After) // the way back does not wait for these; the hook names what it lacks
		}
	}
	maps.Copy(j.Patch.Blobs, c.found)
}

// surveyAsUnpinned finds the copies again as they will be without the pins
// that make way for agent mode: a pin can decide which copy the build loads.
func (p *planner) surveyAsUnpinned() error {
	jobs := index.Filter(p.jobs, func(j *job) bool { return j.Pin == Unpinned && j.Files == Patched && j.Was.Pinned })
	return p.asUnpinned(jobs, func(now, unpinned *survey.Ecosystem) error {
		err := unpinned.SurveyInstalls()
		now.TakeInstalls(unpinned)
		return err
	})
}

// asUnpinned shows look each ecosystem as it would be without the jobs' pins.
// Nothing stays staged.
func (p *planner) asUnpinned(jobs []*job, look func(now, unpinned *survey.Ecosystem) error) error {
	if len(jobs) == 0 {
		return nil
	}
	var standIns []*job
	for _, j := range jobs {
		standIns = append(standIns, newJob(p.State, Goal{Patch: j.Patch, Pin: Unpinned}))
	}
	err := p.tx.Savepoint(func() error {
		for eco, jobs := range byEcosystem(standIns) {
			if err := p.unpin(p.draft(eco, p.copyLedgers()), eco, jobs); err != nil {
				return err
			}
			unpinned, err := eco.Through(p.tx)
			if err != nil {
				return err
			}
			if err := look(eco, unpinned); err != nil {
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

// entriesAsUnpinned returns the jobs' lock entries as they were before any pin.
func (p *planner) entriesAsUnpinned(jobs []*job) (map[driver.Key][]ecosystems.Entry, error) {
	entries := map[driver.Key][]ecosystems.Entry{}
	for _, j := range jobs {
		entries[p.Key(j.pkg)] = p.Entries(j.pkg)
	}
	pinned := index.Filter(jobs, func(j *job) bool { return j.Was.Pinned })
	return entries, p.asUnpinned(pinned, func(now, unpinned *survey.Ecosystem) error {
		for _, j := range byEcosystem(pinned)[now] {
			entries[p.Key(j.pkg)] = unpinned.EntriesOf(j.pkg)
		}
		return nil
	})
}
