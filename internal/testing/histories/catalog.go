package histories

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Range is a version, which accepts only itself, or a version after ^, which accepts later ones of that major too.
type Range string

// Min is the lowest version that the range accepts.
func (r Range) Min() string { return strings.TrimPrefix(string(r), "^") }

// IsExact reports whether the range accepts one version.
func (r Range) IsExact() bool { return !strings.HasPrefix(string(r), "^") }

// Asks is what a project or a release depends on, by name.
type Asks map[string]Range

// Names returns the names in order.
func (a Asks) Names() []string { return slices.Sorted(maps.Keys(a)) }

// A Selection is how a package manager chooses versions.
type Selection int

const (
	// Nested gives each dependent a version of its own if it must.
	Nested Selection = iota
	// Single finds one version that all dependents accept, or fails.
	Single
	// Minimal takes every range as a lower bound, as Go does.
	Minimal
	// Nearest takes the project's version, or else that of the first dependent by name, as Maven does. Histories keep
	// to projects in which that is no lower than any dependent's, so that a lower one shows a pin at fault.
	Nearest
)

// accepts compares versions as text, since each number in the catalog has one digit.
func (s Selection) accepts(r Range, version string) bool {
	switch {
	case r == "":
		return true
	case s == Minimal, s == Nearest:
		return version >= r.Min()
	case r.IsExact():
		return version == r.Min()
	}
	return version >= r.Min() && version[0] == r.Min()[0]
}

// canSatisfy reports whether some choice of versions gives a project what it asks for.
func (s Selection) canSatisfy(asks Asks) bool {
	if s == Nearest {
		return nearestSuits(asks)
	}
	return s != Single || canChoose([]Asks{asks}, nil)
}

// nearestSuits looks one level down, which is as deep as the catalog goes.
func nearestSuits(asks Asks) bool {
	chosen := maps.Clone(asks)
	for _, dependent := range asks.Names() {
		for name, wanted := range releaseOf(dependent + "@" + asks[dependent].Min()).Needs {
			chosen[name] = cmp.Or(chosen[name], wanted)
			if !Nearest.accepts(wanted, chosen[name].Min()) {
				return false
			}
		}
	}
	return true
}

// canChoose tries each release of the first package that is asked for and not yet chosen.
func canChoose(askers []Asks, chosen []Release) bool {
	open := ""
	for _, asks := range askers {
		for _, name := range asks.Names() {
			i := slices.IndexFunc(chosen, func(r Release) bool { return r.Name == name })
			if i < 0 {
				open = name
			} else if !Single.accepts(asks[name], chosen[i].Version) {
				return false
			}
		}
	}
	return open == "" || slices.ContainsFunc(catalog(), func(r Release) bool {
		return r.Name == open && canChoose(append(slices.Clip(askers), r.Needs), append(slices.Clip(chosen), r))
	})
}

// The states that a package reports when it is loaded.
const (
	flawed  = "flawed"
	patched = "patched"
	sound   = "sound"
)

// A Release is one version of a package in the registry.
type Release struct {
	Name, Version string
	Needs         Asks

	state   string
	offered bool   // the patch service has a patch for it
	heading string // changes the flawed file, far from the flaw
}

// ID is NAME@VERSION.
func (r Release) ID() string { return r.Name + "@" + r.Version }

// isEarly reports whether the release was out when the starting projects were locked.
func (r Release) isEarly() bool { return r.Version <= "1.0.0" }

// Flaw returns the text that patches change, given a language's comment mark and a statement with %q for the state.
func (r Release) Flaw(comment, statement string) string {
	text := fmt.Sprintln(comment, "the state of", r.Name+r.heading)
	for line := range 8 {
		text += fmt.Sprintln(comment, "line", line)
	}
	return text + fmt.Sprintf(statement, r.state) + "\n"
}

// ownPackage is the one that users patch themselves.
const ownPackage = "twig"

func catalog() []Release {
	return []Release{
		{Name: "leaf", Version: "0.9.0", state: sound},
		{Name: "leaf", Version: "1.0.0", state: flawed, offered: true},
		{Name: "leaf", Version: "1.0.1", state: flawed},
		{Name: "leaf", Version: "1.1.0", state: sound},
		{Name: "mid", Version: "1.0.0", state: flawed, offered: true, Needs: Asks{"leaf": "^1.0.0"}},
		{Name: "mid", Version: "1.1.0", state: sound, Needs: Asks{"leaf": "^1.1.0"}},
		{Name: "fussy", Version: "1.0.0", state: sound, Needs: Asks{"leaf": "1.0.0", ownPackage: "^1.0.0"}},
		{Name: "old", Version: "1.0.0", state: sound, Needs: Asks{"leaf": "^0.9.0"}},
		{Name: ownPackage, Version: "1.0.0", state: flawed},
		{Name: ownPackage, Version: "1.0.1", state: flawed},
		{Name: ownPackage, Version: "1.1.0", state: flawed, heading: ", reworded"},
	}
}

func releaseOf(id string) Release {
	all := catalog()
	if i := slices.IndexFunc(all, func(r Release) bool { return r.ID() == id }); i >= 0 {
		return all[i]
	}
	return Release{}
}

// starts are the projects that histories begin with.
func starts() map[string]Asks {
	return map[string]Asks{
		"direct":   {"leaf": "^1.0.0", ownPackage: "^1.0.0"},
		"exact":    {"leaf": "1.0.0", "mid": "1.0.0", ownPackage: "1.0.0"},
		"indirect": {"mid": "^1.0.0", ownPackage: "^1.0.0"},
		"shared":   {"leaf": "^1.0.0", "mid": "^1.0.0", "fussy": "^1.0.0"},
	}
}
