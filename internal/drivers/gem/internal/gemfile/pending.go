package gemfile

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Reading the whole file after each edit would make many edits quadratic. So an
// edit that can affect just one declaration is kept pending, and only its new
// lines are read. Any other is applied at once, and the file is read again.

// A pendingEdit replaces a span of File.text. No two overlap.
type pendingEdit struct {
	span
	text string
}

// edited returns the text with the pending edits made.
func (f *File) edited() string {
	slices.SortStableFunc(f.pending, func(a, b pendingEdit) int { return a.start - b.start })
	var out strings.Builder
	from := 0
	for _, e := range f.pending {
		out.WriteString(f.text[from:e.start])
		out.WriteString(e.text)
		from = e.end
	}
	out.WriteString(f.text[from:])
	return out.String()
}

// applyPending makes the pending edits, and replaces every declaration.
func (f *File) applyPending() {
	if len(f.pending) > 0 {
		*f = *Parse(f.String())
	}
}

// locate returns a declaration in a form whose offsets hold throughout its extent.
func (f *File) locate(d *Declaration, extent func(*Declaration) span) *Declaration {
	if !d.pending && f.standsAlone(d, extent(d)) {
		return d
	}
	i := slices.Index(f.byName[d.Name], d)
	f.applyPending()
	return f.byName[d.Name][i]
}

// standsAlone reports whether lines hold no declaration but d, and border on no
// mark that an edit could hand to another.
func (f *File) standsAlone(d *Declaration, lines span) bool {
	if d.index > 0 && f.gems[d.index-1].requirements.start >= lines.start ||
		d.index+1 < len(f.gems) && f.gems[d.index+1].requirements.start <= lines.end {
		return false
	}
	next, _, _ := strings.Cut(f.text[f.nextLine(lines.end-1):], "\n")
	return !isMark(f.lineBefore(lines.start), openingMark) && !isMark(next, closingMark)
}

// replace puts text, whose lines end in LF, in place of lines that hold a declaration.
func (f *File) replace(d *Declaration, lines span, text string) {
	eol := splice.EOL(f.text[lines.start:]) // a file may mix them
	f.pending = append(f.pending, pendingEdit{lines, strings.ReplaceAll(text, "\n", eol)})

	around := slices.DeleteFunc(slices.Clone(d.within), func(b *block) bool { return b.start >= lines.start })
	_, wasWhole := readLines(f.text[lines.start:lines.end], around)
	declared, isWhole := readLines(text, around)
	sameGem := len(declared) == 0 || len(declared) == 1 && declared[0].Name == d.Name
	// A mark that comes out of a block may come to border on another declaration.
	hasMark := strings.Contains(text, "(managed)")
	if f.Unclear || !wasWhole || !isWhole || !sameGem || hasMark || !f.standsAlone(d, lines) {
		f.applyPending()
		return
	}
	i := slices.Index(f.byName[d.Name], d)
	f.byName[d.Name] = slices.Replace(f.byName[d.Name], i, i+1, declared...)
}

// Append adds lines after the last line of code.
func (f *File) Append(lines string) {
	end := span{start: f.codeEnd, end: f.codeEnd}
	f.pending = append(f.pending, pendingEdit{end, strings.ReplaceAll(lines+"\n", "\n", f.eol)})
	declared, isWhole := readLines(lines, nil)
	if f.Unclear || !isWhole {
		f.applyPending()
		return
	}
	for _, d := range declared {
		f.byName[d.Name] = append(f.byName[d.Name], d)
	}
}

// readLines returns the declarations in lines that stand within some blocks. It
// reports whether they are whole statements that mean nothing to the rest of the file.
func readLines(lines string, around []*block) (declared []*Declaration, whole bool) {
	part := parse(lines, around)
	for _, d := range part.gems {
		d.pending = true
	}
	return part.gems, !part.Unclear && part.codeEnd == len(part.text) && part.Source == "" && !part.UsesGemspec
}
