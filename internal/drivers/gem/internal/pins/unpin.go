package pins

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	p, err := Load(d)
	if err != nil {
		return err
	}
	hosted := index.By(d.Ledger.Hosted, func(e ecosystems.Edit) string { return e.Key })
	unhosted := map[string]bool{}
	for _, pin := range pins {
		name := pin.Package.Name
		if pin.Mode == ecosystems.Vendored {
			edits := d.Ledger.Edits(pin)
			p.unpin(pin, *edits)
			forget(edits, map[string]bool{name: true})
			continue
		}
		p.unpin(pin, hosted[name])
		// Hosted edits go by the gem's name, and may by now be those of another version.
		if !p.isHosted(name) {
			delete(hosted, name)
			unhosted[name] = true
		}
	}
	forget(&d.Ledger.Hosted, unhosted)
	return p.save(d.Tx)
}

// isHosted reports whether either file takes any version of a gem from a patch server.
func (p *Project) isHosted(name string) bool {
	declared := func(d *gemfile.Declaration) bool { return declaredAt(d).origin == ecosystems.Hosted }
	locked := func(s *lockfile.Spec) bool { return lockedAt(s.Source).origin == ecosystems.Hosted }
	return slices.ContainsFunc(p.Declarations(name), declared) || slices.ContainsFunc(p.Lock.Named(name), locked)
}

// pinnedDeclaration returns the one that pins a release in a mode, or nil.
func (p *Project) pinnedDeclaration(pkg ecosystems.Package, mode ecosystems.Origin) *gemfile.Declaration {
	for _, d := range p.Declarations(pkg.Name) {
		if declaredAt(d).origin == mode && Canonical(p.pinnedBy(d)) == Canonical(pkg) {
			return d
		}
	}
	return nil
}

func (p *Project) unpin(pin *ecosystems.Pin, edits []ecosystems.Edit) {
	specs := slices.DeleteFunc(p.Specs(pin.Package), func(s *lockfile.Spec) bool {
		return lockedAt(s.Source).origin != pin.Mode
	})
	label := ""
	if len(specs) > 0 {
		label = specs[0].Label()
	}
	r := recordOf(edits, pin.Package.Name, label, strings.ToLower(pin.UUID))

	restored := false
	// A merge may have left two.
	for d := p.pinnedDeclaration(pin.Package, pin.Mode); d != nil; d = p.pinnedDeclaration(pin.Package, pin.Mode) {
		if !d.CanUnpin() || p.Gemfile.Unclear {
			pin.Err = diag.New(codes.RevertFailed, "the pin of %s in %s shares its lines with other code",
				d.Name, p.GemfileName).Fix("give it lines of its own, and run this again")
			return
		}
		restored = p.unpinDeclaration(d, pin, r.declaration)
	}
	if len(specs) == 0 {
		return
	}
	for range specs {
		p.moveBack(pin, r.remote.original)
	}
	p.Lock.Set(p.Lock.Dependencies, pin.Package.Name, p.unpinnedDependency(pin.Package, r.dependency, restored))
	if r.checksum.pinned != "" {
		p.Lock.Set(p.Lock.Checksums, label, r.checksum.original)
	} else if p.Lock.Checksums.Present {
		p.Lock.Set(p.Lock.Checksums, label, label)
		pin.Warn(diag.New(ecosystems.OriginalUnknown,
			"no ledger holds the registry's checksum for %s, so %s now lists it without one", pin.Package, p.LockName).
			Fix("run `bundle lock --add-checksums`, or restore the line from version control"))
	}
}

// unpinDeclaration reports whether the Gemfile asks again for just what it did before the pin.
func (p *Project) unpinDeclaration(d *gemfile.Declaration, pin *ecosystems.Pin, was change) bool {
	// The reference client puts no marks around a source block that it adds.
	added := d.Added || was.original == "" && was.pinned != "" && !strings.Contains(was.pinned, "(managed)")
	if added && version.Accepts(d.Requirements, pin.Package.Version) {
		p.Gemfile.Remove(d)
		return true
	}
	if was.pinned == "" {
		pin.Warn(diag.New(ecosystems.OriginalUnknown, "no ledger says what %s asked of %s before, so it keeps %q",
			p.GemfileName, d.Name, strings.Join(d.Requirements, ", ")).Fix("widen that if you like, and install"))
	}
	// It also changes a block's address in place.
	if earlier := gemfile.Parse(was.pinned).Gems(); len(earlier) > 0 && earlier[0].Source != "" && d.Path == "" {
		was.pinned = strings.Replace(was.pinned, earlier[0].Source, d.Source, 1)
	}
	if slices.ContainsFunc(gemfile.Parse(was.original).Gems(), isPinned) {
		was.original = "" // the first of several edits is lost
	}
	return p.Gemfile.Unpin(d, pin.Package.Version, was.original, was.pinned)
}

// moveBack returns one pinned spec to its registry.
func (p *Project) moveBack(pin *ecosystems.Pin, remote string) {
	specs := p.Specs(pin.Package)
	spec := specs[slices.IndexFunc(specs, func(s *lockfile.Spec) bool { return lockedAt(s.Source).origin == pin.Mode })]
	if len(spec.Source.Specs) == 1 {
		p.Lock.RemoveSource(spec.Source)
	} else {
		p.Lock.RemoveSpec(spec)
	}
	remote = p.remoteFor(spec.Name, remote)
	isNew := p.Lock.Find(lockfile.Gem, remote) == nil
	p.Lock.AddSpec(lockfile.Gem, remote, spec)
	if isNew {
		p.findRegistries()
	}
}

// remoteFor returns the registry that a gem would come from without its pin: the
// recorded one if the lock still has it, or else the one that the Gemfile suggests.
func (p *Project) remoteFor(name, recorded string) string {
	if slices.Contains(p.Registries(), recorded) {
		return recorded
	}
	for _, d := range p.Declarations(name) {
		if remote := atIndex(d.Source).location; slices.Contains(p.Registries(), remote) {
			return remote
		}
	}
	if remote := p.DefaultRegistry(); remote != "" || p.Gemfile.Source == "" {
		return remote
	}
	return atIndex(p.Gemfile.Source).location
}

// unpinnedDependency returns a gem's line of DEPENDENCIES once the Gemfile has lost the pin, or "" for none.
func (p *Project) unpinnedDependency(pkg ecosystems.Package, was change, restored bool) string {
	line := lockfile.ParseRequirement(cmp.Or(p.Lock.Dependencies.Get(pkg.Name), pkg.Name))
	line.OwnSource = false
	declared := p.Declarations(pkg.Name)
	switch {
	case len(declared) == 0 && !p.IsDevelopmentNeed(pkg.Name):
		return ""
	case was.original != "" && (restored || len(declared) == 0):
		return was.original
	case len(declared) == 0:
		return line.String()
	}
	// A requirement that the locked version does not meet stays out, so that Bundler sees a change and resolves.
	if d := declared[0]; !d.Computed && version.Accepts(d.Requirements, pkg.Version) {
		line.Ranges = version.AsLocked(d.Requirements)
	}
	line.OwnSource = declared[0].Source != "" || declared[0].OwnSource != ""
	return line.String()
}
