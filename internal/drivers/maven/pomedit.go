package maven

import (
	"cmp"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// The comments that show the way back. The first two follow an opening tag, and the third a version.
const (
	addedMark  = "<!-- added by socket-patch -->"
	openedMark = "<!-- opened by socket-patch -->"
	wasMark    = "<!-- socket-patch: was "
	wasMarkEnd = " -->"
)

// markOn returns the comment of ours that begins an element's content, or "".
func (p *pom) markOn(e *element) string {
	for _, mark := range []string{addedMark, openedMark} {
		if strings.HasPrefix(strings.TrimLeft(p.text[e.open:e.close], whitespace), mark) {
			return mark
		}
	}
	return ""
}

// afterMark returns the offset of an element's content, past our comment.
func (p *pom) afterMark(e *element) int {
	mark := p.markOn(e)
	return e.open + strings.Index(p.text[e.open:], mark) + len(mark)
}

// layOut indents lines, in which a tab stands for one level, as children of an element.
func (p *pom) layOut(parent *element, lines ...string) string {
	level := "  "
	if len(p.root.children) > 0 {
		level = cmp.Or(strings.TrimPrefix(p.root.children[0].indent(p.text), p.root.indent(p.text)), level)
	}
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(splice.EOL(p.text) + parent.indent(p.text) + level + strings.ReplaceAll(line, "\t", level))
	}
	return out.String()
}

// add puts lines first in a section of the project, which it creates if need be.
func (p *pom) add(section []string, lines ...string) error {
	for depth, name := range section {
		parent := p.root.get(section[:depth]...)
		var err error
		switch e := parent.get(name); {
		case e == nil:
			at := len(strings.TrimRight(p.text[:parent.close], whitespace))
			created := p.layOut(parent, "<"+name+">"+addedMark, "</"+name+">")
			err = p.edit(splice.Edit{Start: at, End: at, Text: created})
		case e.open == e.end:
			opened := ">" + openedMark + p.layOut(parent, "</"+name+">")
			err = p.edit(splice.Edit{Start: e.end - len("/>"), End: e.end, Text: opened})
		}
		if err != nil {
			return err
		}
	}
	e := p.root.get(section...)
	at := p.afterMark(e)
	return p.edit(splice.Edit{Start: at, End: at, Text: p.layOut(e, lines...)})
}

// manage gives every use of an artifact in the module and its heirs this version.
func (p *pom) manage(r release) error {
	return p.add([]string{"dependencyManagement", "dependencies"},
		"<dependency>"+addedMark,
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
	e := d.get("version")
	start := e.close - len(strings.TrimLeft(d.pom.text[e.open:e.close], whitespace))
	return splice.Edit{Start: start, End: len(strings.TrimRight(d.pom.text[:e.close], whitespace)), Text: version}
}

// pin replaces the version. A property keeps its value, since others may use it.
func (d declaration) pin(r, served release) error {
	named := d.in(d.pom)
	edit := d.setVersion(served.version)
	was := d.pom.text[edit.Start:edit.End]
	if named.group != r.group || named.artifact != r.artifact || was != d.version() || strings.Contains(was, "--") {
		return diag.New(codes.VendorLockEntryNotRewritable, "line %d of %s may ask for %s, and cannot be edited safely",
			splice.Line(d.pom.text, d.start), d.pom.path, r).Fix("write its group, artifact and version out plainly")
	}
	if was == r.version {
		return d.pom.edit(edit)
	}
	end := d.get("version").end
	return d.pom.edit(edit, splice.Edit{Start: end, End: end, Text: wasMark + was + wasMarkEnd})
}

// unpin gives a declaration the version that it had.
func (d declaration) unpin() error {
	r, _ := d.pinned()
	end := d.get("version").end
	rest, marked := strings.CutPrefix(strings.TrimLeft(d.pom.text[end:], whitespace), wasMark)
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
		case p.markOn(d.element) == addedMark && len(d.children) == 3:
			return true, p.remove(d.element, false)
		case c.unmarked && d.managed && len(d.children) == 3:
			return true, p.remove(d.element, true)
		default:
			return true, d.unpin()
		}
	}
	for _, repo := range p.repositories() {
		if c.repository(repo.uuid) {
			// The reference client gives <enabled> a line of its own.
			theirs := !strings.Contains(p.text[repo.start:repo.end], "<releases><enabled>")
			return true, p.remove(repo.element, theirs)
		}
	}
	return false, nil
}

// remove cuts an element out, with the sections that were made for it. Those of
// the reference client have no mark, so there each that is left empty goes.
func (p *pom) remove(e *element, unmarked bool) error {
	for ; e.parent != p.root; e = e.parent {
		section := e.parent
		if strings.Trim(p.text[p.afterMark(section):e.start]+p.text[e.end:section.close], whitespace) != "" {
			break
		}
		mark := p.markOn(section)
		if mark == openedMark {
			return p.edit(splice.Edit{Start: section.open - len(">"), End: section.end, Text: "/>"})
		}
		if mark == "" && !unmarked {
			break
		}
	}
	return p.edit(e.cut(p.text))
}
