package txn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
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
	lock, err := s.fsys.TryLock(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.makeLockDir(filepath.Dir(path)); err == nil {
			lock, err = s.fsys.TryLock(path)
		}
	}
	for lock == nil && err == nil {
		if !time.Now().Before(deadline) {
			return fmt.Errorf("%w (it holds %s); wait for it to finish", ErrLocked, s.view.name(path))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
		lock, err = s.fsys.TryLock(path)
	}
	if err == nil {
		s.locks = append(s.locks, lock)
	}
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
	if err := s.fsys.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return made, err
	}
	return append(made, dir), nil
}
