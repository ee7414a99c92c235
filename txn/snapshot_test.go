package txn_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/socketpatch/socket-patch/txn"
)

func openToRead(t *testing.T, root string) *txn.Store {
	opts := options()
	opts.ReadOnly = true
	return openWith(t, root, opts)
}

func TestSnapshotBesideAProcessThatNeverRests(t *testing.T) {
	root := project(t, files{"a": "0", "b": "0"})
	writer := process(t, root, "count for ever")
	must(t, writer.Start())
	defer func() {
		must(t, writer.Process.Kill())
		_ = writer.Wait() // reports the kill
	}()
	for seen := map[string]bool{}; len(seen) < 10; {
		store := openToRead(t, root)
		if r := store.Recovered(); r != nil {
			t.Fatalf("the writer is at work, yet %+v is reported", r)
		}
		var a, b []byte
		must(t, store.Snapshot(t.Context(), func(fsys fs.FS) error {
			var errA, errB error
			a, errA = fs.ReadFile(fsys, "a")
			time.Sleep(5 * time.Millisecond) // long enough for a commit to get in between
			b, errB = fs.ReadFile(fsys, "b")
			return errors.Join(errA, errB)
		}))
		if string(a) != string(b) {
			t.Fatalf("a is %s and b is %s", a, b)
		}
		seen[string(a)] = true
	}
}

func TestSnapshotRunsAgainAfterACommit(t *testing.T) {
	root := project(t, files{"file": "old"})
	var seen string
	must(t, openToRead(t, root).Snapshot(t.Context(), func(fsys fs.FS) error {
		data, err := fs.ReadFile(fsys, "file")
		seen += string(data) + " "
		if string(data) == "old" {
			commit(t, open(t, root), "", "file", "new")
			return errors.New("an error of a run that does not count")
		}
		return err
	}))
	if seen != "old new " {
		t.Errorf("the runs saw %q", seen)
	}
}

func TestSnapshotCreatesNothingAndReturnsTheError(t *testing.T) {
	root := project(t, nil)
	wantErr(t, openToRead(t, root).Snapshot(t.Context(), func(fsys fs.FS) error {
		_, err := fs.Stat(fsys, "missing")
		return err
	}), fs.ErrNotExist)
	if entries, _ := os.ReadDir(root); len(entries) > 0 {
		t.Errorf("it made %v", entries)
	}
}

func TestSnapshotWaitsForALiveWriterOnly(t *testing.T) {
	root := halfEjected(t)
	store := openToRead(t, root)
	wantErr(t, store.Snapshot(t.Context(), nil), txn.ErrPending)

	busy := flock.New(filepath.Join(root, stateDir, "busy"))
	must(t, busy.Lock())
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantErr(t, store.Snapshot(ctx, nil), context.DeadlineExceeded)
	must(t, busy.Close())
}
