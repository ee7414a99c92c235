package txn_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

func retaining(keep txn.Retention) txn.Options {
	opts := options()
	opts.Retention = keep
	return opts
}

func TestPruneFreesSpaceOnAFullDisk(t *testing.T) {
	for maxBytes, wantLeft := range map[int64]int{1: 0, 1500: 1} {
		d := simdisk.New()
		d.Put("/app", simdisk.Dir())
		store, err := txn.Open(d.Context(t.Context()), "/app", retaining(txn.Retention{MaxBytes: maxBytes}))
		must(t, err)
		for _, name := range []string{"a", "b", "c"} {
			commit(t, store, name, name, strings.Repeat("x", 1000))
		}
		d.OnStep(func(s simdisk.Step) error {
			if s.Op == "create" || s.Op == "write" || s.Op == "mkdir" {
				return syscall.ENOSPC
			}
			return nil
		})
		pruned, err := store.Prune()
		if wantLeft > 0 {
			wantErr(t, err, syscall.ENOSPC)
		}
		if errors.Is(err, txn.ErrHistoryDamaged) || wantLeft == 0 && err != nil {
			t.Errorf("got %v", err)
		}
		if left := len(d.Tree("/app/" + stateDir + "/images")); left != wantLeft || pruned.Transactions != 3-wantLeft {
			t.Errorf("%d images are left after %+v, want %d", left, pruned, wantLeft)
		}
	}
}

// The damage is in a block that neither adding nor dropping would read.
func TestDamageStopsTheMoveOfTheLogButNotRetention(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	for _, name := range []string{"old", "older"} {
		must(t, store.Update(t.Context(), name, func(tx *txn.Tx) error {
			for range 2000 {
				tx.Annotate("padding", rand.Text())
			}
			return write(tx, name, strings.Repeat("x", 200_000))
		}))
	}
	prune(t, store)
	commit(t, store, "logged", "file", "kept")
	must(t, store.Close())
	tables, _ := filepath.Glob(filepath.Join(root, stateDir, "history", "*.sst"))
	data, err := os.ReadFile(tables[0])
	must(t, err)
	data[len(data)*3/4] ^= 1
	must(t, os.WriteFile(tables[0], data, 0o600))

	store = open(t, root)
	_, err = store.Prune()
	wantErr(t, err, txn.ErrHistoryDamaged)
	must(t, store.Close())
	store = openWith(t, root, retaining(txn.Retention{MaxBytes: 1000}))
	pruned, err := store.Prune()
	wantErr(t, err, txn.ErrHistoryDamaged)
	if size := storedBytes(t, root); size != len("kept") || pruned.Transactions != 2 {
		t.Errorf("%d bytes are stored after %+v", size, pruned)
	}
	_, err = store.SetHistoryAside()
	must(t, err)
	if got := labels(history(t, store, txn.Query{})); got != "logged" {
		t.Errorf("the history is %q", got)
	}
}

func TestForgettingEverythingEndsDamage(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	commit(t, store, "", "file", "1")
	prune(t, store)
	commit(t, store, "", "file", "2")
	must(t, store.Close())
	damage(t, root, "history/MANIFEST*")
	store = openWith(t, root, retaining(txn.Retention{MaxBytes: 1}))
	pruned := prune(t, store)
	if pruned.Transactions != 2 || storedBytes(t, root) > 0 || len(history(t, store, txn.Query{})) > 0 {
		t.Errorf("something is left after %+v", pruned)
	}
}

func TestStrayFilesAreNoDamage(t *testing.T) {
	root := project(t, hosted())
	store := open(t, root)
	commit(t, store, "archived", "lock", "older")
	commit(t, store, "archived", "lock", "hosted")
	prune(t, store)
	must(t, store.Close())
	interrupt(t, root, 3, eject)
	for _, dir := range []string{"", "log", "pending", "images", "history"} {
		put(t, filepath.Join(root, stateDir, dir), files{
			"._00000000000000000001": "x", "00000000000000000001.bak": "x", ".DS_Store": "x", "@eaDir/index": "x",
			"committed-elsewhere": "x",
		})
	}
	wantRecovery(t, root, txn.Replayed)
	store = open(t, root)
	prune(t, store)
	if got := labels(history(t, store, txn.Query{})); got != "interrupted archived archived" {
		t.Errorf("the history is %q", got)
	}
}

func TestFilePastTheLimitIsRefused(t *testing.T) {
	opts := options()
	opts.MaxFileSize = 4
	store := openWith(t, project(t, files{"fits": "1234", "large": "12345"}), opts)
	must(t, store.Plan(func(tx *txn.Tx) error {
		for _, fsys := range []fs.FS{tx, store.Disk()} {
			_, err := fs.ReadFile(fsys, "fits")
			must(t, err)
			_, err = fs.ReadFile(fsys, "large")
			wantErr(t, err, txn.ErrTooLarge)
		}
		return nil
	}))
}
