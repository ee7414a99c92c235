package backport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

// A strategy is one way of merging a file. The next is tried if the result of
// one does not pass the checks.
type strategy int

const (
	// exact places a hunk between the very statements that it lay between, and
	// where it cannot, takes the fixed release's whole function.
	exact strategy = iota
	// wholeFunctions takes every changed function whole, with the variables that
	// its hunks need.
	wholeFunctions
	// nearby places a hunk by the statement on one side of it.
	nearby
	strategies
)

// An edit puts statements in place of the old file's [start, end).
type edit struct {
	start, end int
	with       statements
	// why is set if this is a conflict, and then base is what the flawed release has.
	why  string
	base statements
}

// An outcome is the merge of a part of a file.
type outcome struct {
	edits []edit
	// wanted are new definitions that have no place yet.
	wanted statements
	// absent are the edits for changed definitions that the old file lacks. They
	// are conflicts unless the merged code needs the definitions, and so brings them.
	absent []edit
}

func (o *outcome) add(other outcome) {
	o.edits = append(o.edits, other.edits...)
	o.wanted = append(o.wanted, other.wanted...)
	o.absent = append(o.absent, other.absent...)
}

func (o outcome) failed() bool {
	return len(o.absent) > 0 || slices.ContainsFunc(o.edits, func(e edit) bool { return e.why != "" })
}

func replace(old item, with statements) outcome {
	return outcome{edits: []edit{{start: old.start(), end: old.end(), with: with}}}
}

// A merger takes the changes from flawed to fixed into old.
type merger struct {
	*porter
	old, flawed, fixed *source.File
	strategy           strategy
}

// A scope is the same block in each of the three files.
type scope struct {
	old, flawed, fixed items
	inFunction         bool
	// end is the index in the old file at which the block ends, or -1 if it lacks it.
	end int
	// places has for each flawed item its index among the old ones, or -1.
	places []int
}

func (m *merger) merge(old, flawed, fixed statements, end int, inFunction bool) (out outcome) {
	s := scope{
		old: itemsOf(old, inFunction), flawed: itemsOf(flawed, inFunction), fixed: itemsOf(fixed, inFunction),
		inFunction: inFunction, end: end,
	}
	after := s.fixed.byID()
	for _, before := range s.flawed {
		if changed, ok := after[before.id]; ok && !equivalent(before.span, changed.span) {
			out.add(m.definition(s, before, changed))
		}
	}
	s.dropMoved()
	s.places = align(s.flawed.keys(true), s.old.keys(true))
	for _, h := range lines.Diff(s.flawed.keys(false), s.fixed.keys(false)) {
		if !equivalent(s.flawed[h.Start:h.End].statements(), s.fixed[h.ReplStart:h.ReplEnd].statements()) {
			out.add(m.hunk(s, h))
		}
	}
	return out
}

// dropMoved takes out the definitions that the fix only moves.
func (s *scope) dropMoved() {
	after := s.fixed.byID()
	moved := map[string]bool{}
	for i, place := range align(s.flawed.keys(false), s.fixed.keys(false)) {
		if _, stays := after[s.flawed[i].id]; stays && place < 0 {
			moved[s.flawed[i].id] = true
		}
	}
	isMoved := func(it item) bool { return moved[it.id] }
	s.flawed = slices.DeleteFunc(s.flawed, isMoved)
	s.fixed = slices.DeleteFunc(s.fixed, isMoved)
}

// counterpart finds a flawed definition in the old file: by its name, in its scope
// or anywhere, or else as one that has only been renamed.
func (m *merger) counterpart(s scope, want item) (item, bool) {
	head := want.head()
	count := func(all items) int {
		return len(slices.DeleteFunc(slices.Clone(all), func(it item) bool { return it.head().Name != head.Name }))
	}
	if it, ok := s.old.byID()[want.id]; ok && it.head().Kind == head.Kind && count(s.old) == count(s.flawed) {
		return it, true
	}
	known := map[string]bool{}
	for _, statement := range m.flawed.Statements {
		known[statement.Name] = true
	}
	var named, sameWord, strangers items
	for _, statement := range m.old.Statements {
		it := item{span: statement.Span(), id: want.id}
		local := statement.Within(source.Function) != nil && statement.Kind == source.Value
		switch {
		case statement.Kind != head.Kind || statement.Name == "" || local:
		case statement.Name == head.Name:
			named = append(named, it)
		case known[statement.Name]:
		case statement.Bare() == head.Bare():
			sameWord = append(sameWord, it)
		case slices.ContainsFunc(s.old, func(other item) bool { return other.head() == statement }):
			strangers = append(strangers, it)
		}
	}
	for _, found := range []items{named, sameWord} {
		if len(found) == 1 && count(s.flawed) == 1 {
			return found[0], true
		}
	}
	// A short definition is like any other, but for its value.
	const renamed = 0.75
	candidates := slices.Concat(named, sameWord, strangers)
	i := mostAlike(candidates, want)
	if i < 0 || likeness(candidates[i].span, want.span) < renamed || len(want.span)+len(head.Terms) < 7 {
		return item{}, false
	}
	return candidates[i], true
}

// definition merges one that the fix changes.
func (m *merger) definition(s scope, before, after item) outcome {
	kind := before.head().Kind
	old, found := m.counterpart(s, before)
	switch {
	case !found && kind != source.Function && len(before.span) > 2 && equivalent(before.span[:1], after.span[:1]):
		// Its members may be there in another form, as a class's are on a prototype.
		if out := m.merge(nil, before.body(), after.body(), -1, false); !out.failed() {
			return out
		}
		return m.absent(before, after)
	case !found && kind == source.Function && m.onlyRewords(before, after):
		return outcome{}
	case !found:
		return m.absent(before, after)
	case equivalent(old.span, after.span):
		return outcome{}
	}
	out := m.parts(old, before, after)
	if kind == source.Container || !out.failed() && (m.strategy != wholeFunctions || kind != source.Function) {
		return out
	}
	if whole, ok := m.whole(old, before, after); ok {
		return whole
	}
	return out
}

func (m *merger) absent(before, after item) outcome {
	why := fmt.Sprintf("the fix changes %s, which this version lacks", before.head().Name)
	return outcome{absent: []edit{m.conflict(len(m.old.Statements), nil, before.span, after.span, why)}}
}

// onlyRewords reports whether the change to a function is in text that it returns
// or keeps, and the old file has nothing like those statements anywhere. A string
// that is passed or compared may be a pattern or a forbidden name.
func (m *merger) onlyRewords(before, after item) bool {
	if len(before.span) != len(after.span) {
		return false
	}
	old := make(items, len(m.old.Statements))
	for i := range old {
		old[i].span = m.old.Statements[i : i+1]
	}
	for i, was := range before.span {
		is := after.span[i]
		if was.Loose == is.Loose {
			continue
		}
		isText := func(t source.Token) bool { return t.Kind == source.String && t.Text[0] != '/' }
		same := slices.EqualFunc(was.Terms, is.Terms,
			func(a, b source.Token) bool { return a.Text == b.Text || isText(a) && isText(b) })
		isPlain := !slices.ContainsFunc(was.Terms,
			func(t source.Token) bool { return t.Is("( [ { == === != !== in case") })
		hasText := func(it item) bool {
			return slices.ContainsFunc(it.head().Terms, func(t source.Token) bool {
				return isText(t) && slices.Contains(was.Terms.Texts(), t.Text)
			})
		}
		if !same || !isPlain || slices.ContainsFunc(old, hasText) {
			return false
		}
	}
	return true
}

// parts merges a definition's first statement, its body and its last.
func (m *merger) parts(old, before, after item) (out outcome) {
	if len(old.span) == 1 || len(before.span) == 1 || len(after.span) == 1 {
		if equivalent(old.span, before.span) {
			return replace(old, after.span)
		}
		if len(old.span)+len(before.span)+len(after.span) == 3 {
			return m.statement(old.head(), before.head(), after.head())
		}
		return outcome{edits: []edit{m.conflict(old.start(), old.span, before.span, after.span, differs(old.head()))}}
	}
	last := func(it item) *source.Statement { return it.span[len(it.span)-1] }
	inFunction := old.head().Kind == source.Function && !isWrapper(old.head())
	out.add(m.statement(old.head(), before.head(), after.head()))
	out.add(m.merge(old.body(), before.body(), after.body(), last(old).Index, inFunction))
	out.add(m.statement(last(old), last(before), last(after)))
	return out
}

// isWrapper reports whether a block holds a whole module, as a bundler's function does.
func isWrapper(s *source.Statement) bool {
	const most = 200
	return s.Kind != source.Container && len(s.Span()) > most
}

// whole takes the fixed release's definition, if the old one is the same thing:
// much like the flawed one, and called in the same way.
func (m *merger) whole(old, before, after item) (out outcome, ok bool) {
	const related = 0.45
	was, is := old.head(), after.head()
	if likeness(old.span, before.span) < related || isWrapper(was) {
		return out, false
	}
	sameForm := was.Name == is.Name && (was.Parent == nil) == (is.Parent == nil)
	if was.Kind == source.Value {
		// A list may have lost, since, what the old code needs.
		kept := wordsOf(after.span)
		for word := range wordsOf(old.span) {
			sameForm = sameForm && (kept[word] || m.Language.Synonyms[word] != "" || word == "var")
		}
		return replace(old, after.span), sameForm && len(old.span) == 1
	}
	header := m.statement(was, before.head(), is)
	sameParams := slices.Equal(was.Params, before.head().Params) && !header.failed()
	if sameParams && len(old.span) > 1 && len(after.span) > 1 {
		header.edits = append(header.edits, edit{start: old.start() + 1, end: old.end() - 1, with: after.body()})
		return header, true
	}
	return replace(old, after.span), sameForm && m.takesTheSame(was.Params, before.head().Params, is.Params)
}

// takesTheSame reports whether calls of the old function suit the fixed one. Where
// arguments go by position alone, a parameter's name may have been spelled out.
func (m *merger) takesTheSame(old, flawed, fixed []string) bool {
	if m.Language.Indented || len(old) != len(flawed) || isPrefix(old, fixed) {
		return isPrefix(old, fixed)
	}
	for i, name := range old {
		abbreviates := strings.HasPrefix(flawed[i], name) || strings.HasPrefix(name, flawed[i])
		if !abbreviates {
			return false
		}
	}
	return isPrefix(flawed, fixed)
}

func isPrefix(short, long []string) bool {
	return len(short) <= len(long) && slices.Equal(short, long[:len(short)])
}

func wordsOf(span statements) map[string]bool {
	words := map[string]bool{}
	for _, s := range span {
		for _, word := range s.Tokens.Words() {
			words[word] = true
		}
	}
	return words
}

func (m *merger) conflict(at int, old, before, after statements, why string) edit {
	return edit{start: at, end: at + len(old), with: after, base: before, why: why}
}

// differs words a conflict at a statement of the old file.
func differs(s *source.Statement) string {
	for ; s != nil; s = s.Parent {
		if s.Name != "" && (s.Kind != source.Value || s.Within(source.Function) == nil) {
			return "the fix does not fit this version's " + s.Name
		}
	}
	return "the fix changes code that this version lacks, or has in another form"
}
