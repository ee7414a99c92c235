package golang

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// A directive changes once its directory holds every patched file.
const directivePhase = txn.Switch + 1

// A plan holds the edits of a modFile until save, which makes them in one pass.
type plan struct {
	// spelled has the new text of a directive, or "" if it goes.
	spelled map[*modfile.Line]string
	added   []*modfile.Line
}

func (p *plan) respell(line *modfile.Line, text string) {
	if p.spelled == nil {
		p.spelled = map[*modfile.Line]string{}
	}
	p.spelled[line] = text
}

// add appends a directive.
func (f *modFile) add(from, to module.Version) {
	line := &modfile.Line{}
	f.added = append(f.added, line)
	f.put(line, from, to)
}

// rewrite changes r where it stands.
func (r directive) rewrite(from, to module.Version) {
	r.remove()
	r.file.put(r.Syntax, from, to)
}

func (f *modFile) put(line *modfile.Line, from, to module.Version) {
	text := directiveLine(from, to)
	if line.InBlock {
		text = strings.TrimPrefix(text, "replace ")
	}
	f.respell(line, text)
	r := directive{&modfile.Replace{Old: from, New: to, Syntax: line}, f}
	f.byPath[from.Path] = append(f.byPath[from.Path], r)
}

func (r directive) remove() {
	r.file.respell(r.Syntax, "")
	rivals := r.file.byPath[r.Old.Path]
	r.file.byPath[r.Old.Path] = slices.DeleteFunc(rivals, func(other directive) bool { return other == r })
}

// save stages the planned edits, if there are any.
func (f *modFile) save(d *ecosystems.Draft) error {
	if f.spelled == nil {
		return nil
	}
	text := f.withAdded(f.respelled())
	if err := f.parse(text); err != nil {
		return err
	}
	return d.WriteFile(f.name, []byte(text), txn.InPhase(directivePhase))
}

// respelled returns the text with the directives that it had changed or removed.
func (f *modFile) respelled() []byte {
	var out []byte
	rest := f.text
	for _, r := range f.directives {
		text, edited := f.spelled[r.Syntax]
		if !edited {
			continue
		}
		out = append(out, f.text[len(f.text)-len(rest):r.Syntax.Start.Byte]+text...)
		rest = f.text[r.Syntax.End.Byte:]
		if text == "" {
			out, rest = closeGap(out, rest)
		}
	}
	return append(out, rest...)
}

// closeGap takes out the line of a removed directive, and the blank line that
// withAdded put above it. A comment beside it stays.
func closeGap(before []byte, after string) ([]byte, string) {
	after = strings.TrimLeft(after, " \t")
	if !startsBlank(after) {
		return before, after
	}
	before = trimEOL(bytes.TrimRight(before, " \t"))
	if _, below, _ := strings.Cut(after, "\n"); startsBlank(below) {
		before = trimEOL(before)
	}
	return before, after
}

// withAdded puts each new directive below a blank line. The file ends as it
// did, so that removing them gives back the same bytes.
func (f *modFile) withAdded(text []byte) string {
	out, eol := trimEOL(text), splice.EOL(f.text)
	ending := string(text[len(out):])
	for _, line := range f.added {
		if f.spelled[line] != "" {
			out = append(out, eol+eol+f.spelled[line]...)
		}
	}
	return string(out) + ending
}

func startsBlank(text string) bool { return text == "" || text[0] == '\n' || text[0] == '\r' }

func trimEOL(text []byte) []byte {
	if line, ok := bytes.CutSuffix(text, []byte("\n")); ok {
		return bytes.TrimSuffix(line, []byte("\r"))
	}
	return text
}
