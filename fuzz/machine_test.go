package fuzz

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

const stateDir = "/app/.socket/txn"

func newDisk(tr tree) *simdisk.Disk {
	d := simdisk.New()
	d.Mount("/" + mount)
	for _, name := range slices.Sorted(maps.Keys(tr)) {
		d.Put("/"+name, tr[name])
	}
	return d
}

func treeOf(d *simdisk.Disk) tree { return d.Tree("/", root+"/.socket") }

func withLayout(opts txn.Options) txn.Options {
	opts.Dir = ".socket/txn"
	opts.Locks = []string{".socket/apply.lock"}
	return opts
}

// session opens the project, which recovers it, and runs fn.
func session(d *simdisk.Disk, opts txn.Options, fn func(*txn.Store) error) error {
	store, err := txn.Open(d.Context(context.Background()), "/"+root, withLayout(opts))
	if err != nil {
		return err
	}
	return errors.Join(fn(store), store.Close())
}

func update(d *simdisk.Disk, label string, fn func(*txn.Tx) error) error {
	return session(d, txn.Options{}, func(s *txn.Store) error { return s.Update(context.Background(), label, fn) })
}

func recoverWith(d *simdisk.Disk, opts txn.Options) (r *txn.Recovery, err error) {
	err = session(d, opts, func(s *txn.Store) error {
		r = s.Recovered()
		return nil
	})
	return r, err
}

// kills runs fn and returns the disk as a kill before each step leaves it.
func kills(d *simdisk.Disk, fn func()) []*simdisk.Disk {
	return slices.Collect(d.Crashes(func(context.Context) { fn() }))
}

// A trial is a plan and a disk to run it on.
type trial struct {
	*rapid.T
	plan
	disk *simdisk.Disk
	seed uint64

	planned string // the changes that the plan makes on a sound disk
}

const label = "under test"

// genTrial draws a project that may have a journal already, even one that a
// kill has left unsynced.
func genTrial(t *rapid.T) *trial {
	tr := &trial{T: t, disk: newDisk(genTree(t)), seed: rapid.Uint64().Draw(t, "seed")}
	if past := rapid.SampledFrom([]string{"none", "committed", "killed"}).Draw(t, "past"); past != "none" {
		earlier := genPlan(t, treeOf(tr.disk))
		killed := kills(tr.disk, func() { tr.must(update(tr.disk, "earlier", earlier.run)) })
		if past == "killed" {
			tr.disk = killed[rapid.IntRange(0, len(killed)-1).Draw(t, "killed at")]
			_, err := recoverWith(tr.disk, txn.Options{})
			tr.must(err)
		}
	}
	tr.plan = genPlan(t, treeOf(tr.disk))
	if maps.Equal(tr.old, tr.new) {
		tr.add(edit{Op: "write", Name: root + "/z", Data: tr.old[root+"/z"].Data + "z"})
	}
	t.Logf("edits: %+v", tr.Edits)
	return tr
}

func (tr *trial) must(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatal(err)
	}
}

func (tr *trial) commit(d *simdisk.Disk) error { return update(d, label, tr.run) }

func (tr *trial) powerCut(d *simdisk.Disk) *simdisk.Disk {
	tr.seed++
	return d.PowerCut(simdisk.Random(tr.seed))
}

// aftermaths returns ways for a killed machine to go on: as it is, after a
// power cut that loses all it can, and after some random ones.
func (tr *trial) aftermaths(killed *simdisk.Disk, random int) []*simdisk.Disk {
	disks := []*simdisk.Disk{killed.Kill(), killed.PowerCut(simdisk.KeepNone)}
	for range random {
		disks = append(disks, tr.powerCut(killed))
	}
	return disks
}

// judge recovers a crashed disk, which must be safe before and end up as one
// of the wanted trees, durably. It returns that tree.
func (tr *trial) judge(where string, d *simdisk.Disk, policy txn.Policy, wanted ...tree) tree {
	tr.Helper()
	crashStates.Add(1)
	before := treeOf(d)
	if problem := tr.unsafe(before); problem != "" {
		tr.Fatalf("%s, before recovery: %s", where, problem)
	}
	r, err := recoverWith(d, txn.Options{Recovery: policy})
	if err != nil {
		tr.Fatalf("%s: recovery: %v", where, err)
	}
	got := treeOf(d)
	if !slices.ContainsFunc(wanted, func(want tree) bool { return maps.Equal(got, want) }) {
		tr.Fatalf("%s, after recovery (%+v):%s", where, r, got.diff(wanted[0]))
	}
	if r != nil && r.Label == label && (r.Outcome == txn.Replayed) != maps.Equal(got, tr.new) {
		tr.Fatalf("%s: recovery reports %+v, which the tree belies", where, r)
	}
	for name := range withoutStaged(union(before, got)) {
		isDir := before[name].Mode.IsDir() || got[name].Mode.IsDir()
		if before[name] != got[name] && !isDir && (r == nil || !slices.Contains(r.Changed, txName(name))) {
			tr.Fatalf("%s: recovery changed %s, but reports %+v", where, name, r)
		}
	}
	tr.settled(where, d, got)
	return got
}

// settled checks that a power cut can no longer change the tree, now or in a
// later recovery, or bring a token back.
func (tr *trial) settled(where string, d *simdisk.Disk, want tree) {
	tr.Helper()
	d = tr.powerCut(d)
	if got := treeOf(d); !maps.Equal(got, want) {
		tr.Fatalf("%s: the result was not durable:%s", where, got.diff(want))
	}
	if r, err := recoverWith(d, txn.Options{}); err != nil || r != nil && r.Outcome != txn.Aborted {
		tr.Fatalf("%s: a second recovery returned %+v, %v", where, r, err)
	}
	if got := treeOf(d); !maps.Equal(got, want) {
		tr.Fatalf("%s: a second recovery changed the tree:%s", where, got.diff(want))
	}
	tr.noToken(where, d)
}

func (tr *trial) noToken(where string, d *simdisk.Disk) {
	tr.Helper()
	for name, e := range d.Tree(stateDir) {
		if strings.Contains(e.Data, "hunter2") {
			tr.Fatalf("%s: the token is in %s", where, name)
		}
	}
}

// undo reverses the newest transaction that took effect.
func undo(d *simdisk.Disk) error {
	return session(d, txn.Options{}, func(s *txn.Store) error {
		entries, err := s.History(txn.Query{Limit: 1})
		if err != nil || len(entries) == 0 {
			return fmt.Errorf("history has %d entries: %w", len(entries), err)
		}
		return s.Update(context.Background(), "undo", func(tx *txn.Tx) error { return tx.Undo(entries[0].ID) })
	})
}
