package txn_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

func TestWhatWasObservedIsCheckedAtCommit(t *testing.T) {
	stat := func(name string) func(*txn.Tx) { return func(tx *txn.Tx) { _, _ = tx.Stat(name) } }
	list := func(name string) func(*txn.Tx) { return func(tx *txn.Tx) { _, _ = tx.ReadDir(name) } }
	add := func(name string) func(string) { return func(root string) { put(t, root, files{name: "theirs"}) } }
	chmod := func(root string) { must(t, os.Chmod(filepath.Join(root, "file"), 0o444)) }
	touch := func(root string) { must(t, os.Chtimes(filepath.Join(root, "file"), time.Time{}, time.Unix(1e9, 0))) }
	for name, c := range map[string]struct {
		observe func(*txn.Tx)
		change  func(root string)
	}{
		"an absence":            {stat("missing"), add("missing")},
		"a missing parent":      {stat("missing/file"), add("missing/other")},
		"a size":                {stat("file"), add("file")},
		"a mode":                {stat("file"), chmod},
		"a time":                {stat("file"), touch},
		"a listing":             {list("dir"), add("dir/new")},
		"the root's listing":    {list("."), add("new")},
		"a missing directory":   {list("missing"), add("missing/new")},
		"a removal of nothing":  {func(tx *txn.Tx) { must(t, tx.RemoveAll("missing")) }, add("missing")},
		"a write of no change":  {func(tx *txn.Tx) { must(t, write(tx, "file", "f")) }, add("file")},
		"an entry's info":       {func(tx *txn.Tx) { _, _ = first(tx.ReadDir("dir")).Info() }, add("dir/a")},
		"a glob":                {func(tx *txn.Tx) { _, _ = fs.Glob(tx, "dir/*") }, add("dir/new")},
		"a directory to remove": {func(tx *txn.Tx) { must(t, tx.RemoveAll("dir")) }, add("dir/new")},
		"a directory to move":   {func(tx *txn.Tx) { must(t, tx.Rename("dir", "moved")) }, add("dir/new")},
	} {
		for _, edits := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				root := project(t, files{"file": "f", "dir/a": "a"})
				var want files
				err := open(t, root).Update(t.Context(), "race", func(tx *txn.Tx) error {
					c.observe(tx)
					c.change(root)
					want = snapshot(t, root)
					if !edits {
						return nil
					}
					return write(tx, "ours", "ours")
				})
				wantErr(t, err, txn.ErrChanged)
				wantTree(t, root, want)
			})
		}
	}
}

func first(entries []fs.DirEntry, _ error) fs.DirEntry { return entries[0] }

func TestWhatWasNotObservedMayChange(t *testing.T) {
	root := project(t, files{"dir/listed": "l", "dir/read": "r", "other/a": "a"})
	must(t, open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		_, err1 := tx.ReadDir("dir")
		_, err2 := tx.ReadFile("dir/read")
		_, err3 := tx.Stat("other")
		put(t, root, files{"dir/listed": "theirs", "dir/read": "r", "other/new": "", "new": ""})
		return errors.Join(err1, err2, err3, write(tx, "other/ours", ""))
	}))
}

func TestFileMadeAfterStatIsNotOverwritten(t *testing.T) {
	root := project(t, nil)
	wantErr(t, open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		_, err := tx.Stat("config")
		wantErr(t, err, fs.ErrNotExist)
		put(t, root, files{"config": "theirs"})
		return write(tx, "config", "default")
	}), txn.ErrChanged)
	wantTree(t, root, files{"config": "theirs"})
}

// The file is as it was by the commit, so only the read itself can tell.
func TestSecondReadNeverDiffers(t *testing.T) {
	root := project(t, files{"file": "one"})
	wantErr(t, open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		_, err := tx.ReadFile("file")
		put(t, root, files{"file": "two"})
		data, again := tx.ReadFile("file")
		if data != nil || !errors.Is(again, txn.ErrChanged) {
			t.Errorf("the second read returned %q, %v", data, again)
		}
		put(t, root, files{"file": "one"})
		return errors.Join(err, write(tx, "ours", ""))
	}), txn.ErrChanged)
	wantTree(t, root, files{"file": "one"})
}

func TestWalkOverTheRootCommits(t *testing.T) {
	for _, opts := range []txn.Options{{}, options(), {Dir: "state/of/txn", Locks: []string{"lock"}}} {
		root := project(t, files{"a": "a", "dir/b": "b"})
		store := openWith(t, root, opts)
		for range 2 {
			var seen []string
			must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
				return fs.WalkDir(tx, ".", func(name string, entry fs.DirEntry, err error) error {
					if err != nil {
						return err
					}
					if _, err := entry.Info(); err != nil || entry.IsDir() {
						return err
					}
					seen = append(seen, name)
					data, err := tx.ReadFile(name)
					return errors.Join(err, write(tx, name, string(data)+"!"))
				})
			}))
			if !slices.Equal(seen, []string{"a", "dir/b"}) {
				t.Errorf("with %+v, the walk found %q", opts, seen)
			}
		}
		must(t, store.Snapshot(t.Context(), func(fsys fs.FS) error {
			must(t, fstest.TestFS(fsys, "a"))
			return fs.WalkDir(fsys, ".", func(name string, e fs.DirEntry, err error) error {
				if err == nil && !e.IsDir() && name != "a" && name != "dir/b" {
					t.Errorf("with %+v, a snapshot lists %s", opts, name)
				}
				return err
			})
		}))
	}
}

func TestWaitingUpdateHearsItsContext(t *testing.T) {
	store := open(t, project(t, nil))
	must(t, store.Update(t.Context(), "first", func(*txn.Tx) error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		second := make(chan error)
		go func() { second <- store.Update(ctx, "second", nil) }()
		wantErr(t, <-second, context.DeadlineExceeded)
		return nil
	}))
}

func TestNoMethodDeadlocksInsideAnUpdate(t *testing.T) {
	root, opts := project(t, files{"file": "one"}), options()
	opts.Retention.MaxBytes = 1
	store := openWith(t, root, opts)
	id := commit(t, store, "", "file", "two")
	must(t, store.Update(t.Context(), "outer", func(tx *txn.Tx) error {
		err := store.Update(t.Context(), "inner", nil)
		if err == nil || !strings.Contains(err.Error(), "inside another") {
			t.Errorf("an update inside returned %v", err)
		}
		must(t, tx.Undo(id))
		_, err1 := store.History(txn.Query{})
		_, err2 := store.SetHistoryAside()
		_, err3 := store.Prune() // which drops what the undo came from
		return errors.Join(err1, err2, err3, store.HistoryErr(),
			store.Plan(func(*txn.Tx) error { return nil }),
			store.Snapshot(t.Context(), func(fs.FS) error { return nil }),
			tx.ReadChunks("file", func([]byte) bool { return write(tx, "from a read", "") == nil }))
	}))
	wantErr(t, store.Update(t.Context(), "closed", func(tx *txn.Tx) error {
		return errors.Join(store.Close(), write(tx, "late", ""))
	}), fs.ErrClosed)
	wantTree(t, root, files{"file": "one", "from a read": ""})
}

func TestPanicInAnUpdateLeavesTheStoreUsable(t *testing.T) {
	store := open(t, project(t, nil))
	func() {
		defer func() { _ = recover() }()
		_ = store.Update(t.Context(), "", func(*txn.Tx) error { panic("planner bug") })
	}()
	commit(t, store, "", "file", "")
}

func TestFileThatGoesAndComesBackDuringTheCommit(t *testing.T) {
	d := simdisk.New()
	d.Put("/app/file", simdisk.File("old"))
	store, err := txn.Open(d.Context(t.Context()), "/app", options())
	must(t, err)
	wantErr(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		must(t, write(tx, "file", "new"))
		d.Delete("/app/file")
		missed := false
		d.OnCall(func(s simdisk.Step) error {
			if missed {
				d.Put("/app/file", simdisk.File("old"))
			}
			missed = missed || s.Path == "/app/file"
			return nil
		})
		return nil
	}), txn.ErrChanged)
}
