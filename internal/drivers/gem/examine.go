package gem

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// examine finds what keeps a patch from being loaded, though the lock and the copies look right.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	x := &examiner{p: p, settings: config.Read(p)}
	x.copies = sync.OnceValue(func() map[ecosystems.Package][]ecosystems.Copy {
		found, _ := survey(p) // the core has had its error
		return index.By(found.Copies, func(c ecosystems.Copy) ecosystems.Package { return pins.Canonical(c.Package) })
	})
	x.homes = sync.OnceValue(func() []home { return projectHomes(p) })
	x.otherLocks = sync.OnceValue(x.readOtherLocks)
	checks := []check{{kind: driver.Ignored, find: x.notRecompiled}}
	if !p.Global {
		var err error
		x.Project, err = pins.Load(p.Disk)
		if err != nil {
			return nil, err
		}
		checks = append(checks, []check{
			{kind: driver.Leftover, find: x.leftOver},
			{kind: driver.HoldsBack, find: x.heldBack},
			{kind: driver.Ignored, find: x.reused},
			{kind: driver.Ignored, find: x.partOfRuby},
			{kind: driver.Ignored, find: x.inOtherLock},
			{kind: driver.Unreadable, find: x.notInstalled},
		}...)
	}
	for _, claim := range claims {
		for _, c := range checks {
			if problem := c.find(claim); problem != nil {
				doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: c.kind, Problem: problem})
				break
			}
		}
	}
	return doubts, nil
}

type check struct {
	kind driver.DoubtKind
	find func(driver.Claim) *ecosystems.Problem
}

type examiner struct {
	*pins.Project
	p        ecosystems.Project
	settings config.Settings
	// copies has them by their canonical release.
	copies     func() map[ecosystems.Package][]ecosystems.Copy
	homes      func() []home
	otherLocks func() []otherLock
}

// loaded returns the installed copies of a release that Bundler may load.
func (x *examiner) loaded(pkg ecosystems.Package) []ecosystems.Copy {
	return index.Filter(x.copies()[pins.Canonical(pkg)], func(c ecosystems.Copy) bool {
		return c.Owner == ecosystems.Private || c.Owner == ecosystems.Shared
	})
}

// fromRegistry returns a claim's entry, if Bundler installs it from an archive.
func fromRegistry(claim driver.Claim) (ecosystems.Entry, bool) {
	for _, e := range claim.Entries {
		if e.Origin == claim.Mode.Origin() && e.Origin != ecosystems.Vendored && e.Stale == "" {
			return e, true
		}
	}
	return ecosystems.Entry{}, false
}

// notRecompiled finds a patch in the sources of a binary that was built before it.
func (x *examiner) notRecompiled(claim driver.Claim) *ecosystems.Problem {
	if claim.Mode != driver.Agent {
		return nil
	}
	for _, c := range x.loaded(claim.Package) {
		if isCompiled(x.p.Disk, home{dir: c.Home}, path.Base(c.Dir), claim.Files) {
			return diag.New(codes.NativeExtensionsUnsupported,
				"the patch for %s changes the source of an extension, which was compiled without it", claim.Package).
				Fix("run `socket-patch get %s --mode hosted`, and install", claim.UUID)
		}
	}
	return nil
}

// leftOver finds a release that only its pin keeps in the project.
func (x *examiner) leftOver(claim driver.Claim) *ecosystems.Problem {
	if claim.Mode == driver.Agent || len(claim.Entries) == 0 {
		return nil
	}
	name := claim.Package.Name
	declared := x.Declarations(name)
	onlyOurs := len(declared) == 1 && declared[0].Added &&
		version.Accepts(declared[0].Requirements, claim.Package.Version)
	// The reference client pins a release in the Gemfile without looking at the lock.
	locked := len(x.Specs(claim.Package)) > 0
	if locked && (!onlyOurs || x.IsDevelopmentNeed(name) || len(x.Lock.Dependents(name, false)) > 1) {
		return nil
	}
	return diag.New(codes.PinLeftover, "only its pin in %s still asks for %s", x.GemfileName, claim.Package).
		Fix("run `socket-patch fix`")
}

// heldBack finds a requirement that the lock does not meet, on the pinned gem or
// on one that needs it. Whether the second can be met with the pin in place,
// only the registry could tell.
func (x *examiner) heldBack(claim driver.Claim) *ecosystems.Problem {
	if claim.Mode == driver.Agent || len(claim.Entries) == 0 {
		return nil
	}
	var dependents []*lockfile.Spec
	for _, name := range slices.Sorted(maps.Keys(x.Lock.Dependents(claim.Package.Name, false))) {
		dependents = append(dependents, x.Lock.Named(name)...)
	}
	for _, spec := range dependents {
		declared := x.Declarations(spec.Name)
		problem := unmet(x.GemfileName, declared, spec, claim)
		for name, own := range x.Gemspecs {
			if problem == nil {
				problem = unmet(name, own.Needs, spec, claim)
			}
			// The Gemfile's own declaration takes the place of this one.
			if problem == nil && (len(declared) == 0 || declared[0].Added) {
				problem = unmet(name, own.DevelopmentNeeds, spec, claim)
			}
		}
		if problem != nil {
			return problem
		}
	}
	return nil
}

// unmet passes a gem if any of its declarations accepts it, since conditions may choose among them.
func unmet(file string, all []*gemfile.Declaration, spec *lockfile.Spec, claim driver.Claim) *ecosystems.Problem {
	declared := gemfile.Named(all, spec.Name)
	unsure := func(d *gemfile.Declaration) bool {
		return d.Awkward != "" || version.Accepts(d.Requirements, spec.Version)
	}
	if len(declared) == 0 || slices.ContainsFunc(declared, unsure) {
		return nil
	}
	return diag.New(codes.PinHoldsBack, "%s asks for %s %s, and the pin of %s may keep it at %s", file, spec.Name,
		strings.Join(declared[0].Requirements, ", "), claim.Package, spec.Version)
}

// reused finds an unpatched gem that Bundler would take in place of the hosted one.
// The core hashes the project's own copies.
func (x *examiner) reused(claim driver.Claim) *ecosystems.Problem {
	e, ok := fromRegistry(claim)
	if !ok || claim.Mode != driver.Hosted || len(claim.Files) == 0 {
		return nil
	}
	problem := func(name, remedy string) *ecosystems.Problem {
		return diag.New(codes.RedirectGemStaleInstall,
			"Bundler takes %s from %s, which is not the pinned gem", claim.Package, name).Fix("%s", remedy)
	}
	for _, c := range x.loaded(claim.Package) {
		read := func(name string) ([]byte, error) { return x.p.Disk.ReadFile(path.Join(c.Dir, name)) }
		if c.Owner == ecosystems.Shared && !holdsPatch(claim.Files, read) {
			return problem(c.Dir, useOwnPath)
		}
	}
	for _, h := range x.homes() {
		switch name := h.archiveOf(e.Key); {
		case !isStale(x.p.Disk, name, e, claim.Files):
		case h.own:
			return problem(name, "run `socket-patch fix`")
		default:
			return problem(name, useOwnPath)
		}
	}
	switch name, _ := x.p.Disk.RealPath(path.Join(x.settings.CachePath(), e.Key+".gem")); {
	case name == "" || !isStale(x.p.Disk, name, e, claim.Files):
		return nil
	case patch.IsLocal(name):
		return problem(name, "run `socket-patch fix`")
	default:
		return problem(name, "delete that file, or use --mode vendored")
	}
}

// partOfRuby finds a release that Bundler need not install, because Ruby has it built in.
func (x *examiner) partOfRuby(claim driver.Claim) *ecosystems.Problem {
	e, ok := fromRegistry(claim)
	if !ok || len(x.loaded(claim.Package)) > 0 || !isPartOfRuby(x.p, e.Key) {
		return nil
	}
	return diag.New(codes.PinIgnored, "%s is not installed, so the copy that is part of Ruby is loaded", claim.Package).
		Fix("install with Bundler 4, or run `socket-patch get %s --mode vendored`", claim.UUID)
}

// An otherLock is for another Gemfile, as made for a second version of a framework.
type otherLock struct {
	name string
	// entries has them by their canonical release. It is nil if the file cannot be read.
	entries map[ecosystems.Package][]ecosystems.Entry
}

func (x *examiner) readOtherLocks() (all []otherLock) {
	release := func(e ecosystems.Entry) ecosystems.Package { return pins.Canonical(e.Package) }
	for _, name := range slices.Concat(glob(x.p.Disk, ".", "Gemfile?*.lock"), glob(x.p.Disk, "gemfiles", "*.lock")) {
		lock := otherLock{name: name}
		if text, err := x.p.Disk.ReadFile(name); err == nil {
			other := pins.Project{Lock: lockfile.Parse(string(text)), Gemfile: x.Gemfile}
			lock.entries = index.By(other.Entries(), release)
		}
		all = append(all, lock)
	}
	return all
}

// inOtherLock finds the release where no pin goes.
func (x *examiner) inOtherLock(claim driver.Claim) *ecosystems.Problem {
	if claim.Mode == driver.Agent {
		return nil
	}
	for _, other := range x.otherLocks() {
		e := entryOf(other.entries[pins.Canonical(claim.Package)], claim.Package)
		if other.entries == nil || e.Key != "" && e.Origin == ecosystems.Registry {
			return diag.New(codes.PinIgnored, "%s gets the unpatched %s, and only %s can be pinned",
				other.name, claim.Package, x.LockName).
				Fix("write that lock again from a Gemfile that has the pin, or use --mode agent")
		}
	}
	return nil
}

// notInstalled finds a gem that this install needs and lacks. Where others are
// installed, the core would take it for one that is left out on purpose.
func (x *examiner) notInstalled(claim driver.Claim) *ecosystems.Problem {
	_, ok := fromRegistry(claim)
	if !ok || claim.Mode != driver.Agent || len(x.copies()) == 0 || len(x.loaded(claim.Package)) > 0 {
		return nil
	}
	if !x.isNeeded(claim.Package.Name) {
		return nil
	}
	return diag.New(codes.PackageNotInstalled, "%s is locked but not installed, so it is not patched", claim.Package).
		Fix("run `bundle install`, then `socket-patch apply`")
}

// isNeeded reports whether an install with the present settings is sure to have a gem.
func (x *examiner) isNeeded(name string) bool {
	without, only := x.settings.Groups("without"), x.settings.Groups("only")
	chosen := func(group string) bool {
		return !slices.Contains(without, group) && (len(only) == 0 || slices.Contains(only, group))
	}
	isProjectsOwn := func(s *lockfile.Spec) bool { return s.Source.Remote() == "." }
	for dependent := range x.Lock.Dependents(name, true) {
		if slices.ContainsFunc(x.Lock.Named(dependent), isProjectsOwn) {
			return true
		}
		for _, d := range x.Declarations(dependent) {
			if !d.Sometimes && (len(d.Groups) == 0 && chosen("default") || slices.ContainsFunc(d.Groups, chosen)) {
				return true
			}
		}
		if x.IsDevelopmentNeed(dependent) && chosen("development") {
			return true
		}
	}
	return false
}
