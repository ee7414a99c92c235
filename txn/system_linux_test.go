package txn_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/txn"
)

const nobody = 65534

func stat(t *testing.T, path string) (fs.FileMode, *syscall.Stat_t) {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info.Mode(), info.Sys().(*syscall.Stat_t)
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if got, _ := stat(t, path); got != want {
		t.Errorf("%s has the mode %v, want %v", path, got, want)
	}
}

// withoutAccess runs fn as a user who may not write the locked directories of
// root, nor read the hidden ones. For root that takes another user.
func withoutAccess(t *testing.T, root string, locked, hidden []string, fn func()) {
	if os.Geteuid() == 0 {
		must(t, os.Chmod(filepath.Dir(root), 0o755), syscall.Seteuid(nobody))
		defer func() { must(t, syscall.Seteuid(0)) }()
	} else {
		for mode, names := range map[fs.FileMode][]string{0o555: locked, 0: hidden} {
			for _, name := range names {
				must(t, os.Chmod(filepath.Join(root, name), mode))
				defer func() { must(t, os.Chmod(filepath.Join(root, name), 0o755)) }()
			}
		}
	}
	fn()
}

func TestModesAndOwners(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	root := project(t, files{"kept": "old", "link": "-> kept", "dir/file": ""})
	owner := os.Geteuid()
	if owner == 0 {
		owner = nobody
	}
	for _, name := range []string{"kept", "link", "dir"} {
		must(t, os.Lchown(filepath.Join(root, name), owner, -1))
	}
	must(t, os.Chmod(root+"/kept", fs.ModeSetuid|0o775), os.Chmod(root+"/dir", 0o777))
	store := open(t, root)
	must(t, store.Update(t.Context(), "modes", func(tx *txn.Tx) error {
		return errors.Join(write(tx, "kept", "new", txn.Perm(0o600)), tx.Symlink("new", "link"), tx.RemoveAll("dir"),
			write(tx, "new/file", ""), write(tx, "new/tool", "", txn.Perm(0o777)), write(tx, "exact", ""), tx.Chmod("exact", 0o666))
	}))
	for name, want := range map[string]fs.FileMode{
		"kept": fs.ModeSetuid | 0o775, "new": fs.ModeDir | 0o750, "new/file": 0o640, "new/tool": 0o750, "exact": 0o666,
		stateDir + "/log": fs.ModeDir | 0o700, stateDir + "/log/00000000000000000001": 0o600,
		stateDir + "/images/" + history(t, store, txn.Query{})[0].ID: 0o600,
	} {
		wantMode(t, filepath.Join(root, name), want)
	}
	must(t, undo(t, store, history(t, store, txn.Query{})[0].ID))
	wantMode(t, root+"/dir", fs.ModeDir|0o777)
	for _, name := range []string{"kept", "link", "dir"} {
		if _, st := stat(t, filepath.Join(root, name)); int(st.Uid) != owner {
			t.Errorf("%s now belongs to %d", name, st.Uid)
		}
	}
}

// The kernel is the model: a file made in the same directory by a plain write.
func TestNewFilesInheritFromTheirDirectory(t *testing.T) {
	root := project(t, files{"shared/": "", "acl/": ""})
	if os.Geteuid() == 0 {
		must(t, os.Chown(root+"/shared", -1, nobody))
	}
	must(t, os.Chmod(root+"/shared", fs.ModeSetgid|0o775))
	const closedToOthers = "\x02\x00\x00\x00" + // u::rwx g::rwx o::---
		"\x01\x00\x07\x00\xff\xff\xff\xff\x04\x00\x07\x00\xff\xff\xff\xff\x20\x00\x00\x00\xff\xff\xff\xff"
	if err := syscall.Setxattr(root+"/acl", "system.posix_acl_default", []byte(closedToOthers), 0); !errors.Is(err, syscall.ENOTSUP) {
		must(t, err)
	}
	store := open(t, root)
	for _, dir := range []string{"shared", "acl"} {
		commit(t, store, "", dir+"/ours/file", "")
		plainDir := filepath.Join(root, dir, "plain")
		must(t, os.Mkdir(plainDir, 0o777), os.WriteFile(plainDir+"/file", nil, 0o666))
		mode, st := stat(t, filepath.Join(root, dir, "ours/file"))
		if want, plain := stat(t, filepath.Join(root, dir, "plain/file")); mode != want || st.Gid != plain.Gid {
			t.Errorf("%s: got %v and group %d, want %v and %d", dir, mode, st.Gid, want, plain.Gid)
		}
	}
}

func TestTargetsOnAnotherDevice(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "txn-test-")
	if err != nil {
		t.Skip("no second device:", err)
	}
	t.Cleanup(func() { must(t, os.RemoveAll(other)) })
	root := project(t, nil)
	put(t, other, files{"a": "old", "b": "old"})
	interrupt(t, root, 1, func(tx *txn.Tx) error {
		return errors.Join(write(tx, other+"/a", "new"), write(tx, other+"/b", "new"), write(tx, other+"/lib/c", "new"))
	})
	wantRecovery(t, root, txn.Replayed)
	wantTree(t, other, files{"a": "new", "b": "new", "lib/c": "new"})
}

func TestPipesAreNeitherReadNorReplaced(t *testing.T) {
	root := project(t, nil)
	must(t, syscall.Mkfifo(root+"/pipe", 0o644))
	must(t, open(t, root).Plan(func(tx *txn.Tx) error {
		_, read := tx.ReadFile("pipe")
		_, opened := tx.Open("pipe")
		for _, err := range []error{read, opened, tx.ReadChunks("pipe", nil), write(tx, "pipe", ""), tx.Remove("pipe")} {
			if err == nil || !strings.Contains(err.Error(), "not a regular file") {
				t.Errorf("got %v", err)
			}
		}
		return nil
	}))
}

func TestNamesInAnyEncoding(t *testing.T) {
	root, name := project(t, nil), "caf\xe9/new\nline \\"
	interrupt(t, root, 0, func(tx *txn.Tx) error { return write(tx, name, "data") })
	wantRecovery(t, root, txn.Replayed, force)
	if data, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(data) != "data" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestReadOnlyCheckout(t *testing.T) {
	root := project(t, vendored())
	withoutAccess(t, root, []string{"."}, nil, func() {
		store := open(t, root)
		must(t, store.Update(t.Context(), "nothing to do", eject))
		wantErr(t, store.Update(t.Context(), "", func(tx *txn.Tx) error { return write(tx, "vendor/new", "") }), fs.ErrPermission)
	})
	wantTree(t, root, vendored())
}

func TestJournalOfAnotherUser(t *testing.T) {
	root := halfEjected(t)
	locked, hidden := []string{stateDir}, []string{stateDir + "/log", stateDir + "/images"}
	wantAdvice := func(err error) {
		if wantErr(t, err, fs.ErrPermission); !strings.Contains(err.Error(), "another user") {
			t.Errorf("no remedy in %q", err)
		}
	}
	withoutAccess(t, root, locked, hidden, func() {
		if r, err := reopen(t, root, readOnly); r == nil || err != nil {
			t.Errorf("pending is reported as %+v, %v", r, err)
		}
		_, err := reopen(t, root)
		wantAdvice(err)
	})
	wantRecovery(t, root, txn.Replayed)
	withoutAccess(t, root, locked, hidden, func() {
		store := open(t, root)
		must(t, store.Update(t.Context(), "nothing to do", eject))
		wantAdvice(store.Update(t.Context(), "", func(tx *txn.Tx) error { return write(tx, "new", "") }))
		_, err := store.History(txn.Query{})
		wantAdvice(err)
	})
}

// Nothing shows before the rename that the filesystem will refuse the name.
func TestNameTooLongIsUndone(t *testing.T) {
	root := project(t, hosted())
	err := open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		return errors.Join(eject(tx), write(tx, "new/"+strings.Repeat("n", 300), "", txn.InPhase(txn.Clean)))
	})
	if wantErr(t, err, syscall.ENAMETOOLONG); errors.Is(err, txn.ErrPending) {
		t.Fatal(err)
	}
	wantTree(t, root, hosted())
}
