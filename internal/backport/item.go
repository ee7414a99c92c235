package backport

import (
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

type statements = []*source.Statement

// An item is what the merge of one scope compares: a statement, or a whole
// definition, which goes by its name wherever it lies and whatever it holds.
type item struct {
	span statements
	// id is a definition's name, and which of that name it is.
	id string
}

func (it item) head() *source.Statement { return it.span[0] }
func (it item) start() int              { return it.span[0].Index }
func (it item) end() int                { return it.start() + len(it.span) }

// body is what lies between a definition's first statement and its last.
func (it item) body() statements { return it.span[min(1, len(it.span)):max(len(it.span)-1, 1)] }

// telling reports whether an item says enough to show where it lies.
func (it item) telling() bool { return it.id != "" || len(it.head().Terms.Words()) > 1 }

type items []item

// itemsOf leaves a function's variables as plain statements, since their order counts.
func itemsOf(scope statements, inFunction bool) (all items) {
	seen := map[string]int{}
	for len(scope) > 0 {
		s := scope[0]
		it := item{span: scope[:1]}
		if s.Name != "" && (s.Kind != source.Value || !inFunction) || s.Kind == source.Test {
			it.span = scope[:min(len(s.Span()), len(scope))]
		}
		if s.Name != "" && s.Kind != source.Test && (s.Kind != source.Value || !inFunction) {
			seen[s.Name]++
			it.id = s.Name + "#" + strconv.Itoa(seen[s.Name])
		}
		if s.Kind != source.Test {
			all = append(all, it)
		}
		scope = scope[len(it.span):]
	}
	return all
}

func (all items) keys(loose bool) []string {
	keys := make([]string, len(all))
	for i, it := range all {
		switch {
		case it.id != "":
			keys[i] = "\x00" + it.id
		case loose:
			keys[i] = it.head().Loose
		default:
			keys[i] = it.head().Key
		}
	}
	return keys
}

func (all items) byID() map[string]item {
	named := map[string]item{}
	for _, it := range all {
		if it.id != "" {
			named[it.id] = it
		}
	}
	return named
}

func (all items) statements() (span statements) {
	for _, it := range all {
		span = append(span, it.span...)
	}
	return span
}

// around returns the first word of each block that is open before an item.
func (all items) around(at int) (words []string) {
	for _, it := range all[:at] {
		if s := it.head(); it.id == "" {
			words = words[:max(len(words)-s.Closes, 0)]
			first := append(s.Terms.Words(), "")[:1]
			words = append(words, slices.Repeat(first, s.Opens)...)
		}
	}
	return words
}

// align returns for each of a's keys the index of the same one in b, or -1.
func align(a, b []string) []int {
	places := make([]int, len(a))
	at, shift := 0, 0
	for _, e := range append(lines.Diff(a, b), lines.Edit{Start: len(a), End: len(a)}) {
		for ; at < e.End; at++ {
			places[at] = -1
			if at < e.Start {
				places[at] = at + shift
			}
		}
		shift = e.ReplEnd - e.End
	}
	return places
}

// equivalent reports whether statements differ in no more than layout, which
// includes where their lines break, and in keywords that only forbid more.
func equivalent(before, after statements) bool {
	flat := func(span statements, key func(*source.Statement) string) string {
		var text strings.Builder
		for _, s := range span {
			if s.Kind != source.Test && s.Within(source.Test) == nil {
				text.WriteString(key(s) + " ")
			}
		}
		return text.String()
	}
	strict := func(s *source.Statement) string { return s.Key }
	loose := func(s *source.Statement) string { return s.Loose }
	if flat(before, strict) == flat(after, strict) {
		return true
	}
	// A constant that becomes a variable may be about to be assigned to.
	constants := func(span statements) int { return strings.Count(" "+flat(span, strict), " const ") }
	return flat(before, loose) == flat(after, loose) && constants(after) >= constants(before)
}

// likeness is the share of their tokens that two spans have in common.
func likeness(a, b statements) float64 {
	counts := map[string]int{}
	total, shared := 0, 0
	for _, s := range a {
		for _, text := range strings.Fields(s.Loose) {
			counts[text]++
			total++
		}
	}
	for _, s := range b {
		for _, text := range strings.Fields(s.Loose) {
			total++
			if counts[text] > 0 {
				counts[text]--
				shared += 2
			}
		}
	}
	return float64(shared) / float64(max(total, 1))
}

// alike is the likeness from which two statements are taken for one, reworded.
const alike = 0.6

// mostAlike returns the index of the one candidate that is most like an item, or -1.
func mostAlike(candidates items, want item) int {
	best, score := -1, alike
	for i, it := range candidates {
		switch got := likeness(it.span, want.span); {
		case it.head().Opens != want.head().Opens || it.head().Closes != want.head().Closes || got < score:
		case got == score:
			best = -1
		default:
			best = i
			score = got
		}
	}
	return best
}
