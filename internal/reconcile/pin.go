package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

func (j *job) newPin(mode ecosystems.Origin, location string) *ecosystems.Pin {
	pin := &ecosystems.Pin{Package: j.pkg, Mode: mode, UUID: j.Patch.UUID, Location: location}
	for _, f := range j.Patch.List() {
		pin.Changed = append(pin.Changed, f.Name)
	}
	return pin
}

// isPinned reports whether every lock already names the job's target.
func (p *planner) isPinned(j *job) bool {
	for _, e := range p.Entries(j.pkg) {
		named := slices.ContainsFunc(j.targets(), func(pin *ecosystems.Pin) bool { return names(e, pin) })
		if survey.IsRegistry(e) || survey.IsPin(e) && !named {
			return false
		}
	}
	return j.Was.Pinned && !j.Anew && p.NativeRecord(j.pkg) == nil
}

// names reports whether an entry is exactly this pin.
func names(e ecosystems.Entry, pin *ecosystems.Pin) bool {
	if e.Origin != pin.Mode || !strings.EqualFold(e.UUID, pin.UUID) || e.Stale != "" {
		return false
	}
	locations := []string{pin.Location}
	digests := []string{pin.Digests.SHA512, pin.Digests.SHA256, pin.Digests.DirhashH1}
	digests = append(digests, patch.SHA1Integrity(pin.Digests.SHA1))
	if o := pin.Override; o != nil {
		locations = append(locations, "", o.IndexURL)
		digests = slices.AppendSeq(digests, maps.Values(o.Identifiers))
	}
	location, _, _ := strings.Cut(e.Location, "#")
	sameDigest := e.Integrity == "" || slices.ContainsFunc(strings.Fields(e.Integrity), func(d string) bool {
		return slices.Contains(digests, strings.TrimPrefix(d, "sha256:"))
	})
	return sameDigest && slices.Contains(locations, location)
}

// has reports whether a lock gets the job's release from the registry or a pin.
func (j *job) has(l survey.Lock) bool {
	return slices.ContainsFunc(j.eco.EntriesOf(j.pkg), func(e ecosystems.Entry) bool {
		return l.Holds(e) && (survey.IsRegistry(e) || survey.IsPin(e))
	})
}

// mainLock returns the index of the lock that must take a vendored pin: the
// first that has the release or may have it, or else the first of all.
func (j *job) mainLock() int {
	return max(0, slices.IndexFunc(j.eco.Locks, func(l survey.Lock) bool { return l.Opaque != nil || j.has(l) }))
}

// goesInto reports whether the job's pin is offered to a lock.
func (j *job) goesInto(i int) bool {
	l := j.eco.Locks[i]
	if j.Pin == PinHosted || i == j.mainLock() {
		return true
	}
	return j.has(l) && !slices.Contains(j.refusedBy, i)
}

// rewire stages one ecosystem's pins and artifacts, and returns the ecosystem
// as it then is.
func (p *planner) rewire(d *ecosystems.Draft, eco *survey.Ecosystem, jobs []*job) (*survey.Ecosystem, error) {
	jobs = index.Filter(jobs, func(j *job) bool { return j.Pin != 0 })
	if len(jobs) == 0 {
		return eco, nil
	}
	if err := p.unpin(d, eco, index.Filter(jobs, func(j *job) bool { return !j.alreadyPinned })); err != nil {
		return nil, err
	}
	if err := p.wire(d, eco, jobs); err != nil {
		return nil, err
	}
	pinning := index.Filter(jobs, (*job).pinning)
	for _, j := range pinning {
		j.fail(p.stageArtifact(j))
	}
	for i := range eco.Locks {
		for _, goal := range []PinGoal{PinHosted, PinVendored} {
			batch := index.Filter(pinning, func(j *job) bool { return j.Pin == goal && !j.spoiled && j.goesInto(i) })
			if err := pinAll(d, eco, i, batch); err != nil {
				return nil, err
			}
		}
	}
	if err := mirror(d, eco, pinning); err != nil {
		return nil, err
	}
	after, err := eco.Through(p.tx)
	if err != nil {
		return nil, err
	}
	// A refusal may leave a file half edited, which says nothing of the others.
	if slices.ContainsFunc(jobs, func(j *job) bool { return j.spoiled }) {
		return after, nil
	}
	return after, p.confirmAll(d.Ledger, jobs, after)
}

// pinAll puts the jobs' pins into one lock.
func pinAll(d *ecosystems.Draft, eco *survey.Ecosystem, lock int, jobs []*job) error {
	if len(jobs) == 0 {
		return nil
	}
	l := eco.Locks[lock]
	pins := make([]*ecosystems.Pin, len(jobs))
	for i, j := range jobs {
		pins[i] = new(*j.target) // the format writes its answer into it
	}
	for _, j := range jobs {
		for _, b := range j.builds {
			pins = append(pins, new(*b.pin))
		}
	}
	if err := l.Format.Pin(d, pins); err != nil {
		return err
	}
	for i, j := range jobs {
		j.note(pins[i].Warnings...)
		switch err := pins[i].Err; {
		case err != nil && j.Pin == PinVendored && lock != j.mainLock():
			j.refusedBy = append(j.refusedBy, lock)
			j.spoiled = true
			j.warn(diag.New(diag.Code(err, codes.NotPinned), "%w", err))
		case err != nil:
			j.refuse(err)
		case lock == j.mainLock():
			j.flavor = cmp.Or(l.Flavor, l.Format.Flavor())
		}
	}
	return nil
}

// refuse fails a job whose pin cannot be written, unless it may lift the pin.
func (j *job) refuse(err error) {
	unlocked := !slices.ContainsFunc(j.eco.EntriesOf(j.pkg), survey.IsRegistry) && !j.Was.Pinned
	if j.Anew && (unlocked || j.HeldBack) {
		j.lift(err)
	} else {
		j.fail(err)
	}
}

// lift makes the job take its pin out and keep its patch on record.
func (j *job) lift(why error) {
	j.warn(diag.New(codes.PinLifted, "%s is no longer pinned: %s", j.pkg, diag.Cause(why)).Fix("install again"))
	j.Pin = Lifted
	j.Files = 0
	j.Copies = nil
	j.alreadyPinned = false
	j.spoiled = true
}
