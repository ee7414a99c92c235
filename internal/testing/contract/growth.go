package contract

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/testing/cputime"
)

// The numbers of pins that Growth compares.
const few, many = 250, 1000

// wanted maps a *rapid.T to the number of releases that Packages gives it.
var wanted sync.Map

// numbered returns n releases, each with a name of its own.
func numbered(typ string, names, versions []string, n int) []ecosystems.Package {
	packages := make([]ecosystems.Package, n)
	for i := range packages {
		name := fmt.Sprintf("%s%04d", names[i%len(names)], i)
		packages[i] = ecosystems.NewPackage(typ, name, versions[i%len(versions)])
	}
	return packages
}

// Growth times a format on a project of 250 releases and on one of 1,000, all
// of them pinned. The metric "growth" is the ratio: about 4 for work that is
// linear, and 16 for quadratic. The fixture must draw its releases with Packages.
// examine is the driver's, or as much of it as concerns the format.
func Growth(b *testing.B, f Fixture, examine Examine) {
	if f.Modes == nil {
		f.Modes = []ecosystems.Origin{ecosystems.Hosted, ecosystems.Vendored}
	}
	names := map[ecosystems.Origin]string{ecosystems.Hosted: "hosted", ecosystems.Vendored: "vendored"}
	for _, mode := range f.Modes {
		b.Run(names[mode], func(b *testing.B) {
			small, large := grow(b, f, mode, few), grow(b, f, mode, many)
			judge := func(g grown, b *testing.B) time.Duration { return g.examine(b, examine) }
			for _, step := range []struct {
				name string
				run  func(grown, *testing.B) time.Duration
			}{{"pin", grown.pin}, {"read", grown.read}, {"examine", judge}, {"unpin", grown.unpin}} {
				b.Run(step.name, func(b *testing.B) {
					// Other load only ever adds, so the least time is the truest.
					least, most := time.Hour, time.Hour
					for b.Loop() {
						least = min(least, step.run(small, b))
						most = min(most, step.run(large, b))
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(most.Seconds()*1000, "ms/1000-pins")
					b.ReportMetric(most.Seconds()/least.Seconds(), "growth")
				})
			}
		})
	}
}

// A grown project has a patch for every release.
type grown struct {
	mode          ecosystems.Origin
	patches       []*Patch
	plain, pinned *Desk
}

func grow(b *testing.B, f Fixture, mode ecosystems.Origin, n int) grown {
	project := rapid.Custom(func(t *rapid.T) Project {
		wanted.Store(t, n)
		defer wanted.Delete(t)
		rapid.Bool().Draw(t, "something") // rapid refuses a generator that draws nothing
		return f.Generate(t)
	}).Example(1)
	if len(project.Packages) != n {
		b.Fatalf("the fixture made %d releases of the %d that Packages gave it", len(project.Packages), n)
	}
	g := grown{mode: mode, plain: NewDesk(b, f.Format, project.Files), pinned: NewDesk(b, f.Format, project.Files)}
	for _, pkg := range project.Packages {
		g.patches = append(g.patches, NewPatch(pkg, 1, f.Publish))
	}
	g.pinned.Pin(g.pins()...)
	return g
}

func (g grown) pins() (pins []*ecosystems.Pin) {
	for _, p := range g.patches {
		pins = append(pins, p.Pin(g.mode))
	}
	return pins
}

func (g grown) pin(b *testing.B) time.Duration {
	return g.time(b, g.plain, g.plain.format.Pin, g.pins(), len(g.patches))
}

func (g grown) read(b *testing.B) time.Duration {
	read := func(d *ecosystems.Draft, _ []*ecosystems.Pin) error {
		_, err := g.pinned.format.Read(rooted{d.Tx})
		return err
	}
	return g.time(b, g.pinned, read, nil, len(g.patches))
}

// Examine is the type of driver.Driver's field.
type Examine = func(ecosystems.Project, []driver.Claim) ([]driver.Doubt, error)

func (g grown) examine(b *testing.B, examine Examine) time.Duration {
	lock := must(g.pinned.Read())
	entries := index.By(lock.Entries, func(e ecosystems.Entry) string { return e.UUID })
	mode := driver.Vendored
	if g.mode == ecosystems.Hosted {
		mode = driver.Hosted
	}
	var claims []driver.Claim
	for _, p := range g.patches {
		claim := driver.Claim{Package: p.Package, Mode: mode, UUID: p.UUID, Entries: entries[p.UUID]}
		if wiring := g.pinned.Ledger.Vendored[p.Package]; wiring != nil {
			claim.Edits = wiring.Edits
		}
		claims = append(claims, claim)
	}
	call := func(d *ecosystems.Draft, _ []*ecosystems.Pin) error {
		d.Project.Entries = func() []ecosystems.Entry { return lock.Entries }
		_, err := examine(d.Project, claims)
		return err
	}
	return g.time(b, g.pinned, call, nil, len(g.patches))
}

func (g grown) unpin(b *testing.B) time.Duration {
	pins := g.pins()
	for _, pin := range pins {
		*pin = ecosystems.Pin{Package: pin.Package, Mode: pin.Mode, UUID: pin.UUID}
	}
	return g.time(b, g.pinned, g.pinned.format.Unpin, pins, 0)
}

type formatCall = func(*ecosystems.Draft, []*ecosystems.Pin) error

// time times a call alone, and checks how many releases it leaves pinned.
func (g grown) time(b *testing.B, d *Desk, call formatCall, pins []*ecosystems.Pin, want int) (took time.Duration) {
	pinned := map[string]bool{}
	err := d.plan(func(draft *ecosystems.Draft) error {
		start := cputime.Used()
		if err := call(draft, pins); err != nil {
			return err
		}
		took = cputime.Used() - start
		lock, err := d.format.Read(rooted{draft.Tx})
		for i := 0; lock != nil && i < len(lock.Entries); i++ {
			if e := lock.Entries[i]; e.Origin == g.mode {
				pinned[e.UUID] = true
			}
		}
		return err
	})
	if err != nil || len(pinned) != want {
		b.Fatalf("%d releases are pinned, want %d: %v", len(pinned), want, err)
	}
	return took
}
