package gemspec

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Spec is what an install needs of a gem's specification.
type Spec struct {
	Name         string
	Version      version
	Platform     string
	Summary      string
	Authors      list
	Licenses     list
	RequirePaths list `yaml:"require_paths"`
	Bindir       string
	Executables  list
	Extensions   list
	Metadata     map[string]string
	Ruby         Requirement `yaml:"required_ruby_version"`
	RubyGems     Requirement `yaml:"required_rubygems_version"`
	Dependencies []Dependency
}

// A Dependency is another gem that this one needs.
type Dependency struct {
	Name, Type  string
	Requirement Requirement
	// OldRequirement stands in for Requirement in the oldest gems.
	OldRequirement Requirement `yaml:"version_requirements"`
}

type version struct{ Version string }

// A list may be written as its one item.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = list{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// A Requirement has ranges such as "~> 1.2".
type Requirement []string

// UnmarshalYAML reads RubyGems' pairs of an operator and a version.
func (r *Requirement) UnmarshalYAML(node *yaml.Node) error {
	var written struct{ Requirements [][2]yaml.Node }
	if err := node.Decode(&written); err != nil {
		return err
	}
	for _, pair := range written.Requirements {
		var operator string
		var bound version
		if err := cmp.Or(pair[0].Decode(&operator), pair[1].Decode(&bound)); err != nil {
			return err
		}
		*r = append(*r, operator+" "+bound.Version)
	}
	return nil
}

func isYAML(metadata []byte) bool { return bytes.HasPrefix(metadata, []byte("---")) }

// Parse reads an archive's metadata. It keeps only the dependencies that an install needs.
func Parse(metadata []byte) (*Spec, error) {
	// Ruby marks bytes that are not UTF-8 with a tag of its own, for which YAML has a standard one.
	metadata = bytes.ReplaceAll(metadata, []byte(" !binary |"), []byte(" !!binary |"))
	var s Spec
	if err := yaml.Unmarshal(metadata, &s); err != nil {
		return nil, err
	}
	s.Dependencies = slices.DeleteFunc(s.Dependencies, func(d Dependency) bool { return d.Type == ":development" })
	for i, d := range s.Dependencies {
		if d.Requirement == nil {
			s.Dependencies[i].Requirement = d.OldRequirement
		}
	}
	return &s, nil
}

// Stub returns a gemspec that needs no other file and runs no program, unlike
// the one that a gem's authors build it from.
func Stub(metadata []byte) ([]byte, error) {
	if !isYAML(metadata) {
		return metadata, nil
	}
	s, err := Parse(metadata)
	if err != nil {
		return nil, err
	}
	out := []byte("# encoding: utf-8\n# Written by socket-patch from the published gem's specification.\n" +
		"Gem::Specification.new do |s|\n")
	one := func(name, value string) {
		if value != "" {
			out = fmt.Appendf(out, "  s.%s = %s\n", name, quote(value))
		}
	}
	several := func(name string, values []string) {
		if len(values) > 0 {
			out = fmt.Appendf(out, "  s.%s = [%s]\n", name, quote(values...))
		}
	}
	one("name", s.Name)
	one("version", s.Version.Version)
	if s.Platform != "ruby" {
		one("platform", s.Platform)
	}
	// Bundler refuses a directory whose gemspec lacks either of these.
	one("summary", cmp.Or(s.Summary, s.Name))
	authors := slices.DeleteFunc(s.Authors, func(author string) bool { return author == "" })
	if len(authors) == 0 {
		authors = list{"unknown"}
	}
	several("authors", authors)
	several("licenses", s.Licenses)
	several("require_paths", s.RequirePaths)
	one("bindir", s.Bindir)
	several("executables", s.Executables)
	several("extensions", s.Extensions)
	several("required_ruby_version", s.Ruby)
	several("required_rubygems_version", s.RubyGems)
	for _, key := range slices.Sorted(maps.Keys(s.Metadata)) {
		// Tools find their plugins by this table. Bundler would check the form of its links.
		if !strings.HasSuffix(key, "_uri") {
			one("metadata["+quote(key)+"]", s.Metadata[key])
		}
	}
	for _, d := range s.Dependencies {
		out = fmt.Appendf(out, "  s.add_dependency %s\n", quote(append([]string{d.Name}, d.Requirement...)...))
	}
	return append(out, "end\n"...), nil
}

// quote writes Ruby strings of one line each, in which nothing is evaluated.
func quote(values ...string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "#", `\#`, "\n", `\n`, "\r", `\r`, "\x00", `\u0000`)
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = `"` + escape.Replace(strings.ToValidUTF8(value, "?")) + `"`
	}
	return strings.Join(quoted, ", ")
}

// Sets reports whether a gemspec, as Stub or RubyGems writes it, gives an attribute a value.
func Sets(stub []byte, attribute string) bool {
	return regexp.MustCompile(`(?m)^\s*\w+\.` + attribute + `\s*=\s*\[?["'%]`).Match(stub)
}
