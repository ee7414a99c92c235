package txn_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble"

	"github.com/socketpatch/socket-patch/txn"
)

func undo(t *testing.T, store *txn.Store, id string) error {
	return store.Update(t.Context(), "undo", func(tx *txn.Tx) error { return tx.Undo(id) })
}

// commit writes one file, and returns the id of the transaction.
func commit(t *testing.T, store *txn.Store, label, name, data string) string {
	t.Helper()
	must(t, store.Update(t.Context(), label, func(tx *txn.Tx) error { return write(tx, name, data) }))
	entries, _ := store.History(txn.Query{Limit: 1})
	return entries[0].ID
}

func labels(entries []txn.Entry) string {
	var list []string
	for _, e := range entries {
		list = append(list, e.Label)
	}
	return strings.Join(list, " ")
}

func prune(t *testing.T, store *txn.Store) txn.Pruned {
	t.Helper()
	pruned, err := store.Prune()
	must(t, err)
	return pruned
}

func TestQueriesSpanTheLogAndTheArchive(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	if prune(t, store); history(t, store, txn.Query{}) == nil || len(snapshot(t, root+"/.socket")) != 1 {
		t.Fatal("an empty history is nil or made files")
	}
	first := commit(t, store, "1", "dir/lock", "one")
	commit(t, store, "2", "dir/lock.bak", "two")
	prune(t, store)
	commit(t, store, "3", "dir/lock", "three")
	prune(t, store)
	last := commit(t, store, "4", "other", "four")

	opts := options()
	opts.ReadOnly = true
	reader, before := openWith(t, root, opts), snapshot(t, root+"/.socket")
	for q, want := range map[txn.Query]string{
		{}: "4 3 2 1", {Limit: 1}: "4", {Limit: 3}: "4 3 2", {ID: first}: "1", {ID: first[:10]}: "1", {ID: last}: "4", {ID: "\xff"}: "",
		{Path: "dir/lock"}: "3 1", {Path: "dir"}: "3 2 1", {Path: "dir", Limit: 1}: "3", {Path: "di"}: "", {ID: first, Path: "other"}: "",
	} {
		if got := labels(history(t, reader, q)); got != want {
			t.Errorf("%+v: got %q, want %q", q, got, want)
		}
	}
	e := history(t, reader, txn.Query{Path: "dir/lock"})[0]
	wantBytes(t, e.Changes[0].Old, "one")
	wantBytes(t, e.Changes[0].New, "three")
	if e.Outcome != txn.Committed || time.Since(e.Time) > time.Hour {
		t.Errorf("got %+v", e)
	}
	wantTree(t, root+"/.socket", before)
}

func TestHistoryShowsOutcomes(t *testing.T) {
	root := halfEjected(t)
	opts := options()
	opts.ReadOnly = true
	reader := openWith(t, root, opts)
	if entries := history(t, reader, txn.Query{}); len(entries) > 0 {
		t.Fatalf("a pending transaction is listed: %+v", entries)
	}
	aborted := wantRecovery(t, root, txn.Aborted, abort)
	interrupt(t, root, 1, eject)
	store := open(t, root)
	commit(t, store, "", "file", "")
	entries := history(t, reader, txn.Query{})
	if got := fmt.Sprint(entries[0].Outcome, entries[1].Outcome, entries[2].Outcome, txn.Outcome(0)); got != "committed replayed aborted unknown" {
		t.Errorf("got %s", got)
	}
	wantBytes(t, entries[2].Changes[1].Old, "")
	if err := undo(t, store, aborted.ID); err == nil || !strings.Contains(err.Error(), "was aborted") {
		t.Errorf("undoing it: %v", err)
	}
	wantErr(t, undo(t, store, "0123456789ab"), fs.ErrNotExist)
}

func TestUndoReversesThePhases(t *testing.T) {
	root := project(t, hosted())
	store := open(t, root)
	must(t, store.Update(t.Context(), "eject", eject))
	put(t, root, files{"vendor/mine": "m"})
	must(t, store.Update(t.Context(), "undo", func(tx *txn.Tx) error {
		must(t, tx.Undo(history(t, store, txn.Query{})[0].ID))
		var got string
		for _, c := range tx.Changes() {
			got += fmt.Sprintln(c.Path, c.Phase, c.Secret)
		}
		if want := ".npmrc -8 true\nledger 0 false\nlock 0 false\nvendor/a.tgz 8 false\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
		return nil
	}))
	wantTree(t, root, with(hosted(), files{"vendor/mine": "m"}))
}

func TestUndoNamesWhatChangedSince(t *testing.T) {
	for name, c := range map[string]struct {
		remove string
		put    files
	}{
		"edited":       {"", files{"edited": "mine"}},
		"dir/removed":  {"dir", files{"dir": "-> elsewhere", "elsewhere/": ""}},
		"was-file":     {"", files{"was-file/mine": ""}},
		"chmodded":     {"chmodded", files{"chmodded": "c"}},
		"new new/file": {"new", files{"new": "mine"}},
	} {
		root := project(t, files{"edited": "old", "dir/removed": "r", "was-file": "f", "chmodded": "c"})
		store := open(t, root)
		must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
			return errors.Join(write(tx, "edited", "new"), tx.Remove("dir/removed"), write(tx, "new/file", ""),
				tx.Remove("was-file"), tx.MkdirAll("was-file"), tx.Chmod("chmodded", 0o444))
		}))
		if c.remove != "" {
			must(t, os.RemoveAll(filepath.Join(root, c.remove)))
		}
		put(t, root, c.put)
		before := snapshot(t, root)
		wantConflict(t, undo(t, store, history(t, store, txn.Query{})[0].ID), name)
		wantTree(t, root, before)
	}
}

func TestSecretLeavesOnlyWhatChanged(t *testing.T) {
	before := "a=1\r\n" + strings.TrimSpace(token)
	root := project(t, files{".npmrc": before})
	store := open(t, root)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		return write(tx, ".npmrc", "a=2\r\n"+strings.TrimSpace(token)+"\r\nallow-remote=all\r\n", txn.Secret())
	}))
	wantNoToken(t, root)
	prune(t, store)
	wantNoToken(t, root)
	e := history(t, store, txn.Query{})[0]
	wantBytes(t, e.Changes[0].Old, "1")
	wantBytes(t, e.Changes[0].New, "2\n\r\nallow-remote=all\r\n")
	must(t, undo(t, store, e.ID))
	wantTree(t, root, files{".npmrc": before})
	wantNoToken(t, root)
}

func TestLargeSecretWithManyEditsKeepsNoToken(t *testing.T) {
	text := func(version string) string {
		var lines strings.Builder
		for i := range 400 {
			fmt.Fprintf(&lines, "package-%d %s\n%s%d%s\n", i, version, token, i, strings.Repeat("x", 4000))
		}
		return lines.String()
	}
	root := project(t, files{"lock": text("old")})
	store := open(t, root)
	must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error {
		return write(tx, "lock", text("new"), txn.Secret())
	}))
	wantNoToken(t, root)
	must(t, undo(t, store, history(t, store, txn.Query{})[0].ID))
	wantTree(t, root, files{"lock": text("old")})
}

func TestImagesAreNotLinkedToTheProject(t *testing.T) {
	root := project(t, files{"file": "one"})
	must(t, os.Link(root+"/file", root+"/store"))
	store := open(t, root)
	commit(t, store, "", "file", "two")
	wantTree(t, root, files{"file": "two", "store": "one"})
	put(t, root, files{"file": "in place", "store": "in place"})
	c := history(t, store, txn.Query{})[0].Changes[0]
	wantBytes(t, c.Old, "one")
	wantBytes(t, c.New, "two")
}

func TestRetention(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	for _, name := range []string{"a", "b", "c"} {
		if commit(t, store, name, name, strings.Repeat("x", 1000)); name == "b" {
			prune(t, store)
		}
	}
	must(t, store.Close())
	for _, c := range []struct {
		keep    txn.Retention
		dropped int
		want    string
	}{{txn.Retention{MaxBytes: 2600}, 1, "c b"}, {txn.Retention{}, 0, "c b"}, {txn.Retention{MaxAge: 1}, 2, ""}} {
		opts := options()
		opts.Retention, opts.ReadOnly = c.keep, true
		foretold := prune(t, openWith(t, root, opts))
		opts.ReadOnly = false
		store := openWith(t, root, opts)
		pruned, entries := prune(t, store), history(t, store, txn.Query{})
		images, _ := os.ReadDir(filepath.Join(root, stateDir, "images"))
		if pruned != foretold || pruned.Transactions != c.dropped || labels(entries) != c.want || len(images) != len(entries) {
			t.Errorf("%+v: foretold %+v, dropped %+v, kept %q and %d images", c.keep, foretold, pruned, labels(entries), len(images))
		}
		must(t, store.Close())
	}
}

// commitLong commits a record of the given number of MiB.
func commitLong(t *testing.T, store *txn.Store, label string, mib int) {
	t.Helper()
	must(t, store.Update(t.Context(), label, func(tx *txn.Tx) error {
		tx.Annotate("padding", strings.Repeat("x", mib<<20))
		return write(tx, "file", label)
	}))
}

func TestLongLogIsCheckpointed(t *testing.T) {
	root, opts := project(t, nil), options()
	opts.Retention.MaxBytes = 1
	store := openWith(t, root, opts)
	commitLong(t, store, "short", 0)
	commitLong(t, store, "long", 1)
	segments, _ := os.ReadDir(filepath.Join(root, stateDir, "log"))
	if got := labels(history(t, store, txn.Query{})); got != "long" || len(segments) > 0 || store.HistoryErr() != nil {
		t.Errorf("kept %q and %d segments: %v", got, len(segments), store.HistoryErr())
	}
}

func damage(t *testing.T, root, pattern string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(root, stateDir, pattern))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		data[min(10, len(data)-1)] ^= 1
		must(t, os.WriteFile(path, data, 0o600))
	}
}

func TestDamagedArchiveBlocksNothing(t *testing.T) {
	for _, pattern := range []string{"history/*.sst", "history/MANIFEST*"} {
		root := project(t, hosted())
		store := open(t, root)
		commit(t, store, "archived", "file", "1")
		prune(t, store)
		must(t, store.Close())
		damage(t, root, pattern)
		interrupt(t, root, 1, eject)

		store = open(t, root)
		commitLong(t, store, "long", 1)
		wantTree(t, root, with(vendored(), files{"file": "long"}))
		wantErr(t, store.HistoryErr(), txn.ErrHistoryDamaged)
		entries, err := store.History(txn.Query{})
		if wantErr(t, err, txn.ErrHistoryDamaged); labels(entries) != "long interrupted" {
			t.Errorf("%s: read %q", pattern, labels(entries))
		}
		if moved, err := store.SetHistoryAside(); err != nil || len(moved) != 1 || store.HistoryErr() != nil {
			t.Fatalf("%s: moved %q, %v", pattern, moved, err)
		}
		if prune(t, store); labels(history(t, store, txn.Query{})) != "long interrupted" {
			t.Errorf("%s: the log was lost", pattern)
		}
	}
}

func TestDamagedLogWithNothingPendingBlocksNothing(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	commit(t, store, "lost", "file", "1")
	damage(t, root, "log/*")
	commit(t, store, "lost too", "file", "2")
	wantErr(t, store.HistoryErr(), txn.ErrHistoryDamaged)

	damage(t, root, "log/*")
	_, err := store.Prune()
	wantErr(t, err, txn.ErrHistoryDamaged)
	opts := options()
	opts.ReadOnly = true
	_, err = openWith(t, root, opts).Prune()
	wantErr(t, err, txn.ErrHistoryDamaged)
	if moved, err := store.SetHistoryAside(); err != nil || len(moved) != 1 || len(history(t, store, txn.Query{})) > 0 {
		t.Fatalf("moved %q, %v", moved, err)
	}
}

func TestDamagedImageIsNeverRestored(t *testing.T) {
	root := project(t, files{"file": "the old contents"})
	store := open(t, root)
	id := commit(t, store, "", "file", "new")
	damage(t, root, "images/*")
	_, err := history(t, store, txn.Query{})[0].Changes[0].Old.Bytes()
	wantErr(t, err, txn.ErrHistoryDamaged)
	wantErr(t, undo(t, store, id), txn.ErrHistoryDamaged)
	wantTree(t, root, files{"file": "new"})
}

func TestNewerArchiveIsRefused(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	commit(t, store, "", "file", "1")
	prune(t, store)
	db, err := pebble.Open(filepath.Join(root, stateDir, "history"), &pebble.Options{Logger: quiet{pebble.DefaultLogger}})
	must(t, err)
	must(t, db.Set([]byte("v"), []byte{2}, nil), db.Close())
	_, err = store.History(txn.Query{})
	wantErr(t, err, txn.ErrNewerFormat)
	_, err = store.SetHistoryAside()
	wantErr(t, err, txn.ErrNewerFormat)
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}
