package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// checkTheRestGoOn pins packages together with some that must be refused. The
// caller reads the lock after that very call, so it must be right for the rest.
func checkTheRestGoOn(t *trial) {
	b, m := t.bench(t.Files), t.drawPinning()
	stranger := ecosystems.NewPackage(m.Packages[0].Type, "stranger", m.Packages[0].Version)
	var awkward []*ecosystems.Pin
	for _, pkg := range append([]ecosystems.Package{stranger}, t.Awkward...) {
		p := NewPatch(pkg, 1, t.Publish)
		maps.Copy(b.desk.Files, p.vendored())
		awkward = append(awkward, p.Pin(m.To.mode))
	}
	for _, pkg := range m.Packages {
		b.want[pkg] = m.To
		maps.Copy(b.desk.Files, b.patch(pkg).vendored())
	}
	pins := b.pins(m.Packages)
	all := rapid.Permutation(slices.Concat(pins, awkward)).Draw(t.T, "order")
	err := b.desk.plan(func(draft *ecosystems.Draft) (err error) {
		if err := t.Format.Pin(draft, all); err != nil {
			return err
		}
		b.desk.Files, err = readAll(draft.Tx)
		return err
	})
	if err != nil {
		t.Fatalf("a refusal failed the whole call: %v", err)
	}
	for _, pin := range pins {
		if pin.Err != nil {
			t.Fatalf("%s was refused along with another: %v", pin.Package, pin.Err)
		}
	}
	b.verifyRead("beside a refused package")
}

// checkMergedLedgers unpins with the ledgers of two branches, joined as a merge
// joins them. Each branch has pinned some of the packages, from the same start.
func checkMergedLedgers(t *trial) {
	m := t.drawPinning()
	cut := rapid.IntRange(0, len(m.Packages)).Draw(t.T, "cut")
	overlap := rapid.IntRange(0, cut).Draw(t.T, "overlap")
	merged := t.bench(t.Files)
	merged.do(m)
	merged.desk.LoseLedger()
	for _, packages := range [][]ecosystems.Package{m.Packages[:cut], m.Packages[overlap:]} {
		branch := t.bench(t.Files)
		branch.do(move{Packages: packages, To: m.To})
		maps.Copy(merged.desk.Ledger.Vendored, branch.desk.Ledger.Vendored)
		merged.desk.Ledger.Hosted = append(merged.desk.Ledger.Hosted, branch.desk.Ledger.Hosted...)
	}
	merged.leave(t.Files)
}

// checkSpellings pins a release under another spelling than the lock has.
func checkSpellings(t *trial) {
	if t.Respell == nil {
		return
	}
	pkg := rapid.SampledFrom(t.Packages).Draw(t.T, "package")
	mode := rapid.SampledFrom(t.Modes).Draw(t.T, "mode")
	p := NewPatch(t.Respell(t.T, pkg), 1, t.Publish)
	b := t.bench(t.Files)
	b.call(b.desk.Pin, []*ecosystems.Pin{p.Pin(mode)})
	lock, err := b.desk.Read()
	isPin := func(e ecosystems.Entry) bool { return e.UUID == p.UUID && e.Package.Name == pkg.Name && e.Stale == "" }
	isLeft := func(e ecosystems.Entry) bool { return e.Package == pkg && e.Origin == ecosystems.Registry }
	if err != nil || !slices.ContainsFunc(lock.Entries, isPin) || slices.ContainsFunc(lock.Entries, isLeft) {
		t.Fatalf("%s is not pinned as %s: %v\n%s", pkg, p.Package, err, b.desk.Files)
	}
	b.call(b.desk.Unpin, []*ecosystems.Pin{p.Pin(mode)})
	b.same(t.Files, fmt.Sprintf("the way back from %s", p.Package))
}

// RespellNPM is Fixture.Respell for npm's versions.
func RespellNPM(t *rapid.T, pkg ecosystems.Package) ecosystems.Package {
	form := rapid.SampledFrom([]string{"vVERSION", "VERSION+build-1"}).Draw(t, "spelling")
	pkg.Version = strings.Replace(form, "VERSION", pkg.Version, 1)
	return pkg
}
