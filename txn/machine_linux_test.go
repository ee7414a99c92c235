package txn_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/txn"
)

func setXattr(t *testing.T, path, value string) {
	t.Helper()
	err := syscall.Setxattr(path, "user.origin", []byte(value), 0)
	if errors.Is(err, syscall.ENOTSUP) {
		t.Skip("this filesystem has no extended attributes")
	}
	must(t, err)
}

func wantXattr(t *testing.T, path, want string) {
	t.Helper()
	value := make([]byte, 100)
	if n, err := syscall.Getxattr(path, "user.origin", value); err != nil || string(value[:n]) != want {
		t.Errorf("%s has %q, %v; want %q", path, value[:max(n, 0)], err, want)
	}
}

func TestExtendedAttributesAreKept(t *testing.T) {
	tree := files{"a": "", "read-only": "", "removed": "", "dir/edited": "", "replaced": "", "alone": ""}
	root := project(t, tree)
	for _, name := range []string{"a", "read-only", "removed", "dir", "dir/edited", "replaced", "alone"} {
		setXattr(t, filepath.Join(root, name), "of\x00"+name)
	}
	must(t, os.Chmod(root+"/read-only", 0o444), fsops.WriteFile(root+"/alone", nil, 0o644))
	interrupt(t, root, 1, func(tx *txn.Tx) error {
		return errors.Join(write(tx, "a", "new"), write(tx, "read-only", "new"), tx.Remove("removed"),
			write(tx, "dir/edited", "new"), tx.Rename("dir", "moved"), tx.Rename("moved/edited", "replaced"))
	})
	r := wantRecovery(t, root, txn.Replayed)
	for name, origin := range map[string]string{
		"a": "a", "read-only": "read-only", "moved": "dir", "replaced": "dir/edited", "alone": "alone",
	} {
		wantXattr(t, filepath.Join(root, name), "of\x00"+origin)
	}
	wantMode(t, root+"/read-only", 0o444)
	must(t, undo(t, open(t, root), r.ID))
	for name := range tree {
		wantXattr(t, filepath.Join(root, name), "of\x00"+name)
	}
}

func TestAttributeSetDuringPlanningIsNotLost(t *testing.T) {
	root := project(t, files{"file": "old"})
	wantErr(t, open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		defer setXattr(t, root+"/file", "theirs")
		return write(tx, "file", "new")
	}), txn.ErrChanged)
}

func TestNewFilesFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	root := project(t, files{"taken/": ""})
	must(t, os.Chmod(root+"/taken", 0o700))
	must(t, open(t, root).Update(t.Context(), "", func(tx *txn.Tx) error {
		return errors.Join(write(tx, "dir/file", ""), tx.MkdirAll("made"), tx.Rename("made", "taken"))
	}))
	for name, want := range map[string]fs.FileMode{
		"dir": fs.ModeDir | 0o775, "dir/file": 0o664, "taken": fs.ModeDir | 0o775,
		".socket": fs.ModeDir | 0o775, ".socket/apply.lock": 0o664,
	} {
		wantMode(t, filepath.Join(root, name), want)
	}
}

func TestRunByRootDoesNotLockTheOwnerOut(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	root, global := project(t, nil), project(t, nil)
	must(t, os.Chown(root, nobody, nobody), os.Chmod(filepath.Dir(root), 0o755))
	defer syscall.Umask(syscall.Umask(0o077))
	store := open(t, root)
	must(t, store.Update(t.Context(), "by root", func(tx *txn.Tx) error {
		return errors.Join(write(tx, "dir/file", "root"), tx.Symlink("dir", "link"), write(tx, global+"/file", ""))
	}))
	prune(t, store)
	must(t, store.Close())
	interrupt(t, root, 1, eject)
	must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if _, st := stat(t, path); st.Uid != nobody {
			t.Errorf("%s belongs to %d", path, st.Uid)
		}
		return err
	}))
	if _, st := stat(t, global+"/file"); st.Uid != 0 {
		t.Errorf("a file in a directory of root's went to %d", st.Uid)
	}
	withoutAccess(t, root, nil, nil, func() {
		store := open(t, root)
		commit(t, store, "by the owner", "dir/file", "owner")
		prune(t, store)
		if got := labels(history(t, store, txn.Query{})); got != "by the owner interrupted by root" {
			t.Errorf("the history is %q", got)
		}
	})
}

func TestCommitWithFewDescriptors(t *testing.T) {
	root := project(t, nil)
	cmd := process(t, root, "hundreds of files")
	shell, err := exec.LookPath("sh")
	must(t, err)
	cmd.Args = []string{shell, "-c", `ulimit -n 64; exec "$0"`, cmd.Path}
	cmd.Path = shell
	must(t, cmd.Run())
	if n := len(snapshot(t, root)); n != 300 {
		t.Errorf("%d files were written", n)
	}
}

// replacing deletes each lock file once, just after it was locked.
type replacing struct {
	disk.FS
	done bool
}

func (r *replacing) TryLock(name string) (disk.Lock, error) {
	lock, err := r.FS.TryLock(name)
	if lock != nil && !r.done {
		r.done = true
		err = os.Remove(name)
	}
	return lock, err
}

func TestDeletedLockFileLetsNobodyInBeside(t *testing.T) {
	root := project(t, nil)
	store, err := txn.Open(disk.With(t.Context(), &replacing{FS: fsops.System()}), root, options())
	must(t, err)
	_, err = reopen(t, root)
	wantErr(t, err, txn.ErrLocked)

	must(t, os.Remove(root+"/.socket/apply.lock"))
	other := open(t, root)
	wantErr(t, store.Update(t.Context(), "", eject), txn.ErrLocked)
	must(t, other.Close(), store.Update(t.Context(), "", eject), store.Close())
}
