package fuzz

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

// A fault fails one call, or all that it can from that call on.
type fault struct {
	Errno syscall.Errno
	Stays bool
}

func faults() []fault {
	return []fault{
		{syscall.EIO, false}, {syscall.EIO, true}, {syscall.ENOSPC, false}, {syscall.ENOSPC, true},
		{syscall.EACCES, false}, {syscall.EACCES, true}, {syscall.EBUSY, false}, {syscall.EBUSY, true},
	}
}

func (f fault) affects(op string) bool {
	switch f.Errno {
	case syscall.EBUSY:
		return op == "rename"
	case syscall.ENOSPC:
		return op != "remove" && op != "truncate" && op != "chmod" && op != "read"
	}
	return true
}

// strike runs fn on a copy of d once for each call that the fault can start at.
// The copy is sound again when then is called, with what a kill at each later
// step would have left.
func (f fault) strike(d *simdisk.Disk, fn func(*simdisk.Disk) error, then func(where string, d *simdisk.Disk, killed []*simdisk.Disk, err error)) {
	for n := 0; ; n++ {
		d, calls, where := d.Kill(), 0, ""
		var killed []*simdisk.Disk
		d.OnCall(func(s simdisk.Step) error {
			if where != "" && s.Op != "read" && !f.Stays {
				killed = append(killed, d.Kill())
			}
			if !f.affects(s.Op) {
				return nil
			}
			if calls++; calls == n+1 {
				where = fmt.Sprintf("%+v at call %d, %v", f, n, s)
			} else if calls <= n || !f.Stays {
				return nil
			}
			return f.Errno
		})
		err := fn(d)
		if d.OnStep(nil); where == "" {
			return
		}
		then(where, d, killed, err)
	}
}

// failingCommit commits unless a fault hits the planning, which would make the
// model's predictions void.
func (tr *trial) failingCommit(d *simdisk.Disk) error {
	return update(d, label, func(tx *txn.Tx) error {
		if err := tr.run(tx); err != nil {
			return err
		}
		if fmt.Sprint(pathsOf(tx.Changes())) != tr.planned {
			return errors.New("a failed read changed the plan")
		}
		return nil
	})
}

func pathsOf(changes []txn.Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, fmt.Sprint(c.Path, c.New.Mode, c.New.Size))
	}
	return paths
}

func (tr *trial) rehearse() {
	tr.must(session(tr.disk, txn.Options{ReadOnly: true}, func(s *txn.Store) error {
		return s.Plan(func(tx *txn.Tx) error {
			defer func() { tr.planned = fmt.Sprint(pathsOf(tx.Changes())) }()
			return tr.run(tx)
		})
	}))
}

// promised returns the trees that recovery may end in after Update returned err.
func (tr *trial) promised(where string, d *simdisk.Disk, err error) []tree {
	if errors.Is(err, txn.ErrPending) {
		return []tree{tr.old, tr.new}
	}
	want, got := tr.new, treeOf(d)
	if err != nil {
		want = tr.old
		// If nothing can be removed, temporary files wait for recovery.
		maps.DeleteFunc(got, func(name string, _ simdisk.Entry) bool { return strings.Contains(name, "/.txn-") })
	}
	if !maps.Equal(got, want) {
		tr.Fatalf("%s: Update returned %v:%s", where, err, got.diff(want))
	}
	return []tree{want}
}

func TestFailedCallLeavesWhatUpdateSays(t *testing.T) {
	check(t, 1, func(t *rapid.T) {
		tr := genTrial(t)
		tr.rehearse()
		for _, f := range faults() {
			f.strike(tr.disk, tr.failingCommit, func(where string, d *simdisk.Disk, _ []*simdisk.Disk, err error) {
				wanted := tr.promised(where, d, err)
				tr.judge(where+", and a power cut", tr.powerCut(d), txn.Finish, wanted...)
				// The failure must not have left a trap for the next commit.
				if maps.Equal(tr.judge(where, d, txn.Finish, wanted...), tr.old) {
					tr.must(tr.commit(d))
					if d = tr.powerCut(d); undo(d) != nil || !maps.Equal(treeOf(d), tr.old) {
						t.Fatalf("%s: the next commit cannot be undone: %v", where, undo(d))
					}
				}
			})
		}
	})
}

func TestCrashAfterFailedCallLeavesOldOrNew(t *testing.T) {
	check(t, 1, func(t *rapid.T) {
		tr := genTrial(t)
		tr.rehearse()
		fault{Errno: syscall.EIO}.strike(tr.disk, tr.failingCommit, func(where string, _ *simdisk.Disk, killed []*simdisk.Disk, _ error) {
			for step, d := range killed {
				tr.judge(fmt.Sprintf("%s, and a power cut %d steps on", where, step), tr.powerCut(d), txn.Finish, tr.old, tr.new)
			}
		})
	})
}

func TestFailedRecoveryCanBeRerun(t *testing.T) {
	check(t, 8, func(t *rapid.T) {
		tr := genTrial(t)
		killed := kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) })
		start := killed[len(killed)-1-rapid.IntRange(0, len(killed)-1).Draw(t, "steps before the end")]
		opts := txn.Options{Recovery: rapid.SampledFrom([]txn.Policy{txn.Finish, txn.Abort}).Draw(t, "policy")}
		run := func(d *simdisk.Disk) error { _, err := recoverWith(d, opts); return err }
		rapid.SampledFrom(faults()).Draw(t, "fault").strike(start, run, func(where string, d *simdisk.Disk, _ []*simdisk.Disk, err error) {
			wanted := []tree{tr.old, tr.new}
			if err == nil {
				wanted = []tree{treeOf(d)}
			}
			tr.judge(where+", and a power cut", tr.powerCut(d), txn.Finish, wanted...)
			tr.judge(where, d, txn.Finish, wanted...)
		})
	})
}

func TestCancellingAbortsOrIsIgnored(t *testing.T) {
	check(t, 4, func(t *rapid.T) {
		tr := genTrial(t)
		committing := false // from the first write to the log after it is synced
		for n := 0; ; n++ {
			ctx, cancel := context.WithCancel(context.Background())
			d, steps, syncs := tr.disk.Kill(), 0, 0
			d.OnStep(func(s simdisk.Step) error {
				if steps++; steps == n+1 {
					committing = syncs > 0 && s.Op == "write" && strings.Contains(s.Path, "/log/") || committing
					cancel()
				}
				if s.Op == "sync" && strings.Contains(s.Path, "/log/") {
					syncs++
				}
				return nil
			})
			err := session(d, txn.Options{}, func(s *txn.Store) error { return s.Update(ctx, label, tr.run) })
			cancel()
			if steps <= n {
				return
			}
			if committing && err != nil || !committing && !errors.Is(err, context.Canceled) {
				t.Fatalf("cancelled at step %d (committing: %v), Update returned %v", n, committing, err)
			}
			where := fmt.Sprintf("cancelled at step %d", n)
			tr.judge(where, d, txn.Finish, tr.promised(where, d, err)...)
		}
	})
}
