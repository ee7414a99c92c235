package nuget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// hashPrefix makes an Integrity of a lockfile's contentHash.
const hashPrefix = "sha512-"

// format is nuget.config with the lockfiles. For a project that keeps none, the last restore stands in.
type format struct{}

// Flavor is empty, as the reference client needs it to be.
func (format) Flavor() string { return "" }

func (format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	b, err := load(fsys)
	if b == nil || err != nil {
		return nil, err
	}
	r, pins := reader{build: b}, b.pins()
	r.readPins(pins)
	if len(b.unreadable) > 0 {
		r.lock.Opaque = b.unreadable[0]
	}
	if b.config.Exists {
		r.lock.Files = []string{b.config.Path}
	}
	for _, g := range append(b.locks(), b.lists...) {
		r.add(g.Path, g)
	}
	for _, p := range b.projects {
		if p.lock == nil && p.assets != nil {
			r.add(p.path, p.assets)
		}
	}
	for _, pin := range pins {
		if pkg := pin.Release(); !b.uses(pkg) {
			r.lock.Entries = append(r.lock.Entries, r.entry(b.config.Path, graph.Use{Package: pkg}))
		}
	}
	return &r.lock, nil
}

type reader struct {
	*build
	// pins has the first for each release, by its canonical spelling.
	pins map[ecosystems.Package]checkedPin
	lock ecosystems.Lock
}

type checkedPin struct {
	nugetconfig.Pin
	// damage says why it must be written again, if it must.
	damage string
}

func (r *reader) readPins(pins []nugetconfig.Pin) {
	if len(pins) == 0 {
		return
	}
	r.pins = map[ecosystems.Package]checkedPin{}
	shared, settings := r.sharedDamage(), nugetconfig.Merge(r.config)
	for _, pin := range slices.Backward(pins) {
		damage := cmp.Or(shared, r.damageOf(pin, settings))
		r.pins[release.Canonical(pin.Release())] = checkedPin{Pin: pin, damage: damage}
	}
}

func (r *reader) add(file string, g *graph.Graph) {
	r.lock.Files = append(r.lock.Files, file)
	for _, use := range g.Uses {
		r.lock.Entries = append(r.lock.Entries, r.entry(file, use))
	}
}

func (r *reader) entry(file string, use graph.Use) ecosystems.Entry {
	e := ecosystems.Entry{Package: use.Package, File: file, Key: use.Package.Name}
	if use.Framework != "" {
		e.Key = use.Framework + "/" + e.Key
	}
	hash := use.Hash.Str
	if pin, pinned := r.pins[release.Canonical(use.Package)]; pinned {
		e.UUID = pin.UUID
		e.Origin = ecosystems.Hosted
		e.Location = pin.Source
		if !pin.IsHosted() {
			e.Origin = ecosystems.Vendored
			e.Location = patch.VendorDir(release.Type, pin.UUID) + "/" + release.FileName(use.Package)
		}
		e.Stale = pin.damage
		if use.Resolved.Exists() && hash != pin.Hash {
			e.Stale = cmp.Or(e.Stale, file+" does not have the hash of the patched package")
		}
		hash = cmp.Or(hash, pin.Hash)
	}
	if hash != "" {
		e.Integrity = hashPrefix + hash
	}
	return e
}

func pinsOf(pins []nugetconfig.Pin, pkg ecosystems.Package) []nugetconfig.Pin {
	return index.Filter(pins, func(pin nugetconfig.Pin) bool { return release.Same(pin.Release(), pkg) })
}

// pins returns the configuration's pins, each with a version. For one of the reference client's, that is told from its
// archive's name or else from the projects.
func (b *build) pins() (pins []nugetconfig.Pin) {
	for _, pin := range b.config.Pins() {
		if pin.Version == "" {
			pin.Version = cmp.Or(b.vendoredVersion(pin), b.resolvedVersion(pin.ID))
		}
		if pin.Version != "" {
			pins = append(pins, pin)
		}
	}
	return pins
}

func (b *build) vendoredVersion(pin nugetconfig.Pin) string {
	entries, _ := b.fsys.ReadDir(patch.VendorDir(release.Type, pin.UUID)) // a hosted pin has none
	for _, entry := range entries {
		rest, named := strings.CutPrefix(strings.ToLower(entry.Name()), strings.ToLower(pin.ID)+".")
		if version, isArchive := strings.CutSuffix(rest, ".nupkg"); named && isArchive {
			return version
		}
	}
	return ""
}

func (b *build) resolvedVersion(id string) string {
	for _, p := range b.projects {
		if p.graph() != nil && len(p.graph().Versions(id)) > 0 {
			return p.graph().Versions(id)[0].Version
		}
	}
	return ""
}

// damageOf says why a pin must be written again, if it must.
func (b *build) damageOf(pin nugetconfig.Pin, settings nugetconfig.Settings) string {
	rival, hasRival := settings.Rival(pin)
	_, mapped := settings.Mappings[pin.Key()]
	switch {
	case pin.Source == "" || !mapped:
		return fmt.Sprintf("%s lacks or clears %s", b.config.Path, pin.Key())
	case pin.IsHosted() && !strings.Contains(strings.ToLower(pin.Source), pin.UUID),
		!pin.IsHosted() && pin.Source != patch.VendorDir(release.Type, pin.UUID):
		return fmt.Sprintf("in %s, %s does not lead to that patch", b.config.Path, pin.Key())
	case hasRival && nugetconfig.IsPinKey(rival.Key):
		return fmt.Sprintf("%s maps %s to two patches", b.config.Path, pin.ID)
	case pin.Hash == "":
		return fmt.Sprintf("%s does not note the version and the hash of %s", b.config.Path, pin.ID)
	}
	return ""
}

// sharedDamage is damageOf for the settings that all pins need.
func (b *build) sharedDamage() string {
	for _, name := range b.tree.PropsInUse() {
		if props, err := b.tree.OpenProps(name); err != nil || !props.HasFolder(b.config.Path) {
			return name + " does not set the project's own package folder, so the shared cache comes before the pin"
		}
	}
	// The user's and the machine's files differ from one checkout to the next, so the survey only warns of those.
	var above []nugetconfig.File
	if rooted, ok := b.fsys.(ecosystems.Rooted); ok {
		above = nugetconfig.Above(b.fsys, rooted.Root())
	}
	if cut := b.cutOff(above); len(cut) > 0 && b.config.HasCatchAlls() {
		return fmt.Sprintf("its mapping cuts off the source %q of %s", cut[0].Key, cut[0].File)
	}
	return ""
}
