package gemfile

import (
	"slices"
	"strings"
)

// declaration reads a call, given the indexes of its first token and of the
// method's name. It returns nil if the gem's name is computed.
func (p *parser) declaration(first, method int, around, open []*block) *Declaration {
	c := readCall(p.tokens[method:])
	if c.firstText() == "" {
		return nil
	}
	name := c.arguments[0]
	d := &Declaration{
		Name: c.firstText(), quote: p.text[name.start : name.start+1],
		requirements: span{start: name.end, end: name.end},
	}
	if p.statement == first && c.after.kind == lineEnd {
		d.lines = p.wholeLines(p.tokens[first].start, c.after.start)
	} else {
		d.Awkward = "shares its line with a condition or with other code"
		d.Sometimes = true
	}
	d.within = slices.Concat(around, open[:min(len(open), maxNesting)])
	for _, b := range d.within {
		d.enter(b)
	}
	for n, a := range c.arguments[1:] {
		d.take(a, c.arguments[n].end)
	}
	switch {
	case d.Awkward != "":
	case d.beginsAtBlock():
		d.Added = d.source.added
	default:
		d.Added = isMark(p.lineBefore(d.lines.start), openingMark)
	}
	return d
}

// enter applies a block in which the declaration stands.
func (d *Declaration) enter(b *block) {
	switch b.name {
	case "source":
		d.Source = b.firstText()
		d.source = b
	case "group":
		for _, a := range b.arguments {
			if a.key == "" {
				d.addGroups(a)
			} else {
				d.Sometimes = true
			}
		}
	case "platform", "platforms", "install_if":
		d.Sometimes = true
	case "git", "github", "path":
		d.OwnSource = b.name
	default:
		d.Awkward = "stands under a condition, or in a loop or a method"
		d.Sometimes = true
	}
}

// take applies an argument. The one before it ends at from.
func (d *Declaration) take(a argument, from int) {
	switch a.key {
	case "":
		requirements, literal := a.names()
		d.Requirements = append(d.Requirements, requirements...)
		d.requirements.end = a.end
		if !literal {
			d.Computed = true
			d.Awkward = "has arguments that only Ruby can work out"
		}
	case "path":
		d.Path, _ = a.text()
		d.path = span{start: from, end: a.end}
		d.OwnSource = a.key
	case "git", "github", "gist", "bitbucket", "gitlab", "source":
		d.OwnSource = a.key
	case "group", "groups":
		d.addGroups(a)
	case "platform", "platforms", "install_if":
		d.Sometimes = true
	}
}

func (d *Declaration) addGroups(a argument) {
	names, literal := a.names()
	d.Groups = append(d.Groups, names...)
	d.Sometimes = d.Sometimes || !literal
}

// beginsAtBlock reports whether a pinned declaration begins at its source block, as it does unless it has a path.
func (d *Declaration) beginsAtBlock() bool {
	return d.Path == "" && d.source != nil && d.source.header != (span{})
}

// outer returns the lines of a pinned declaration, with its source block.
func (d *Declaration) outer() span {
	if !d.beginsAtBlock() {
		return d.lines
	}
	return span{start: d.source.header.start, end: d.source.footer.end}
}

// lineBefore returns the line that ends at offset start.
func (f *File) lineBefore(start int) string {
	before := f.text[:max(0, start-1)]
	return f.text[strings.LastIndexByte(before, '\n')+1 : start]
}

// The comments around a declaration that we added. MODE stands for a word of marked.
const (
	openingMark = "# >>> socket-patch MODE (managed) >>>"
	closingMark = "# <<< socket-patch MODE (managed) <<<"
)

func marked(mark, mode string) string { return strings.Replace(mark, "MODE", mode, 1) }

func isMark(line, mark string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") && (line == marked(mark, "vendor") || line == marked(mark, "hosted"))
}
