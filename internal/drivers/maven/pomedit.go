package maven

import (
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
	text, err := xmledit.Add(p.text, section, xmledit.First, lines...)
	if err != nil {
		return err
	}
	return p.set(text)
}

// manage gives every use of an artifact in the module and its heirs this version.
func (p *pom) manage(r release) error {
	return p.add([]string{"dependencyManagement", "dependencies"},
		"<dependency>"+xmledit.AddedMark,
		"\t<groupId>"+r.group+"</groupId>",
		"\t<artifactId>"+r.artifact+"</artifactId>",
		"\t<version>"+r.version+"</version>",
		"</dependency>")
}

func (p *pom) addRepository(repo repository) error {
	return p.add([]string{"repositories"},
		"<repository>",
		"\t<id>"+repo.id()+"</id>",
		"\t<url>"+repo.url+"</url>",
		"\t<releases><enabled>true</enabled><checksumPolicy>fail</checksumPolicy></releases>",
		"\t<snapshots><enabled>false</enabled></snapshots>",
		"</repository>")
}

// setVersion is the edit that replaces a declaration's version, and keeps the space around it.
func (d declaration) setVersion(version string) splice.Edit {
	e := d.Get("version")
	start := e.Close - len(strings.TrimLeft(d.pom.text[e.Open:e.Close], xmledit.Space))
	return splice.Edit{Start: start, End: len(strings.TrimRight(d.pom.text[:e.Close], xmledit.Space)), Text: version}
}

// pin replaces the version. A property keeps its value, since others may use it.
func (d declaration) pin(r, served release) error {
	named := d.in(d.pom)
	edit := d.setVersion(served.version)
	was := d.pom.text[edit.Start:edit.End]
	if named.group != r.group || named.artifact != r.artifact || was != d.version() || strings.Contains(was, "--") {
		return diag.New(codes.VendorLockEntryNotRewritable, "line %d of %s may ask for %s, and cannot be edited safely",
			splice.Line(d.pom.text, d.Start), d.pom.path, r).Fix("write its group, artifact and version out plainly")
	}
	if was == r.version {
		return d.pom.edit(edit)
	}
	end := d.Get("version").End
	return d.pom.edit(edit, splice.Edit{Start: end, End: end, Text: wasMark + was + wasMarkEnd})
}

// unpin gives a declaration the version that it had.
func (d declaration) unpin() error {
	r, _ := d.pinned()
	end := d.Get("version").End
	rest, marked := strings.CutPrefix(strings.TrimLeft(d.pom.text[end:], xmledit.Space), wasMark)
	was, after, closed := strings.Cut(rest, wasMarkEnd)
	if !marked || !closed {
		return d.pom.edit(d.setVersion(r.version))
	}
	return d.pom.edit(d.setVersion(was), splice.Edit{Start: end, End: len(d.pom.text) - len(after)})
}

// A choice says which pins to take out of a pom.
type choice struct {
	version    func(r release, written string) bool
	repository func(uuid string) bool
	// unmarked is set if the reference client added a managed entry, which has no comment of ours.
	unmarked bool
}

func everyPin() choice {
	return choice{version: func(release, string) bool { return true }, repository: func(string) bool { return true }}
}

// strip takes pins out. Each edit moves what follows it, so the pom is read again after each.
func (p *pom) strip(c choice) error {
	for {
		found, err := p.stripOne(c)
		if !found || err != nil {
			return err
		}
	}
}

func (p *pom) stripOne(c choice) (found bool, _ error) {
	for _, d := range p.declarations() {
		r, digits := d.pinned()
		switch {
		case digits == "" || !c.version(r, d.version()):
		case d.Mark(p.text) == xmledit.AddedMark && len(d.Children) == 3:
			return true, p.remove(d.element, false)
		case c.unmarked && d.managed && len(d.Children) == 3:
			return true, p.remove(d.element, true)
		default:
			return true, d.unpin()
		}
	}
	for _, repo := range p.repositories() {
		if c.repository(repo.uuid) {
			// The reference client gives <enabled> a line of its own.
			theirs := !strings.Contains(p.text[repo.Start:repo.End], "<releases><enabled>")
			return true, p.remove(repo.element, theirs)
		}
	}
	return false, nil
}

// remove cuts an element out, with the sections that were made for it. Those of
// the reference client have no mark, so there each that is left empty goes.
func (p *pom) remove(e *element, unmarked bool) error {
	return p.edit(e.Remove(p.text, unmarked))
}
