package npm

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

// install puts the tree's files on a simulated disk, over whatever is there.
func (tr *tree) install(t *testing.T, d *simdisk.Disk) {
	t.Helper()
	must(t, filepath.WalkDir(path.Dir(tr.Root), func(name string, _ fs.DirEntry, err error) error {
		if target, notLink := os.Readlink(name); notLink == nil {
			d.Put(name, simdisk.Link(target))
		} else if data, notFile := os.ReadFile(name); notFile == nil && path.Base(path.Dir(name)) != ".txn" {
			d.Put(name, simdisk.File(string(data)))
		}
		return err
	}))
}

// on opens the same project on the disk that ctx carries.
func (tr *tree) on(ctx context.Context, t *testing.T, opts txn.Options) *tree {
	t.Helper()
	store, err := txn.Open(ctx, tr.Root, opts)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	other := &tree{Project: tr.Project, store: store}
	other.Disk = store.Disk()
	return other
}

// Node may run, or the user may reinstall, before anything has recovered.
func TestUnshareAndReshareSurviveACrash(t *testing.T) {
	tr := newTree(t, globalStore+globalLinks)
	d := simdisk.New()
	tr.install(t, d)
	for _, names := range [][]string{{"d", "e"}, {"e", "d"}, {"e", "d"}, {"d", "e"}} { // there and back, twice
		d = d.Kill()
		before := d.Tree(tr.Root, ".txn")
		crashes := slices.Collect(d.Crashes(func(ctx context.Context) { must(t, tr.on(ctx, t, txn.Options{}).toggle(t, names...)) }))
		after := d.Tree(tr.Root, ".txn")
		for step, killed := range crashes {
			cut := killed.PowerCut(simdisk.Random(uint64(step)))
			copies, err := eco{}.Copies(tr.on(cut.Context(t.Context()), t, txn.Options{ReadOnly: true}).Project)
			loadable := map[string]bool{}
			for _, c := range copies {
				loadable[c.Package.Name] = true
			}
			if len(loadable) != 5 || err != nil {
				t.Fatalf("step %d: before recovery Node finds %v (%v)", step, loadable, err)
			}
			tr.on(cut.Context(t.Context()), t, txn.Options{})
			if got := cut.Tree(tr.Root, ".txn"); !maps.Equal(got, before) && !maps.Equal(got, after) {
				t.Fatalf("step %d: recovered to %v", step, got)
			}

			if step%2 == 0 {
				killed.Delete(tr.Root + "/node_modules")
			}
			tr.install(t, killed)
			reinstalled := tr.on(killed.Context(t.Context()), t, txn.Options{})
			must(t, reinstalled.toggle(t, "b"))
			if !reinstalled.marked(t)["b"] {
				t.Fatalf("step %d: after a reinstall b cannot be unshared", step)
			}
		}
	}
}
