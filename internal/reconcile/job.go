package reconcile

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// A job is an Outcome in the making.
type job struct {
	*Outcome
	pkg ecosystems.Package
	// eco is nil if the package's ecosystem has no driver.
	eco *survey.Ecosystem

	// share is what the job still contributes to the plan, and ifWithdrawn is
	// what that becomes when the job fails or is skipped.
	share, ifWithdrawn share
	// spoiled is set if the attempt under way must be made again, because this
	// job was withdrawn from it or has changed its course.
	spoiled bool
	// attemptWarnings are those of the latest attempt.
	attemptWarnings []*diag.Error

	// diff is an own patch's diff for review, if that must be written.
	diff []byte
	// target is what the locks should name, if the job pins.
	target *ecosystems.Pin
	// builds are pinned beside it.
	builds []build
	// nativeDiff is what the package manager is to apply.
	nativeDiff []byte
	// alreadyPinned means that they do, and alreadyStored that the artifact is there.
	alreadyPinned, alreadyStored bool
	// lostArtifact is set if the artifact was vendored once and must be made anew.
	lostArtifact bool
	// supply has the release's files, for the driver's Mirror.
	supply driver.Supply
	// flavor names the lockfile format that the package is vendored into.
	flavor string
	// refusedBy has the indexes of further locks that cannot take the pin.
	refusedBy []int
	// unfinished is set if a pin could not be taken out of an edited entry, so
	// that the ledger must keep the way back.
	unfinished bool
}

// A share is how much of a job goes into the plan.
type share int

const (
	nothing share = iota
	// recordOnly saves the record of a patch that cannot be applied yet, so
	// that status goes on failing and a later apply finds it.
	recordOnly
	everything
)

func newJob(s *survey.State, goal Goal) *job {
	pkg := survey.PackageOf(goal.Patch.PURL)
	return &job{
		Outcome: &Outcome{Goal: goal, Was: s.Lookup(pkg)},
		pkg:     pkg,
		eco:     s.Ecosystem(pkg.Type),
		share:   everything,
	}
}

func (j *job) active() bool { return j.share == everything }

func (j *job) withdraw() {
	j.share = j.ifWithdrawn
	j.spoiled = true
}

// fail withdraws the job for its first error. It does nothing for nil.
func (j *job) fail(err error) {
	if err != nil && j.Err == nil {
		j.Err = err
		j.withdraw()
	}
}

func (j *job) skip(why *diag.Error) {
	j.Skip = why
	j.withdraw()
}

// note adds a warning that holds only if the attempt under way does.
func (j *job) note(warnings ...*diag.Error) {
	j.attemptWarnings = append(j.attemptWarnings, warnings...)
}

func (j *job) pinning() bool { return j.Pin == PinHosted || j.Pin == PinVendored || j.Pin == PinNative }

func (j *job) ejecting() bool {
	return j.Pin == PinVendored && j.Was.Mode == driver.Hosted && j.Was.Pinned && j.eco != nil
}

// own patches were made in this project, and no service hears of them.
func (j *job) own() bool { return j.Patch.Tier == patch.Local }

// mode is the one that the job leaves its package in.
func (j *job) mode() driver.Mode {
	switch j.Pin {
	case PinHosted:
		return driver.Hosted
	case PinVendored:
		return driver.Vendored
	case PinNative:
		return driver.Native
	case Unpinned:
		return driver.Agent
	}
	return j.Was.Mode
}

func byEcosystem(jobs []*job) map[*survey.Ecosystem][]*job {
	return index.By(jobs, func(j *job) *survey.Ecosystem { return j.eco })
}
