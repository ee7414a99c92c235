// Package lockfile reads and edits Gemfile.lock. An edit moves or replaces whole
// lines, and puts a new one where Bundler would, so that the next install
// leaves the file alone.
package lockfile

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// The headers of the sections that list gems.
const (
	Gem    = "GEM"
	Path   = "PATH"
	Git    = "GIT"
	Plugin = "PLUGIN SOURCE"
)

// A Lock is a lockfile. An edit changes its sources, lists and indexes in place.
type Lock struct {
	Sources []*Source
	// Dependencies are what the Gemfile asked for, and Checksums has a line for each spec.
	Dependencies, Checksums *List
	BundledWith             string

	order     order[*Source]
	byAddress map[address][]*Source
	byName    map[string][]*Spec
	neededBy  map[string]map[*Spec]bool

	// top has no text, and comes before the first line and after the last. That
	// first has no BOM, and the last has an end. String gives the saved form back.
	top      *line
	bom, eol string
	unended  bool
}

// A Source is a section that lists gems.
type Source struct {
	Kind     string
	Remotes  []string
	Revision string
	Specs    []*Spec

	order       order[*Spec]
	first, last *line
}

// Remote returns the first of the remotes, or "".
func (s *Source) Remote() string {
	if len(s.Remotes) == 0 {
		return ""
	}
	return s.Remotes[0]
}

// A Spec is one locked gem, for one platform or, if that is "", for all.
type Spec struct {
	Name, Version, Platform string
	Needs                   []Requirement
	Source                  *Source
	// Lines are its text, without their ends.
	Lines []string

	first, last *line
}

// FullName is the name of the gem's directory, and of its archive less ".gem".
func (s *Spec) FullName() string { return s.Name + "-" + s.fullVersion() }

// Label is how the lock names the spec: "NAME (VERSION)".
func (s *Spec) Label() string { return s.Name + " (" + s.fullVersion() + ")" }

func (s *Spec) fullVersion() string { return strings.TrimSuffix(s.Version+"-"+s.Platform, "-") }

// A Requirement is a line such as "rack (~> 2.0, >= 2.0.9)".
type Requirement struct {
	Name   string
	Ranges []string
	// OwnSource is the "!" of a dependency that does not come from the default source.
	OwnSource bool
}

// ParseRequirement reads such a line.
func ParseRequirement(line string) (r Requirement) {
	line, r.OwnSource = strings.CutSuffix(strings.TrimSpace(line), "!")
	name, ranges, found := strings.Cut(line, " (")
	r.Name = name
	if found {
		r.Ranges = strings.Split(strings.TrimSuffix(ranges, ")"), ", ")
	}
	return r
}

func (r Requirement) String() string {
	line := r.Name
	if len(r.Ranges) > 0 {
		line += " (" + strings.Join(r.Ranges, ", ") + ")"
	}
	if r.OwnSource {
		line += "!"
	}
	return line
}

// SHA256 returns the digest that the lock has for a spec, or "".
func (l *Lock) SHA256(s *Spec) string {
	_, digests, _ := strings.Cut(l.Checksums.Get(s.Label()), "sha256=")
	digest, _, _ := strings.Cut(digests, ",")
	return digest
}

// Parse passes over the lines that it does not know, as Bundler does.
func Parse(text string) *Lock {
	l := &Lock{
		Dependencies: newList(func(text string) string { return ParseRequirement(text).Name }),
		Checksums:    newList(func(text string) string { return text[:strings.IndexByte(text, ')')+1] }),
		byAddress:    map[address][]*Source{},
		byName:       map[string][]*Spec{},
		neededBy:     map[string]map[*Spec]bool{},
		top:          &line{},
		eol:          splice.EOL(text),
	}
	l.top.prev = l.top
	l.top.next = l.top
	if strings.HasPrefix(text, splice.BOM) {
		l.bom = splice.BOM
		text = text[len(l.bom):]
	}
	l.unended = text != "" && !strings.HasSuffix(text, "\n")
	if l.unended {
		text += l.eol
	}
	for _, source := range l.readSections(text) {
		l.Sources = l.order.insert(l.Sources, len(l.Sources), source)
		l.indexSource(source)
	}
	return l
}

// String returns the file in the form in which it was saved.
func (l *Lock) String() string {
	var text strings.Builder
	text.WriteString(l.bom)
	for at := l.top.next; at != l.top; at = at.next {
		text.WriteString(at.text)
	}
	if l.unended {
		return strings.TrimSuffix(text.String(), l.eol)
	}
	return text.String()
}

// readSections takes in the lines and fills the lists. It returns the sources.
func (l *Lock) readSections(text string) (sources []*Source) {
	lists := map[string]*List{"DEPENDENCIES": l.Dependencies, "CHECKSUMS": l.Checksums}
	header := ""
	for text := range strings.Lines(text) {
		at := l.top.prev.insertAfter(text)
		switch isHeader := !strings.HasPrefix(text, " "); {
		case at.isBlank():
		case isHeader:
			header = strings.TrimSpace(text)
			if isSource(header) {
				sources = append(sources, &Source{Kind: header, first: at, last: at})
			} else if list := lists[header]; list != nil {
				list.Present = true
				list.last = at
			}
		case isSource(header):
			sources[len(sources)-1].read(at)
		case lists[header] != nil:
			lists[header].add(len(lists[header].items), at)
		case header == "BUNDLED WITH":
			l.BundledWith = strings.TrimSpace(text)
		}
	}
	return sources
}

func isSource(header string) bool { return slices.Contains([]string{Gem, Path, Git, Plugin}, header) }

// read takes in the next line of a source.
func (s *Source) read(at *line) {
	s.last = at
	text := strings.TrimRight(at.text, "\r\n")
	item := strings.TrimLeft(text, " ")
	switch len(text) - len(item) {
	case 2:
		if remote, ok := strings.CutPrefix(item, "remote: "); ok {
			s.Remotes = append(s.Remotes, remote)
		} else if revision, ok := strings.CutPrefix(item, "revision: "); ok {
			s.Revision = revision
		}
	case 4:
		if r := ParseRequirement(item); len(r.Ranges) == 1 {
			spec := &Spec{Name: r.Name, Source: s, Lines: []string{text}, first: at, last: at}
			spec.Version, spec.Platform, _ = strings.Cut(r.Ranges[0], "-")
			s.Specs = s.order.insert(s.Specs, len(s.Specs), spec)
		}
	case 6:
		if len(s.Specs) == 0 {
			return
		}
		if spec := s.Specs[len(s.Specs)-1]; spec.last == at.prev {
			spec.Needs = append(spec.Needs, ParseRequirement(item))
			spec.Lines = append(spec.Lines, text)
			spec.last = at
		}
	}
}
