package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// prepareNative finds the patch's diff in the project, or makes one.
func (p *planner) prepareNative(ctx context.Context, j *job) error {
	if j.eco.Patcher == nil {
		return survey.NoNativeMode(j.pkg)
	}
	if err := p.checkVendorable(j); err != nil || !j.active() {
		return err
	}
	if old := p.NativeRecord(j.pkg); old != nil && old.UUID == j.Patch.UUID && p.CheckNative(old) == nil {
		j.Artifact = old.Diff
		j.alreadyStored = true
		var err error
		j.nativeDiff, err = p.FS.ReadFile(old.Diff)
		return err
	}
	before, after, err := p.bothSides(ctx, j)
	if err != nil {
		return err
	}
	name, diff, err := j.eco.Patcher.Render(*j.nativePatch(j.eco), before, after)
	if err != nil {
		return err
	}
	if !patch.IsLocal(name) || path.Base(name) != name {
		return unsafeName(j, name)
	}
	j.Artifact = path.Join(ledger.NativeDir, name)
	j.nativeDiff = diff
	return nil
}

func (j *job) nativePatch(eco *survey.Ecosystem) *driver.NativePatch {
	return &driver.NativePatch{Package: j.pkg, UUID: j.Patch.UUID, Diff: j.Artifact, Entries: eco.EntriesOf(j.pkg)}
}

// bothSides returns the files that a patch changes, as published and as patched.
func (p *planner) bothSides(ctx context.Context, j *job) (before, after ecosystems.Tree, err error) {
	p.takeBlobsFromArtifact(j)
	p.takeBlobsFromCopies(j)
	contents := p.contents(ctx, j)
	published := sync.OnceValues(func() (ecosystems.Tree, error) {
		entries := append(index.Filter(p.Entries(j.pkg), survey.IsRegistry), ecosystems.Entry{Package: j.pkg})
		return p.Published(ctx, entries[0]) // a file of it is used only if it has the hash
	})
	before, after = ecosystems.Tree{}, ecosystems.Tree{}
	for _, f := range j.Patch.List() {
		var old []byte
		if f.Before != "" {
			old, err = contents.blob(f.Before)
			if err != nil {
				files, _ := published() // the first error says what is missing
				file, hash := hashIn(files, f.Name)
				if hash != f.Before {
					return nil, nil, err
				}
				old = file.Data
			}
			before[f.Name] = ecosystems.File{Data: old, Executable: f.BeforeMode == patch.Executable}
		}
		if f.Deleted {
			continue
		}
		data, _, err := contents.patched(f, f.Before, func() ([]byte, error) { return old, nil })
		if err != nil {
			return nil, nil, err
		}
		after[f.Name] = ecosystems.File{Data: data, Executable: cmp.Or(f.AfterMode, f.BeforeMode) == patch.Executable}
	}
	return before, after, nil
}

// takeBlobsFromCopies adds those sides of a patch that are installed, which saves downloading them.
func (p *planner) takeBlobsFromCopies(j *job) {
	blobs := map[string][]byte{}
	maps.Copy(blobs, j.Patch.Blobs)
	for _, c := range p.Copies(j.pkg) {
		for _, f := range j.Patch.List() {
			data, err := p.Env.Disk.ReadFile(path.Join(c.Dir, f.Name))
			if hash := patch.Hash(data); err == nil && (hash == f.Before || hash == f.After) {
				blobs[hash] = data
			}
		}
	}
	j.Patch.Blobs = blobs
}

// findWired marks the jobs whose settings are right as they are.
func (p *planner) findWired() error {
	jobs := index.Filter(p.jobs, func(j *job) bool {
		same := j.Was.Mode == driver.Native && j.Was.Pinned && p.NativeRecord(j.pkg).Diff == j.Artifact
		return j.Pin == PinNative && j.active() && same && !p.InOtherLedger(j.Was) && !j.Anew
	})
	return p.inspectNative(jobs, func(j *job, found *driver.NativePatch) {
		j.alreadyPinned = cmp.Or(found.Refusal, found.HoldsBack, found.Unwired) == nil
	})
}

func (p *planner) inspectNative(jobs []*job, each func(*job, *driver.NativePatch)) error {
	for eco, jobs := range byEcosystem(jobs) {
		patches := make([]*driver.NativePatch, len(jobs))
		for i, j := range jobs {
			patches[i] = p.NativePatch(j.pkg)
		}
		if err := eco.Patcher.Inspect(eco.Env, p.Native.Edits, patches); err != nil {
			return err
		}
		for i, j := range jobs {
			each(j, patches[i])
		}
	}
	return nil
}

// useNative names the whole command, since the one that gives this advice may have no --mode.
const useNative = "run `socket-patch scan --mode native`"

// offerNative names native mode in the refusals of other modes, where it would work.
func (p *planner) offerNative(ctx context.Context) {
	shared := func(c *CopyOutcome) bool { return c.Err != nil && c.Owner == ecosystems.Shared }
	refused := index.Filter(p.jobs, func(j *job) bool {
		lockRefused := j.target != nil && !j.active()
		couldNot := lockRefused || j.InArchives || j.Files == Patched && slices.ContainsFunc(j.Copies, shared)
		return couldNot && !j.Was.Pinned
	})
	for _, j := range p.couldBeNative(ctx, refused) {
		switch {
		case j.Err != nil:
			j.Err = orNative(j.Err)
		case j.Skip != nil:
			j.warn(diag.New(codes.NativeAvailable, "your package manager can patch %s itself", j.pkg).Fix(useNative))
		}
	}
}

// couldBeNative returns the jobs that native mode would take. It has to make
// each diff to know, as a package manager cannot apply every patch.
func (p *planner) couldBeNative(ctx context.Context, jobs []*job) (possible []*job) {
	jobs = index.Filter(jobs, func(j *job) bool { return j.eco.Patcher != nil && !p.Env.Global })
	var accepted []*job
	// It is only advice, so a lock that cannot be read gives none.
	_ = p.inspectNative(jobs, func(j *job, found *driver.NativePatch) {
		if found.Refusal == nil && found.HoldsBack == nil {
			accepted = append(accepted, j)
		}
	})
	works := make([]bool, len(accepted))
	survey.Each(len(accepted), func(i int) {
		trial := newJob(p.State, Goal{Patch: accepted[i].Patch, Pin: PinNative})
		works[i] = p.prepareNative(ctx, trial) == nil && trial.active()
	})
	for i, j := range accepted {
		if works[i] {
			possible = append(possible, j)
		}
	}
	return possible
}

// offerNativeFor adds native mode to the advice of each warning about deploying
// that it would end, if it would take all the jobs.
func (p *planner) offerNativeFor(ctx context.Context, eco *survey.Ecosystem, jobs []*job, warnings []*diag.Error) {
	if eco.Patcher == nil || len(warnings) == 0 {
		return
	}
	remaining := eco.Deploying(eco.Env, driver.Native)
	ended := index.Filter(warnings, func(w *diag.Error) bool {
		return !slices.ContainsFunc(remaining, func(other *diag.Error) bool { return other.Msg == w.Msg })
	})
	if len(ended) == 0 || len(p.couldBeNative(ctx, jobs)) < len(jobs) {
		return
	}
	for _, w := range ended {
		w.Remedy += "; or " + useNative
	}
}

func orNative(err error) *diag.Error {
	refusal := diag.New(diag.Code(err, ""), "%w", diag.Bare(err)).Fix(useNative)
	if old, ok := errors.AsType[*diag.Error](err); ok && old.Remedy != "" {
		refusal = refusal.Fix("%s, or %s", useNative, old.Remedy)
	}
	return refusal
}
