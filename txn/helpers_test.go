package txn_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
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
	return root
}

func put(t testing.TB, root string, tree files) {
	t.Helper()
	for name, data := range tree {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(data, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else if strings.HasSuffix(name, "/") {
			must(t, os.MkdirAll(path, 0o755))
		} else {
			must(t, os.WriteFile(path, []byte(data), 0o644))
		}
	}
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
		delete(tree, filepath.Dir(name)+"/")
		var data []byte
		switch entry.Type() {
		case fs.ModeDir:
			name += "/"
		case fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(fsys, name)
			data = []byte("-> " + target)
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
