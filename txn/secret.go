package txn

import (
	"bytes"
	"errors"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const maxSecret = 64 << 20

var errLargeSecret = errors.New("a file with credentials may have at most 64 MiB")

// A splice replaces the bytes old, at an offset in the old file, with new.
type splice struct {
	at       int64
	old, new string
}

// splicesBetween returns what differs between two texts, and nothing of what
// they share. One range would not do: a token may lie between two edits.
func splicesBetween(before, after string) (list []splice) {
	old, oldKeys := splitLines(before)
	updated, newKeys := splitLines(after)
	at, i, j := int64(0), 0, 0
	advance := func(toOld, toNew int) {
		s := splice{at, strings.Join(old[i:toOld], ""), strings.Join(updated[j:toNew], "")}
		at, i, j = at+int64(len(s.old)), toOld, toNew
		if s.trim(); s.old != s.new {
			list = append(list, s)
		}
	}
	end := lcs.Diff{Start: len(old), End: len(old), ReplEnd: len(updated)}
	for _, d := range append(diffLines(oldKeys, newKeys), end) {
		for i < d.Start {
			advance(i+1, j+1)
		}
		advance(d.End, d.ReplEnd)
	}
	return list
}

// diffLines looks again at each difference. After about a hundred, the library
// gives up and reports all that lies between them as one.
func diffLines(old, updated []string) (diffs []lcs.Diff) {
	for _, d := range lcs.DiffLines(old, updated) {
		from, to := old[d.Start:d.End], updated[d.ReplStart:d.ReplEnd]
		if len(from) == 0 || len(to) == 0 || len(from)+len(to) == len(old)+len(updated) {
			diffs = append(diffs, d)
			continue
		}
		for _, inner := range diffLines(from, to) {
			diffs = append(diffs, lcs.Diff{
				Start: d.Start + inner.Start, End: d.Start + inner.End,
				ReplStart: d.ReplStart + inner.ReplStart, ReplEnd: d.ReplStart + inner.ReplEnd,
			})
		}
	}
	return diffs
}

// splitLines also returns the lines without their endings, so that a line still
// matches when it gains one.
func splitLines(text string) (lines, keys []string) {
	for line := range strings.Lines(text) {
		lines, keys = append(lines, line), append(keys, strings.TrimRight(line, "\r\n"))
	}
	return lines, keys
}

func (s *splice) trim() {
	for s.old != "" && s.new != "" && s.old[0] == s.new[0] {
		s.at, s.old, s.new = s.at+1, s.old[1:], s.new[1:]
	}
	for s.old != "" && s.new != "" && s.old[len(s.old)-1] == s.new[len(s.new)-1] {
		s.old, s.new = s.old[:len(s.old)-1], s.new[:len(s.new)-1]
	}
}

// findSplices fills in what history keeps of a secret change.
func (v *View) findSplices(c *change) error {
	// A file that is carried can be had back without them.
	if c.old.carry != nil || c.new.carry != nil && !c.old.hasContent() {
		return nil
	}
	var texts [2]bytes.Buffer
	for i, side := range []state{c.old, c.new} {
		if side.hasContent() {
			if err := v.copyOld(&texts[i], c.path, side); err != nil {
				return err
			}
		}
	}
	c.splices = splicesBetween(texts[0].String(), texts[1].String())
	return nil
}

// excerpt returns what a secret change added, or else what it removed.
func (c *change) excerpt(added bool) (text []byte) {
	for _, s := range c.splices {
		part := s.old
		if added {
			part = s.new
		}
		if len(text) > 0 && part != "" && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		text = append(text, part...)
	}
	return text
}

// unsplice rebuilds the old content of a secret change from the new.
func (c *change) unsplice(after []byte) (content, error) {
	var before []byte
	for _, s := range c.splices {
		same := s.at - int64(len(before))
		if same < 0 || same > int64(len(after)-len(s.new)) {
			return content{}, errMismatch
		}
		before = append(append(before, after[:same]...), s.old...)
		after = after[int(same)+len(s.new):]
	}
	old := contentOf(append(before, after...))
	if old.hash != c.old.hash {
		return content{}, errMismatch
	}
	return old, nil
}
