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

// A Lock is a lockfile. Each edit replaces its sources and specs.
type Lock struct {
	Sources []*Source
	Specs   []*Spec
	// Dependencies are what the Gemfile asked for, and Checksums has a line for each spec.
	Dependencies, Checksums List
	BundledWith             string

	// lines all have their ends, and the first has no BOM. String gives the saved form back.
	lines    []string
	bom, eol string
	unended  bool
}

// A Source is a section that lists gems.
type Source struct {
	Kind     string
	Remotes  []string
	Revision string
	Specs    []*Spec

	start, end int // in lines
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

	start int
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

// A List is a section of sorted lines.
type List struct {
	// Present is false if the lock has no such section.
	Present bool
	// Items have no indent.
	Items []string

	at  []int // the line of each item
	end int
	// byKey has the first item of each key, which keyOf tells.
	byKey map[string]int
	keyOf func(item string) string
}

// Get returns the item of a dependency's name or of a spec's Label, or "".
func (l List) Get(key string) string {
	if i, ok := l.byKey[key]; ok {
		return l.Items[i]
	}
	return ""
}

func (l *List) add(item string, line int) {
	if _, ok := l.byKey[l.keyOf(item)]; !ok {
		l.byKey[l.keyOf(item)] = len(l.Items)
	}
	l.Items = append(l.Items, item)
	l.at = append(l.at, line)
	l.end = line + 1
}

// SHA256 returns the digest that the lock has for a spec, or "".
func (l *Lock) SHA256(s *Spec) string {
	_, digests, _ := strings.Cut(l.Checksums.Get(s.Label()), "sha256=")
	digest, _, _ := strings.Cut(digests, ",")
	return digest
}

// Named returns the specs of one gem.
func (l *Lock) Named(name string) []*Spec {
	return slices.DeleteFunc(slices.Clone(l.Specs), func(s *Spec) bool { return s.Name != name })
}

// Parse passes over the lines that it does not know, as Bundler does.
func Parse(text string) *Lock {
	l := &Lock{eol: splice.EOL(text)}
	if strings.HasPrefix(text, splice.BOM) {
		l.bom = splice.BOM
		text = text[len(l.bom):]
	}
	l.unended = text != "" && !strings.HasSuffix(text, "\n")
	if l.unended {
		text += l.eol
	}
	l.lines = slices.Collect(strings.Lines(text))
	l.index()
	return l
}

// String returns the file in the form in which it was saved.
func (l *Lock) String() string {
	text := l.bom + strings.Join(l.lines, "")
	if l.unended {
		return strings.TrimSuffix(text, l.eol)
	}
	return text
}

func (l *Lock) index() {
	l.Sources = nil
	l.Specs = nil
	l.Dependencies = List{byKey: map[string]int{}, keyOf: func(item string) string {
		return ParseRequirement(item).Name
	}}
	l.Checksums = List{byKey: map[string]int{}, keyOf: func(item string) string {
		return item[:strings.IndexByte(item, ')')+1]
	}}
	lists := map[string]*List{"DEPENDENCIES": &l.Dependencies, "CHECKSUMS": &l.Checksums}
	header := ""
	for i, line := range l.lines {
		line = strings.TrimRight(line, "\r\n")
		item := strings.TrimSpace(line)
		switch isHeader := !strings.HasPrefix(line, " "); {
		case item == "":
		case isHeader:
			header = item
			if isSource(header) {
				l.Sources = append(l.Sources, &Source{Kind: header, start: i, end: i + 1})
			} else if list := lists[header]; list != nil {
				list.Present = true
				list.end = i + 1
			}
		case isSource(header):
			l.addToSource(line, i)
		case lists[header] != nil:
			lists[header].add(item, i)
		case header == "BUNDLED WITH":
			l.BundledWith = item
		}
	}
}

func isSource(header string) bool { return slices.Contains([]string{Gem, Path, Git, Plugin}, header) }

func (l *Lock) addToSource(line string, at int) {
	source := l.Sources[len(l.Sources)-1]
	source.end = at + 1
	item := strings.TrimLeft(line, " ")
	switch len(line) - len(item) {
	case 2:
		if remote, ok := strings.CutPrefix(item, "remote: "); ok {
			source.Remotes = append(source.Remotes, remote)
		} else if revision, ok := strings.CutPrefix(item, "revision: "); ok {
			source.Revision = revision
		}
	case 4:
		if r := ParseRequirement(item); len(r.Ranges) == 1 {
			spec := &Spec{Name: r.Name, Source: source, Lines: []string{line}, start: at}
			spec.Version, spec.Platform, _ = strings.Cut(r.Ranges[0], "-")
			source.Specs = append(source.Specs, spec)
			l.Specs = append(l.Specs, spec)
		}
	case 6:
		if len(source.Specs) == 0 {
			return
		}
		if spec := source.Specs[len(source.Specs)-1]; spec.start+len(spec.Lines) == at {
			spec.Needs = append(spec.Needs, ParseRequirement(item))
			spec.Lines = append(spec.Lines, line)
		}
	}
}
