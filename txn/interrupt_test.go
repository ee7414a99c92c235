package txn_test

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/txn"
)

// stalling is the real disk until it has made some renames. From then on it
// stages and renames nothing, so the transaction stays as a kill would leave it.
type stalling struct {
	disk.FS
	renames atomic.Int64 // that are left
}

func (s *stalling) Workers() int {
	if s.renames.Load() == 0 {
		return s.FS.Workers()
	}
	return 1 // so that the renames come in the order of their names
}

func (s *stalling) Rename(from, to string) error {
	if s.renames.Add(-1) < 0 {
		return syscall.EIO
	}
	return s.FS.Rename(from, to)
}

func (s *stalling) Domain(dir string) (disk.Domain, error) {
	if s.renames.Load() < 0 {
		return disk.Domain{}, syscall.EIO
	}
	return s.FS.Domain(dir)
}

// interrupt commits fn and stops it after the given number of renames.
func interrupt(t testing.TB, root string, renames int64, fn func(*txn.Tx) error) {
	t.Helper()
	fsys := &stalling{FS: fsops.System()}
	fsys.renames.Store(renames)
	store, err := txn.Open(disk.With(t.Context(), fsys), root, options())
	must(t, err)
	if err := store.Update(t.Context(), "interrupted", fn); !errors.Is(err, txn.ErrPending) {
		t.Fatalf("Update returned %v, want ErrPending", err)
	}
	must(t, store.Close())
}

type lazy struct{ disk.FS }

func (lazy) SyncDir(string) error { return nil }

// unsynced spares set-up code the syncs of directories.
func unsynced(ctx context.Context) context.Context { return disk.With(ctx, lazy{fsops.System()}) }
