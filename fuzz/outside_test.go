package fuzz

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

const foreign = "someone else's bytes"

func (p plan) changed() (names []string) {
	for name := range union(p.old, p.new) {
		if p.old[name] != p.new[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// meddle makes another program's edit at or near a changed name, and returns
// the name that then holds foreign bytes, if any.
func (tr *trial) meddle(d *simdisk.Disk) string {
	name := rapid.SampledFrom(tr.changed()).Draw(tr.T, "victim")
	ways := []string{"edit", "in place", "add", "delete", "delete parent", "link parent"}
	switch rapid.SampledFrom(ways).Draw(tr.T, "meddling") {
	case "in place":
		if d.Overwrite("/"+name, foreign) {
			return name
		}
	case "add":
		name += "/extra"
	case "delete parent":
		if dir := path.Dir(name); dir != root {
			name = dir
		}
		fallthrough
	case "delete":
		d.Delete("/" + name)
		return ""
	case "link parent":
		if dir := path.Dir(name); dir != root {
			d.Put("/"+dir, simdisk.Link("/elsewhere"))
		}
		name = "elsewhere/" + path.Base(name)
	}
	d.Put("/"+name, simdisk.File(foreign))
	return name
}

func holdsForeign(tr tree) bool {
	return slices.Contains(slices.Collect(maps.Values(tr)), simdisk.Entry{Mode: 0o600, Data: foreign})
}

func withoutStaged(tr tree) tree {
	maps.DeleteFunc(tr, func(name string, _ simdisk.Entry) bool { return strings.Contains(name, "/.txn-") })
	return tr
}

func TestRecoveryNeverLosesForeignBytes(t *testing.T) {
	check(t, 150, func(t *rapid.T) {
		tr := genTrial(t)
		killed := kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) })
		d := tr.powerCut(killed[max(0, len(killed)-1-rapid.IntRange(0, 20).Draw(t, "steps before the end"))])
		name := tr.meddle(d)
		before := treeOf(d)
		survives := func(d *simdisk.Disk) bool {
			return name == "" || treeOf(d)[name].Data == foreign || holdsForeign(d.Tree(stateDir+"/saved"))
		}
		for _, policy := range []txn.Policy{txn.Finish, txn.Abort, txn.Force} {
			d := d.Kill()
			var r *txn.Recovery
			var err error
			for step, killed := range kills(d, func() { r, err = recoverWith(d, txn.Options{Recovery: policy}) }) {
				if crashStates.Add(1); !survives(tr.powerCut(killed)) {
					t.Fatalf("policy %d: a power cut at step %d loses %s", policy, step, name)
				}
			}
			if _, conflict := errors.AsType[*txn.ConflictError](err); conflict && policy != txn.Abort {
				if got := treeOf(d); !maps.Equal(got, before) {
					t.Fatalf("policy %d: %v, yet it wrote:%s", policy, err, got.diff(before))
				}
				continue
			}
			tr.must(err)
			got := treeOf(d)
			if !survives(d) || policy != txn.Force && name != "" && got[name].Data != foreign {
				t.Fatalf("policy %d: %s was lost (%+v)", policy, name, r)
			}
			if len(got.below("elsewhere")) != len(before.below("elsewhere")) {
				t.Fatalf("policy %d: it wrote through a link:%s", policy, got.diff(before))
			}
			if after := treeOf(tr.powerCut(d)); !maps.Equal(after, got) {
				t.Fatalf("policy %d: the result was not durable:%s", policy, after.diff(got))
			}
			for _, name := range tr.changed() {
				// A file that only moves or changes mode takes an edit along.
				want, ok := tr.new[name]
				if r != nil && r.Outcome == txn.Replayed && ok && got[name].Data != want.Data && got[name].Data != foreign {
					t.Fatalf("policy %d: replayed, but %s is %v", policy, name, got[name])
				}
			}
		}
	})
}

// Work that the user threw away after a crash stays thrown away.
func TestDiscardedTransactionIsNotRedone(t *testing.T) {
	check(t, 10, func(t *rapid.T) {
		tr := genTrial(t)
		for step, d := range kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) }) {
			for _, name := range tr.changed() { // parents first
				if was, ok := tr.old[name]; ok {
					d.Put("/"+name, was)
				} else {
					d.Delete("/" + name)
				}
			}
			tr.judge(fmt.Sprint("discarded at step ", step), d, txn.Finish, tr.old)
		}
	})
}

func TestEditDuringPlanningIsNeverOverwritten(t *testing.T) {
	check(t, 150, func(t *rapid.T) {
		tr := genTrial(t)
		var meddled tree
		var name string
		err := update(tr.disk, label, func(tx *txn.Tx) error {
			tr.must(tr.run(tx))
			name, meddled = tr.meddle(tr.disk), treeOf(tr.disk)
			return nil
		})
		got := treeOf(tr.disk)
		switch {
		case err != nil && (!errors.Is(err, txn.ErrChanged) || !maps.Equal(got, meddled)):
			t.Fatalf("Update returned %v:%s", err, got.diff(meddled))
		case name != "" && got[name].Data != foreign:
			t.Fatalf("%s was overwritten", name)
		}
		for _, name := range tr.changed() {
			if err == nil && got[name] != tr.new[name] {
				t.Fatalf("Update succeeded, but %s is %v", name, got[name])
			}
		}
	})
}

// Damage to the journal at a crash point is refused or harmless.
func TestDamagedJournalNeverLeavesAMix(t *testing.T) {
	check(t, 60, func(t *rapid.T) {
		tr := genTrial(t)
		killed := kills(tr.disk, func() { tr.must(tr.commit(tr.disk)) })
		start := killed[max(0, len(killed)-1-rapid.IntRange(3, 14).Draw(t, "steps before the end"))]
		before, journal := withoutStaged(treeOf(start)), start.Tree(stateDir)
		for _, name := range slices.Sorted(maps.Keys(journal)) {
			file := journal[name]
			if file.Mode.Type() == fs.ModeDir || file.Data == "" {
				continue
			}
			for _, at := range []int{len(file.Data) - 1, int(tr.seed % uint64(len(file.Data)))} {
				flipped := []byte(file.Data)
				flipped[at] ^= 1 << (tr.seed % 8)
				for _, data := range []string{string(flipped), file.Data[:at]} {
					d := start.Kill()
					d.Put(stateDir+"/"+name, simdisk.File(data))
					crashStates.Add(1)
					// Replacing the images file voids the proof of authorship.
					_, err := recoverWith(d, txn.Options{Trust: true})
					got := withoutStaged(treeOf(d))
					// A holder is the user's own file, so damage to it looks like an edit.
					_, conflict := errors.AsType[*txn.ConflictError](err)
					refused := errors.Is(err, txn.ErrCorrupt) || conflict && strings.Contains(name, "held-")
					refused = refused && maps.Equal(got, before)
					if !refused && (err != nil || !maps.Equal(got, tr.old) && !maps.Equal(got, tr.new)) {
						t.Fatalf("%s damaged at %d: %v%s", name, at, err, got.diff(tr.new))
					}
				}
			}
		}
	})
}

// One store that outlives its failures keeps the tree as its updates say.
func TestLongLivedStoreSurvivesFaults(t *testing.T) {
	check(t, 60, func(t *rapid.T) {
		tr := genTrial(t)
		tr.must(session(tr.disk, txn.Options{}, func(s *txn.Store) error {
			for round := range 4 {
				tr.plan = genPlan(t, treeOf(tr.disk))
				from, steps := rapid.IntRange(0, 40).Draw(t, "first failure"), 0
				until := from + rapid.SampledFrom([]int{1, 2, 1000}).Draw(t, "failures")
				tr.disk.OnStep(func(simdisk.Step) error {
					if steps++; steps > from && steps <= until {
						return fs.ErrPermission
					}
					return nil
				})
				err := s.Update(context.Background(), "one of many", tr.run)
				tr.disk.OnStep(nil)
				where := fmt.Sprint("round ", round)
				wanted := tr.promised(where, tr.disk, err)
				tr.judge(where, tr.powerCut(tr.disk), txn.Finish, wanted...)
				tr.must(s.Update(context.Background(), "nothing", func(*txn.Tx) error { return nil }))
				if got := treeOf(tr.disk); !maps.Equal(got, wanted[0]) && !maps.Equal(got, wanted[len(wanted)-1]) {
					t.Fatalf("%s: the next update did not recover:%s", where, got.diff(wanted[0]))
				}
			}
			return nil
		}))
	})
}

// If the log loses its end while a commit tidies up, the transaction before it
// looks unfinished, and must not be replayed over the later one.
func TestWitnessOutlastsTheRestOfThePendingDirectory(t *testing.T) {
	const segment = "log/00000000000000000001"
	d := newDisk(emptyTree())
	create := func(tx *txn.Tx) error { return errors.Join(tx.WriteFile("a", nil), tx.WriteFile("b", nil)) }
	if err := update(d, "earlier", create); err != nil {
		t.Fatal(err)
	}
	earlier := d.Tree(stateDir)[segment].Data
	rename := func(tx *txn.Tx) error { return tx.Rename("a", "moved") }
	for step, killed := range kills(d, func() { _ = update(d, label, rename) }) {
		if !maps.Equal(treeOf(killed), treeOf(d)) || len(killed.Tree(stateDir+"/pending")) == 0 {
			continue
		}
		killed.Overwrite(stateDir+"/"+segment, earlier[:len(earlier)-1])
		if _, err := recoverWith(killed, txn.Options{}); !errors.Is(err, txn.ErrCorrupt) {
			t.Errorf("step %d: recovery returned %v", step, err)
		}
	}
}
