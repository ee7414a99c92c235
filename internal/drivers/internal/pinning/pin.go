package pinning

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
)

// A Target is what a release is to be pinned to.
type Target struct {
	// Pin is the first of All. It takes the warnings and the refusal.
	*ecosystems.Pin
	// All has several pins if the release has an archive for each platform.
	All []*ecosystems.Pin
}

// Targets gathers the pins of each release.
func Targets(pins []*ecosystems.Pin) (targets []Target) {
	index := map[ecosystems.Package]int{}
	for _, pin := range pins {
		if _, ok := index[pin.Package]; !ok {
			index[pin.Package] = len(targets)
			targets = append(targets, Target{Pin: pin})
		}
		t := &targets[index[pin.Package]]
		t.All = append(t.All, pin)
	}
	return targets
}

// Pin implements ecosystems.Format.
func (f Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	editor, err := f.Open(Staged(d))
	if editor == nil {
		return err
	}
	var accepted, vendored []Target
	chosen := map[*ecosystems.Pin][]Site{}
	trails := trail.NewSet(d.Ledger, f.step)
	for _, t := range Targets(pins) {
		sites, problem := f.choose(d, editor, t)
		if problem != nil {
			t.Refuse(problem)
			continue
		}
		accepted = append(accepted, t)
		chosen[t.Pin] = sites
		if !slices.ContainsFunc(sites, Site.Ours) {
			trails.Of(t.Pin).Forget(strings.ToLower(t.UUID)) // the tool has locked the package again
		}
	}
	trails.Save()
	for _, t := range accepted {
		if t.Mode == ecosystems.Vendored {
			vendored = append(vendored, t)
		}
		if err := f.pinSites(d, editor, t, chosen[t.Pin]); err != nil {
			return err
		}
	}
	if w, ok := editor.(Wirer); ok && len(vendored) > 0 {
		if err := w.Wire(d, vendored); err != nil {
			return err
		}
	}
	return editor.Parsed().save(d)
}

func (f Format) pinSites(d *ecosystems.Draft, editor Editor, t Target, sites []Site) error {
	edits := d.Ledger.Edits(t.Pin)
	for _, s := range sites {
		if f.holds(s, t) {
			continue
		}
		text, edit, err := editor.Pinned(s, t)
		if err != nil {
			return err
		}
		if text != s.Text {
			s.replace(text)
			edit.File = s.File
			*edits = append(*edits, edit)
		}
	}
	return nil
}

// holds reports whether s is already pinned to t.
func (f Format) holds(s Site, t Target) bool {
	entries := s.entries()
	for _, e := range entries {
		isEntry := func(pin *ecosystems.Pin) bool {
			return e.Location == pin.Location && (e.Integrity == f.Digest(pin) || e.Integrity == "" && s.DigestOptional)
		}
		if !slices.ContainsFunc(t.All, isEntry) {
			return false
		}
	}
	return s.Origin == t.Mode && s.Stale == "" && len(entries) > 0
}

// choose returns the sites that take the pin, or why there are none.
func (f Format) choose(d *ecosystems.Draft, editor Editor, t Target) (sites []Site, problem *ecosystems.Problem) {
	if unsupported := editor.Parsed().Unsupported; unsupported != nil {
		return nil, unsupported
	}
	var own *ecosystems.Problem
	for _, s := range editor.Parsed().AnyVersion(t.Package) {
		switch same := f.Canonical(s.Package) == f.Canonical(t.Package); {
		case same && (s.Origin == ecosystems.Registry || s.Ours()):
			sites = append(sites, s)
		case same || s.Package.Version == "" && s.Origin != ecosystems.Registry:
			own = diag.New(f.refusals(t).OwnSource,
				"%s takes %s from a repository, URL or path of your choice, which stays unpatched",
				s.File, s.Package.Name).Fix("fix it there, or depend on the registry's release")
		}
	}
	if own != nil && len(sites) == 0 {
		return nil, own
	} else if own != nil {
		t.Warn(own)
	}
	if c, ok := editor.(Chooser); ok {
		sites, problem = c.Choose(d, t, sites)
	}
	if problem != nil {
		return nil, problem
	}
	if len(sites) == 0 {
		return nil, diag.New(f.refusals(t).NotLocked, "%s does not pin %s", f.File, t.Package).
			Fix("if it should, add that version and run this again")
	}
	return sites, f.check(t)
}

func (f Format) check(t Target) *ecosystems.Problem {
	if len(t.All) > 1 && !f.SeveralArchives {
		return diag.New(codes.SeveralPlatforms, "%s has an archive for each platform, and %s can pin only one",
			t.Package, f.File).Fix("use --mode agent")
	}
	for _, pin := range t.All {
		if !f.ValidLocation(pin) {
			return diag.New(f.refusals(t).BadLocation, "%q is not the address of an archive of %s",
				pin.Location, pin.Package).Fix("use --mode vendored --vendor-source build")
		}
		if f.Digest(pin) == "" {
			return diag.New(f.refusals(t).NoDigest, "the patch service gave no digest that %s can hold for %s",
				f.File, pin.Package).Fix("use --mode vendored")
		}
	}
	return nil
}

func (f Format) refusals(t Target) Refusals {
	if t.Mode == ecosystems.Hosted {
		return f.Codes.Hosted
	}
	return f.Codes.Vendored
}
