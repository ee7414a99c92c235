package reconcile

import (
	"cmp"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A Verdict is what the contents say of one known patch. Each problem is nil
// if all is well in its place.
type Verdict struct {
	Known
	// Lock concerns the lock entries of a vendored or hosted patch.
	Lock *diag.Error
	// Artifact concerns a vendored patch's artifact.
	Artifact *diag.Error
	// Install concerns the installed copies.
	Install *diag.Error
	// Source is set if the user's own code goes by the package's name.
	Source *diag.Error
	// Copies counts the installed copies, and PatchedCopies those that hash so.
	Copies, PatchedCopies int
}

// Verify hashes what the known patches should have changed.
func (s *State) Verify(known []Known) []Verdict {
	verdicts := make([]Verdict, len(known))
	each(len(known), func(i int) {
		v := &verdicts[i]
		if v.Known = known[i]; !s.Supports(v.Package.Type) {
			v.Lock = Unsupported(v.Package)
			return
		}
		if v.Mode != Agent {
			v.Lock = s.verifyLock(v.Known)
		}
		if v.Mode == Vendored {
			v.Artifact = s.verifyArtifact(v.Known)
		}
		s.verifyCopies(v)
	})
	return verdicts
}

func (s *State) verifyLock(k Known) *diag.Error {
	again := "pin it again with `socket-patch get " + k.UUID + " --mode " + string(k.Mode) + "`"
	if !k.Pinned {
		if !s.Has(k.Package) {
			again = "if it is gone for good, run `socket-patch remove " + k.UUID + "`"
		}
		return diag.New(codes.NotPinned, "%s is recorded as %s, but no lockfile pins it", k.Package, k.Mode).Fix("%s", again)
	}
	for _, e := range s.entries(k.Package) {
		switch {
		case e.Origin == ecosystems.Local:
		case e.Stale != "":
			return stale(codes.NotPinned, k.Package, e.Stale)
		case e.Origin == ecosystems.Bundled || e.Origin == ecosystems.Foreign:
			return diag.New(codes.NotPinned, "%s gets %s at %s from an archive that cannot be pinned", e.File, k.Package, e.Key).Fix("use --mode agent --unpin")
		case e.Origin != k.Mode.origin() || !strings.EqualFold(e.UUID, k.UUID):
			return diag.New(codes.NotPinned, "%s does not pin %s at %s", e.File, k.Package, e.Key).Fix("%s", again)
		}
	}
	for _, l := range s.sites[k.Package.Type].locks {
		if l.Opaque != nil {
			return diag.New(codes.NotPinned, "%w", l.Opaque)
		}
	}
	return nil
}

func (s *State) verifyArtifact(k Known) *diag.Error {
	for _, saved := range s.saved(k.Package) {
		if k.Files == nil && saved.UUID != k.UUID {
			return diag.New(codes.VendorUUIDMismatch, "%s is vendored with patch %s, but the manifest has %s", k.Package, k.UUID, saved.UUID).
				Fix("run `socket-patch vendor`")
		}
	}
	a, err := s.storedArtifact(k.Package, k.Record)
	if err != nil {
		return diag.New(diag.Code(err, ""), "%w", err)
	}
	for _, e := range s.pins(k.Package) {
		if e.Origin == ecosystems.Vendored && (rejects(e, a) || !strings.HasSuffix(e.Location, "/"+a.Name)) {
			return diag.New(codes.VendorHashMismatch, "%s at %s does not match the artifact of %s", e.File, e.Key, k.Package).Fix("run `socket-patch repair`")
		}
	}
	return nil
}

func (s *State) verifyCopies(v *Verdict) {
	for _, c := range s.copies(v.Package) {
		if c.Owner == ecosystems.Source {
			v.Source = firstParty(c)
		}
		if c.Owner == ecosystems.Source || c.Owner == ecosystems.Unused {
			continue
		}
		v.Copies++
		if problem := s.verifyCopy(v.Known, c); problem == nil {
			v.PatchedCopies++
		} else if v.Install == nil {
			v.Install = problem
		}
	}
	if sealed := s.sites[v.Package.Type].sealed; sealed != nil && v.Mode == Agent {
		v.Install = sealed
	}
}

func (s *State) verifyCopy(k Known, c ecosystems.Copy) *diag.Error {
	remedy := "run `socket-patch apply`"
	if k.Mode != Agent {
		remedy = "install again from the lockfile"
	} else if c.Owner == ecosystems.Shared && c.Why != nil { // apply would refuse
		remedy = c.Why.Remedy
	}
	switch {
	case c.Stale != "":
		return stale(codes.NotApplied, k.Package, c.Stale)
	case k.Files == nil:
		return diag.New(codes.RecordMissing, "%s cannot be checked, as the project has no record of patch %s", k.Package, k.UUID).
			Fix("run `socket-patch get %s --mode %s` to record it", k.UUID, k.Mode)
	case len(k.Files) == 0:
		return diag.New(codes.NoFiles, "patch %s for %s changes no file", k.UUID, k.Package).Fix("remove it and get it again")
	}
	for _, f := range k.List() {
		name := path.Join(c.Dir, f.Name)
		switch hash, err := s.hashOf(c, f.Name); {
		case err != nil:
			return diag.New(codes.FileNotFound, "%w", err).Fix("check the file's permissions")
		case hash == f.After:
		case hash == f.Before:
			return diag.New(codes.NotApplied, "%s is not patched in %s", k.Package, c.Dir).Fix("%s", remedy)
		case hash == "":
			return diag.New(codes.FileNotFound, "%s is missing", name).Fix("reinstall the package")
		default:
			return diag.New(codes.HashMismatch, "%s is neither the published file nor the patched one", name).Fix("%s", remedy)
		}
	}
	return nil
}

// Problem returns the first thing that is wrong, or nil.
func (v Verdict) Problem() *diag.Error { return cmp.Or(v.Lock, v.Artifact, v.Install) }

// stale words an ecosystem's reason, which may end in a remedy of its own.
func stale(code string, pkg ecosystems.Package, why string) *diag.Error {
	why, remedy, _ := strings.Cut(why, "; ")
	return diag.New(code, "the patch for %s no longer applies: %s", pkg, why).Fix("%s", cmp.Or(remedy, "scan again, or remove it"))
}
