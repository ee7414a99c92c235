package lockfile

import "slices"

// An address is what Find looks for.
type address struct{ kind, remote string }

// Find returns the source of a kind that has a remote, or nil. For "" it is one with no remote.
func (l *Lock) Find(kind, remote string) *Source {
	if found := l.byAddress[address{kind, remote}]; len(found) > 0 {
		return found[0]
	}
	return nil
}

// Specs returns those of all sources, in the order of the file.
func (l *Lock) Specs() (specs []*Spec) {
	for _, source := range l.Sources {
		specs = append(specs, source.Specs...)
	}
	return specs
}

// Named returns the specs of one gem, in the order of the file.
func (l *Lock) Named(name string) []*Spec { return slices.Clone(l.byName[name]) }

// Dependents returns a gem's name and those of the gems that need it, directly or
// through others. With everywhere, a need counts only if no platform decides it.
func (l *Lock) Dependents(name string, everywhere bool) map[string]bool {
	forPlatform := func(s *Spec) bool { return s.Platform != "" }
	found := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for s := range l.neededBy[queue[0]] {
			if !found[s.Name] && (!everywhere || !slices.ContainsFunc(l.byName[s.Name], forPlatform)) {
				found[s.Name] = true
				queue = append(queue, s.Name)
			}
		}
	}
	return found
}

func (s *Source) addresses() []address {
	if len(s.Remotes) == 0 {
		return []address{{s.Kind, ""}}
	}
	var all []address
	for _, remote := range s.Remotes {
		all = append(all, address{s.Kind, remote})
	}
	return all
}

func (l *Lock) indexSource(s *Source) {
	for _, a := range s.addresses() {
		l.byAddress[a] = append(l.byAddress[a], s)
	}
	for _, spec := range s.Specs {
		l.indexSpec(spec)
	}
}

func (l *Lock) forgetSource(s *Source) {
	for _, a := range s.addresses() {
		l.byAddress[a] = without(l.byAddress[a], s)
	}
	for _, spec := range s.Specs {
		l.forgetSpec(spec)
	}
}

func (l *Lock) indexSpec(s *Spec) {
	l.byName[s.Name] = append(l.byName[s.Name], s)
	for _, need := range s.Needs {
		if l.neededBy[need.Name] == nil {
			l.neededBy[need.Name] = map[*Spec]bool{}
		}
		l.neededBy[need.Name][s] = true
	}
}

func (l *Lock) forgetSpec(s *Spec) {
	l.byName[s.Name] = without(l.byName[s.Name], s)
	for _, need := range s.Needs {
		delete(l.neededBy[need.Name], s)
	}
}

func without[E comparable](all []E, gone E) []E {
	return slices.DeleteFunc(all, func(e E) bool { return e == gone })
}
