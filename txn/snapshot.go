package txn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// Readers and writers meet at three files of the state directory.
//
// A commit writes its id to lastFile once it is pending and before it changes
// the tree. A reader that finds nothing pending, and the same id before and
// after, has therefore overlapped no commit. That alone makes a snapshot right.
//
// A commit or recovery holds the lock on busyFile, which tells a live writer
// from a dead one. A reader that commits keep overtaking shares the lock on
// gateFile, and the next commit waits for it. Neither lock is waited for longer
// than patience, so no reader can stop a writer.
const (
	lastFile = "last"
	busyFile = "busy"
	gateFile = "gate"

	patience    = 10 * time.Second
	briefPoll   = time.Millisecond
	ungatedRuns = 2 // of a snapshot's function, before it holds writers back
	maxRuns     = 100
)

// Snapshot calls fn with the tree as it stands between two commits, of this or
// any other process. It works on a read-only store, and creates nothing.
//
// It waits for a commit that is under way, and calls fn again if one overlapped
// it, whatever fn returned. So fn should start afresh each time, and only read.
// The promise also covers what fn reads through [Store.Disk] and [Store.Plan].
// It does not cover programs that write without a transaction.
//
// If a writer died with the tree half changed, the error is [ErrPending].
func (s *Store) Snapshot(ctx context.Context, fn func(fs.FS) error) error {
	r := reader{Store: s}
	defer r.openGate()
	for runs := range maxRuns {
		before, err := r.awaitCalm(ctx, runs >= ungatedRuns)
		if err != nil {
			return err
		}
		err = fn(s.view)
		if calm, _ := s.isCalm(); calm && s.generation() == before {
			return err
		}
	}
	return fmt.Errorf("the tree was %w during each of %d reads; try again once it is done", ErrChanged, maxRuns)
}

// A generation differs after every commit.
type generation struct {
	lastID string
	// Earlier releases write no id, but their pending directory comes and goes.
	stateDirTime int64
}

func (s *Store) generation() (g generation) {
	info, err := s.fsys.Lstat(s.dir)
	if err != nil {
		return g
	}
	g.stateDirTime = info.ModTime().UnixNano()
	_ = s.fsys.ReadChunks(s.own(lastFile), func(chunk []byte) bool { // without it, the time must do
		g.lastID = string(chunk[:min(len(chunk), idLength)])
		return false
	})
	return g
}

// announce starts the generation of t.
func (s *Store) announce(t *transaction) error {
	err := s.fsys.Rewrite(s.own(lastFile), []byte(t.id), 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := s.fsys.Create(s.own(lastFile), 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write([]byte(t.id))
	return errors.Join(err, f.Close())
}

// ifInterrupted calls fn if a transaction is pending and no writer is at work
// on it, and keeps writers off meanwhile. It reports whether one is at work.
func (s *Store) ifInterrupted(fn func() error) (busy bool, err error) {
	if pending, err := s.isPending(); !pending {
		return false, s.explain(err)
	}
	lock, err := s.fsys.TryShare(s.own(busyFile))
	if lock != nil {
		defer lock.Close()
	} else if err == nil {
		return true, nil
	}
	// The writer may have finished just before we got the lock.
	if pending, err := s.isPending(); !pending {
		return false, s.explain(err)
	}
	if err := fn(); err != nil && s.stillPending() {
		return false, err
	}
	return false, nil
}

// isCalm reports whether the tree shows no part of a commit. Without an error,
// false means that it is worth waiting.
func (s *Store) isCalm() (bool, error) {
	busy, err := s.ifInterrupted(func() error {
		t, err := s.pending()
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return s.explain(err)
		}
		if err != nil || t != nil && t.committed && t.outcome == 0 {
			return fmt.Errorf("%w, so the tree may be half changed; recover it first", ErrPending)
		}
		return nil
	})
	return !busy && err == nil, err
}

// A reader takes one snapshot.
type reader struct {
	*Store
	gate disk.Lock
}

// awaitCalm returns once no commit is under way. With keepGate, the next commit
// waits for the reader. Without, it does so only until awaitCalm returns: a
// writer that commits in a loop would otherwise leave no gap.
func (r *reader) awaitCalm(ctx context.Context, keepGate bool) (generation, error) {
	if keepGate {
		r.closeGate()
	} else {
		defer r.openGate()
	}
	for pause := briefPoll; ctx.Err() == nil; pause = min(pause+briefPoll, lockPoll) {
		g := r.generation()
		calm, err := r.isCalm()
		if errors.Is(err, ErrPending) && r.settleOwn() {
			continue
		}
		if calm || err != nil {
			return g, err
		}
		r.closeGate()
		sleep(ctx, pause)
	}
	return generation{}, context.Cause(ctx)
}

// settleOwn reports whether it recovered from a failed update on this store.
func (s *Store) settleOwn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unsettled && s.settle() == nil && !s.unsettled
}

func (r *reader) closeGate() {
	if r.gate == nil {
		r.gate, _ = r.fsys.TryShare(r.own(gateFile)) // without it, we only read more often
	}
}

func (r *reader) openGate() {
	if r.gate != nil {
		_ = r.gate.Close() // nothing was written
		r.gate = nil
	}
}

// lockIfAble waits for one of the locks that are shared with readers. Without
// it they may have to try again but see nothing wrong, so it cannot fail.
func (s *Store) lockIfAble(ctx context.Context, name string) (release func()) {
	for deadline := time.Now().Add(patience); ; sleep(ctx, briefPoll) {
		lock, err := s.fsys.TryLock(s.own(name))
		if lock != nil {
			return func() { _ = lock.Close() }
		}
		if err != nil || ctx.Err() != nil || time.Now().After(deadline) {
			return func() {}
		}
	}
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
