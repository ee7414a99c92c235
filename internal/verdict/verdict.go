// Package verdict decides whether a patch is in effect. Judge is the only
// place that does, and it passes only on proof:
//
//  1. Every way to install the release leads to the patched bytes: each lock
//     entry is the pin, and the package manager will honour it. In agent mode
//     nothing is pinned, and a hook that the project names must work instead.
//  2. Every installed copy hashes as patched.
//  3. The pin holds no upgrade back.
//
// What could not be read is unknown, and unknown never passes.
package verdict

import (
	"cmp"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// A Result sums a verdict up.
type Result int

const (
	// Unknown means that something could not be read.
	Unknown Result = iota
	// NotInEffect means that the flawed code is installed, or would be.
	NotInEffect
	// InEffect means that all three rules were shown to hold.
	InEffect
	// NotInstalled is an agent-mode patch whose release this install leaves
	// out, as a production install does with development tools.
	NotInstalled
	// Obsolete means that the release is gone, and the flawed bytes with it.
	Obsolete
)

// A Verdict is what the contents say of one known patch.
type Verdict struct {
	survey.Known
	Result Result

	// Each of these is nil if all is well in its place.

	// Lock concerns the lock entries, and what else decides an install.
	Lock *diag.Error
	// Artifact concerns a vendored patch's artifact, or a native one's diff.
	Artifact *diag.Error
	// Unrecorded is set if the project lacks the hashes to check by.
	Unrecorded *diag.Error
	// Diff is set if an own patch is not what its committed diff says.
	Diff *diag.Error
	// Install concerns the installed copies.
	Install *diag.Error
	// Hook says why the project's install hook would not run.
	Hook *diag.Error

	// Source is set if the user's own code goes by the package's name.
	Source *diag.Error
	// Note explains Obsolete.
	Note *diag.Error
	// Copies counts the installed copies, and PatchedCopies those that hash so.
	Copies, PatchedCopies int
	// Hooked reports whether an agent-mode patch is applied again after an install.
	Hooked bool
	// Repin is set if writing the pin anew may mend Lock.
	Repin bool
	// HeldBack is set if the pin keeps an upgrade from going through.
	HeldBack bool
	// Gone is set if the project no longer uses the release. Heirs are then
	// its other versions that may still need the patch.
	Gone  bool
	Heirs []ecosystems.Package

	// unread holds those of the problems that only say what could not be checked.
	unread []*diag.Error
}

// Passes reports whether no flawed code of this patch is known or suspected.
func (v Verdict) Passes() bool { return v.Result != Unknown && v.Result != NotInEffect }

// Problem returns the first thing that is wrong. It is nil if the verdict passes.
func (v Verdict) Problem() *diag.Error { return cmp.Or(v.Committed(), v.Install, v.Hook) }

// Committed returns the first thing that is wrong, whatever is installed.
func (v Verdict) Committed() *diag.Error { return cmp.Or(v.Lock, v.Artifact, v.Unrecorded, v.Diff) }

// unknown marks a problem as one of not knowing.
func (v *Verdict) unknown(problem *diag.Error) *diag.Error {
	v.unread = append(v.unread, problem)
	return problem
}

const runFix = "run `socket-patch fix`"

// Judge returns a verdict for each patch, in order.
func Judge(s *survey.State, known []survey.Known) []Verdict {
	judges := map[string]*judge{}
	for typ, patches := range index.By(known, func(k survey.Known) string { return k.Package.Type }) {
		if eco := s.Ecosystem(typ); eco != nil {
			judges[typ] = newJudge(s, eco, patches)
		}
	}
	verdicts := make([]Verdict, len(known))
	parallel.Each(len(known), parallel.Cores(), func(i int) {
		v := &verdicts[i]
		v.Known = known[i]
		if j := judges[v.Package.Type]; j != nil {
			j.decide(v)
		} else {
			v.Lock = survey.Unsupported(v.Package)
		}
	})
	return verdicts
}

// A judge holds what the patches of one ecosystem have in common.
type judge struct {
	*survey.State
	eco    *survey.Ecosystem
	doubts map[driver.Key][]driver.Doubt
	// unexamined is why the driver could not say what its doubts are.
	unexamined error
	native     map[driver.Key]*driver.NativePatch
	hook       func() (named bool, broken *diag.Error)
}

func newJudge(s *survey.State, eco *survey.Ecosystem, known []survey.Known) *judge {
	j := &judge{State: s, eco: eco}
	claims := make([]driver.Claim, len(known))
	for i, k := range known {
		claims[i] = s.Claim(k)
	}
	j.doubts, j.unexamined = eco.Doubts(claims)
	j.unexamined = cmp.Or(j.inspectNative(known), j.unexamined)
	j.hook = sync.OnceValues(func() (bool, *diag.Error) {
		if eco.Hooks == nil || s.Env.Global {
			return false, nil
		}
		return eco.Hooks.Check(eco.Env)
	})
	return j
}

// doubt returns the driver's first doubt of a kind, or nil.
func (j *judge) doubt(v *Verdict, kind driver.DoubtKind) *diag.Error {
	for _, d := range j.doubts[j.Key(v.Package)] {
		if d.Kind == kind {
			return d.Problem
		}
	}
	return nil
}

func (j *judge) decide(v *Verdict) {
	v.Unrecorded = j.checkRecord(v)
	v.Gone = j.isGone(v)
	if v.Gone {
		v.Lock = j.checkHeirs(v)
	} else {
		v.Artifact = j.checkArtifact(v)
		v.Lock = j.checkLocks(v)
		v.Install = j.checkCopies(v)
		v.Hook = j.checkHook(v)
		v.Diff = j.checkDiff(v)
	}
	v.Result = v.conclude()
}

func (v *Verdict) conclude() Result {
	switch problem := v.Problem(); {
	case slices.Contains(v.unread, problem):
		return Unknown
	case problem != nil:
		return NotInEffect
	case v.Gone:
		return Obsolete
	case v.Copies == 0 && !v.Pinned:
		return NotInstalled
	}
	return InEffect
}

func (j *judge) checkRecord(v *Verdict) *diag.Error {
	switch {
	case v.Files == nil:
		return v.unknown(diag.New(codes.RecordMissing,
			"%s cannot be checked, as the project has no record of patch %s", v.Package, v.UUID).Fix(runFix))
	case len(v.Files) == 0:
		return diag.New(codes.NoFiles, "patch %s for %s changes no file", v.UUID, v.Package).
			Fix("run `socket-patch remove %s`, and get it again", v.UUID)
	}
	return nil
}

func (j *judge) checkDiff(v *Verdict) *diag.Error {
	if v.Tier != patch.Local || !v.InManifest {
		return nil
	}
	return j.CheckDiff(v.Patch)
}

func (j *judge) checkHook(v *Verdict) *diag.Error {
	if v.Mode != driver.Agent {
		return nil
	}
	if j.eco.AgentPatchesLast && !j.Env.Global || slices.Contains(j.Manifest.Setup.Manual, v.Package.Type) {
		v.Hooked = true
		return nil
	}
	named, broken := j.hook()
	v.Hooked = named && broken == nil
	return broken
}
