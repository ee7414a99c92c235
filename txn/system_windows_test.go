package txn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/txn"
)

func TestReadOnlyFileIsReplaced(t *testing.T) {
	root := project(t, files{"file": "old"})
	must(t, os.Chmod(root+"/file", 0o444))
	commit(t, open(t, root), "", "file", "new")
	wantTree(t, root, files{"file": "new"})
	if mode := identity(t, root, "file").Mode(); mode != 0o444 {
		t.Errorf("its mode is %v", mode)
	}
}

func TestRootInAnotherCaseIsInside(t *testing.T) {
	root := project(t, files{"file": ""})
	store := open(t, root)
	if name, err := store.Disk().RealPath(strings.ToLower(root) + "/file"); name != "file" {
		t.Errorf("got %q, %v", name, err)
	}
	must(t, store.Plan(func(tx *txn.Tx) error {
		wantErr(t, write(tx, strings.ToUpper(stateDir)+"/log/x", ""), os.ErrPermission)
		return nil
	}))
}

func TestJunctionIsALinkThatCanBeReplaced(t *testing.T) {
	root := project(t, files{"one/file": "1", "two/file": "2"})
	store := open(t, root)
	for _, target := range []string{"one", "two"} {
		err := store.Update(t.Context(), "", func(tx *txn.Tx) error { return tx.Symlink(root+"/"+target, "link") })
		if _, inWine := os.LookupEnv("WINEPREFIX"); err != nil && inWine {
			t.Skip("Wine has no junctions:", err)
		}
		must(t, err)
		if name, err := store.Disk().RealPath("link/file"); name != target+"/file" {
			t.Errorf("the link leads to %q, %v", name, err)
		}
	}
	must(t, undo(t, store, history(t, store, txn.Query{})[0].ID))
	if data, err := os.ReadFile(filepath.Join(root, "link", "file")); string(data) != "1" {
		t.Errorf("after the undo it has %q, %v", data, err)
	}
}
