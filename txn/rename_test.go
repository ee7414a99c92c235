package txn_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

func swap(tx *txn.Tx, a, b string) error {
	return errors.Join(tx.Rename(a, "spare"), tx.Rename(b, a), tx.Rename("spare", b))
}

func identity(t *testing.T, root, name string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(filepath.Join(root, name))
	must(t, err)
	os.SameFile(info, info) // Windows looks the file up only now
	return info
}

func storedBytes(t *testing.T, root string) (size int) {
	for _, data := range snapshot(t, filepath.Join(root, stateDir, "images")) {
		size += len(data)
	}
	return size
}

func TestRenameMovesTheFilesThemselves(t *testing.T) {
	before := files{
		"a": "file a", "b": "file b", "x/1": "x1", "x/deep/2": "x2", "y/1": "y1", "dir/in": "in", "dir/empty/": "",
		"was-file": "f", "was-dir/d": "d",
	}
	after := files{
		"a": "file b", "b": "file a", "y/1": "x1", "y/deep/2": "x2", "x/1": "y1",
		"new/dir/in": "in", "new/dir/empty/": "", "was-dir": "f", "was-file/d": "d",
	}
	root := project(t, before)
	moved := map[string]fs.FileInfo{"b": identity(t, root, "a"), "new/dir/in": identity(t, root, "dir/in")}
	store := open(t, root)
	must(t, store.Update(t.Context(), "move", func(tx *txn.Tx) error {
		must(t, swap(tx, "a", "b"), swap(tx, "x", "y"), swap(tx, "was-file", "was-dir"), tx.Rename("dir", "new/dir"))
		wantBytes(t, tx.Changes()[0].New, "file b")
		return fstest.TestFS(tx, "a", "y/deep/2", "new/dir/in", "was-file/d")
	}))
	wantTree(t, root, after)
	for name, was := range moved {
		if !os.SameFile(was, identity(t, root, name)) {
			t.Errorf("%s is a copy", name)
		}
	}
	entry := history(t, store, txn.Query{})[0]
	wantBytes(t, entry.Changes[0].Old, "file a")
	if from := entry.Changes[0].From; from != "b" {
		t.Errorf("a is said to come from %q", from)
	}
	prune(t, store)
	for _, want := range []files{before, after} {
		must(t, undo(t, store, history(t, store, txn.Query{})[0].ID))
		wantTree(t, root, want)
	}
	if size := storedBytes(t, root); size != 0 {
		t.Errorf("the history stores %d bytes", size)
	}
}

func TestRenameAndWriteInOneTransaction(t *testing.T) {
	before := files{"old": "package old", "target": "replaced", "kept": "same"}
	root := project(t, before)
	store := open(t, root)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		return errors.Join(tx.Rename("old", "target"), write(tx, "target", "package new"),
			write(tx, "draft", "d"), tx.Rename("draft", "final"),
			tx.Rename("kept", "backup"), write(tx, "kept", "same"))
	}))
	wantTree(t, root, files{"target": "package new", "final": "d", "kept": "same", "backup": "same"})
	if os.SameFile(identity(t, root, "kept"), identity(t, root, "backup")) {
		t.Error("the backup is a link to the file")
	}
	must(t, undo(t, store, history(t, store, txn.Query{})[0].ID))
	wantTree(t, root, before)
}

func TestBadRenamesChangeNothing(t *testing.T) {
	root := project(t, files{"file": "f", "other": "o", "dir/x": "x", "full/y": "y", "repo/.git/HEAD": "h"})
	must(t, open(t, root).Plan(func(tx *txn.Tx) error {
		wantErr(t, tx.Rename("missing", "new"), fs.ErrNotExist)
		wantErr(t, tx.Rename("../file", "new"), fs.ErrInvalid)
		wantErr(t, tx.Rename("dir", "dir/inside"), fs.ErrInvalid)
		wantErr(t, tx.Rename(".", "inside"), fs.ErrInvalid)
		wantErr(t, tx.Rename("file", "dir"), syscall.EISDIR)
		wantErr(t, tx.Rename("dir", "file"), fs.ErrExist)
		wantErr(t, tx.Rename("dir", "full"), fs.ErrExist)
		wantErr(t, tx.Rename("file", "other", txn.Exclusive()), fs.ErrExist)
		wantErr(t, tx.Rename("repo", "moved"), fs.ErrPermission)
		wantErr(t, tx.Rename("file", stateDir+"/file"), fs.ErrPermission)
		wantErr(t, tx.Rename(".socket/apply.lock", "lock"), fs.ErrPermission)
		wantErr(t, tx.Rename(".socket", "moved"), syscall.ENOTEMPTY)
		must(t, tx.Rename("dir", "dir"))
		if changes := tx.Changes(); changes != nil {
			t.Errorf("left %+v", changes)
		}
		return nil
	}))
}

// Where the filesystem ignores case, this must not remove the only copy.
func TestRenameToAnotherCase(t *testing.T) {
	root := project(t, files{"readme": "text"})
	err := open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error { return tx.Rename("readme", "README") })
	if err == nil {
		wantTree(t, root, files{"README": "text"})
		return
	}
	wantErr(t, err, errors.ErrUnsupported)
	wantTree(t, root, files{"readme": "text"})
}

func TestUndoOfARenameNamesWhatChangedSince(t *testing.T) {
	root := project(t, files{"old": "text"})
	store := open(t, root)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error { return tx.Rename("old", "new") }))
	put(t, root, files{"new": "mine"})
	entry := history(t, store, txn.Query{})[0]
	wantConflict(t, undo(t, store, entry.ID), "new old")
	_, err := entry.Changes[0].New.Bytes()
	wantErr(t, err, fs.ErrNotExist)
}

func TestRenamedSecretLeavesNoToken(t *testing.T) {
	root := project(t, files{".npmrc": token})
	store := open(t, root)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		return tx.Rename(".npmrc", "app/.npmrc", txn.Secret())
	}))
	must(t, undo(t, store, history(t, store, txn.Query{})[0].ID))
	wantTree(t, root, files{".npmrc": token})
	wantNoToken(t, root)
}

// No image has a file that moves, so recovery must never drop its last name.
func TestEditsAfterACrashedRename(t *testing.T) {
	crashed := func() string { // the file is at "new" only
		root := project(t, files{"old": "moved", "z": "old"})
		interrupt(t, root, 1, func(tx *txn.Tx) error {
			return errors.Join(tx.Rename("old", "new"), write(tx, "z", "new", txn.InPhase(txn.Clean)))
		})
		wantTree(t, root, files{"new": "moved", "z": "old"})
		return root
	}

	root := crashed()
	put(t, root, files{"old": "mine"})
	wantRecovery(t, root, txn.Aborted, abort)
	wantTree(t, root, files{"old": "mine", "new": "moved", "z": "old"})

	root = crashed()
	must(t, os.Remove(filepath.Join(root, "new")))
	put(t, root, files{"old": "mine", "new": "mine too"})
	r := wantRecovery(t, root, txn.Aborted, abort)
	if len(r.Saved) != 1 || snapshot(t, filepath.Join(root, stateDir, "saved"))[filepath.Base(r.Saved[0])] != "moved" {
		t.Errorf("the file was not saved: %+v", r)
	}

	root = crashed()
	put(t, root, files{"new": "edited in place"})
	_, err := reopen(t, root)
	wantConflict(t, err, "new")
	wantRecovery(t, root, txn.Replayed, force)
	wantTree(t, root, files{"new": "edited in place", "z": "new"})

	root = crashed()
	put(t, root, files{"new": "edited in place"})
	wantRecovery(t, root, txn.Aborted, abort)
	wantTree(t, root, files{"new": "edited in place", "z": "old"})
}

func TestChmodCopiesOnlyAFileWithOtherNames(t *testing.T) {
	root := project(t, files{"private": "p", "linked": "l", "moved": "m"})
	must(t, os.Link(root+"/linked", root+"/store"), os.Link(root+"/moved", root+"/store2"))
	private, mode := identity(t, root, "private"), identity(t, root, "store").Mode()
	store := open(t, root)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		return errors.Join(tx.Chmod("private", 0o444), tx.Chmod("linked", 0o444))
	}))
	if size := storedBytes(t, root); size != 0 || !os.SameFile(private, identity(t, root, "private")) {
		t.Errorf("the file is a copy, or the history stores %d bytes", size)
	}
	id := history(t, store, txn.Query{})[0].ID
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		return errors.Join(tx.Rename("moved", "there"), tx.Chmod("there", 0o444))
	}))
	wantModes := func(modes map[string]fs.FileMode) {
		t.Helper()
		for name, want := range modes {
			if got := identity(t, root, name).Mode(); got != want {
				t.Errorf("%s has the mode %v, want %v", name, got, want)
			}
		}
	}
	wantModes(map[string]fs.FileMode{"private": 0o444, "linked": 0o444, "there": 0o444, "store": mode, "store2": mode})
	must(t, undo(t, store, id))
	wantModes(map[string]fs.FileMode{"private": mode, "linked": mode})
}

func TestCreateTakesInterleavedWriters(t *testing.T) {
	root, want := project(t, files{"0": "old"}), files{}
	must(t, open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		var writers []io.WriteCloser
		for _, name := range []string{"0", "1", "dir/2"} {
			w, err := tx.Create(name)
			must(t, err)
			writers = append(writers, w)
		}
		for round := range 30 {
			for i, name := range []string{"0", "1", "dir/2"} {
				part := strings.Repeat(fmt.Sprint(round, name), i*5000+1)
				want[name] += part
				_, err := io.WriteString(writers[i], part)
				must(t, err)
			}
		}
		for _, w := range writers {
			must(t, w.Close())
		}
		_, err := writers[0].Write(nil)
		wantErr(t, err, fs.ErrClosed)
		return nil
	}))
	wantTree(t, root, want)
}

func TestCreateNeverCommitsPartOfAFile(t *testing.T) {
	root := project(t, files{"file": "old", "dir/": ""})
	store := open(t, root)
	err := store.Update(t.Context(), "", func(tx *txn.Tx) error {
		_, err := tx.Create("file")
		return errors.Join(err, write(tx, "other", ""))
	})
	if err == nil || !strings.Contains(err.Error(), "file: the file was not closed") {
		t.Errorf("got %v", err)
	}
	wantErr(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		w, err := tx.Create("new", txn.Exclusive())
		must(t, err)
		defer w.Close() // whose error nobody sees
		return write(tx, "new", "first")
	}), fs.ErrExist)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		_, err := tx.Create("file", txn.Exclusive())
		wantErr(t, err, fs.ErrExist)
		_, err = tx.Create("dir")
		wantErr(t, err, syscall.EISDIR)
		wantErr(t, tx.MkdirAll("dir", txn.Exclusive()), fs.ErrExist)
		var w io.WriteCloser
		_ = tx.Savepoint(func() error { w, _ = tx.Create("dropped"); return fs.ErrInvalid })
		if w.Close() == nil {
			t.Error("a writer outlived its savepoint")
		}
		return nil
	}))
	wantTree(t, root, files{"file": "old", "dir/": ""})
}

// Another file stands at the name just while the commit takes hold of it.
func TestRenameMovesTheFileThatWasChecked(t *testing.T) {
	d := simdisk.New()
	d.Put("/app/old", simdisk.File("ours"))
	store, err := txn.Open(d.Context(t.Context()), "/app", options())
	must(t, err)
	linked := false
	d.OnStep(func(s simdisk.Step) error {
		if s.Op == "link" && !linked {
			linked = true
			d.Put("/app/old", simdisk.File("theirs"))
		} else if s.Op == "sync" {
			d.Put("/app/old", simdisk.File("ours"))
		}
		return nil
	})
	wantErr(t, store.Update(t.Context(), "", func(tx *txn.Tx) error { return tx.Rename("old", "new") }), txn.ErrChanged)
}
