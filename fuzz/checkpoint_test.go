package fuzz

import (
	"fmt"
	"maps"
	"slices"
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

// history returns the ids in the history, having read every stored content.
func (tr *trial) history(where string, d *simdisk.Disk) (ids []string) {
	err := session(d, txn.Options{ReadOnly: true}, func(s *txn.Store) error {
		entries, err := s.History(txn.Query{})
		for _, e := range entries {
			ids = append(ids, e.ID)
			for _, c := range e.Changes {
				if _, err := c.Old.Bytes(); err != nil {
					return err
				}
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
			reached = prune(d, txn.Retention{}) != nil
			tr.judgeHistory(fmt.Sprint("full from step ", n), tr.powerCut(d), want)
		}
	})
}

// Whatever is still listed after a crash in retention can still be read.
func TestCrashedRetentionKeepsTheNewest(t *testing.T) {
	checkSlow(t, 1, func(t *rapid.T) {
		tr, all := genHistory(t)
		keep := txn.Retention{MaxBytes: rapid.Int64Range(1, 800).Draw(t, "bytes")}
		killed := kills(tr.disk, func() { tr.must(prune(tr.disk, keep)) })
		kept := tr.history("at last", tr.disk)
		for step, d := range append(killed, tr.disk) {
			crashStates.Add(1)
			if got := tr.history(fmt.Sprint("step ", step), tr.powerCut(d)); !slices.Equal(got, all) && !slices.Equal(got, kept) {
				t.Fatalf("step %d: the history is %v, want %v or %v", step, got, all, kept)
			}
		}
	})
}
