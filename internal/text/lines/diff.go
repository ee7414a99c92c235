// Package lines compares and merges texts line by line.
package lines

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// An Edit replaces the old lines [Start, End) with the new [ReplStart, ReplEnd).
type Edit = lcs.Diff

// Split returns a text's lines, each with its ending.
func Split(text string) []string { return slices.Collect(strings.Lines(text)) }

// Diff returns the edits that turn a into b, in order and apart.
//
// It first pairs the lines that occur once in each (patience diff). That keeps
// a function's lines together where the shortest edit would match braces, and
// it leaves the library gaps that are within its search depth.
func Diff(a, b []string) []Edit {
	return slideDown(a, b, between(a, b, Edit{End: len(a), ReplEnd: len(b)}, nil))
}

// between appends the edits within a span of both texts.
func between(a, b []string, span Edit, edits []Edit) []Edit {
	for span.Start < span.End && span.ReplStart < span.ReplEnd && a[span.Start] == b[span.ReplStart] {
		span.Start++
		span.ReplStart++
	}
	for span.Start < span.End && span.ReplStart < span.ReplEnd && a[span.End-1] == b[span.ReplEnd-1] {
		span.End--
		span.ReplEnd--
	}
	old, changed := a[span.Start:span.End], b[span.ReplStart:span.ReplEnd]
	if len(old) == 0 && len(changed) == 0 {
		return edits
	}
	if len(old) == 0 || len(changed) == 0 {
		return append(edits, span)
	}
	anchors := uniquePairs(old, changed)
	if len(anchors) == 0 {
		for _, e := range lcs.DiffLines(old, changed) {
			edits = append(edits, Edit{
				Start: span.Start + e.Start, End: span.Start + e.End,
				ReplStart: span.ReplStart + e.ReplStart, ReplEnd: span.ReplStart + e.ReplEnd,
			})
		}
		return edits
	}
	gap := span
	for _, anchor := range anchors {
		gap.End = span.Start + anchor.old
		gap.ReplEnd = span.ReplStart + anchor.changed
		edits = between(a, b, gap, edits)
		gap = Edit{Start: gap.End + 1, End: span.End, ReplStart: gap.ReplEnd + 1, ReplEnd: span.ReplEnd}
	}
	return between(a, b, gap, edits)
}

type pair struct {
	old, changed int
	previous     *pair
}

// uniquePairs returns the longest run, in order, of lines that each side has once.
func uniquePairs(a, b []string) (run []pair) {
	inA, inB := onlyPlaces(a), onlyPlaces(b)
	var tails []*pair // tails[n] ends the best run of n+1 pairs
	for i, line := range a {
		j, shared := inB[line]
		if !shared || j < 0 || inA[line] < 0 {
			continue
		}
		n := sort.Search(len(tails), func(n int) bool { return tails[n].changed > j })
		p := &pair{old: i, changed: j}
		if n > 0 {
			p.previous = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, nil)
		}
		tails[n] = p
	}
	if len(tails) == 0 {
		return nil
	}
	for p := tails[len(tails)-1]; p != nil; p = p.previous {
		run = append(run, *p)
	}
	slices.Reverse(run)
	return run
}

// onlyPlaces maps each line to its index, or to -1 if it repeats.
func onlyPlaces(lines []string) map[string]int {
	places := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, seen := places[line]; seen {
			i = -1
		}
		places[line] = i
	}
	return places
}

// slideDown moves each insertion and deletion as far down as it gives the same
// text, so that two diffs agree on where one change lies.
func slideDown(a, b []string, edits []Edit) (slid []Edit) {
	for i, e := range edits {
		if n := len(slid) - 1; n >= 0 && slid[n].End == e.Start {
			e.Start = slid[n].Start
			e.ReplStart = slid[n].ReplStart
			slid = slid[:n]
		}
		limit := len(a)
		if i+1 < len(edits) {
			limit = edits[i+1].Start
		}
		for e.End < limit && (e.Start == e.End || e.ReplStart == e.ReplEnd) && a[e.Start] == b[e.ReplStart] {
			e = Edit{Start: e.Start + 1, End: e.End + 1, ReplStart: e.ReplStart + 1, ReplEnd: e.ReplEnd + 1}
		}
		slid = append(slid, e)
	}
	return slid
}
