package txn

import (
	"bytes"

	"github.com/aymanbagabas/go-udiff"
)

const maxSecret = 1 << 20

// A splice replaces the bytes old, at an offset in the old file, with new.
type splice struct {
	at       int64
	old, new string
}

// splicesBetween returns what differs between two texts, and nothing of what
// they share. One range would not do: a token may lie between two edits.
func splicesBetween(before, after string) []splice {
	var list []splice
	for _, edit := range udiff.Lines(before, after) {
		s := splice{int64(edit.Start), before[edit.Start:edit.End], edit.New}
		if last := len(list) - 1; last >= 0 && list[last].at+int64(len(list[last].old)) == s.at {
			list[last].old += s.old
			list[last].new += s.new
		} else {
			list = append(list, s)
		}
	}
	for i := range list {
		list[i].trim()
	}
	return list
}

// trim matters when a line ending is added to a last line with a token in it.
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
