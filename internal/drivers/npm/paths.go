package npm

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/socketpatch/socket-patch/ecosystems"
)

const nodeModules = "node_modules"

// paths resolves links and remembers the results, since a store has several
// links to each package. Every name it returns is relative if it is inside
// the project and absolute if not, so that one directory has one name.
type paths struct {
	disk  ecosystems.FS
	root  string
	reals sync.Map
}

// real is RealPath at the cost of one Lstat for each new path element.
func (p *paths) real(name string) (string, error) {
	if isTop(name) {
		return name, nil
	}
	if known, ok := p.reals.Load(name); ok {
		return known.(string), nil
	}
	parent, err := p.real(path.Dir(name))
	if err != nil {
		return "", err
	}
	resolved, err := p.follow(p.rel(join(parent, path.Base(name))))
	if err == nil {
		p.reals.Store(name, resolved)
	}
	return resolved, err
}

// follow resolves a name whose parent is real.
func (p *paths) follow(name string) (string, error) {
	info, err := p.disk.Lstat(name)
	if err != nil || !isLink(info.Mode()) {
		return name, err
	}
	// Unlike RealPath, Stat tells a loop from a failure to read.
	if _, err := p.disk.Stat(name); err != nil {
		return "", err
	}
	return p.disk.RealPath(name)
}

// from returns the name that target stands for in the real directory dir.
func (p *paths) from(dir, target string) string {
	target = filepath.ToSlash(target)
	if isAbs(target) {
		return p.rel(path.Clean(target))
	}
	return p.rel(path.Join(p.abs(dir), target))
}

func (p *paths) abs(name string) string {
	if isAbs(name) {
		return name
	}
	return path.Join(p.root, name)
}

func (p *paths) rel(name string) string {
	if name == p.root {
		return "."
	}
	return strings.TrimPrefix(name, strings.TrimSuffix(p.root, "/")+"/")
}

// join is path.Join for a clean directory and a clean name.
func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// upward yields name and then its parents, short of the project's root or the
// volume's.
func upward(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for !isTop(name) && yield(name) {
			name = name[:max(strings.LastIndexByte(name, '/'), 0)]
		}
	}
}

func isTop(name string) bool { return name == "." || name == "/" || name == filepath.VolumeName(name) }

func isAbs(name string) bool { return path.IsAbs(name) || filepath.IsAbs(name) }

func isLink(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func inNodeModules(name string) bool { return strings.Contains("/"+name, "/"+nodeModules+"/") }

// installedAs splits the directory of a package at the node_modules that
// holds it. Both results are empty if there is none.
func installedAs(dir string) (modules, name string) {
	modules, name = path.Dir(dir), path.Base(dir)
	if scope := path.Base(modules); scope[0] == '@' {
		modules, name = path.Dir(modules), scope+"/"+name
	}
	if path.Base(modules) != nodeModules {
		return "", ""
	}
	return modules, name
}

// absent reports whether err proves that Node finds nothing there either.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

func exists(fsys ecosystems.FS, name string) bool {
	_, err := fsys.Lstat(name)
	return err == nil
}
