package txn_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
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

func TestBadEditsChangeNothing(t *testing.T) {
	elsewhere := project(t, files{"file": "theirs"})
	tree := files{
		"file": "f", "dir/x": "x", "loop": "-> loop", "up": "-> missing/../file", "to-git": "-> .git", ".git/config": "c",
		"out": "-> " + elsewhere, "out-file": "-> " + elsewhere + "/file", "link": "-> file",
	}
	root := project(t, tree)
	put(t, root, files{".socket/note": ""})
	store := open(t, root)
	must(t, store.Update(t.Context(), "bad", func(tx *txn.Tx) error {
		for i, c := range []struct {
			err  error
			want string
		}{
			{write(tx, "../escape", ""), "invalid"},
			{write(tx, "dir//x", ""), "invalid"},
			{write(tx, "nul\x00", ""), "invalid"},
			{write(tx, "new/"+strings.Repeat("n/", 3000)+"n", ""), "invalid"},
			{write(tx, "dir", ""), "is a directory"},
			{write(tx, "file/x", ""), "not a directory"},
			{write(tx, "loop", ""), "too many levels"},
			{write(tx, "up", ""), "not exist"},
			{write(tx, "out/file", ""), "leads out of the project"},
			{write(tx, "out-file", ""), "leads out of the project"},
			{write(tx, root+"/out/file", ""), "leads out of the project"},
			{write(tx, "to-git/config", ""), "git's own"},
			{write(tx, "new/.GIT/config", ""), "git's own"},
			{write(tx, stateDir+"/log/x", ""), "journal's own"},
			{write(tx, "big", strings.Repeat("x", 64<<20+1), txn.Secret()), "at most 64 MiB"},
			{tx.WriteFrom("new/file", iotest.ErrReader(errors.New("download broke"))), "download broke"},
			{tx.Remove("dir"), "not empty"},
			{tx.Remove("missing"), "no such file"},
			{tx.RemoveAll(".socket"), "journal's own"},
			{tx.RemoveAll("."), "git's own"},
			{tx.MkdirAll("file"), "exists"},
			{tx.Chmod("missing", 0o600), "no such file"},
			{tx.Chmod("link", 0o600, txn.ReplaceLink()), "invalid"},
			{tx.Symlink("x", "dir"), "is a directory"},
			{tx.Symlink("", "new"), "invalid"},
		} {
			if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
				t.Errorf("case %d: got %v, want %q", i, c.err, c.want)
			}
		}
		if changes := tx.Changes(); changes != nil {
			t.Errorf("left %+v", changes)
		}
		return nil
	}))
	wantTree(t, root, tree)
	wantTree(t, elsewhere, files{"file": "theirs"})
}

func TestLinksOutOfTheProject(t *testing.T) {
	elsewhere := project(t, files{"a": "a", "b": "b"})
	root := project(t, files{"a": "-> " + elsewhere + "/a", "env": "-> ../" + filepath.Base(elsewhere), "self": "-> ./env/../env-less"})
	store := open(t, root)
	must(t, store.Update(t.Context(), "links", func(tx *txn.Tx) error {
		onDisk, err1 := store.Disk().RealPath("env/b")
		inTx, err2 := tx.RealPath("env/b")
		top, err3 := tx.RealPath(root)
		if must(t, err1, err2, err3); onDisk != elsewhere+"/b" || inTx != onDisk || top != "." {
			t.Errorf("real paths: %q, %q, %q", onDisk, inTx, top)
		}
		for _, name := range []string{"self", "a/below"} {
			if _, err := store.Disk().RealPath(name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", name, err)
			}
		}
		return errors.Join(write(tx, "a", "own", txn.ReplaceLink()), write(tx, onDisk, "patched"), tx.Remove("self"), tx.RemoveAll("env"))
	}))
	wantTree(t, root, files{"a": "own"})
	wantTree(t, elsewhere, files{"a": "a", "b": "patched"})
}

func TestPhasesOfRepeatedEdits(t *testing.T) {
	root := project(t, files{"same": "0", "restored": "0", "old/file": "0"})
	add, clean := txn.InPhase(txn.Add), txn.InPhase(txn.Clean)
	must(t, open(t, root).Plan(func(tx *txn.Tx) error {
		_ = tx.Savepoint(func() error { return errors.Join(write(tx, "dropped", "1", add), fs.ErrInvalid) })
		must(t,
			write(tx, "dropped", "2", clean),
			write(tx, "twice", "1", clean), write(tx, "twice", "2", add), write(tx, "twice", "3"),
			write(tx, "same", "0", add), write(tx, "same", "1"),
			write(tx, "restored", "1", add), write(tx, "restored", "0", add), write(tx, "restored", "2", clean),
			write(tx, "new/late", "1", clean), write(tx, "new/early", "1", add),
			tx.Remove("old/file", clean), tx.Remove("old", add),
		)
		got := map[string]txn.Phase{}
		for _, c := range tx.Changes() {
			got[c.Path] = c.Phase
		}
		want := map[string]txn.Phase{
			"dropped": txn.Clean, "twice": txn.Add, "same": txn.Switch, "restored": txn.Clean,
			"new": txn.Add, "new/late": txn.Clean, "new/early": txn.Add, "old": txn.Clean, "old/file": txn.Clean,
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		return nil
	}))
}

func TestSavepointsNestAndSurvivePanics(t *testing.T) {
	root := project(t, nil)
	store := open(t, root)
	must(t, store.Update(t.Context(), "nested", func(tx *txn.Tx) error {
		return tx.Savepoint(func() error {
			defer func() { _ = recover() }()
			must(t, write(tx, "outer", "kept"))
			tx.Annotate("packages", "kept")
			return tx.Savepoint(func() error {
				must(t, tx.Savepoint(func() error { return write(tx, "outer", "dropped") }), write(tx, "dir/inner", ""))
				tx.Annotate("packages", "dropped")
				panic("planner bug")
			})
		})
	}))
	wantTree(t, root, files{"outer": "kept"})
	if got := history(t, store, txn.Query{})[0].Annotations["packages"]; !slices.Equal(got, []string{"kept"}) {
		t.Errorf("annotations: %q", got)
	}
}

func TestNoNetChangeTouchesNothing(t *testing.T) {
	d := simdisk.New()
	d.Put("/app/dir/file", simdisk.File("same"))
	store, err := txn.Open(d.Context(t.Context()), "/app", options())
	must(t, err)
	d.OnStep(func(s simdisk.Step) error { return fmt.Errorf("unexpected %v", s) })
	var leaked *txn.Tx
	must(t, store.Update(t.Context(), "nothing", func(tx *txn.Tx) error {
		leaked = tx
		return errors.Join(tx.RemoveAll("dir"), write(tx, "dir/file", "same"), tx.Chmod("dir/file", 0o644), tx.RemoveAll("missing"))
	}))
	if err := write(leaked, "late", ""); err == nil {
		t.Error("an edit after the end was accepted")
	}
}

func TestWhatWasReadIsCheckedAtCommit(t *testing.T) {
	readFile := func(name string) func(*txn.Tx) {
		return func(tx *txn.Tx) { _, _ = tx.ReadFile(name) }
	}
	readStart := func(name string) func(*txn.Tx) {
		return func(tx *txn.Tx) { _ = tx.ReadChunks(name, func([]byte) bool { return false }) }
	}
	for name, c := range map[string]struct {
		read   func(*txn.Tx)
		remove string
		put    files
	}{
		"read":             {readFile("file"), "", files{"file": "theirs"}},
		"opened":           {func(tx *txn.Tx) { _, _ = fs.ReadFile(struct{ fs.FS }{tx}, "file") }, "file", nil},
		"found missing":    {readFile("missing"), "", files{"missing": "theirs"}},
		"read via link":    {readFile("link"), "link", files{"link": "-> dir/other"}},
		"read and written": {readFile("dir/target"), "", files{"dir/target": "theirs"}},
		"same size":        {readFile("dir/target"), "", files{"dir/target": "new"}},
		"start read":       {readStart("file"), "", files{"file": "f, and more"}},
		"start missing":    {readStart("missing"), "", files{"missing": "theirs"}},
	} {
		t.Run(name, func(t *testing.T) {
			root := project(t, files{"file": "f", "dir/target": "old", "dir/other": "o"})
			if c.remove == "link" {
				put(t, root, files{"link": "-> file"})
			}
			var want files
			err := open(t, root).Update(t.Context(), "race", func(tx *txn.Tx) error {
				if c.read(tx); c.remove != "" {
					must(t, os.Remove(filepath.Join(root, c.remove)))
				}
				put(t, root, c.put)
				want = snapshot(t, root)
				return write(tx, "dir/target", "ours")
			})
			wantErr(t, err, txn.ErrChanged)
			wantTree(t, root, want)
		})
	}
}

func TestChunksAddUpToTheFile(t *testing.T) {
	tree := files{"dir/empty": "", "short": "s", "exact": strings.Repeat("e", 64<<10), "long": strings.Repeat("0123456", 30_000)}
	store := open(t, project(t, tree))
	must(t, store.Plan(func(tx *txn.Tx) error {
		must(t, write(tx, "short", "edited"))
		for name, readChunks := range map[string]func(string, func([]byte) bool) error{"s": store.Disk().ReadChunks, "edited": tx.ReadChunks} {
			for file, want := range with(tree, files{"short": name}) {
				var got []byte
				must(t, readChunks(file, func(chunk []byte) bool { got = append(got, chunk...); return true }))
				if string(got) != want {
					t.Errorf("%s: got %d bytes, want %d", file, len(got), len(want))
				}
			}
			calls := 0
			if must(t, readChunks("long", func([]byte) bool { calls++; return false })); calls != 1 {
				t.Errorf("%d calls after the first said to stop", calls-1)
			}
			wantErr(t, readChunks("missing", nil), fs.ErrNotExist)
			wantErr(t, readChunks("short/below", nil), fs.ErrNotExist)
			wantErr(t, readChunks("dir", nil), syscall.EISDIR)
		}
		return nil
	}))
}

func TestSealedContentIsCommitted(t *testing.T) {
	root := project(t, files{"a": "old"})
	sealed := disk.Seal([]byte("new"))
	must(t, open(t, root).Update(t.Context(), "seal", func(tx *txn.Tx) error {
		return errors.Join(tx.WriteFrom("a", sealed), tx.WriteFrom("b", sealed))
	}))
	wantTree(t, root, files{"a": "new", "b": "new"})
}

func TestViewOfTheWorkingDirectory(t *testing.T) {
	root, other := project(t, files{"dir/file": "ours", "link": "-> dir/file"}), project(t, files{"dir/file": "theirs"})
	t.Chdir(root)
	for dir, want := range map[string]string{root: "ours", other: "theirs"} {
		store, err := txn.Open(disk.Staying(t.Context(), root), dir, txn.Options{ReadOnly: true})
		must(t, err, fstest.TestFS(store.Disk(), "dir/file"))
		if got, err := store.Disk().ReadFile("dir/file"); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestFilesTooLargeForMemory(t *testing.T) {
	big := strings.Repeat("x", 8<<20+1)
	root := project(t, files{"a": big, "b": big})
	store := open(t, root)
	must(t, store.Update(t.Context(), "big", func(tx *txn.Tx) error {
		must(t, write(tx, "a", "y"+big), tx.Chmod("b", 0o600))
		wantBytes(t, tx.Changes()[0].Old, big)
		return nil
	}))
	if got := snapshot(t, root); got["a"] != "y"+big || got["b"] != big {
		t.Fatal("wrong contents")
	}
	wantErr(t, store.Update(t.Context(), "race", func(tx *txn.Tx) error {
		defer put(t, root, files{"b": "theirs"})
		return tx.Remove("b")
	}), txn.ErrChanged)
}

func TestConcurrentReads(t *testing.T) {
	root := project(t, files{"dir/a": "a", "link": "-> dir"})
	must(t, open(t, root).Plan(func(tx *txn.Tx) error {
		must(t, write(tx, "dir/b", "b"))
		var group errgroup.Group
		for range 4 {
			group.Go(func() error { return fstest.TestFS(tx, "dir/a", "dir/b") })
		}
		return group.Wait()
	}))
}

func TestStateDirectory(t *testing.T) {
	root := project(t, nil)
	for _, opts := range []txn.Options{{Dir: "../up"}, {Dir: "."}, {Dir: root}} {
		_, err := txn.Open(t.Context(), root, opts)
		wantErr(t, err, fs.ErrInvalid)
	}
	_, err := txn.Open(t.Context(), filepath.Join(root, "missing"), txn.Options{})
	wantErr(t, err, fs.ErrNotExist)

	reader := openWith(t, root, txn.Options{ReadOnly: true})
	if entries, _ := os.ReadDir(root); len(entries) > 0 || reader.Update(t.Context(), "", nil) == nil {
		t.Fatalf("a read-only store made %v, or took an update", entries)
	}
	// The edit makes the parent of the state directory, and so does the commit.
	store := openWith(t, root, txn.Options{Dir: "var/txn", Locks: []string{"lock", filepath.Join(root, "lock")}})
	wantErr(t, store.Update(t.Context(), "", func(tx *txn.Tx) error { return write(tx, "var", "") }), fs.ErrPermission)
	for _, data := range []string{"1", "2"} {
		must(t, store.Update(t.Context(), "", func(tx *txn.Tx) error { return write(tx, "var/file", data) }))
		if got := snapshot(t, root); got["var/file"] != data || got["var/txn/.gitignore"] != "*\n" {
			t.Fatalf("got %q", got)
		}
		put(t, root, files{"var/txn/.gitignore": ""})
	}
	must(t, store.Close())
	wantErr(t, store.Update(t.Context(), "", func(tx *txn.Tx) error { return write(tx, "late", "") }), fs.ErrClosed)
}

func TestMoreChangesThanOneBatch(t *testing.T) {
	const n = 2100
	d := simdisk.New()
	d.Put("/app", simdisk.Dir())
	store, err := txn.Open(d.Context(t.Context()), "/app", options())
	must(t, err)
	must(t, store.Update(t.Context(), "many", func(tx *txn.Tx) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = write(tx, fmt.Sprint(i), "data")
		}
		return err
	}))
	written := len(d.PowerCut(simdisk.KeepNone).Tree("/app", ".socket"))
	if logged := len(history(t, store, txn.Query{})[0].Changes); written != n || logged != n {
		t.Errorf("%d files written and %d logged, want %d", written, logged, n)
	}
}
