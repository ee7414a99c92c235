package pins

import (
	"cmp"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
)

// Pin implements ecosystems.Format.
func (Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	p, err := Load(d)
	if err != nil {
		return err
	}
	// All hosted pins share one list, so each list is gone through once, at the end.
	added := map[*[]ecosystems.Edit][]ecosystems.Edit{}
	for _, pin := range pins {
		if p.holds(pin) {
			continue
		}
		if problem := p.check(pin); problem != nil {
			pin.Refuse(problem)
			continue
		}
		spec := p.Specs(pin.Package)[0]
		r := p.pin(spec, pin)
		list := d.Ledger.Edits(pin)
		added[list] = append(added[list], p.edits(r, pin.Mode, spec)...)
	}
	for list, edits := range added {
		supersede(list, edits)
	}
	return p.save(d.Tx)
}

// target returns where a pin leads.
func target(pin *ecosystems.Pin) place {
	if pin.Mode == ecosystems.Vendored {
		return atPath(pin.Location)
	}
	if pin.Override == nil {
		return place{}
	}
	return atIndex(pin.Override.IndexURL)
}

// digestOf returns the checksum of a hosted gem.
func digestOf(pin *ecosystems.Pin) string {
	return cmp.Or(pin.Override.Identifiers["gemChecksumSha256"], pin.Digests.SHA256)
}

// holds reports whether both files already have the pin.
func (p *Project) holds(pin *ecosystems.Pin) bool {
	specs, to := p.Specs(pin.Package), target(pin)
	return to.isPin() && len(specs) == 1 && to.locks(specs[0]) && p.staleness(specs[0], to) == ""
}

// pin makes the edits for a pin that check has passed.
func (p *Project) pin(spec *lockfile.Spec, pin *ecosystems.Pin) (r record) {
	to := gemfile.Target{Version: spec.Version}
	kind := lockfile.Path
	r.remote = change{original: spec.Source.Remote(), pinned: target(pin).location}
	r.checksum = change{original: p.Lock.Checksums.Get(spec.Label())}
	if p.Lock.Checksums.Present {
		r.checksum.pinned = spec.Label()
	}
	if pin.Mode == ecosystems.Vendored {
		to.Path = r.remote.pinned
	} else {
		to.Index = r.remote.pinned
		kind = lockfile.Gem
		if p.Lock.Checksums.Present {
			r.checksum.pinned += " sha256=" + digestOf(pin)
		}
	}

	r.dependency.original = p.Lock.Dependencies.Get(spec.Name)
	dependency := lockfile.Requirement{Name: spec.Name, Ranges: []string{"= " + spec.Version}, OwnSource: true}
	switch declared := p.Declarations(spec.Name); {
	case len(declared) > 0:
		r.declaration.original, r.declaration.pinned = p.Gemfile.Pin(declared[0], to)
	case r.dependency.original != "":
		// The gemspec declares it. Each Bundler has its own way to join two different
		// requirements in the lock, so ours repeats the one that is there.
		dependency.Ranges = lockfile.ParseRequirement(r.dependency.original).Ranges
		r.declaration.pinned = p.Gemfile.Add(gemfile.Addition{
			Name: spec.Name, Requirements: dependency.Ranges, Groups: []string{developmentGroup}, Required: true,
		}, to)
	default:
		r.declaration.pinned = p.Gemfile.Add(gemfile.Addition{
			Name: spec.Name, Requirements: []string{spec.Version}, Groups: p.groupsThatNeed(spec.Name),
		}, to)
	}
	r.dependency.pinned = dependency.String()

	p.Lock.RemoveSpec(spec)
	p.Lock.AddSpec(kind, r.remote.pinned, spec)
	p.Lock.Set(p.Lock.Dependencies, spec.Name, r.dependency.pinned)
	p.Lock.Set(p.Lock.Checksums, spec.Label(), r.checksum.pinned)
	return r
}

const developmentGroup = "development"

// groupsThatNeed returns the groups of the gems that bring one in, so that its
// declaration does not install it elsewhere. It returns nil for all installs.
func (p *Project) groupsThatNeed(name string) (groups []string) {
	for dependent := range p.Lock.Dependents(name, false) {
		declared := p.Declarations(dependent)
		switch {
		case p.Lock.Dependencies.Get(dependent) == "":
		case len(declared) == 0 && p.IsDevelopmentNeed(dependent):
			groups = append(groups, developmentGroup)
		case len(declared) == 0:
			return nil
		}
		for _, d := range declared {
			if len(d.Groups) == 0 {
				return nil
			}
			groups = append(groups, d.Groups...)
		}
	}
	if slices.ContainsFunc(groups, func(group string) bool { return !plainSymbol(group) }) {
		return nil
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
