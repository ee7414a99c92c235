package backport

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

// index returns where in the old file the scope's nth item begins.
func (s scope) index(n int) int {
	if n < len(s.old) {
		return s.old[n].start()
	}
	return s.end
}

// gap returns the old items between the nearest ones around a hunk that both versions have.
func (s scope) gap(h lines.Edit) (start, end int) {
	end = len(s.old)
	for _, place := range s.places[:h.Start] {
		start = max(start, place+1)
	}
	if i := slices.IndexFunc(s.places[h.End:], func(place int) bool { return place >= 0 }); i >= 0 {
		end = s.places[h.End+i]
	}
	return start, end
}

// hunk places one change among a scope's items.
func (m *merger) hunk(s scope, h lines.Edit) outcome {
	removed, added := s.flawed[h.Start:h.End], s.fixed[h.ReplStart:h.ReplEnd]
	start, end := s.gap(h)
	has := s.old.byID()
	redefines := slices.ContainsFunc(added, func(it item) bool { return has[it.id].id != "" })
	if s.end >= 0 && !redefines {
		if holds(s.old[start:end], removed, added) {
			return outcome{}
		}
		if at, ok := m.place(s, h); ok {
			e := edit{start: s.index(at), end: s.index(at), with: added.statements()}
			if len(removed) > 0 {
				e.end = s.old[at+len(removed)-1].end()
			}
			return outcome{edits: []edit{e}}
		}
		if out, ok := m.pairwise(s, h); ok {
			return out
		}
	}
	if out, ok := m.byName(s, removed, added); ok {
		return out
	}
	at := len(m.old.Statements)
	if s.end >= 0 {
		at = s.index(start)
	}
	var near *source.Statement
	if len(s.old) > 0 {
		near = s.old[0].head().Parent
	}
	old := s.old[start:end].statements()
	return outcome{edits: []edit{m.conflict(at, old, removed.statements(), added.statements(), differs(near))}}
}

// holds reports whether the old items already are as a hunk would leave them.
func holds(old, removed, added items) bool {
	for _, it := range removed {
		stays := slices.Contains(added.keys(true), items{it}.keys(true)[0])
		if !stays && (slices.Contains(old.keys(true), items{it}.keys(true)[0]) || len(added) == 0 && len(old) > 0) {
			return false
		}
	}
	join := func(all items) string { return "\n" + strings.Join(all.keys(true), "\n") + "\n" }
	if len(added) == 0 {
		return isBalanced(removed)
	}
	return slices.ContainsFunc(added, item.telling) && strings.Contains(join(old), join(added)) &&
		!slices.Equal(removed.keys(true), added.keys(true))
}

func isBalanced(all items) bool {
	depth := 0
	for _, s := range all.statements() {
		depth -= s.Closes
		if depth < 0 {
			return false
		}
		depth += s.Opens
	}
	return depth == 0
}

// place returns the old item at which a hunk begins.
func (m *merger) place(s scope, h lines.Edit) (at int, ok bool) {
	start, end := s.gap(h)
	afterKnown := h.Start == 0 || s.places[h.Start-1] >= 0
	beforeKnown := h.End == len(s.flawed) || s.places[h.End] >= 0
	sameBlocks := func(at int) bool { return slices.Equal(s.old.around(at), s.flawed.around(h.Start)) }
	if removed := s.flawed[h.Start:h.End]; len(removed) > 0 {
		at = s.places[h.Start]
		for i, place := range s.places[h.Start:h.End] {
			if at < 0 || place != at+i || removed[i].id != "" && !equivalent(s.old[place].span, removed[i].span) {
				return 0, false
			}
		}
		bounded := afterKnown && beforeKnown && end-start == len(removed)
		simple := isBalanced(removed) && isBalanced(s.fixed[h.ReplStart:h.ReplEnd]) ||
			len(removed) == 1 && h.ReplEnd-h.ReplStart == 1 &&
				removed[0].head().Opens == s.fixed[h.ReplStart].head().Opens
		return at, (bounded || slices.ContainsFunc(removed, item.telling)) && (simple || sameBlocks(at))
	}
	if afterKnown && beforeKnown && start == end {
		return start, sameBlocks(start)
	}
	if s.inFunction && m.strategy != nearby || !isBalanced(s.fixed[h.ReplStart:h.ReplEnd]) {
		return 0, false
	}
	// What is added is most often a check of what comes next.
	if beforeKnown && (h.End == len(s.flawed) && !s.inFunction || h.End < len(s.flawed) && s.flawed[h.End].telling()) {
		return end, sameBlocks(end)
	}
	return start, afterKnown && h.Start > 0 && s.flawed[h.Start-1].telling() && sameBlocks(start)
}

// pairwise merges a hunk that rewords statements one for one.
func (m *merger) pairwise(s scope, h lines.Edit) (out outcome, ok bool) {
	if h.End-h.Start != h.ReplEnd-h.ReplStart {
		return out, false
	}
	start, end := s.gap(h)
	for i, before := range s.flawed[h.Start:h.End] {
		after := s.fixed[h.ReplStart+i]
		at := s.places[h.Start+i] - start
		if at < 0 {
			at = mostAlike(s.old[start:end], before)
		}
		if at < 0 || start+at >= end || before.id != "" || after.id != "" || s.old[start+at].id != "" {
			return out, false
		}
		out.add(m.statement(s.old[start+at].head(), before.head(), after.head()))
		start += at + 1
	}
	return out, !out.failed()
}

// byName merges a hunk of definitions and imports, whose place matters little.
func (m *merger) byName(s scope, removed, added items) (out outcome, ok bool) {
	for _, it := range slices.Concat(removed, added) {
		head := it.head()
		if it.id == "" && (head.Kind != source.Import || len(head.Binds) == 0 && head.Module != "") {
			return out, false
		}
	}
	has := s.old.byID()
	for _, it := range removed {
		if old, found := has[it.id]; found {
			out.add(replace(old, nil))
		}
	}
	for _, it := range added {
		old, found := has[it.id]
		switch head := it.head(); {
		case it.id == "" && rebinds(removed, head):
			return out, false
		case it.id == "": // an import comes along if the code needs it
		case found && !equivalent(old.span, it.span):
			return out, false
		case found:
		case len(head.Binds) > 0 && (head.Parent == nil || head.Parent.Kind == source.Plain || isWrapper(head.Parent)):
			out.wanted = append(out.wanted, head)
		case s.end < 0 || s.inFunction:
			return out, false
		default:
			out.edits = append(out.edits, edit{start: s.end, end: s.end, with: it.span})
		}
	}
	return out, true
}

// rebinds reports whether an import takes a name from another module than before.
func rebinds(removed items, s *source.Statement) bool {
	return slices.ContainsFunc(removed, func(it item) bool {
		shared := slices.ContainsFunc(it.head().Binds, func(name string) bool { return slices.Contains(s.Binds, name) })
		return shared && it.head().Module != s.Module
	})
}

// statement merges one, token by token if the old version words it differently.
func (m *merger) statement(old, before, after *source.Statement) outcome {
	it := item{span: statements{old}}
	switch {
	case equivalent(statements{before}, statements{after}), old.Key == after.Key:
		return outcome{}
	case old.Loose == before.Loose:
		merged := *after
		merged.Lead = old.Lead
		return replace(it, statements{&merged})
	}
	text, ok := mergeTokens(old, before, after)
	read := m.read(text).Statements
	if !ok || len(read) == 0 || before.Opens != after.Opens || before.Closes != after.Closes {
		return outcome{edits: []edit{m.conflict(old.Index, it.span, statements{before}, statements{after},
			differs(old))}}
	}
	merged := *old
	merged.Text = text
	merged.Tokens = read[0].Tokens
	return replace(it, statements{&merged})
}

// mergeTokens makes each change whose tokens, and one on either side, the old statement has.
func mergeTokens(old, before, after *source.Statement) (text string, ok bool) {
	if len(old.Terms) == 0 || len(before.Terms) == 0 || len(after.Terms) == 0 {
		return "", false
	}
	// Marks for both ends let a change lie at either.
	bounded := func(s *source.Statement) source.Tokens {
		first, last := s.Terms[0].Start, s.Terms[len(s.Terms)-1].End
		return slices.Concat(source.Tokens{{Text: "\x00", End: first}}, s.Terms,
			source.Tokens{{Text: "\x01", Start: last}})
	}
	was, from, to := bounded(old), bounded(before), bounded(after)
	places := align(from.Texts(), was.Texts())
	text = old.Text
	for _, e := range slices.Backward(lines.Diff(from.Texts(), to.Texts())) {
		left := places[e.Start-1]
		for i, place := range places[e.Start-1 : e.End+1] {
			if left < 0 || place != left+i {
				return "", false
			}
		}
		inserted := after.Text[to[e.ReplStart-1].End:to[e.ReplEnd].Start]
		text = text[:was[left].End] + inserted + text[was[places[e.End]].Start:]
	}
	return text, likeness(statements{old}, statements{before}) >= alike
}
