package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// A bench is a desk that knows what should be pinned.
type bench struct {
	*trial
	desk *Desk
	want sources
}

func (t *trial) bench(files Files) *bench {
	b := &bench{t, &Desk{Files: maps.Clone(files), Ledger: emptyLedger(), t: t, format: t.Format}, sources{}}
	b.verify("at the start")
	return b
}

// A move takes packages to one source.
type move struct {
	Packages []ecosystems.Package
	To       source
}

func (t *trial) drawRevision() int { return rapid.IntRange(1, revisions).Draw(t.T, "revision") }

func (t *trial) drawPinning() move {
	to := source{t.drawRevision(), rapid.SampledFrom(t.Modes).Draw(t.T, "mode")}
	return move{some(t.T, "pinned", t.Packages), to}
}

func (b *bench) patch(pkg ecosystems.Package) *Patch { return b.patches[pkg][b.want[pkg].revision-1] }

func (b *bench) pins(packages []ecosystems.Package) (pins []*ecosystems.Pin) {
	for _, pkg := range packages {
		if s := b.want[pkg]; s.revision > 0 {
			pins = append(pins, b.patch(pkg).Pin(s.mode))
		}
	}
	return pins
}

// do makes a move as a command would: out of the old mode, then into the new.
func (b *bench) do(m move) {
	b.Helper()
	b.unpin(slices.DeleteFunc(slices.Clone(m.Packages), func(pkg ecosystems.Package) bool { return b.want[pkg] == m.To }))
	for _, pkg := range m.Packages {
		if b.want[pkg] = m.To; m.To.mode == ecosystems.Vendored {
			maps.Copy(b.desk.Files, b.patch(pkg).vendored())
		}
	}
	b.call(b.desk.Pin, b.pins(m.Packages))
	b.verify(fmt.Sprintf("after moving %v to %v", m.Packages, m.To))
}

func (b *bench) unpin(packages []ecosystems.Package) []*ecosystems.Pin {
	b.Helper()
	pins := b.pins(packages)
	b.call(b.desk.Unpin, pins)
	for _, pin := range pins {
		if pin.Mode == ecosystems.Vendored {
			if w := b.desk.Ledger.Vendored[pin.Package]; w != nil && len(w.Edits) > 0 {
				b.Fatalf("Unpin left edits of %s in the ledger: %+v", pin.Package, w.Edits)
			}
			delete(b.desk.Ledger.Vendored, pin.Package)
		}
		maps.DeleteFunc(b.desk.Files, func(name, _ string) bool { return strings.HasPrefix(name, b.patch(pin.Package).Path()) })
		delete(b.want, pin.Package)
	}
	return pins
}

func (b *bench) call(edit func(...*ecosystems.Pin), pins []*ecosystems.Pin) {
	b.Helper()
	if len(pins) > 0 {
		edit(pins...)
	}
	for _, pin := range pins {
		if pin.Err != nil {
			b.Fatalf("%s was refused: %v\n%s", pin.Package, pin.Err, b.desk.Files)
		}
	}
}

// verify checks that both the model and Read see what should be there.
func (b *bench) verify(when string) {
	b.Helper()
	b.expect(b.desk.Files, b.want, when)
	b.verifyRead(when)
}

func (b *bench) verifyRead(when string) {
	b.Helper()
	lock, err := b.desk.Read()
	if lock == nil || lock.Opaque != nil {
		b.Fatalf("%s, Read gives %+v, %v\n%s", when, lock, err, b.desk.Files)
	}
	for _, pkg := range b.Packages {
		uuid, found := "", false
		if b.want[pkg].revision > 0 {
			uuid = b.patch(pkg).UUID
		}
		for _, e := range lock.Entries {
			if e.Package != pkg || e.Origin > ecosystems.Vendored {
				continue
			}
			if found = true; e.Origin != b.want[pkg].mode || e.UUID != uuid || e.Stale != "" {
				b.Fatalf("%s, %s should come from %v, and Read gives %+v\n%s", when, pkg, b.want[pkg], e, b.desk.Files)
			}
		}
		if !found {
			b.Fatalf("%s, Read does not list %s\n%s", when, pkg, b.desk.Files)
		}
	}
}

func (b *bench) same(want Files, what string) {
	b.Helper()
	if diff := want.Diff(b.desk.Files); diff != "" {
		b.Fatalf("%s:\n%s", what, diff)
	}
}

// leave unpins everything in random batches, and expects the files of the start.
func (b *bench) leave(start Files) {
	b.Helper()
	for len(b.want) > 0 {
		b.unpin(some(b.T, "unpinned", slices.DeleteFunc(slices.Clone(b.Packages), func(p ecosystems.Package) bool { return b.want[p] == source{} })))
		b.verify("after Unpin")
	}
	b.same(start, "the way back is not byte for byte")
	if len(b.desk.Ledger.Hosted) > 0 {
		b.Fatalf("Unpin left edits in the hosted ledger: %+v", b.desk.Ledger.Hosted)
	}
}

// checkWayBack pins, repins and switches packages in any order, then leaves.
func checkWayBack(t *trial) {
	start := t.drawForm().ofAll(t.Files)
	b := t.bench(start)
	for range rapid.IntRange(1, 4).Draw(t.T, "moves") {
		m := t.drawPinning()
		b.do(m)
		files, ledger := maps.Clone(b.desk.Files), fmt.Sprint(recorded(b.desk.Ledger))
		b.do(m)
		b.same(files, "a second Pin changed the files")
		if again := fmt.Sprint(recorded(b.desk.Ledger)); again != ledger {
			t.Fatalf("a second Pin changed the ledger from\n%s\nto\n%s", ledger, again)
		}
	}
	b.leave(start)
}

func recorded(l *ecosystems.Ledger) map[string]string {
	all := map[string]string{"hosted": fmt.Sprintf("%s", l.Hosted)}
	for pkg, w := range l.Vendored {
		all[pkg.String()] = fmt.Sprintf("%s", *w)
	}
	return all
}

// checkForms expects a file in any form to change as a clean one does.
func checkForms(t *trial) {
	start := t.drawForm().ofAll(t.Files)
	clean, other, m := t.bench(t.Files), t.bench(start), t.drawPinning()
	clean.do(m)
	other.do(m)
	if diff := plain(clean.desk.Files).Diff(plain(other.desk.Files)); diff != "" {
		t.Fatalf("the form of the files changed the result:\n%s", diff)
	}
	for name, was := range start {
		if is := other.desk.Files[name]; was != t.Files[name] && formOf(is) != formOf(was) {
			t.Fatalf("%s was saved as %+v and is now %q", name, formOf(was), is)
		}
	}
}

// checkNearMisses offers a patch for a release that the project does not have.
func checkNearMisses(t *trial) {
	pkg := rapid.SampledFrom(t.Packages).Draw(t.T, "package")
	misses := []ecosystems.Package{
		ecosystems.NewPackage(pkg.Type, pkg.Name+"s", pkg.Version),
		ecosystems.NewPackage(pkg.Type, "a"+strings.TrimPrefix(pkg.Name, "@"), pkg.Version),
		ecosystems.NewPackage(pkg.Type, pkg.Name[:len(pkg.Name)-1], pkg.Version),
		ecosystems.NewPackage(pkg.Type, pkg.Name, pkg.Version+"7"),
	}
	b := t.bench(t.Files)
	for _, miss := range slices.DeleteFunc(misses, func(p ecosystems.Package) bool { return t.patches[p] != nil }) {
		pin := NewPatch(miss, 1, t.Publish).Pin(rapid.SampledFrom(t.Modes).Draw(t.T, "mode"))
		b.desk.Pin(pin)
		b.same(t.Files, fmt.Sprintf("a pin for %s changed the files", miss))
		if pin.Err == nil && len(pin.Warnings) == 0 {
			t.Fatalf("a pin for %s, which is not locked, got no error and no warning", miss)
		}
	}
}

// checkNoLedger unpins with nothing but the files to go by. The project may
// then need an ordinary install, but only if the user has been told.
func checkNoLedger(t *trial) {
	b := t.bench(t.Files)
	m := t.drawPinning()
	b.do(m)
	b.desk.LoseLedger()
	pins := b.unpin(some(t.T, "unpinned", m.Packages))
	b.verifyRead("after Unpin without a ledger")
	if !slices.ContainsFunc(pins, func(p *ecosystems.Pin) bool { return len(p.Warnings) > 0 }) {
		b.expect(b.desk.Files, b.want, "after Unpin without a ledger or a warning")
	}
	for _, pin := range pins {
		for name, text := range b.desk.Files {
			if strings.Contains(text, pin.UUID) {
				t.Fatalf("%s still names the patch of %s:\n%s", name, pin.Package, text)
			}
		}
	}
}
