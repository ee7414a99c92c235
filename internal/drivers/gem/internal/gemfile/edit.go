package gemfile

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
)

// A Target is where a gem is to come from: a Path or the address of an Index.
// The caller has checked that each can stand between quotes as it is.
type Target struct{ Version, Path, Index string }

const indent = "  "

// cut returns a span's text with LF for its line ends.
func (f *File) cut(start, end int) string { return unix(f.text[start:end]) }

func unix(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Pin points a declaration at a target, and returns its text before and after.
func (f *File) Pin(d *Declaration, t Target) (original, pinned string) {
	d = f.locate(d, func(d *Declaration) span { return d.lines })
	quoted := func(text string) string { return d.quote + text + d.quote }
	arguments := ", " + quoted(t.Version)
	if t.Path != "" {
		arguments += ", path: " + quoted(t.Path)
	}
	original = f.cut(d.lines.start, d.lines.end)
	pinned = f.cut(d.lines.start, d.requirements.start) + arguments + f.cut(d.requirements.end, d.lines.end)
	if t.Index != "" {
		pinned = inSourceBlock(pinned, t.Index)
	}
	f.replace(d, d.lines, pinned)
	return original, pinned
}

func inSourceBlock(lines, index string) string {
	margin := lines[:len(lines)-len(strings.TrimLeft(lines, " \t"))]
	inside := indent + strings.ReplaceAll(lines, "\n", "\n"+indent)
	return margin + `source "` + index + `" do` + "\n" + inside + "\n" + margin + "end"
}

// An Addition declares a gem that the Gemfile did not name.
type Addition struct {
	Name                 string
	Requirements, Groups []string
	// Required lets Bundler.require load it.
	Required bool
}

// Add appends a pinned declaration between our marks, and returns the new lines.
func (f *File) Add(a Addition, t Target) string {
	line := `gem "` + strings.Join(append([]string{a.Name}, a.Requirements...), `", "`) + `"`
	if t.Path != "" {
		line += `, path: "` + t.Path + `"`
	}
	if len(a.Groups) > 0 {
		line += ", group: [:" + strings.Join(a.Groups, ", :") + "]"
	}
	if !a.Required {
		line += ", require: false"
	}
	mode := "vendor"
	if t.Index != "" {
		mode = "hosted"
		line = inSourceBlock(line, t.Index)
	}
	text := marked(openingMark, mode) + "\n" + line + "\n" + marked(closingMark, mode)
	f.Append(text)
	return text + "\n"
}

// CanUnpin reports whether a pinned declaration, and the source block that pins it, have lines of their own.
func (d *Declaration) CanUnpin() bool {
	if d.lines == (span{}) {
		return false
	}
	return d.Path != "" || d.source != nil && d.source.header != (span{}) && d.source.footer != (span{})
}

// whole returns a pinned declaration's lines with our marks, if it has any.
func (f *File) whole(d *Declaration) span {
	s := d.outer()
	if !d.Added {
		return s
	}
	s.start -= len(f.lineBefore(s.start))
	next := f.nextLine(s.end)
	if line, _, _ := strings.Cut(f.text[next:], "\n"); isMark(line, closingMark) {
		s.end = f.wholeLines(next, next+1).end
	}
	return s
}

func (f *File) nextLine(from int) int { return from + strings.IndexByte(f.text[from:], '\n') + 1 }

// Pinned returns the text of a declaration that CanUnpin, with its source block and our marks.
func (f *File) Pinned(d *Declaration) string {
	d = f.locate(d, f.whole)
	s := f.whole(d)
	return f.cut(s.start, s.end)
}

// Remove takes out a pinned declaration. Whatever else stands in its source block stays.
func (f *File) Remove(d *Declaration) {
	d = f.locate(d, f.whole)
	s := f.whole(d)
	rest := ""
	if d.Path == "" {
		before := f.cut(f.nextLine(d.source.header.end), d.lines.start)
		rest = dedent(before + f.cut(f.nextLine(d.lines.end), d.source.footer.start))
	}
	f.replace(d, span{start: s.start, end: f.nextLine(s.end)}, rest)
}

// Unpin takes a declaration's pin out and keeps what the user has changed since.
// original and pinned are the ledger's texts, if it has them. It reports whether
// the requirements are now the original ones.
func (f *File) Unpin(d *Declaration, pinnedVersion, original, pinned string) (restored bool) {
	d = f.locate(d, f.whole)
	s := f.whole(d)
	original = strings.TrimSuffix(unix(original), "\r")
	if original != "" && f.cut(s.start, s.end) == strings.TrimSuffix(unix(pinned), "\r") {
		f.replace(d, s, original)
		return true
	}
	requirements := f.cut(d.requirements.start, d.requirements.end)
	before := Parse(original)
	was := before.Named(d.Name)
	// Pin writes the bare version. With an operator, even "=", it is the user's.
	untouched := version.Canonical(strings.Join(d.Requirements, ",")) == version.Canonical(pinnedVersion)
	if len(was) > 0 && untouched {
		requirements = before.cut(was[0].requirements.start, was[0].requirements.end)
		restored = true
	}
	if d.Path != "" {
		options := f.cut(d.requirements.end, max(d.requirements.end, d.path.start)) + f.cut(d.path.end, d.lines.end)
		f.replace(d, s, f.cut(d.lines.start, d.requirements.start)+requirements+options)
		return restored
	}
	inside := f.cut(f.nextLine(d.source.header.end), d.requirements.start) + requirements +
		f.cut(d.requirements.end, d.source.footer.start)
	f.replace(d, s, strings.TrimSuffix(dedent(inside), "\n"))
	return restored
}

func dedent(text string) string {
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, indent)
	}
	return strings.Join(lines, "")
}
