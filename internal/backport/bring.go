package backport

import (
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/internal/source"
)

// maxRounds bounds how far definitions bring others along. A fix that needs more
// is a new version of the file.
const maxRounds = 6

// complete brings into a merged file the definitions and imports that it needs.
// It returns what the language's parser then has against it, or "".
func (p *porter) complete(f *file, wanted statements) (problem string, err error) {
	for _, s := range wanted {
		if !defines(p.read(f.text), s) {
			p.bring(f, s, s.Binds[0])
		}
	}
	for round := 0; ; round++ {
		found, err := p.newFindings(f)
		switch {
		case err != nil:
			return "", err
		case found.Invalid != "":
			return "the merged code is not valid: " + found.Invalid, nil
		case len(found.Undefined)+len(found.Unused) == 0:
			return "", nil
		case round == maxRounds:
			return "the fix needs too much that this version lacks", nil
		}
		for _, name := range found.Undefined {
			s := p.definitionOf(f, name)
			if s == nil {
				return "the fix uses " + name + ", which this version lacks there", nil
			}
			// It may have come along with another.
			if !slices.ContainsFunc(p.read(f.text).Statements, binder(name)) {
				p.bring(f, s, name)
			}
		}
		if len(found.Undefined) == 0 {
			p.dropImports(f, found.Unused)
		}
	}
}

// newFindings returns what the parser finds in the merged file, and neither in the
// old one nor in the fixed one.
func (p *porter) newFindings(f *file) (source.Report, error) {
	p.put(f)
	found, err := p.Language.Check(p.ctx, p.merged, f.name)
	if err != nil || found.Invalid == "" && len(found.Undefined)+len(found.Unused) == 0 {
		return found, err
	}
	if f.baseline == nil {
		f.baseline = &source.Report{}
		for i, r := range []Release{p.Old, p.Fixed} {
			name := []string{f.name, f.upstream}[i]
			if _, ok := r.Files[name]; !ok {
				continue
			}
			known, err := p.Language.Check(p.ctx, r.Files, name)
			if err != nil {
				return found, err
			}
			f.baseline.Undefined = append(f.baseline.Undefined, known.Undefined...)
			f.baseline.Unused = append(f.baseline.Unused, known.Unused...)
		}
	}
	less := func(all, known []string) []string {
		return slices.DeleteFunc(all, func(name string) bool { return slices.Contains(known, name) })
	}
	found.Undefined = less(found.Undefined, f.baseline.Undefined)
	found.Unused = less(found.Unused, f.baseline.Unused)
	return found, nil
}

// isOuter reports whether a statement is at a file's top, for all that its names
// can tell: in no definition but a wrapper.
func isOuter(s *source.Statement) bool {
	for around := s.Parent; around != nil; around = around.Parent {
		if around.Kind != source.Plain && !isWrapper(around) {
			return false
		}
	}
	return true
}

func defines(file *source.File, want *source.Statement) bool {
	return slices.ContainsFunc(file.Statements, func(s *source.Statement) bool {
		return s.Name != "" && s.Name == want.Name && len(s.Binds) == len(want.Binds) && isOuter(s) == isOuter(want)
	})
}

// definitionOf looks in the fixed release and then, for what the fix removes and
// the old code still uses, in the old one.
func (p *porter) definitionOf(f *file, name string) *source.Statement {
	files := []*source.File{p.parsed(p.Fixed, f.upstream)}
	for _, sibling := range slices.Sorted(maps.Keys(p.Fixed.Files)) {
		if p.Language.SharedScope && path.Dir(sibling) == path.Dir(f.upstream) && p.isCode(sibling) {
			files = append(files, p.parsed(p.Fixed, sibling))
		}
	}
	for _, file := range append(files, p.parsed(p.Old, f.name)) {
		if i := slices.IndexFunc(file.Statements, binder(name)); i >= 0 {
			return file.Statements[i]
		}
	}
	return nil
}

// binder returns a test for a statement that binds a name for its whole file.
func binder(name string) func(*source.Statement) bool {
	return func(s *source.Statement) bool {
		return slices.Contains(s.Binds, name) && isOuter(s) && s.Kind != source.Test
	}
}

// bring copies a definition into a merged file.
func (p *porter) bring(f *file, s *source.Statement, name string) {
	into := p.read(f.text)
	span := s.Span()
	if text := p.Language.Alone(s, name); text != "" && (s.Parent == nil || !p.Language.Indented) {
		span = p.read(text).Statements
	} else if s.Parent != nil && p.Language.Indented {
		span = compound(s)
	}
	at := placeFor(into, s, name)
	edits := []edit{{start: at, end: at, with: span}}
	f.text = p.write(into, append(p.directives(into, s.File), edits...))
}

// directives returns the edits that give a file those imports of another which
// change how its code is read. They are spelled with underscores around them.
func (p *porter) directives(into, from *source.File) (edits []edit) {
	for _, s := range from.Statements {
		if s.Module == "__future__" && !slices.Contains(source.Keys(into.Statements), s.Key) {
			edits = append(edits, edit{with: statements{s}})
		}
	}
	return edits
}

// compound returns the outermost statement around s with all its clauses, as for
// an import that is tried.
func compound(s *source.Statement) statements {
	for s.Parent != nil {
		s = s.Parent
	}
	all := s.File.Statements
	isClause := func(i int) bool {
		return i < len(all) && all[i].Depth == 0 && all[i].Terms.At(0).Is("else elif except finally")
	}
	start, end := s.Index, s.Index+len(s.Span())
	for isClause(start) && start > 0 {
		start--
		for start > 0 && (all[start].Depth > 0 || all[start].Text == "") {
			start--
		}
	}
	for isClause(end) {
		end += len(all[end].Span())
	}
	return all[start:end]
}

// placeFor returns where a definition goes: an import after the others, and the
// rest after what precedes it in its own file, but never after its first use.
func placeFor(into *source.File, s *source.Statement, name string) int {
	outermost := func(inner *source.Statement) *source.Statement {
		for inner.Parent != nil && (s.Parent == nil || !isWrapper(inner.Parent)) {
			inner = inner.Parent
		}
		return inner
	}
	limit := len(into.Statements)
	if i := slices.IndexFunc(into.Statements, func(u *source.Statement) bool { return u.Mentions(name) }); i >= 0 {
		limit = wholeStart(outermost(into.Statements[i]))
	}
	after := func(other *source.Statement) int {
		other = outermost(other)
		return min(other.Index+len(other.Span()), limit)
	}
	if s.Kind == source.Import {
		at := 0
		for _, other := range into.Statements[:limit] {
			if other.Kind == source.Import && isOuter(other) && !other.Tokens[len(other.Tokens)-1].Is(",") &&
				(other.Parent == nil || other.Parent.Terms.At(0).Is("import") || isWrapper(other.Parent)) {
				at = after(other)
			}
		}
		return at
	}
	for _, earlier := range slices.Backward(s.File.Statements[:s.Index]) {
		i := slices.IndexFunc(into.Statements, func(other *source.Statement) bool {
			return other.Name == earlier.Name && other.Depth == earlier.Depth
		})
		if earlier.Name != "" && earlier.Parent == s.Parent && i >= 0 && !endsWithComma(into.Statements[i].Span()) {
			return after(into.Statements[i])
		}
	}
	return limit
}

func endsWithComma(span statements) bool {
	tokens := span[len(span)-1].Tokens
	return tokens.At(len(tokens) - 1).Is(",")
}

// wholeStart goes back from a statement to the start of the list or the clauses that it is in.
func wholeStart(s *source.Statement) int {
	if s.Terms.At(0).Is("else elif except finally") {
		return compound(s)[0].Index
	}
	at := s.Index
	for at > 0 && endsWithComma(s.File.Statements[:at]) && s.File.Statements[at-1].Closes == 0 {
		at--
	}
	return at
}

// dropImports takes out those that the fix has left unused.
func (p *porter) dropImports(f *file, names []string) {
	file := p.read(f.text)
	var edits []edit
	for _, s := range file.Statements {
		if s.Kind == source.Import && len(s.Binds) == 1 && slices.Contains(names, s.Binds[0]) {
			edits = append(edits, edit{start: s.Index, end: s.Index + 1})
		}
	}
	f.text = p.write(file, edits)
}
