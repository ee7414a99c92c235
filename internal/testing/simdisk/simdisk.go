// Package simdisk is a disk in memory that can be crashed at any step.
//
// It promises only what POSIX does. A power cut keeps any subset of unsynced
// directory entries, each on its own (so one half of a rename can be lost), and
// any part of unsynced data, with holes. Data whose sync failed is never stored,
// though it can still be read.
//
// A store opened under [Disk.Context] runs on it, log and history included:
//
//	d := simdisk.New()
//	d.Put("/app/package-lock.json", simdisk.File("{}"))
//	for killed := range d.Crashes(func(ctx context.Context) { run(ctx, "/app") }) {
//		after := killed.PowerCut(simdisk.Random(seed))
//		check(after.Tree("/app"))
//		store, err := txn.Open(after.Context(ctx), "/app", opts) // recovers
//	}
package simdisk

import (
	"context"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// A Disk is one machine's files. It is safe for concurrent use.
type Disk struct {
	mu     sync.Mutex
	root   *node
	inodes uint64
	locks  map[*node]int // how many share each; -1 if exclusive

	hookMu sync.Mutex
	hook   func(Step) error
	reads  bool
}

type node struct {
	mode   fs.FileMode
	inode  uint64
	device uint64

	// A file's contents or a link's target. Stored bytes are never changed in
	// place, so copies of a disk share them.
	data, durable []byte
	clean         int // how much of data is the same as durable, or lost
	lost          [2]int

	entries  map[string]*node
	earlier  map[string][]*node // what each name has held since the last sync
	lastMode fs.FileMode        // a directory's durable mode
}

// New returns an empty disk.
func New() *Disk {
	d := new(Disk)
	d.root = d.newNode(fs.ModeDir|0o755, 0)
	return d
}

func (d *Disk) newNode(mode fs.FileMode, device uint64) *node {
	d.inodes++
	return &node{mode: mode, lastMode: mode, inode: d.inodes, device: device}
}

// Context returns a context under which txn.Open uses this disk.
func (d *Disk) Context(ctx context.Context) context.Context { return disk.With(ctx, d) }

// A Step is a call that is about to be made.
type Step struct {
	Op   string // create, write, sync, mkdir, symlink, link, chmod, rename, remove, truncate; or read
	Path string
}

// OnStep has hook called before each call that changes the disk. It may copy,
// read or edit the disk. If it returns an error the call fails, a write after
// storing half of its data.
func (d *Disk) OnStep(hook func(Step) error) { d.hook, d.reads = hook, false }

// OnCall is OnStep for reads too.
func (d *Disk) OnCall(hook func(Step) error) { d.hook, d.reads = hook, true }

func (d *Disk) step(op, path string) error {
	if d.hook == nil || op == "read" && !d.reads {
		return nil
	}
	d.hookMu.Lock()
	defer d.hookMu.Unlock()
	return d.hook(Step{op, plain(path)})
}

// Crashes calls run once, to its end, and yields the disk as a kill before each
// step would have left it.
func (d *Disk) Crashes(run func(ctx context.Context)) iter.Seq[*Disk] {
	var killed []*Disk
	d.OnStep(func(Step) error {
		killed = append(killed, d.Kill())
		return nil
	})
	run(d.Context(context.Background()))
	d.OnStep(nil)
	return slices.Values(killed)
}

// Kill returns a copy of the disk as the next process would find it: no lock is
// held, and what was not synced is visible but still not durable.
func (d *Disk) Kill() *Disk {
	return d.copyWith(func(n *node, dup func(*node) *node) {
		n.entries = maps.Clone(n.entries)
		for name, entry := range n.entries {
			n.entries[name] = dup(entry)
		}
		n.earlier = maps.Clone(n.earlier)
		for name, held := range n.earlier {
			held = slices.Clone(held)
			for i := range held {
				held[i] = dup(held[i])
			}
			n.earlier[name] = held
		}
	})
}

// A Chooser decides how much of something unsynced survives, from 0 (none of
// it) to n (all of it).
type Chooser func(n int) int

// KeepNone loses all that was not synced.
func KeepNone(int) int { return 0 }

// KeepAll loses nothing.
func KeepAll(n int) int { return n }

// Random returns a Chooser that depends only on seed. Some seeds lose little
// and some much, since a fault may need one thing lost and all the rest kept.
func Random(seed uint64) Chooser {
	r := rand.New(rand.NewPCG(seed, 0))
	keep := [...]float64{0.2, 0.5, 0.8}[r.IntN(3)]
	return func(n int) int {
		if r.Float64() < keep {
			return n
		}
		return r.IntN(n) * r.IntN(2)
	}
}

// PowerCut returns a copy of the disk as it would be after a reboot.
func (d *Disk) PowerCut(keep Chooser) *Disk {
	return d.copyWith(func(n *node, dup func(*node) *node) {
		if n.mode.IsRegular() {
			n.setData(n.survivingData(keep))
		}
		if n.mode != n.lastMode && keep(1) == 0 {
			n.mode = n.lastMode
		}
		entries := maps.Clone(n.entries)
		for _, name := range sortedKeys(n.earlier) {
			held := n.earlier[name]
			if i := keep(len(held)); i < len(held) {
				entries[name] = held[i]
			}
		}
		for _, name := range sortedKeys(entries) {
			if entries[name] = dup(entries[name]); entries[name] == nil {
				delete(entries, name)
			}
		}
		n.entries, n.earlier, n.lastMode = entries, nil, n.mode
	})
}

func sortedKeys[T any](m map[string]T) []string {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

// copyWith copies each node that adjust reaches.
func (d *Disk) copyWith(adjust func(n *node, dup func(*node) *node)) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	copies := make(map[*node]*node, 32)
	var dup func(*node) *node
	dup = func(n *node) *node {
		if n == nil || copies[n] != nil {
			return copies[n]
		}
		c := *n
		c.data, copies[n] = slices.Clip(c.data), &c
		adjust(&c, dup)
		return &c
	}
	return &Disk{root: dup(d.root), inodes: d.inodes}
}

func (n *node) setData(data []byte) {
	n.data, n.durable, n.clean, n.lost = slices.Clip(data), data, len(data), [2]int{}
}

// stored returns the data as a successful sync would store it.
func (n *node) stored() []byte {
	from, to := min(n.lost[0], len(n.data)), min(n.lost[1], len(n.data))
	if from == to {
		return slices.Clip(n.data)
	}
	data := slices.Clone(n.data)
	clear(data[from:to])
	return data
}

func (n *node) survivingData(keep Chooser) []byte {
	if n.clean == len(n.data) && n.clean == len(n.durable) {
		return n.durable
	}
	data := n.stored()
	if dirty := len(data) - n.clean; dirty > 0 {
		data = slices.Clone(data[:n.clean+keep(dirty)])
	}
	// The size may be stored without some of the blocks before it.
	if dirty := len(data) - n.clean; dirty > 0 {
		if hole := data[n.clean+keep(dirty):]; len(hole) > 0 {
			clear(hole[:len(hole)-keep(len(hole))])
		}
	}
	// A truncation may be lost, under what was written after it.
	if len(n.durable) > len(data) && keep(1) == 0 {
		data = append(slices.Clip(data), n.durable[len(data):]...)
	}
	return data
}

// link makes name hold entry, or nothing if entry is nil.
func (n *node) link(name string, entry *node) {
	if n.earlier == nil {
		n.earlier = map[string][]*node{}
	}
	n.earlier[name] = append(n.earlier[name], n.entries[name])
	if n.entries == nil {
		n.entries = map[string]*node{}
	}
	if n.entries[name] = entry; entry == nil {
		delete(n.entries, name)
	}
}
