package txn_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/txn"
)

func TestEveryKindOfEdit(t *testing.T) {
	root := project(t, files{
		"keep": "k", "edit": "old", "gone": "g", "tree/a/b": "b", "link": "-> edit",
		"was-file": "f", "was-dir/x": "x", "was-link": "-> tree",
	})
	store := open(t, root)
	must(t, store.Update(t.Context(), "edit", func(tx *txn.Tx) error {
		must(t,
			write(tx, "link", "new"),
			write(tx, "deep/er/file", "d", txn.InPhase(txn.Add)),
			tx.WriteFrom("streamed", strings.NewReader("s")),
			write(tx, ".npmrc", "token\n", txn.Secret()),
			tx.Remove("gone", txn.InPhase(txn.Clean)),
			tx.Remove("was-file"), write(tx, "was-file/in", "i"),
			tx.RemoveAll("was-dir"), write(tx, "was-dir", "file"),
			tx.Remove("was-link"), write(tx, "was-link/a/b", "own"),
			tx.MkdirAll("empty"), tx.Symlink("deep/er/file", "short"), tx.Chmod("keep", 0o600),
		)
		if _, err := tx.Stat("gone"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a removed file: %v", err)
		}
		return fstest.TestFS(tx, "edit", "deep/er/file", "streamed", "was-file/in", "was-link/a/b", "short")
	}))
	wantTree(t, root, files{
		"keep": "k", "edit": "new", "tree/a/b": "b", "link": "-> edit", "deep/er/file": "d", "streamed": "s", ".npmrc": "token\n",
		"was-file/in": "i", "was-dir": "file", "was-link/a/b": "own", "empty/": "", "short": "-> deep/er/file",
	})
	must(t, fstest.TestFS(store.Disk(), "edit", "short", "tree/a/b"))
}
