package lockfile

import (
	"slices"
	"strings"
)

// splice puts lines in place of those from start up to end.
func (l *Lock) splice(start, end int, lines ...string) {
	ended := make([]string, len(lines))
	for i, line := range lines {
		ended[i] = line + l.eol
	}
	l.lines = slices.Replace(l.lines, start, end, ended...)
	l.index()
}

// RemoveSpec takes a spec out of its source, which stays even if it is left empty.
func (l *Lock) RemoveSpec(s *Spec) { l.splice(s.start, s.start+len(s.Lines)) }

// RemoveSource takes out a section, and the blank line after it.
func (l *Lock) RemoveSource(s *Source) {
	end := s.end
	if end < len(l.lines) && strings.TrimSpace(l.lines[end]) == "" {
		end++
	}
	l.splice(s.start, end)
}

// Find returns the source of a kind that has a remote, or nil. For "" it is one with no remote.
func (l *Lock) Find(kind, remote string) *Source {
	for _, s := range l.Sources {
		if s.Kind == kind && (s.Remote() == remote || slices.Contains(s.Remotes, remote)) {
			return s
		}
	}
	return nil
}

// Section returns the lines of a source that has one spec.
func Section(kind, remote string, s *Spec) []string {
	return append([]string{kind, "  remote: " + remote, "  specs:"}, s.Lines...)
}

// AddSpec lists a spec under a source, which it makes if there is none.
func (l *Lock) AddSpec(kind, remote string, s *Spec) {
	source := l.Find(kind, remote)
	if source == nil {
		l.addSource(&Source{Kind: kind, Remotes: []string{remote}}, Section(kind, remote, s))
		return
	}
	at := source.end
	if i := slices.IndexFunc(source.Specs, func(other *Spec) bool { return other.FullName() >= s.FullName() }); i >= 0 {
		if source.Specs[i].FullName() == s.FullName() {
			return
		}
		at = source.Specs[i].start
	}
	l.splice(at, at, s.Lines...)
}

func (l *Lock) addSource(added *Source, lines []string) {
	end := 0
	for _, s := range l.Sources {
		if s.sortKey() > added.sortKey() {
			l.splice(s.start, s.start, append(lines, "")...)
			return
		}
		end = s.end
	}
	if end == 0 {
		l.splice(0, 0, append(lines, "")...)
	} else {
		l.splice(end, end, append([]string{""}, lines...)...)
	}
}

// sortKey orders sources as Bundler does: registries last, and each kind by the words with which it describes one.
func (s *Source) sortKey() string {
	switch s.Kind {
	case Gem:
		return "2" + s.Remote()
	case Path:
		return "1source at `" + s.Remote() + "`"
	}
	return "1" + s.Remote()
}

// Set gives a key another item in one of the lock's lists, or none if item is "".
// It does nothing if the lock lacks the list.
func (l *Lock) Set(list List, key, item string) {
	var lines []string
	if item != "" {
		lines = []string{"  " + item}
	}
	switch i, found := list.byKey[key]; {
	case !list.Present, found && list.Items[i] == item:
	case found:
		l.splice(list.at[i], list.at[i]+1, lines...)
	default:
		at := list.end
		if i := slices.IndexFunc(list.Items, func(other string) bool { return other > item }); i >= 0 {
			at = list.at[i]
		}
		l.splice(at, at, lines...)
	}
}
