package backport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

// write returns a file with edits made, each statement indented as that file would
// at its new depth. A conflict is left between markers.
func (p *porter) write(file *source.File, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	w := &writer{Writer: lines.NewWriter(file.Head + source.Text(file.Statements)), porter: p, file: file}
	w.Keep(lines.Split(file.Head)...)
	at := 0
	for _, e := range edits {
		start := max(e.start, at)
		w.statements(file.Statements[at:start])
		at = max(e.end, start)
		if e.why == "" && e.start == start {
			w.statements(e.with)
			continue
		}
		old := file.Statements[start:at]
		w.Conflict(lines.Split(source.Text(old)), lines.Split(source.Text(e.base)), lines.Split(source.Text(e.with)),
			p.labels(cmp.Or(e.why, "two changes of the fix fall on the same code")))
		for _, s := range old {
			w.depth += s.Opens - s.Closes
		}
	}
	w.statements(file.Statements[at:])
	w.Keep(lines.Split(file.Tail)...)
	return w.String()
}

type writer struct {
	*lines.Writer
	*porter
	file  *source.File
	depth int
}

func (w *writer) statements(span statements) {
	for _, s := range span {
		w.depth -= s.Closes
		if s.File == w.file && s.Depth == w.depth && w.file.Statements[s.Index] == s {
			w.Keep(lines.Split(s.Lead + s.Text)...)
		} else if s.Text != "" {
			w.Add(w.moved(s)...)
		}
		w.depth += s.Opens
	}
}

// moved returns a statement's lines for another depth, or another file's indentation.
func (w *writer) moved(s *source.Statement) (moved []string) {
	indent := s.Indent()
	if s.File != w.file || s.Depth != w.depth {
		levels := w.depth
		if !w.Language.Indented { // as the body of a case is
			levels += len(indent)/len(s.File.Step) - s.Depth
		}
		indent = strings.Repeat(w.file.Step, max(levels, 0))
	}
	offset := -len(s.Lead)
	for line := range strings.Lines(s.Lead + s.Text) {
		inString := slices.ContainsFunc(s.Tokens,
			func(t source.Token) bool { return t.Start < offset && offset < t.End })
		offset += len(line)
		if rest, ok := strings.CutPrefix(line, s.Indent()); ok && !inString && strings.TrimSpace(line) != "" {
			line = indent + rest
		}
		moved = append(moved, w.keepVersion(line))
	}
	if last := len(moved) - 1; !strings.HasSuffix(moved[last], "\n") {
		moved[last] += "\n"
	}
	return moved
}

// keepVersion keeps a package from claiming to be the fixed release.
func (p *porter) keepVersion(text string) string {
	for _, quote := range []string{`"`, `'`} {
		text = strings.ReplaceAll(text, quote+p.Fixed.Version+quote, quote+p.Old.Version+quote)
	}
	return text
}

func (p *porter) labels(why string) lines.Labels {
	return lines.Labels{Ours: p.Old.Version, Base: p.Flawed.Version, Theirs: p.Fixed.Version + ": " + why}
}

// marked returns a text with a conflict at its end that has no place in it.
func (p *porter) marked(text, why string) string {
	w := lines.NewWriter(text)
	w.Keep(lines.Split(text)...)
	w.Conflict(nil, nil, nil, p.labels(why))
	return w.String()
}
