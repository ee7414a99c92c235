package simdisk

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// An Entry is a file, a directory or a link.
type Entry struct {
	Mode fs.FileMode // with its type bits
	Data string      // a file's contents or a link's target
}

// File returns a file with the usual mode.
func File(data string) Entry { return Entry{0o644, data} }

// Dir returns a directory with the usual mode.
func Dir() Entry { return Entry{Mode: fs.ModeDir | 0o755} }

// Link returns a symbolic link.
func Link(target string) Entry { return Entry{fs.ModeSymlink | fs.ModePerm, target} }

func (e Entry) String() string { return fmt.Sprintf("%v %.60q", e.Mode, e.Data) }

// Put is an edit by another program: it is durable at once and takes no step.
// It makes missing parents, follows no link, and replaces what is there, except
// that a directory keeps its contents.
func (d *Disk) Put(name string, e Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.put(name, e)
}

func (d *Disk) put(name string, e Entry) *node {
	if name == "/" {
		return d.root
	}
	dir := d.lookup(path.Dir(name))
	if dir == nil || !dir.mode.IsDir() {
		dir = d.put(path.Dir(name), Dir())
	}
	base := path.Base(name)
	n := dir.entries[base]
	if n == nil || !n.mode.IsDir() || !e.Mode.IsDir() {
		n = d.newNode(e.Mode, dir.device)
		n.setData([]byte(e.Data))
	}
	n.mode, n.lastMode = e.Mode, e.Mode
	dir.link(base, n)
	delete(dir.earlier, base)
	return n
}

func (d *Disk) lookup(name string) *node {
	n := d.root
	for part := range strings.SplitSeq(name, "/") {
		if part != "" && n != nil {
			n = n.entries[part]
		}
	}
	return n
}

// Overwrite is Put for writing into a file, which its other names then show too.
// It reports whether there was a file.
func (d *Disk) Overwrite(name, data string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.lookup(name)
	if n == nil || !n.mode.IsRegular() {
		return false
	}
	n.setData([]byte(data))
	if dir := d.lookup(path.Dir(name)); dir != nil {
		delete(dir.earlier, path.Base(name))
	}
	return true
}

// Scribble is Overwrite by a program that does not sync.
func (d *Disk) Scribble(name, data string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.lookup(name)
	n.setData(nil)
	n.data = []byte(data)
}

// Delete is Put for removing a name and all below it.
func (d *Disk) Delete(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if dir := d.lookup(path.Dir(name)); dir != nil {
		delete(dir.entries, path.Base(name))
		delete(dir.earlier, path.Base(name))
	}
}

// Mount makes an empty directory that is a device of its own.
func (d *Disk) Mount(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.put(name, Dir())
	n.device = n.inode
}

// Tree returns all that lies under dir by relative name, less the names in skip
// and what lies under those.
func (d *Disk) Tree(dir string, skip ...string) map[string]Entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	tree := map[string]Entry{}
	var walk func(prefix string, dir *node)
	walk = func(prefix string, dir *node) {
		for base, n := range dir.entries {
			if name := prefix + base; !slices.Contains(skip, name) {
				tree[name] = Entry{n.mode, string(n.data)}
				if n.mode.Type() == fs.ModeSymlink {
					tree[name] = Link(plain(string(n.data)))
				}
				walk(name+"/", n)
			}
		}
	}
	if n := d.lookup(dir); n != nil {
		walk("", n)
	}
	return tree
}
