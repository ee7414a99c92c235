package simdisk

import (
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

const exclusive = -1

// TryLock implements disk.FS.
func (d *Disk) TryLock(name string) (held disk.Lock, err error) {
	err = d.call("create", name, false, func(at place) error {
		if at.node == nil {
			at.node = d.newNode(0o644, at.dir.device)
			at.dir.link(at.base, at.node)
		}
		if d.locks[at.node] == 0 {
			held = d.take(name, at.node, exclusive)
		}
		return nil
	})
	return held, err
}

// TryShare implements disk.FS.
func (d *Disk) TryShare(name string) (held disk.Lock, err error) {
	err = d.call("read", name, false, func(at place) error {
		if at.node == nil {
			return syscall.ENOENT
		}
		if d.locks[at.node] != exclusive {
			held = d.take(name, at.node, 1)
		}
		return nil
	})
	return held, err
}

func (d *Disk) take(name string, n *node, weight int) disk.Lock {
	if d.locks == nil {
		d.locks = map[*node]int{}
	}
	d.locks[n] += weight
	return lock{d: d, name: name, n: n, weight: weight}
}

type lock struct {
	d      *Disk
	name   string
	n      *node
	weight int
}

func (l lock) InPlace() bool {
	l.d.mu.Lock()
	defer l.d.mu.Unlock()
	at, err := l.d.find(l.name, false)
	return err == nil && at.node == l.n
}

func (l lock) Close() error {
	l.d.mu.Lock()
	defer l.d.mu.Unlock()
	l.d.locks[l.n] -= l.weight
	return nil
}
