package cargo

import (
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// examine finds the patches that the next build would pass over, though the lock has them.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	if p.Global {
		return nil, nil
	}
	w, err := load(p.Disk)
	if w == nil || err != nil || !w.locked() {
		return nil, err
	}
	s, err := readSettings(p)
	if err != nil {
		return nil, err
	}
	x := examiner{workspace: w, p: p, settings: s}
	for _, claim := range claims {
		if kind, problem := x.doubt(claim); problem != nil {
			doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: kind, Problem: problem})
		}
	}
	return doubts, nil
}

type examiner struct {
	*workspace
	p        ecosystems.Project
	settings settings
}

func (x examiner) doubt(claim driver.Claim) (driver.DoubtKind, *ecosystems.Problem) {
	pkg := claim.Package
	if len(x.lock.find(pkg)) == 0 {
		return driver.Leftover, diag.New(codes.LockedVersionMismatch, "%s no longer has %s", lockName, pkg).
			Fix("run `socket-patch fix`")
	}
	if c, ok := x.outgrown(pkg); ok {
		problem := diag.New(codes.CargoLockOutdated, "%s asks for %s %s, but %s has the patched %s",
			c.manifest.Name, pkg.Name, c.requirement(), lockName, pkg.Version)
		if isOurRegistry(c.registry()) { // which has no other version
			return driver.HoldsBack, problem
		}
		return driver.Ignored, problem.Fix("run `cargo update --workspace`, then `socket-patch fix`")
	}
	if file := x.hiddenBy(pkg); file != "" {
		return driver.Ignored, diag.New(codes.UserAuthoredPatchEntry, "%s overrides %s", file, pkg.Name).
			Fix("fix the flaw there, or drop that entry")
	}
	unused := claim.Mode == driver.Agent && x.settings.vendorDir(x.p.Root) == ""
	if unused && findIn(x.p.Disk, "vendor", pkg) != "" {
		return driver.Ignored, diag.New(codes.CargoVendorUnused, "no setting makes cargo build %s from vendor/", pkg).
			Fix("add the settings that `cargo vendor` prints to %s", x.config.Name)
	}
	return 0, nil
}

// outgrown returns a declaration that has been raised past pkg since the lock was written.
func (x examiner) outgrown(pkg ecosystems.Package) (declaration, bool) {
	admitted := func(c declaration) bool {
		return slices.ContainsFunc(x.candidates(c, pkg.Name), func(v string) bool { return admits(c.requirement(), v) })
	}
	for _, c := range x.declarations(pkg.Name) {
		if x.isCandidate(c, pkg) && !c.elsewhere() && !admitted(c) {
			return c, true
		}
	}
	return declaration{}, false
}

// hiddenBy returns the file in which a setting takes the crate's place and
// leaves no trace in the lock, or "".
func (x examiner) hiddenBy(pkg ecosystems.Package) string {
	hosted, isHosted := x.overrideOf(pkg, true)
	for _, doc := range x.settings {
		if entry := doc.Get("patch", defaultRegistry, hosted.key); isHosted && entry != nil {
			if _, ours := asOverride(doc, entry); !ours {
				return doc.Name
			}
		}
		for _, dir := range doc.Get("paths").Items() {
			if crateIn(x.p.Disk, resolve(path.Dir(path.Dir(doc.Name)), dir.Str())).Name == pkg.Name {
				return doc.Name
			}
		}
	}
	return ""
}
