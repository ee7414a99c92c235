package maven

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

// wasMark and wasMarkEnd enclose the comment that keeps a version for the way back.
const (
	wasMark    = "<!-- socket-patch: was "
	wasMarkEnd = " -->"
)

// add puts lines first in a section of the project, which it creates if need be.
func (p *pom) add(section []string, lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	text, err := xmledit.Add(p.text, section, xmledit.First, lines...)
	if err != nil {
		return err
	}
	return p.set(text)
}

// manage gives every use of each artifact in the module and its heirs this version.
func (p *pom) manage(releases ...release) error {
	var lines []string
	for _, r := range slices.Backward(releases) { // as if each were put first in its turn
		lines = append(lines,
			"<dependency>"+xmledit.AddedMark,
			"\t<groupId>"+r.group+"</groupId>",
			"\t<artifactId>"+r.artifact+"</artifactId>",
			"\t<version>"+r.version+"</version>",
			"</dependency>")
	}
	return p.add([]string{"dependencyManagement", "dependencies"}, lines...)
}

func (p *pom) addRepositories(repos ...repository) error {
	var lines []string
	for _, repo := range slices.Backward(repos) {
		lines = append(lines,
			"<repository>",
			"\t<id>"+repo.id()+"</id>",
			"\t<url>"+repo.url+"</url>",
			"\t<releases><enabled>true</enabled><checksumPolicy>fail</checksumPolicy></releases>",
			"\t<snapshots><enabled>false</enabled></snapshots>",
			"</repository>")
	}
	return p.add([]string{"repositories"}, lines...)
}

// setVersion is the edit that replaces a declaration's version, and keeps the space around it.
func (d declaration) setVersion(version string) splice.Edit {
	e := d.Get("version")
	start := e.Close - len(strings.TrimLeft(d.pom.text[e.Open:e.Close], xmledit.Space))
	return splice.Edit{Start: start, End: len(strings.TrimRight(d.pom.text[:e.Close], xmledit.Space)), Text: version}
}

// pin returns the edits that replace the version. A property keeps its value, since others may use it.
func (d declaration) pin(r, served release) ([]splice.Edit, error) {
	named := d.in(d.pom)
	edit := d.setVersion(served.version)
	was := d.pom.text[edit.Start:edit.End]
	if named.group != r.group || named.artifact != r.artifact || was != d.version() || strings.Contains(was, "--") {
		return nil, diag.New(codes.VendorLockEntryNotRewritable,
			"line %d of %s may ask for %s, and cannot be edited safely",
			splice.Line(d.pom.text, d.Start), d.pom.path, r).Fix("write its group, artifact and version out plainly")
	}
	if was == r.version {
		return []splice.Edit{edit}, nil
	}
	end := d.Get("version").End
	return []splice.Edit{edit, {Start: end, End: end, Text: wasMark + was + wasMarkEnd}}, nil
}

// unpin returns the edits that give a declaration the version that it had.
func (d declaration) unpin() []splice.Edit {
	r, _ := d.pinned()
	end := d.Get("version").End
	rest, marked := strings.CutPrefix(strings.TrimLeft(d.pom.text[end:], xmledit.Space), wasMark)
	was, after, closed := strings.Cut(rest, wasMarkEnd)
	if !marked || !closed {
		return []splice.Edit{d.setVersion(r.version)}
	}
	return []splice.Edit{d.setVersion(was), {Start: end, End: len(d.pom.text) - len(after)}}
}

// A choice says which pins to take out of a pom.
type choice struct {
	version    func(r release, written string) bool
	repository func(uuid string) bool
	// unmarked has the releases for which the reference client added a managed entry, with no comment of ours.
	unmarked map[release]bool
}

func everyPin() choice {
	return choice{version: func(release, string) bool { return true }, repository: func(string) bool { return true }}
}

// strip takes pins out. Whether a section goes too shows only once a single element is
// left to cut from it, so one of each section waits for a pass of its own.
func (p *pom) strip(c choice) error {
	for {
		edits, removals := p.pinsIn(c)
		if len(edits)+len(removals) == 0 {
			return nil
		}
		waits := map[*element]bool{}
		for _, e := range removals {
			if waits[e.Parent] {
				edits = append(edits, e.Cut(p.text))
			}
			waits[e.Parent] = true
		}
		if len(edits) == 0 {
			edits = append(edits, removals[0].Remove(p.text, removals[0].unmarked))
		}
		if err := p.edit(edits...); err != nil {
			return err
		}
	}
}

// A removal is an element to cut out. The reference client does not mark the sections
// that it makes, so with one of its elements goes each that is left empty.
type removal struct {
	*element
	unmarked bool
}

// pinsIn returns the edits that restore versions, and the elements that pins have added.
func (p *pom) pinsIn(c choice) (edits []splice.Edit, removals []removal) {
	for _, d := range p.index().declarations {
		r, digits := d.pinned()
		switch {
		case digits == "" || !c.version(r, d.version()):
		case d.Mark(p.text) == xmledit.AddedMark && len(d.Children) == 3:
			removals = append(removals, removal{element: d.element})
		case c.unmarked[r] && d.managed && len(d.Children) == 3:
			removals = append(removals, removal{element: d.element, unmarked: true})
		default:
			edits = append(edits, d.unpin()...)
		}
	}
	for _, repo := range p.index().repositories {
		if c.repository(repo.uuid) {
			// The reference client gives <enabled> a line of its own.
			theirs := !strings.Contains(p.text[repo.Start:repo.End], "<releases><enabled>")
			removals = append(removals, removal{element: repo.element, unmarked: theirs})
		}
	}
	return edits, removals
}
