package fuzz

import (
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

func TestCommitMatchesTheModel(t *testing.T) {
	check(t, 150, func(t *rapid.T) {
		tr := genTrial(t)
		tr.must(tr.commit(tr.disk))
		// An acknowledged commit needs no recovery, whatever is lost.
		for _, d := range tr.aftermaths(tr.disk, 1) {
			tr.noToken("after the commit", d)
			if got := treeOf(d); !maps.Equal(got, tr.new) {
				t.Fatalf("after the commit:%s", got.diff(tr.new))
			}
			tr.judge("after the commit", d, txn.Abort, tr.new)
		}
		d := tr.powerCut(tr.disk)
		for _, want := range []tree{tr.old, tr.new} {
			tr.must(undo(d))
			tr.noToken("after an undo", d)
			if got := treeOf(d); !maps.Equal(got, want) {
				t.Fatalf("after an undo:%s", got.diff(want))
			}
		}
	})
}

func TestCrashLeavesOldOrNew(t *testing.T) {
	check(t, 15, func(t *rapid.T) {
		tr := genTrial(t)
		for step, killed := range kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) }) {
			for i, d := range tr.aftermaths(killed, 2) {
				wanted := []tree{tr.new, tr.old}
				if tr.untouched(treeOf(d)) {
					wanted = []tree{tr.old}
				}
				tr.judge(fmt.Sprintf("step %d, aftermath %d", step, i), d, txn.Finish, wanted...)
			}
		}
	})
}

func TestCrashedRecoveryLeavesOldOrNew(t *testing.T) {
	check(t, 1, func(t *rapid.T) {
		tr := genTrial(t)
		for step, killed := range kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) }) {
			for _, policy := range []txn.Policy{txn.Finish, txn.Abort} {
				tr.crashRecovery(fmt.Sprint("a power cut at step ", step), tr.powerCut(killed), policy)
				tr.crashRecovery(fmt.Sprint("a kill at step ", step), killed.Kill(), policy)
			}
		}
	})
}

func (tr *trial) crashRecovery(first string, d *simdisk.Disk, policy txn.Policy) {
	found := withoutStaged(treeOf(d))
	for step, killed := range kills(d, func() { _, err := recoverWith(d, txn.Options{Recovery: policy}); tr.must(err) }) {
		// Once a recovery has changed a file, the next must go the same way.
		wanted := []tree{treeOf(d)}
		if maps.Equal(withoutStaged(treeOf(killed)), found) {
			wanted = []tree{tr.new, tr.old}
		}
		where := fmt.Sprintf("%s, then step %d of recovery", first, step)
		if cut := tr.powerCut(killed); tr.untouched(treeOf(cut)) { // it took the last trace
			tr.judge(where+" and a power cut", cut, txn.Finish, tr.old)
		} else {
			tr.judge(where+" and a power cut", cut, txn.Finish, wanted...)
		}
		tr.judge(where, killed, txn.Finish, wanted...)
	}
}

func TestCrashedUndoLeavesOldOrNew(t *testing.T) {
	check(t, 5, func(t *rapid.T) {
		tr := genTrial(t)
		tr.must(tr.commit(tr.disk))
		// Undoing in reverse order passes through the same safe states.
		for step, killed := range kills(tr.disk, func() { tr.must(undo(tr.disk)) }) {
			for _, d := range tr.aftermaths(killed, 1) {
				tr.judge(fmt.Sprintf("step %d", step), d, txn.Finish, tr.old, tr.new)
			}
		}
	})
}

// A read-only store writes nothing and foretells what recovery does.
func TestPreviewMatchesRecovery(t *testing.T) {
	check(t, 5, func(t *rapid.T) {
		tr := genTrial(t)
		for step, killed := range kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) }) {
			d := tr.powerCut(killed)
			d.OnStep(func(s simdisk.Step) error { panic(fmt.Sprint("a read-only store made the call ", s)) })
			foretold, err := recoverWith(d, txn.Options{ReadOnly: true})
			tr.must(err)
			d.OnStep(nil)
			done, err := recoverWith(d, txn.Options{})
			if err != nil || fmt.Sprint(foretold) != fmt.Sprint(done) {
				t.Fatalf("step %d: foretold %+v, but did %+v, %v", step, foretold, done, err)
			}
		}
	})
}

// No image stands in for a file that moves, so the commit must make it durable.
func TestMovedFileIsDurableThoughItsWriterNeverSynced(t *testing.T) {
	d := newDisk(tree{root + "/old": simdisk.File("")})
	d.Scribble("/app/old", "not synced")
	if err := update(d, label, func(tx *txn.Tx) error { return tx.Rename("old", "new") }); err != nil {
		t.Fatal(err)
	}
	if got := treeOf(d.PowerCut(simdisk.KeepNone))[root+"/new"]; got.Data != "not synced" {
		t.Errorf("after a power cut it is %v", got)
	}
}
