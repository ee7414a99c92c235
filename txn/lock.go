package txn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/socketpatch/socket-patch/internal/disk"
)

const lockPoll = 10 * time.Millisecond

// lock takes every lock, or notes why the store cannot be written.
func (s *Store) lock(ctx context.Context) error {
	deadline := time.Now().Add(s.opts.LockTimeout)
	for _, path := range s.lockPaths {
		if s.cantWrite != nil {
			break
		}
		err := s.lockOne(ctx, path, deadline)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			s.cantWrite = fmt.Errorf("cannot lock the project: %w; run as a user who can write to it", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) lockOne(ctx context.Context, path string, deadline time.Time) error {
	for {
		lock, err := s.tryLock(path)
		if err != nil {
			return err
		}
		if lock != nil {
			s.locks = append(s.locks, lock)
			return nil
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("%w (it holds %s); wait for it to finish", ErrLocked, s.view.name(path))
		}
		sleep(ctx, lockPoll)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// tryLock returns nil if another holds the lock.
func (s *Store) tryLock(path string) (disk.Lock, error) {
	const tries = 8
	for range tries {
		lock, err := s.fsys.TryLock(path)
		if errors.Is(err, fs.ErrNotExist) {
			if err := s.makeLockDir(filepath.Dir(path)); err != nil {
				return nil, err
			}
			lock, err = s.fsys.TryLock(path)
		}
		// The file may have been deleted between our opening and locking it. The
		// next process would then make and lock another.
		if lock == nil || lock.InPlace() {
			return lock, err
		}
		if err := lock.Close(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (s *Store) stillLocked() bool {
	isLost := func(lock disk.Lock) bool { return !lock.InPlace() }
	return len(s.locks) == len(s.lockPaths) && !slices.ContainsFunc(s.locks, isLost)
}

func (s *Store) unlock() (err error) {
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	s.locks = nil
	return err
}

func (s *Store) makeLockDir(dir string) error {
	made, err := s.mkdirAll(dir)
	s.madeDirs = append(s.madeDirs, made...)
	if err == nil && dir == s.dir {
		// A process that raced us here may be writing the same file.
		if err = s.ignoreInGit(); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return err
}

// mkdirAll makes dir and its parents, and returns those that were missing.
func (s *Store) mkdirAll(dir string) (made []string, err error) {
	if _, err := s.fsys.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return nil, err
	}
	if made, err = s.mkdirAll(filepath.Dir(dir)); err != nil {
		return made, err
	}
	if err := s.fsys.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return made, err
	}
	return append(made, dir), nil
}

// A turn lets the updates of one store run one at a time.
type turn struct {
	taken  chan struct{}
	holder atomic.Uint64 // a goroutine
}

func (t *turn) take(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	self := goroutineID()
	if self != 0 && t.holder.Load() == self {
		return errNested
	}
	select {
	case t.taken <- struct{}{}:
		t.holder.Store(self)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turn) release() {
	t.holder.Store(0)
	<-t.taken
}

// goroutineID is the only way to tell an update inside another, which would
// wait for ever, from one beside it, which should wait.
func goroutineID() (id uint64) {
	var trace [40]byte
	_, _ = fmt.Sscanf(string(trace[:runtime.Stack(trace[:], false)]), "goroutine %d", &id) // zero if it fails
	return id
}
