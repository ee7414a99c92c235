package npm

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/txn"
)

// In this store a needs b, b and c need each other, and c bundles d.
const globalStore = `
	../cache/links/a@1-0a/node_modules/a a@1
	../cache/links/a@1-0a/node_modules/b -> ../../b@1-0b/node_modules/b
	../cache/links/b@1-0b/node_modules/b b@1
	../cache/links/b@1-0b/node_modules/c -> ../../c@1-0c/node_modules/c
	../cache/links/c@1-0c/node_modules/c c@1
	../cache/links/c@1-0c/node_modules/c/node_modules/d d@1
	../cache/links/c@1-0c/node_modules/b -> ../../b@1-0b/node_modules/b
	../cache/links/c@1-0c/node_modules/e -> ../../e@1-0e/node_modules/e
	../cache/links/e@1-0e/node_modules/e e@1
`

const globalLinks = `
	node_modules/a -> .bun/a@1/node_modules/a
	node_modules/.bun/a@1 -> TOP/cache/links/a@1-0a
	node_modules/.bun/node_modules/e -> TOP/cache/links/e@1-0e/node_modules/e
	node_modules/.bin/a = exec "$basedir/../../../cache/links/a@1-0a/node_modules/a/bin.js"
	packages/m/node_modules/alias -> ../../../../cache/links/c@1-0c/node_modules/c
`

// toggle unshares and marks each named package that is shared, and reshares
// the others, in one transaction.
func (tr *tree) toggle(t *testing.T, names ...string) error {
	t.Helper()
	copies, err := eco{}.Copies(tr.Project)
	if err != nil {
		return err
	}
	return tr.store.Update(t.Context(), "toggle", func(tx *txn.Tx) (err error) {
		d := &ecosystems.Draft{Tx: tx, Project: tr.Project}
		batch := newBatch(d)
		for _, name := range names {
			c := copies[slices.IndexFunc(copies, func(c ecosystems.Copy) bool { return c.Package.Name == name })]
			if c.Owner == ecosystems.Unshared {
				err = batch.Reshare(c)
			} else if c, err = batch.Unshare(c); err == nil {
				err = d.WriteFile(c.Dir+"/mark", nil)
			}
			if err != nil {
				return err
			}
		}
		return batch.Finish()
	})
}

// marked returns, for every copy that Node can reach, whether it has the mark.
func (tr *tree) marked(t *testing.T) map[string]bool {
	t.Helper()
	copies, err := eco{}.Copies(tr.Project)
	must(t, err)
	marks := map[string]bool{}
	for _, c := range copies {
		has := exists(tr.Disk, c.Dir+"/mark")
		if _, twice := marks[c.Package.Name]; twice || has != (c.Owner == ecosystems.Unshared) {
			t.Errorf("found %s, marked %v, again %v", tr.describe(c), has, twice)
		}
		marks[c.Package.Name] = has
	}
	return marks
}

func snapshot(t *testing.T, dirs ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, dir := range dirs {
		must(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			if files[name], _ = os.Readlink(name); files[name] == "" {
				data, _ := os.ReadFile(name)
				files[name] = string(data)
			}
			return err
		}))
	}
	return files
}

func TestUnshareAndReshareInAnyOrder(t *testing.T) {
	tr := newTree(t, globalStore+globalLinks)
	store, project := path.Dir(tr.Root)+"/cache", []string{tr.Root + "/node_modules", tr.Root + "/packages"}
	storeBefore, projectBefore := snapshot(t, store), snapshot(t, project...)
	want := tr.marked(t)
	names := rapid.SliceOfDistinct(rapid.SampledFrom(slices.Sorted(maps.Keys(want))), rapid.ID)
	for seed := range 40 {
		batch := names.Example(seed)
		if seed%8 == 7 { // all the way back
			batch = slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(name string) bool { return !want[name] })
		}
		must(t, tr.toggle(t, batch...))
		for _, name := range batch {
			want[name] = !want[name]
		}
		if got := tr.marked(t); !maps.Equal(got, want) {
			t.Fatalf("after %v the project loads %v, want %v", batch, got, want)
		}
		command, err := tr.Disk.ReadFile("node_modules/.bin/a")
		must(t, err)
		unshared := slices.Contains(slices.Collect(maps.Values(want)), true)
		if strings.Contains(string(command), "$basedir/../.socket-unshared/a@1-0a/node_modules/a/bin.js") != unshared {
			t.Fatalf("with %v the command is %s", want, command)
		}
		if !maps.Equal(snapshot(t, store), storeBefore) || maps.Equal(snapshot(t, project...), projectBefore) == unshared {
			t.Fatalf("after %v the store changed, or the project did not come back", batch)
		}
	}
}

func TestReinstallVoidsWhatWasUnshared(t *testing.T) {
	tr := newTree(t, globalStore+globalLinks)
	must(t, tr.toggle(t, "b"))
	tr.layOut(t, globalLinks)
	must(t, tr.toggle(t, "e"))
	if got := tr.marked(t); got["b"] || !got["e"] {
		t.Errorf("the project loads %v", got)
	}
}

func TestUnshareRefuses(t *testing.T) {
	const toStore = " -> TOP/cache/links/a@1-0a/node_modules/a\n"
	for want, layout := range map[string]string{
		"cannot be unshared":    "node_modules/a -> TOP/future/node_modules/a\n../future/node_modules/a a@1",
		"nested/node_modules/a": globalLinks + "nested/node_modules/.modules.yaml = x\nnested/node_modules/a" + toStore,
		"lib/node_modules/a": globalLinks + "node_modules/lib -> ../../lib\n../lib/node_modules/a" + toStore +
			`../lib/package.json = {"dependencies": {"a": "1"}}`,
		"newer socket-patch": globalLinks + mirrorFile + ` = {"version": 2}`,
		"is damaged":         globalLinks + mirrorFile + ` = {"version": 1, "entries": {"src": "x"}}`,
	} {
		err := newTree(t, globalStore+layout).toggle(t, "a")
		if diag.Code(err, "") != "unshare_failed" || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReshareRefusesAPrunedStore(t *testing.T) {
	tr := newTree(t, globalStore+globalLinks)
	must(t, tr.toggle(t, "a"))
	must(t, os.RemoveAll(path.Dir(tr.Root)+"/cache/links/a@1-0a"))
	if err := tr.toggle(t, "a"); err == nil || !strings.Contains(err.Error(), "removed from the store") {
		t.Errorf("got %v", err)
	}
}
