package txn_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/txn"
)

// files describes a tree. A name that ends in a slash is an empty directory,
// and contents that start with "-> " make a link.
type files map[string]string

const stateDir = ".socket/txn"

func options() txn.Options {
	return txn.Options{Dir: stateDir, Locks: []string{".socket/apply.lock"}}
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func project(t testing.TB, tree files) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	put(t, root, tree)
	return filepath.ToSlash(root)
}

func put(t testing.TB, root string, tree files) {
	t.Helper()
	for name, data := range tree {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(data, "-> "); ok {
			symlink(t, target, path)
		} else if strings.HasSuffix(name, "/") {
			must(t, os.MkdirAll(path, 0o755))
		} else {
			must(t, os.WriteFile(path, []byte(data), 0o644))
		}
	}
}

func symlink(t testing.TB, target, path string) {
	t.Helper()
	err := os.Symlink(target, path)
	if err == nil {
		_, err = os.Lstat(path) // Wine reports success and makes nothing
	}
	if err != nil && runtime.GOOS == "windows" {
		t.Skip("cannot make symbolic links here:", err)
	}
	must(t, err)
}

// snapshot reads a tree, but for .socket.
func snapshot(t testing.TB, root string) files {
	t.Helper()
	tree, fsys := files{}, os.DirFS(root)
	must(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		} else if name == ".socket" && entry.IsDir() {
			return fs.SkipDir
		}
		delete(tree, path.Dir(name)+"/")
		var data []byte
		switch entry.Type() {
		case fs.ModeDir:
			name += "/"
		case fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(fsys, name)
			data = []byte("-> " + filepath.ToSlash(target))
		default:
			data, err = fs.ReadFile(fsys, name)
		}
		tree[name] = string(data)
		return err
	}))
	return tree
}

func wantTree(t testing.TB, root string, want files) {
	t.Helper()
	if got := snapshot(t, root); !maps.Equal(got, want) {
		t.Fatalf("the tree is\n%q\nwant\n%q", got, want)
	}
}

func open(t testing.TB, root string) *txn.Store {
	t.Helper()
	return openWith(t, root, options())
}

func openWith(t testing.TB, root string, opts txn.Options) *txn.Store {
	t.Helper()
	store, err := txn.Open(t.Context(), root, opts)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func write(tx *txn.Tx, name, data string, opts ...txn.Option) error {
	return tx.WriteFile(name, []byte(data), opts...)
}

func wantErr(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantConflict(t testing.TB, err error, paths string) {
	t.Helper()
	if conflict, ok := errors.AsType[*txn.ConflictError](err); !ok || strings.Join(conflict.Paths, " ") != paths {
		t.Fatalf("got the error %v, want a conflict in %s", err, paths)
	}
}

func wantBytes(t testing.TB, v txn.Version, want string) {
	t.Helper()
	if got, err := v.Bytes(); err != nil || string(got) != want {
		t.Fatalf("got %.80q, %v; want %.80q", got, err, want)
	}
}

func history(t testing.TB, store *txn.Store, q txn.Query) []txn.Entry {
	t.Helper()
	entries, err := store.History(q)
	must(t, err)
	return entries
}

// reopen opens and closes the project, and returns what was recovered.
func reopen(t testing.TB, root string, adjust ...func(*txn.Options)) (*txn.Recovery, error) {
	t.Helper()
	opts := options()
	for _, fn := range adjust {
		fn(&opts)
	}
	store, err := txn.Open(t.Context(), root, opts)
	if err != nil {
		return nil, err
	}
	return store.Recovered(), store.Close()
}

func abort(o *txn.Options)    { o.Recovery = txn.Abort }
func force(o *txn.Options)    { o.Recovery = txn.Force }
func trust(o *txn.Options)    { o.Trust = true }
func readOnly(o *txn.Options) { o.ReadOnly = true }
