package pypi

import (
	"cmp"
	"fmt"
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
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/uv"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// An examiner holds what a project asks for, to judge pins by.
type examiner struct {
	ecosystems.Project
	ways      []way
	installed *graph
	// locked has the entries of all locks, by name.
	locked map[string][]ecosystems.Entry
	// asks are those of the project's manifests, and needs those of its packages, by name.
	asks, needs map[string][]ask
	foreign     map[string]string
	// vendored has the ledger's entries, by uuid.
	vendored func() map[string][]*ledger.Entry
}

// A way is a requirements file that is installed from, looked up by name.
type way struct {
	requirements.Way
	lines, inputs map[string][]requirements.Line
	// reached has the names that it brings in, and whole says whether that is all.
	reached map[string]bool
	whole   bool
}

// examine doubts pins only. An agent's patch follows whatever is installed.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, err error) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c driver.Claim) bool { return c.Mode == driver.Agent })
	if len(claims) == 0 {
		return nil, nil
	}
	e, err := newExaminer(p)
	if err != nil {
		return nil, err
	}
	for _, c := range claims {
		add := func(kind driver.DoubtKind, problem *ecosystems.Problem) {
			if problem != nil {
				doubts = append(doubts, driver.Doubt{Package: c.Package, Kind: kind, Problem: problem})
			}
		}
		add(driver.HoldsBack, e.heldBack(c))
		add(driver.Leftover, e.leftover(c))
		add(driver.Unreadable, e.inForeignLock(c))
		for _, w := range e.ways {
			add(driver.Ignored, floating(c, w))
		}
	}
	return doubts, nil
}

func newExaminer(p ecosystems.Project) (*examiner, error) {
	files, err := requirements.Read(p)
	if err != nil {
		return nil, err
	}
	e := &examiner{
		Project: p, installed: readGraph(p), needs: map[string][]ask{}, foreign: map[string]string{},
		locked: index.By(p.Entries(), func(entry ecosystems.Entry) string { return entry.Package.Name }),
		vendored: sync.OnceValue(func() map[string][]*ledger.Entry {
			vendored, _ := ledger.ReadVendored(p.Disk) // the core reports one that is damaged
			entries := slices.Collect(maps.Values(cmp.Or(vendored, &ledger.Vendored{}).Entries))
			return index.By(entries, func(entry *ledger.Entry) string { return strings.ToLower(entry.UUID) })
		}),
	}
	for _, name := range foreignLocks(p.Disk) {
		text, _ := splice.Read(p.Disk, name)
		e.foreign[name] = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(text))
	}
	var wanted []pep.Requirement
	nameOf := func(l requirements.Line) string { return l.Name }
	for _, file := range files.Ways {
		w := way{Way: file, lines: index.By(file.Lines, nameOf), inputs: index.By(file.Inputs, nameOf)}
		w.reached, w.whole = e.installed.Reach(w.Wanted())
		e.ways = append(e.ways, w)
		wanted = append(wanted, w.Wanted()...)
	}
	asks := append(projectAsks(p.Disk, locks.Pyproject), pipfileAsks(p.Disk)...)
	for _, dir := range uv.Members(p.Disk) {
		asks = append(asks, projectAsks(p.Disk, path.Join(dir, locks.Pyproject))...)
	}
	e.asks = index.By(asks, func(a ask) string { return a.Name })
	for _, a := range asks {
		wanted = append(wanted, a.Requirement)
	}
	e.readNeeds(wanted)
	return e, nil
}

// readNeeds takes the requirements of installed packages, since few locks have
// them. A package that is installed at another version than is locked has no say.
func (e *examiner) readNeeds(wanted []pep.Requirement) {
	for _, name := range slices.Sorted(maps.Keys(e.locked)) {
		wanted = append(wanted, pep.Requirement{Name: name})
	}
	e.installed.follow(wanted, func(by string, r pep.Requirement, applies pep.Truth) {
		installed := func(entry ecosystems.Entry) bool { return e.installed.Has(entry.Package) }
		current := len(e.locked[by]) == 0 || slices.ContainsFunc(e.locked[by], installed)
		if by != "" && applies == pep.True && current {
			e.needs[r.Name] = append(e.needs[r.Name], ask{Requirement: r, by: by + " " + e.installed.dists[by].Version})
		}
	})
}

func (e *examiner) heldBack(c driver.Claim) *ecosystems.Problem {
	for _, a := range e.asksOf(c) {
		if a.Name == c.Package.Name && !a.allows(c.Package.Version) {
			return diag.New(codes.PyPIPinHoldsBack, "%s asks for %s %s, and the pin holds it at %s",
				a.by, a.Name, a.Specifier, c.Package.Version)
		}
	}
	return nil
}

// asksOf returns the requirements that a claim's pins must satisfy.
func (e *examiner) asksOf(c driver.Claim) (asks []ask) {
	pinned, forProject := false, false
	for _, entry := range c.Entries {
		if entry.Origin == c.Mode.Origin() {
			pinned = true
			forProject = forProject || slices.ContainsFunc(projectLocks(), matcher(entry.File))
		}
	}
	for _, w := range e.ways {
		for _, pin := range pinsIn(w, c) {
			forProject = forProject || w.FromProject
			asks = append(asks, asksBeside(w, pin)...)
		}
	}
	if !pinned {
		return nil
	}
	general := slices.Clone(e.needs[c.Package.Name])
	if forProject {
		general = slices.Concat(e.asks[c.Package.Name], general)
	}
	general = slices.DeleteFunc(general, func(a ask) bool { return a.override && isOurs(a, c) || e.isForOthers(a, c) })
	if slices.ContainsFunc(general, func(a ask) bool { return a.override }) {
		general = slices.DeleteFunc(general, func(a ask) bool { return !a.override })
	}
	return append(asks, general...)
}

// isForOthers reports whether an ask is for another machine, or is met by
// another version that is locked beside the pinned one.
func (e *examiner) isForOthers(a ask, c driver.Claim) bool {
	return e.installed.applies(a.Marker, "") == pep.False && !strings.Contains(a.Marker, "extra") ||
		slices.ContainsFunc(e.locked[a.Name], func(entry ecosystems.Entry) bool {
			return !pep.Same(entry.Package, c.Package) && a.allows(entry.Package.Version)
		})
}

// isOurs reports whether an override was written to pin the package.
func isOurs(a ask, c driver.Claim) bool {
	return pep.Same(pep.Package(a.Name, pep.Exact(a.Specifier)), c.Package) && uv.Overrode(c.Edits, a.Name)
}

func (e *examiner) wiring(c driver.Claim) *ecosystems.Wiring {
	if entries := e.vendored()[strings.ToLower(c.UUID)]; len(entries) > 0 {
		return entries[0].Wiring()
	}
	return &ecosystems.Wiring{}
}

func pinsIn(w way, c driver.Claim) (pins []requirements.Line) {
	for _, l := range w.lines[c.Package.Name] {
		if l.Site.Ours() && pep.Same(l.Site.Package, c.Package) {
			pins = append(pins, l)
		}
	}
	return pins
}

// asksBeside returns what a way, or the input that it is compiled from, asks
// for on the machines where a pin applies.
func asksBeside(w way, pin requirements.Line) (asks []ask) {
	for _, l := range slices.Concat(w.lines[pin.Name], w.inputs[pin.Name]) {
		if pin.Marker == "" || l.Marker == pin.Marker {
			asks = append(asks, ask{Requirement: l.Requirement, by: l.Site.Key})
		}
	}
	return asks
}

// floating doubts a way that leaves the package's version to the installer,
// which may then take the flawed release from the index.
func floating(c driver.Claim, w way) *ecosystems.Problem {
	name := c.Package.Name
	fixed := map[string]bool{} // by marker
	for _, l := range w.lines[name] {
		exact := l.Site.Package.Version != "" || l.URL != ""
		if exact || !pep.Allows(l.Specifier, c.Package.Version) {
			fixed[l.Marker] = true
		}
	}
	remedy := fmt.Sprintf("write %s==%s there, and run `socket-patch fix`", name, c.Package.Version)
	for _, l := range w.lines[name] {
		covered := fixed[""] || fixed[l.Marker] || l.Marker == "" && len(fixed) > 0
		if !l.Constraint && !covered {
			return diag.New(codes.PyPIRequirementNotPinned,
				"%s asks for %s at no exact version, so it may install the unpatched %s",
				l.Site.Key, name, c.Package.Version).Fix("%s", remedy)
		}
	}
	if len(fixed) == 0 && w.reached[name] {
		return diag.New(codes.PyPIRequirementNotPinned,
			"%s does not list %s, which its packages require, so it may install the unpatched %s",
			w.File, name, c.Package.Version).Fix("%s", remedy)
	}
	return nil
}

// leftover finds a line that was added for a package which nothing requires now.
func (e *examiner) leftover(c driver.Claim) *ecosystems.Problem {
	lines := 0
	for _, w := range e.ways {
		for _, pin := range pinsIn(w, c) {
			if !pin.Appended || !w.whole || w.reached[pin.Name] {
				return nil
			}
			lines++
		}
	}
	if lines == 0 || lines < len(c.Entries) || !requirements.Recall(e.wiring(c)).Required {
		return nil
	}
	return diag.New(codes.PyPIPinUnused, "nothing requires %s but the line that vendors it", c.Package.Name)
}

// inForeignLock looks for the release in the text of locks that are not read.
func (e *examiner) inForeignLock(c driver.Claim) *ecosystems.Problem {
	version := strings.ReplaceAll(pep.Canonical(c.Package).Version, ".", "-")
	for _, file := range slices.Sorted(maps.Keys(e.foreign)) {
		if text := e.foreign[file]; strings.Contains(text, c.Package.Name) && strings.Contains(text, version) {
			return diag.New(codes.PyPILockUnread,
				"%s may install the unpatched %s, and is a kind of lock that is not read",
				file, c.Package).Fix("use --mode agent, or take the package out of that file")
		}
	}
	return nil
}
