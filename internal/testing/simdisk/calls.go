package simdisk

import (
	"bytes"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/socketpatch/socket-patch/internal/disk"
)

const umask = 0o022

var _ disk.FS = (*Disk)(nil)

// A place is a name in a directory, and what it holds.
type place struct {
	dir  *node
	base string
	node *node
}

// plain lets the disk serve on Windows, where names come with backslashes and
// a drive. Every drive is this disk.
func plain(name string) string { return filepath.ToSlash(name[len(filepath.VolumeName(name)):]) }

func (d *Disk) find(name string, follow bool) (place, error) {
	dirs := append(make([]*node, 0, 8), d.root)
	at := place{node: d.root}
	name = plain(name)
	for links := 0; name != ""; {
		var part string
		if part, name, _ = strings.Cut(name, "/"); part == "" {
			continue
		}
		if at.node == nil {
			return at, syscall.ENOENT
		} else if !at.node.mode.IsDir() {
			return at, syscall.ENOTDIR
		}
		if part == ".." {
			dirs = dirs[:max(1, len(dirs)-1)]
		}
		dir := dirs[len(dirs)-1]
		if part == "." || part == ".." {
			at = place{node: dir}
			continue
		}
		at = place{dir, part, dir.entries[part]}
		if at.node == nil || at.node.mode.Type() != fs.ModeSymlink || name == "" && !follow {
			dirs = append(dirs, at.node)
			continue
		}
		if links++; links > 40 {
			return at, syscall.ELOOP
		}
		if name = strings.TrimSuffix(plain(string(at.node.data))+"/"+name, "/"); path.IsAbs(name) || name == "" {
			dirs = dirs[:1]
		}
		at = place{node: dirs[len(dirs)-1]}
	}
	return at, nil
}

// call runs one system call on the place that name leads to.
func (d *Disk) call(op, name string, follow bool, fn func(place) error) error {
	err := d.step(op, name)
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		var at place
		if at, err = d.find(name, follow); err == nil {
			err = fn(at)
		}
	}
	return pathError(op, name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// existing is call for a name that must lead to something.
func (d *Disk) existing(op, name string, follow bool, fn func(*node) error) error {
	return d.call(op, name, follow, func(at place) error {
		if at.node == nil {
			return syscall.ENOENT
		}
		return fn(at.node)
	})
}

func (d *Disk) create(op, name string, mode fs.FileMode, data []byte) (n *node, err error) {
	err = d.call(op, name, false, func(at place) error {
		if at.node != nil {
			return syscall.EEXIST
		}
		n = d.newNode(mode, at.dir.device)
		n.setData(data)
		at.dir.link(at.base, n)
		return nil
	})
	return n, err
}

// ReadFile implements disk.FS.
func (d *Disk) ReadFile(name string, limit int64) ([]byte, error) {
	f, err := d.open(name)
	if err != nil {
		return nil, err
	}
	if f.Size() > limit {
		return nil, disk.TooLarge(name, limit)
	}
	return slices.Clone(f.data), nil
}

// ReadChunks implements disk.FS.
func (d *Disk) ReadChunks(name string, fn func(chunk []byte) bool) error {
	data, err := d.ReadFile(name, disk.NoLimit)
	if half := len(data) / 2; err == nil && fn(data[:half]) {
		fn(data[half:])
	}
	return err
}

// Open implements disk.FS.
func (d *Disk) Open(name string) (disk.Reader, error) {
	f, err := d.open(name)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (d *Disk) open(name string) (f *reader, err error) {
	err = d.existing("read", name, true, func(n *node) error {
		if n.mode.IsDir() {
			return syscall.EISDIR
		}
		f = &reader{info: n.info(name), data: n.data}
		f.Reset(n.data)
		return nil
	})
	return f, err
}

// ReadDir implements disk.FS.
func (d *Disk) ReadDir(name string) (entries []fs.DirEntry, err error) {
	err = d.existing("read", name, true, func(n *node) error {
		if !n.mode.IsDir() {
			return syscall.ENOTDIR
		}
		for _, base := range sortedKeys(n.entries) {
			entries = append(entries, fs.FileInfoToDirEntry(n.entries[base].info(base)))
		}
		return nil
	})
	return entries, err
}

// Stat implements disk.FS.
func (d *Disk) Stat(name string) (fs.FileInfo, error) { return d.stat(name, true) }

// Lstat implements disk.FS.
func (d *Disk) Lstat(name string) (fs.FileInfo, error) { return d.stat(name, false) }

func (d *Disk) stat(name string, follow bool) (info fs.FileInfo, err error) {
	err = d.existing("read", name, follow, func(n *node) error {
		info = n.info(name)
		return nil
	})
	return info, err
}

// ReadLink implements disk.FS.
func (d *Disk) ReadLink(name string) (target string, err error) {
	err = d.existing("read", name, false, func(n *node) error {
		if n.mode.Type() != fs.ModeSymlink {
			return syscall.EINVAL
		}
		target = string(n.data)
		return nil
	})
	return target, err
}

// Owner implements disk.FS. There is one user.
func (d *Disk) Owner(fs.FileInfo) disk.Owner { return disk.Owner{} }

// Stamp implements disk.FS.
func (d *Disk) Stamp(i fs.FileInfo) string { return strconv.FormatUint(i.(info).inode, 10) }

// ExpectOpen implements disk.FS.
func (d *Disk) ExpectOpen(n int) int { return max(1, n) }

// Adopt implements disk.FS.
func (d *Disk) Adopt(string) error { return nil }

// Xattrs implements disk.FS. No file has any.
func (d *Disk) Xattrs(string) (disk.Xattrs, error) { return "", nil }

// Storable implements disk.FS.
func (d *Disk) Storable(mode fs.FileMode) fs.FileMode { return mode }

// Private implements disk.FS.
func (d *Disk) Private(name string) (private bool, err error) {
	err = d.existing("read", name, false, func(n *node) error {
		private = d.root.namesOf(n) == 1
		return nil
	})
	return private, err
}

// namesOf counts the hard links to file below n.
func (n *node) namesOf(file *node) (count int) {
	if n == file {
		return 1
	}
	for _, entry := range n.entries {
		count += entry.namesOf(file)
	}
	return count
}

// Workers implements disk.FS. With one, the steps come in a fixed order.
func (d *Disk) Workers() int { return 1 }

// Domain implements disk.FS.
func (d *Disk) Domain(dir string) (domain disk.Domain, err error) {
	err = d.existing("read", dir, true, func(n *node) error {
		domain.Mount = strconv.FormatUint(n.device, 10)
		return nil
	})
	return domain, err
}

// Create implements disk.FS.
func (d *Disk) Create(name string, perm fs.FileMode) (disk.Writer, error) {
	n, err := d.create("create", name, perm&^umask, nil)
	return &writer{d, n, name}, err
}

// Stage implements disk.FS.
func (d *Disk) Stage(dir, prefix string, attrs disk.Attrs) (disk.Writer, error) {
	if attrs.Fresh {
		attrs.Mode &^= umask
	}
	d.mu.Lock()
	name := filepath.Join(dir, "."+prefix+strconv.FormatUint(d.inodes, 10))
	d.mu.Unlock()
	n, err := d.create("create", name, attrs.Mode, nil)
	return &writer{d, n, name}, err
}

// Symlink implements disk.FS.
func (d *Disk) Symlink(target, name string, _ disk.Owner, _ func() bool) error {
	_, err := d.create("symlink", name, fs.ModeSymlink|fs.ModePerm, []byte(target))
	return err
}

// Mkdir implements disk.FS.
func (d *Disk) Mkdir(name string, perm fs.FileMode) error {
	_, err := d.create("mkdir", name, fs.ModeDir|perm&^umask, nil)
	return err
}

// SetAttrs implements disk.FS.
func (d *Disk) SetAttrs(dir string, attrs disk.Attrs) error {
	return d.existing("chmod", dir, true, func(n *node) error {
		n.mode = n.mode.Type() | attrs.Mode
		return nil
	})
}

// Chmod implements disk.FS.
func (d *Disk) Chmod(name string, mode fs.FileMode) error {
	if err := d.SetAttrs(name, disk.Attrs{Mode: mode}); err != nil {
		return err
	}
	return d.existing("sync", name, false, func(n *node) error {
		n.lastMode = n.mode
		return nil
	})
}

// Link implements disk.FS.
func (d *Disk) Link(from, to string) error {
	return d.call("link", to, false, func(target place) error {
		source, err := d.find(from, false)
		switch {
		case err != nil:
			return err
		case source.node == nil:
			return syscall.ENOENT
		case source.dir.device != target.dir.device:
			return syscall.EXDEV
		case target.node != nil:
			return syscall.EEXIST
		case source.node.mode.IsDir():
			return syscall.EPERM
		}
		target.dir.link(target.base, source.node)
		return nil
	})
}

// Rename implements disk.FS.
func (d *Disk) Rename(from, to string) error {
	return d.call("rename", to, false, func(target place) error {
		source, err := d.find(from, false)
		switch {
		case err != nil:
			return err
		case source.node == nil:
			return syscall.ENOENT
		case source.dir.device != target.dir.device:
			return syscall.EXDEV
		case target.node != nil && (target.node.mode.IsDir() || source.node.mode.IsDir()):
			return syscall.EISDIR
		case target.node == source.node:
			return nil // two names of one file both stay
		}
		source.dir.link(source.base, nil)
		target.dir.link(target.base, source.node)
		return nil
	})
}

// Remove implements disk.FS.
func (d *Disk) Remove(name string) error {
	return d.call("remove", name, false, func(at place) error {
		if at.node == nil {
			return syscall.ENOENT
		} else if len(at.node.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		at.dir.link(at.base, nil)
		return nil
	})
}

// Truncate implements disk.FS. It only shortens.
func (d *Disk) Truncate(name string, size int64) error {
	return d.existing("truncate", name, true, func(n *node) error {
		n.data = slices.Clip(n.data[:size])
		n.clean, n.lost = min(n.clean, len(n.data)), [2]int{min(n.lost[0], len(n.data)), min(n.lost[1], len(n.data))}
		return nil
	})
}

// Rewrite implements disk.FS.
func (d *Disk) Rewrite(name string, data []byte, offset int64) error {
	return d.existing("write", name, true, func(n *node) error {
		if at := min(int(offset), len(n.data)); !bytes.HasPrefix(n.data[at:], data) {
			n.data = slices.Concat(n.data[:at], data, n.data[min(at+len(data), len(n.data)):])
			n.clean = min(n.clean, at)
		}
		if from := max(n.lost[0], int(offset)); from < n.lost[1] {
			n.clean, n.lost[1] = min(n.clean, from), from
		}
		return nil
	})
}

// SyncFile implements disk.FS.
func (d *Disk) SyncFile(name string) error {
	return d.existing("sync", name, false, func(n *node) error {
		n.durable = n.stored()
		n.clean = len(n.data)
		return nil
	})
}

// SyncDir implements disk.FS.
func (d *Disk) SyncDir(name string) error {
	return d.existing("sync", name, true, func(n *node) error {
		if !n.mode.IsDir() {
			return syscall.ENOTDIR
		}
		n.earlier, n.lastMode = nil, n.mode
		return nil
	})
}

type info struct {
	name  string
	size  int64
	mode  fs.FileMode
	inode uint64
}

func (n *node) info(name string) info {
	return info{filepath.Base(name), int64(len(n.data)), n.mode, n.inode}
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }
