package pins

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
)

// Format implements ecosystems.Format.
type Format struct{}

// Flavor is empty, as the reference client has it for gems.
func (Format) Flavor() string { return "" }

// Read implements ecosystems.Format.
func (Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	p, err := Load(fsys)
	if err != nil || !p.HasLock {
		return nil, err
	}
	return &ecosystems.Lock{Files: []string{p.LockName, p.GemfileName}, Entries: p.Entries()}, nil
}

// Entries has one for each spec, whose Key is its full name, and one for each
// pin that only the Gemfile has.
func (p *Project) Entries() (entries []ecosystems.Entry) {
	for _, s := range p.Lock.Specs() {
		entries = append(entries, p.entry(s))
	}
	for _, d := range p.Gemfile.Gems() {
		at := declaredAt(d)
		if !at.isPin() || slices.ContainsFunc(p.Lock.Named(d.Name), at.locks) {
			continue
		}
		if pkg := p.pinnedBy(d); pkg.Version != "" {
			entries = append(entries, ecosystems.Entry{
				Package: pkg, File: p.GemfileName, Key: d.Name,
				Origin: at.origin, UUID: at.uuid, Location: at.location,
				Stale: fmt.Sprintf("%s lacks the pin that %s has, so a frozen install fails",
					p.LockName, p.GemfileName),
			})
		}
	}
	return entries
}

func (p place) locks(s *lockfile.Spec) bool { return lockedAt(s.Source) == p }

func (p *Project) entry(s *lockfile.Spec) ecosystems.Entry {
	at := lockedAt(s.Source)
	e := ecosystems.Entry{
		Package: Release(s), File: p.LockName, Key: s.FullName(),
		Origin: at.origin, UUID: at.uuid, Location: at.location,
	}
	if digest := p.Lock.SHA256(s); digest != "" && s.Source.Kind == lockfile.Gem {
		e.Integrity = "sha256:" + digest
	}
	if at.origin == ecosystems.Registry && at.location != "" {
		e.Location += "gems/" + s.FullName() + ".gem"
	}
	if at.isPin() {
		e.Stale = p.staleness(s, at)
	}
	return e
}

// staleness says why an install would not go by a spec's pin, or returns "".
func (p *Project) staleness(s *lockfile.Spec, at place) string {
	declared := p.Declarations(s.Name)
	elsewhere := func(d *gemfile.Declaration) bool { return declaredAt(d) != at }
	switch digest := p.Lock.SHA256(s); {
	case len(declared) == 0 || slices.ContainsFunc(declared, elsewhere):
		return fmt.Sprintf("%s does not take %s from where %s does, so an install drops the pin",
			p.GemfileName, s.Name, p.LockName)
	case !lockfile.ParseRequirement(p.Lock.Dependencies.Get(s.Name)).OwnSource:
		return fmt.Sprintf("DEPENDENCIES in %s lacks the pin, so a frozen install fails", p.LockName)
	case at.origin == ecosystems.Vendored && digest != "":
		return fmt.Sprintf("%s still has the checksum of the published gem", p.LockName)
	case at.origin == ecosystems.Hosted && digest == "" && p.Lock.Checksums.Present:
		return fmt.Sprintf("%s lacks the checksum of the patched gem", p.LockName)
	}
	return ""
}

// pinnedBy returns the release for which a declaration was pinned. The user may
// have changed its requirement since, so that has the last word.
func (p *Project) pinnedBy(d *gemfile.Declaration) ecosystems.Package {
	at := declaredAt(d)
	locked := ""
	for _, s := range p.Lock.Named(d.Name) {
		if strings.EqualFold(lockedAt(s.Source).uuid, at.uuid) {
			return Release(s)
		}
		locked = s.Version
	}
	if v, ok := strings.CutPrefix(path.Base(at.location), d.Name+"-"); ok && at.origin == ecosystems.Vendored {
		return ecosystems.NewPackage(Type, d.Name, v)
	}
	return ecosystems.NewPackage(Type, d.Name, cmp.Or(version.Exact(d.Requirements), locked))
}
