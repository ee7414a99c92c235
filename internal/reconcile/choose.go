package reconcile

import (
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// ApplyGoals patches the installed copies from the manifest.
func ApplyGoals(s *survey.State) (goals []Goal) {
	for _, p := range s.Saved() {
		goals = append(goals, Goal{Patch: p, Files: Patched})
	}
	return goals
}

// UnpinGoals moves every patch to agent mode.
func UnpinGoals(s *survey.State) (goals []Goal) {
	for _, k := range s.Known() {
		goal := Goal{Patch: k.Patch, Record: Save, Files: Patched}
		if k.Mode != driver.Agent {
			goal.Pin = Unpinned
		}
		goals = append(goals, goal)
	}
	return goals
}

// RollbackGoals restores installed files and undoes hosted and native patches,
// and keeps the manifest. Vendored packages are left to RevertGoals.
func RollbackGoals(known []survey.Known) (goals []Goal) {
	for _, k := range known {
		switch k.Mode {
		case driver.Agent:
			goals = append(goals, Goal{Patch: k.Patch, Files: Original})
		case driver.Hosted, driver.Native:
			goals = append(goals, Goal{Patch: k.Patch, Files: Original, Pin: Unpinned})
		case driver.Vendored:
		}
	}
	return goals
}

// RevertGoals undoes vendoring and keeps the manifest.
func RevertGoals(known []survey.Known) (goals []Goal) {
	for _, k := range known {
		if k.Mode == driver.Vendored {
			goals = append(goals, Goal{Patch: k.Patch, Pin: Unpinned})
		}
	}
	return goals
}

// VendorGoals vendors the manifest's patches, ejects the hosted ones, and
// reverts those that have left the manifest.
func VendorGoals(s *survey.State) (goals []Goal) {
	for _, k := range s.Known() {
		switch {
		case k.InManifest:
			goals = append(goals, VendorSaved(s, k))
		case k.Mode != driver.Vendored:
			goals = append(goals, Goal{Patch: k.Patch, Pin: PinVendored})
		// Without a manifest and a ledger entry, nothing says that it has left.
		case !k.Detached && s.Manifest.Exists() && s.LedgerEntry(k.Package) != nil:
			goals = append(goals, Goal{Patch: k.Patch, Pin: Unpinned})
		}
	}
	return goals
}

// VendorSaved vendors a release that is in the manifest. The manifest has the
// last word, unless that would trade a hosted patch for a worse one.
func VendorSaved(s *survey.State, k survey.Known) Goal {
	goal := Goal{Patch: k.Patch, Record: Save, Pin: PinVendored}
	saved := s.Fit(s.SavedFor(k.Package))[0]
	if k.Mode != driver.Hosted || k.Files != nil && patch.Compare(saved.Record, k.Record) <= 0 {
		goal.Patch = saved
	}
	return goal
}

// AdoptGoals brings patches into a mode. Of several release variants, the one
// that fits takes effect and the others are only recorded. Detached patches
// stay out of the manifest.
func AdoptGoals(s *survey.State, patches []patch.Patch, mode driver.Mode, detached bool) (goals []Goal) {
	fitting := map[string]bool{}
	for _, p := range s.Fit(patches) {
		fitting[p.PURL] = true
	}
	for _, p := range patches {
		goal := Goal{Patch: p}
		inManifest := len(s.SavedFor(survey.PackageOf(p.PURL))) > 0
		if mode == driver.Agent || mode == driver.Native || mode == driver.Vendored && (!detached || inManifest) {
			goal.Record = Save
		}
		switch {
		case !fitting[p.PURL]:
		case mode == driver.Agent:
			goal.Files = Patched
		default:
			goal.Pin = PinIn(mode)
		}
		goals = append(goals, goal)
	}
	return goals
}

// RemoveGoals undoes the patches that id names, in any mode, and drops their
// records. With recordsOnly it leaves files and pins as they are.
func RemoveGoals(s *survey.State, id string, recordsOnly bool) (goals []Goal) {
	for _, k := range s.Known() {
		if goal, ok := withoutPart(k, id); ok {
			return []Goal{goal}
		}
	}
	for _, k := range s.Match(id) {
		undo := !recordsOnly && s.Identifies(id, k.Patch)
		if undo {
			goals = append(goals, undoGoal(k))
		}
		for _, p := range s.SavedFor(k.Package) {
			if s.Identifies(id, p) && (!undo || p.PURL != k.PURL) {
				goals = append(goals, Goal{Patch: p, Record: Forget})
			}
		}
	}
	return goals
}

func undoGoal(k survey.Known) Goal {
	goal := Goal{Patch: k.Patch, Record: Forget, Files: Original}
	if k.Mode != driver.Agent {
		goal.Pin = Unpinned
	}
	return goal
}

// DropGoals takes away all that is left of a release that is gone.
func DropGoals(s *survey.State, k survey.Known) []Goal {
	goals := []Goal{undoGoal(k)}
	if !s.Installed(k.Package) {
		goals[0].Files = 0
	}
	for _, p := range s.SavedFor(k.Package) {
		if p.PURL != k.PURL {
			goals = append(goals, Goal{Patch: p, Record: Forget})
		}
	}
	return goals
}

// PruneGoals drops the patches of releases that are gone. It spares one that
// a new version is known to need, since nothing else would tell of that flaw.
func PruneGoals(s *survey.State) (goals []Goal) {
	for _, v := range verdict.Judge(s, s.Known()) {
		if !v.Gone || v.Mode == driver.Hosted || v.Result == verdict.NotInEffect {
			continue
		}
		if len(s.Ecosystem(v.Package.Type).Unread()) == 0 {
			goals = append(goals, DropGoals(s, v.Known)...)
		}
	}
	return goals
}
