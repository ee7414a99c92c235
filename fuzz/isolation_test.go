package fuzz

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

const nothing = "nothing"

// A probe is one read in a transaction.
type probe struct{ Op, Name string }

func (p probe) run(tx *txn.Tx) string {
	name := "."
	if p.Name != root {
		name = txName(p.Name)
	}
	switch p.Op {
	case "stat":
		if info, err := tx.Stat(name); err == nil {
			return describe(info.Mode(), info.Size())
		}
	case "read":
		if data, err := tx.ReadFile(name); err == nil {
			return string(data)
		}
	case "list":
		if entries, err := tx.ReadDir(name); err == nil {
			var lines []string
			for _, e := range entries {
				if e.Name() != ".socket" {
					lines = append(lines, fmt.Sprint(e.Name(), e.IsDir()))
				}
			}
			return fmt.Sprint(lines)
		}
	}
	return nothing
}

func describe(mode fs.FileMode, size int64) string {
	if mode.IsDir() {
		return mode.String()
	}
	return fmt.Sprint(mode, size)
}

// predict is run on the model.
func (p probe) predict(tr tree) string {
	e, exists := tr[p.Name]
	switch {
	case p.Op == "stat" && exists:
		return describe(e.Mode, int64(len(e.Data)))
	case p.Op == "read" && exists && e.Mode.IsRegular():
		return e.Data
	case p.Op == "list" && e.Mode.IsDir():
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(tr)) {
			if path.Dir(name) == p.Name {
				lines = append(lines, fmt.Sprint(path.Base(name), tr[name].Mode.IsDir()))
			}
		}
		return fmt.Sprint(lines)
	}
	return nothing
}

// A statement of a program is a probe or an edit.
type statement struct {
	Probe *probe
	Edit  edit
}

// A write is what a program that takes no lock does, before a given call of the
// transaction to the disk.
type write struct {
	Before         int
	Op, Name, Data string
}

func (w write) run(d *simdisk.Disk) {
	switch name := "/" + w.Name; w.Op {
	case "put":
		if !d.Tree("/")[w.Name].Mode.IsDir() {
			d.Put(name, simdisk.File(w.Data))
		}
	case "overwrite":
		d.Overwrite(name, w.Data)
	case "chmod":
		if e := d.Tree("/")[w.Name]; e.Mode != 0 {
			d.Put(name, simdisk.Entry{Mode: e.Mode.Type() | 0o750, Data: e.Data})
		}
	case "delete":
		d.Delete(name)
	}
}

// A race is a transaction and a writer beside it, in a tree without links.
type race struct {
	Program []statement
	Writes  []write
}

func genRace(t *rapid.T, old tree) (r race) {
	ops := []string{"write", "rename", "create", "remove", "removeAll", "mkdir", "chmod", "swap", "toFile"}
	names := []string{genName(t, old)}
	for range rapid.IntRange(1, 6).Draw(t, "statements") {
		if rapid.Bool().Draw(t, "edit") {
			for _, e := range genEdits(t, old, ops) {
				r.Program = append(r.Program, statement{Edit: e})
				names = append(names, e.Name)
			}
			continue
		}
		// Names come up again, so that reads repeat and the writer hits them.
		name := rapid.SampledFrom([]string{genName(t, old), names[len(names)-1], root}).Draw(t, "probed")
		op := rapid.SampledFrom([]string{"stat", "read", "list"}).Draw(t, "probe")
		r.Program = append(r.Program, statement{Probe: &probe{Op: op, Name: name}})
		if name == root {
			name = genName(t, old)
		}
		names = append(names, name)
	}
	call := 0
	for range rapid.IntRange(0, 3).Draw(t, "writes") {
		call += rapid.IntRange(0, 25).Draw(t, "calls between")
		inside := rapid.SampledFrom([]string{"", "", "/x"}).Draw(t, "inside")
		r.Writes = append(r.Writes, write{
			Before: call,
			Op:     rapid.SampledFrom([]string{"put", "overwrite", "delete", "chmod"}).Draw(t, "write"),
			Name:   rapid.SampledFrom(names).Draw(t, "victim") + inside,
			Data:   rapid.SampledFrom([]string{foreign, "one", "two"}).Draw(t, "data"),
		})
	}
	return r
}

// alone returns what the program sees and leaves when it has tr to itself.
func (r race) alone(tr tree) (saw []string, left tree) {
	p := newPlan(tr)
	for _, s := range r.Program {
		if s.Probe != nil {
			saw = append(saw, s.Probe.predict(p.new))
			continue
		}
		p.add(s.Edit)
		saw = append(saw, fmt.Sprint("failed: ", p.Edits[len(p.Edits)-1].Fails))
	}
	return saw, p.new
}

// A commit is right only if it could have run after all of the other program's
// writes: it must have seen, and left, what it would have then. The writer stops
// when the final check begins, which is the window that the manual names.
func TestCommitIsSerializableWithAnOutsideWriter(t *testing.T) {
	check(t, 1500, func(t *rapid.T) {
		old := genPlan(t, emptyTree(), "write", "write", "mkdir", "chmod").new
		r := genRace(t, old)
		d, theirs := newDisk(old), newDisk(old)
		var saw []string
		calls, written, checking := 0, 0, false
		err := update(d, label, func(tx *txn.Tx) error {
			d.OnCall(func(s simdisk.Step) error {
				checking = checking || s.Op == "read" && strings.Contains(s.Path, "/images/")
				for ; !checking && written < len(r.Writes) && r.Writes[written].Before <= calls; written++ {
					r.Writes[written].run(d)
					r.Writes[written].run(theirs)
				}
				calls++
				return nil
			})
			for _, s := range r.Program {
				if s.Probe != nil {
					saw = append(saw, s.Probe.run(tx))
				} else {
					saw = append(saw, fmt.Sprint("failed: ", s.Edit.try(tx) != nil))
				}
			}
			checking = len(tx.Changes()) == 0
			return nil
		})
		got := treeOf(d)
		if err != nil {
			// A directory that goes and comes back takes staged files with it, and no check can tell.
			explained := written > 0 && errors.Is(err, txn.ErrChanged) || written > 1 && errors.Is(err, fs.ErrNotExist)
			if !explained || !maps.Equal(withoutStaged(got), treeOf(theirs)) {
				t.Fatalf("after %d writes, Update returned %v:%s", written, err, got.diff(treeOf(theirs)))
			}
			return
		}
		wantSaw, want := r.alone(treeOf(theirs))
		if !slices.Equal(saw, wantSaw) || !maps.Equal(got, want) {
			t.Fatalf("committed having seen %q; alone it would see %q:%s", saw, wantSaw, got.diff(want))
		}
	})
}

// An interleaved disk lets a writer take some steps before each call of a reader.
type interleaved struct {
	*simdisk.Disk
	yield func()
}

func (d interleaved) Lstat(name string) (fs.FileInfo, error) {
	d.yield()
	return d.Disk.Lstat(name)
}

func (d interleaved) ReadDir(name string) ([]fs.DirEntry, error) {
	d.yield()
	return d.Disk.ReadDir(name)
}

func (d interleaved) ReadChunks(name string, fn func([]byte) bool) error {
	d.yield()
	return d.Disk.ReadChunks(name, fn)
}

func (d interleaved) TryShare(name string) (disk.Lock, error) {
	d.yield()
	return d.Disk.TryShare(name)
}

// readTree reads all that lies under the root.
func readTree(fsys fs.FS) (tree, error) {
	found := tree{}
	return found, fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." || name == ".socket" {
			return err
		}
		info, err := fs.Lstat(fsys, name)
		if err != nil {
			return err
		}
		e := simdisk.Entry{Mode: info.Mode()}
		if info.Mode().Type() == fs.ModeSymlink {
			e.Data, err = fs.ReadLink(fsys, name)
		} else if !info.IsDir() {
			var data []byte
			data, err = fs.ReadFile(fsys, name)
			e.Data = string(data)
		}
		found[root+"/"+name] = e
		return err
	})
}

func underRoot(tr tree) tree {
	tr = maps.Clone(tr)
	maps.DeleteFunc(tr, func(name string, _ simdisk.Entry) bool { return !strings.HasPrefix(name, root+"/") })
	return tr
}

func TestSnapshotSeesEachCommitWhollyOrNotAtAll(t *testing.T) {
	check(t, 200, func(t *rapid.T) {
		plans := []plan{genPlan(t, genTree(t))}
		plans = append(plans, genPlan(t, plans[0].new))
		wanted := []tree{underRoot(plans[0].old), underRoot(plans[0].new), underRoot(plans[1].new)}
		bursts := rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 0, 1, 4, 12, 30}), 0, 30).Draw(t, "steps of the writer")
		rapid.SyncTest(t, func(t *rapid.T) { // so that waiting takes no time
			got, err := snapshotBeside(newDisk(plans[0].old), plans, bursts)
			if err != nil || !slices.ContainsFunc(wanted, func(want tree) bool { return maps.Equal(got, want) }) {
				t.Fatalf("the snapshot returned %v, and against the first commit:%s", err, got.diff(wanted[1]))
			}
		})
	})
}

// snapshotBeside opens a read-only store and reads the tree while another
// commits the plans.
func snapshotBeside(d *simdisk.Disk, plans []plan, bursts []int) (got tree, err error) {
	var writeErr error
	step, stop := iter.Pull(func(yield func(struct{}) bool) {
		running := true
		d.OnStep(func(simdisk.Step) error {
			running = running && yield(struct{}{})
			return nil
		})
		for _, p := range plans {
			writeErr = errors.Join(writeErr, update(d, label, p.run))
		}
	})
	ctx := disk.With(context.Background(), interleaved{Disk: d, yield: func() {
		burst := 2
		if len(bursts) > 0 {
			burst = bursts[0]
			bursts = bursts[1:]
		}
		for range burst {
			step()
		}
	}})
	store, err := txn.Open(ctx, "/"+root, withLayout(txn.Options{ReadOnly: true}))
	if err == nil && store.Recovered() != nil {
		err = errors.New("a live writer was taken for an interrupted one")
	}
	if err == nil {
		err = store.Snapshot(ctx, func(fsys fs.FS) (err error) {
			got, err = readTree(fsys)
			return err
		})
	}
	stop()
	return got, errors.Join(err, writeErr)
}

func TestSnapshotAfterACrashIsWholeOrRefused(t *testing.T) {
	check(t, 5, func(t *rapid.T) {
		tr := genTrial(t)
		for step, killed := range kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) }) {
			for _, d := range tr.aftermaths(killed, 1) {
				crashStates.Add(1)
				var got tree
				err := session(d, txn.Options{ReadOnly: true}, func(s *txn.Store) error {
					return s.Snapshot(context.Background(), func(fsys fs.FS) (err error) {
						got, err = readTree(fsys)
						return err
					})
				})
				whole := maps.Equal(got, underRoot(tr.old)) || maps.Equal(got, underRoot(tr.new))
				if !errors.Is(err, txn.ErrPending) && (err != nil || !whole) {
					t.Fatalf("step %d: %v:%s", step, err, got.diff(underRoot(tr.new)))
				}
			}
		}
	})
}
