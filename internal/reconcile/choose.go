package reconcile

import (
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// ApplyGoals patches the installed copies from the manifest.
func (s *State) ApplyGoals() (goals []Goal) {
	for _, p := range s.Saved() {
		goals = append(goals, Goal{Patch: p, Files: Patched})
	}
	return goals
}

// UnpinGoals moves every patch to agent mode.
func (s *State) UnpinGoals() (goals []Goal) {
	for _, k := range s.Known() {
		goal := Goal{Patch: k.Patch, Record: Save, Files: Patched}
		if k.Mode != Agent {
			goal.Pin = Unpinned
		}
		goals = append(goals, goal)
	}
	return goals
}

// RollbackGoals restores installed files and undoes hosted pins, and keeps
// the manifest. Vendored packages are left to RevertGoals.
func RollbackGoals(known []Known) (goals []Goal) {
	for _, k := range known {
		switch k.Mode {
		case Agent:
			goals = append(goals, Goal{Patch: k.Patch, Files: Original})
		case Hosted:
			goals = append(goals, Goal{Patch: k.Patch, Files: Original, Pin: Unpinned})
		case Vendored:
		}
	}
	return goals
}

// RevertGoals undoes vendoring and keeps the manifest.
func RevertGoals(known []Known) (goals []Goal) {
	for _, k := range known {
		if k.Mode == Vendored {
			goals = append(goals, Goal{Patch: k.Patch, Pin: Unpinned})
		}
	}
	return goals
}

// VendorGoals vendors the manifest's patches, ejects the hosted ones, and
// reverts those that have left the manifest.
func (s *State) VendorGoals() (goals []Goal) {
	for _, k := range s.Known() {
		goal := Goal{Patch: k.Patch, Pin: PinVendored}
		if k.InManifest {
			goal.Record = Save
			// The manifest has the last word, unless that would trade a hosted patch for a worse one.
			saved := s.choose(s.saved(k.Package))
			if k.Mode != Hosted || k.Files != nil && patch.Compare(saved.Record, k.Record) <= 0 {
				goal.Patch = saved
			}
		} else if k.Mode == Vendored {
			// Without a manifest or a ledger entry, nothing says that it has left.
			if k.Detached || !s.Manifest.Exists() || s.keysOf(k.Package).vendored == "" {
				continue
			}
			goal.Pin = Unpinned
		}
		goals = append(goals, goal)
	}
	return goals
}

// AdoptGoals brings patches into a mode. Of several release variants, the one
// that fits takes effect and the others are only recorded. Detached patches
// stay out of the manifest.
func (s *State) AdoptGoals(patches []patch.Patch, mode Mode, detached bool) (goals []Goal) {
	active := map[string]bool{}
	for _, p := range s.Fit(patches) {
		active[p.PURL] = true
	}
	for _, p := range patches {
		goal := Goal{Patch: p}
		if mode == Agent || mode == Vendored && (!detached || len(s.ManifestKeys(PackageOf(p.PURL))) > 0) {
			goal.Record = Save
		}
		switch {
		case !active[p.PURL]:
		case mode == Agent:
			goal.Files = Patched
		case mode == Vendored:
			goal.Pin = PinVendored
		default:
			goal.Pin = PinHosted
		}
		goals = append(goals, goal)
	}
	return goals
}

// Recall fills in the record of a patch if the project has it, which saves
// asking the service.
func (s *State) Recall(p patch.Patch) patch.Patch {
	for _, have := range s.recorded(PackageOf(p.PURL)) {
		if p.Files == nil && have.UUID == p.UUID {
			return have
		}
	}
	return p
}

// Match returns the known patches that id names, by purl or by uuid.
func (s *State) Match(id string) []Known {
	return filter(s.Known(), func(k Known) bool {
		return identifies(id, k.Patch) || slices.ContainsFunc(s.recorded(k.Package), func(p patch.Patch) bool { return identifies(id, p) })
	})
}

func identifies(id string, p patch.Patch) bool {
	pkg, err := ecosystems.ParsePURL(id)
	if err != nil {
		return strings.EqualFold(id, p.UUID)
	}
	return pkg == PackageOf(p.PURL) && (variant(id) == "" || variant(id) == variant(p.PURL))
}

// RemoveGoals undoes the patches that id names, in any mode, and drops their
// records. With recordsOnly it leaves files and pins as they are.
func (s *State) RemoveGoals(id string, recordsOnly bool) (goals []Goal) {
	for _, k := range s.Match(id) {
		undo := !recordsOnly && identifies(id, k.Patch)
		if undo {
			goal := Goal{Patch: k.Patch, Record: Forget, Files: Original}
			if k.Mode != Agent {
				goal.Pin = Unpinned
			}
			goals = append(goals, goal)
		}
		for _, p := range s.saved(k.Package) {
			if identifies(id, p) && (!undo || p.PURL != k.PURL) {
				goals = append(goals, Goal{Patch: p, Record: Forget})
			}
		}
	}
	return goals
}

// PruneGoals drops the patches of packages that are neither installed nor
// locked. An ecosystem that shows no package at all is taken to be not yet
// installed, and keeps its patches.
func (s *State) PruneGoals() (goals []Goal) {
	for _, k := range s.Known() {
		site := s.sites[k.Package.Type]
		if site == nil || s.Has(k.Package) || len(site.copies)+len(site.entries) == 0 || k.Mode == Hosted ||
			slices.ContainsFunc(site.locks, func(l lock) bool { return l.Opaque != nil }) {
			continue
		}
		forget := map[string]Goal{}
		for _, p := range s.saved(k.Package) {
			forget[p.PURL] = Goal{Patch: p, Record: Forget}
		}
		if k.Mode == Vendored {
			forget[k.PURL] = Goal{Patch: k.Patch, Record: Forget, Pin: Unpinned}
		}
		for _, purl := range slices.Sorted(maps.Keys(forget)) {
			goals = append(goals, forget[purl])
		}
	}
	return goals
}
