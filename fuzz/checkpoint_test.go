package fuzz

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

// prune moves the log into the real Pebble, which runs on the simulated disk.
func prune(d *simdisk.Disk, keep txn.Retention) error {
	return session(d, txn.Options{Retention: keep}, func(s *txn.Store) error { _, err := s.Prune(); return err })
}

// history returns the ids in the history whose stored contents can all be read.
func (tr *trial) history(where string, d *simdisk.Disk) (ids []string) {
	err := session(d, txn.Options{ReadOnly: true}, func(s *txn.Store) error {
		entries, err := s.History(txn.Query{})
		for _, e := range entries {
			expired := false
			for _, c := range e.Changes {
				_, err := c.Old.Bytes()
				if errors.Is(err, fs.ErrNotExist) {
					// A file that was only moved, and has changed since, was never stored.
					expired = expired || !strings.Contains(err.Error(), "only moved")
				} else if err != nil {
					return err
				}
			}
			if !expired {
				ids = append(ids, e.ID)
			}
		}
		return err
	})
	if err != nil {
		tr.Fatalf("%s: %v", where, err)
	}
	return ids
}

// genHistory commits the trial and returns the history. There may have been a
// checkpoint before.
func genHistory(t *rapid.T) (*trial, []string) {
	tr := genTrial(t)
	for i := range 2 {
		tr.must(update(tr.disk, "filler", func(tx *txn.Tx) error { return tx.WriteFile(".socket/count", []byte{byte(i)}) }))
	}
	if rapid.Bool().Draw(t, "earlier checkpoint") {
		tr.must(prune(tr.disk, txn.Retention{}))
	}
	tr.must(tr.commit(tr.disk))
	return tr, tr.history("at first", tr.disk)
}

// judgeHistory checks that d has each transaction once, also after the
// checkpoint is run again, and can still undo the last.
func (tr *trial) judgeHistory(where string, d *simdisk.Disk, want []string) {
	crashStates.Add(1)
	if got := tr.history(where, d); !slices.Equal(got, want) {
		tr.Fatalf("%s: the history is %v, want %v", where, got, want)
	}
	if err := prune(d, txn.Retention{}); err != nil {
		tr.Fatalf("%s: the next checkpoint: %v", where, err)
	}
	d = tr.powerCut(d)
	// Dropping everything counts what is stored, where a listing hides doubles.
	tr.must(session(d, txn.Options{ReadOnly: true, Retention: txn.Retention{MaxBytes: 1}}, func(s *txn.Store) error {
		if stored, err := s.Prune(); err != nil || stored.Transactions != len(want) {
			return fmt.Errorf("%s: %d transactions are stored, want %d: %w", where, stored.Transactions, len(want), err)
		}
		return nil
	}))
	tr.noToken(where, d)
	if err := undo(d); err != nil || !maps.Equal(treeOf(d), tr.old) {
		tr.Fatalf("%s: undo: %v%s", where, err, treeOf(d).diff(tr.old))
	}
}

func TestCrashedCheckpointLosesAndDoublesNothing(t *testing.T) {
	checkSlow(t, 2, func(t *rapid.T) {
		tr, want := genHistory(t)
		for step, killed := range append(kills(tr.disk, func() { tr.must(prune(tr.disk, txn.Retention{})) }), tr.disk) {
			for _, d := range tr.aftermaths(killed, 1) {
				tr.judgeHistory(fmt.Sprint("step ", step), d, want)
			}
		}
	})
}

func TestFailedCheckpointLosesAndDoublesNothing(t *testing.T) {
	checkSlow(t, 1, func(t *rapid.T) {
		tr, want := genHistory(t)
		for n, reached := 1, true; reached; n++ {
			d, steps := tr.disk.Kill(), 0
			d.OnStep(func(simdisk.Step) error {
				if steps++; steps >= n {
					return syscall.ENOSPC
				}
				return nil
			})
			err := prune(d, txn.Retention{})
			reached = err != nil
			if reached && (!errors.Is(err, syscall.ENOSPC) || errors.Is(err, txn.ErrHistoryDamaged)) {
				t.Fatalf("a disk that is full from step %d is reported as: %v", n, err)
			}
			tr.judgeHistory(fmt.Sprint("full from step ", n), tr.powerCut(d), want)
		}
	})
}

// Pebble writes tables in the background: one for each flush, and one more when
// it merges them. Each round crashes the steps from the first table on.
func TestCrashedCheckpointFlushLosesNothing(t *testing.T) {
	checkSlow(t, 1, func(t *rapid.T) {
		tr, _ := genHistory(t)
		for round := range 4 {
			tr.plan = newPlan(treeOf(tr.disk))
			tr.add(edit{Op: "write", Name: root + "/round", Data: fmt.Sprint(round)})
			tr.must(tr.commit(tr.disk))
			want := tr.history("before the flush", tr.disk)
			killed := killsFromFirstTable(tr.disk, func() { tr.must(prune(tr.disk, txn.Retention{})) })
			if len(killed) == 0 {
				t.Fatalf("round %d wrote no table", round)
			}
			for step, d := range killed {
				for _, d := range tr.aftermaths(d, 2) {
					tr.judgeHistory(fmt.Sprintf("round %d, step %d of the flush", round, step), d, want)
				}
			}
			// Pebble would take damage to its own log for the end of it.
			d := tr.disk.Kill()
			for name := range d.Tree(stateDir + "/history") {
				if strings.HasSuffix(name, ".log") {
					d.Overwrite(stateDir+"/history/"+name, "")
				}
			}
			tr.judgeHistory("without Pebble's log", d, want)
		}
	})
}

func killsFromFirstTable(d *simdisk.Disk, fn func()) (killed []*simdisk.Disk) {
	var mu sync.Mutex
	d.OnStep(func(s simdisk.Step) error {
		mu.Lock()
		defer mu.Unlock()
		if killed != nil || strings.HasSuffix(s.Path, ".sst") {
			killed = append(killed, d.Kill())
		}
		return nil
	})
	fn()
	d.OnStep(nil)
	return killed
}

// A crash in retention damages nothing, costs no transaction that was to be
// kept, and leaves the rest to the next time.
func TestCrashedRetentionKeepsTheNewest(t *testing.T) {
	checkSlow(t, 1, func(t *rapid.T) {
		tr, _ := genHistory(t)
		tr.must(prune(tr.disk, txn.Retention{}))
		tr.must(update(tr.disk, "filler", func(tx *txn.Tx) error { return tx.WriteFile(".socket/count", nil) }))
		for _, bytes := range []int64{1, rapid.Int64Range(300, 1200).Draw(t, "bytes")} {
			keep, done := txn.Retention{MaxBytes: bytes}, tr.disk.Kill()
			killed := kills(done, func() { tr.must(prune(done, keep)) })
			kept := tr.history("at last", done)
			for step, killed := range append(killed, done) {
				for _, d := range tr.aftermaths(killed, 1) {
					crashStates.Add(1)
					where := fmt.Sprintf("keeping %d bytes, step %d", bytes, step)
					if got := tr.history(where, d); len(got) < len(kept) || !slices.Equal(got[:len(kept)], kept) {
						t.Fatalf("%s: the history is %v, want it to begin with %v", where, got, kept)
					}
					tr.must(prune(d, keep))
					if got := tr.history(where, d); !slices.Equal(got, kept) {
						t.Fatalf("%s: the next time leaves %v, want %v", where, got, kept)
					}
				}
			}
		}
	})
}
