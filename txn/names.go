package txn

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// In this package a "name" is what callers and the journal use, and a "path"
// is absolute and native.

const (
	separator = string(filepath.Separator)
	maxLinks  = 40 // followed in one name, as on Linux
)

// validName is [fs.ValidPath], but allows absolute names and any encoding.
func validName(name string) bool {
	if name == "." {
		return true
	}
	if filepath.IsAbs(name) {
		name = name[min(len(name), len(filepath.VolumeName(name))+1):]
	}
	if strings.ContainsRune(name, 0) || runtime.GOOS == "windows" && strings.ContainsAny(name, `\:`) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return true
}

// inGit reports whether name has a component that some filesystem reads as .git.
func inGit(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part = strings.TrimRight(part, ". "); strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1") {
			return true
		}
	}
	return false
}

// below returns the part of path that follows dir, if path is or lies in dir.
func below(dir, path string) (string, bool) {
	dir = strings.TrimSuffix(dir, separator)
	if len(path) < len(dir) || !samePath(path[:len(dir)], dir) {
		return "", false
	}
	rest := path[len(dir):]
	if rest != "" && rest[0] != filepath.Separator {
		return "", false
	}
	return strings.TrimPrefix(rest, separator), true
}

// samePath compares as the system does. On Windows, even the letter of a drive
// comes in either case.
func samePath(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

func within(dir, path string) bool {
	_, ok := below(dir, path)
	return ok
}

func child(dir, base string) string { return strings.TrimSuffix(dir, separator) + separator + base }

// path returns the path of a valid name, with links unresolved.
func (v *View) path(name string) string {
	switch {
	case name == ".":
		return v.root
	case filepath.IsAbs(name):
		return filepath.FromSlash(name)
	}
	return child(v.root, filepath.FromSlash(name))
}

// name is the inverse of path.
func (v *View) name(path string) string {
	if rest, ok := below(v.root, path); ok {
		path = cmp.Or(rest, ".")
	}
	return disk.Name(path)
}

// A lookup tells what is at path, whose parent dir is a real directory.
type lookup func(dir, path string) (k kind, target string, err error)

// look is the lookup of the disk itself.
func (v *View) look(_, path string) (kind, string, error) {
	info, err := v.fsys.Lstat(path)
	if disk.Gone(err) {
		return absent, "", nil
	} else if err != nil {
		return absent, "", err
	}
	if k := kindOf(info.Mode()); k != symlink {
		return k, "", nil
	}
	target, err := v.fsys.ReadLink(path)
	return symlink, target, err
}

// resolve returns path with its links resolved, the last one only if follow is
// set, and what is there. The end of the path need not exist.
func (v *View) resolve(look lookup, path string, follow bool) (string, kind, error) {
	at, rest := splitTop(path)
	if inside, ok := below(v.root, path); ok && v.root != "" {
		at, rest = v.root, inside
	}
	k := directory
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, separator)
		switch {
		case k != directory && k != absent:
			return "", absent, syscall.ENOTDIR
		case part == "" || part == ".":
			continue
		case part == ".." && k == absent:
			return "", absent, fs.ErrNotExist
		case part == "..":
			at = filepath.Dir(at)
			continue
		case k == absent:
			at = child(at, part)
			continue
		}
		next := child(at, part)
		found, target, err := look(at, next)
		if err != nil {
			return "", absent, err
		}
		if found != symlink || rest == "" && !follow {
			at, k = next, found
			continue
		}
		if links++; links > maxLinks {
			return "", absent, syscall.ELOOP
		}
		if target = filepath.FromSlash(target); filepath.IsAbs(target) {
			at, target = splitTop(target)
		}
		rest = strings.TrimSuffix(target+separator+rest, separator)
	}
	return at, k, nil
}

// splitTop splits a path into the top of its volume and the rest.
func splitTop(path string) (top, rest string) {
	volume := filepath.VolumeName(path)
	return volume + separator, strings.TrimPrefix(path[len(volume):], separator)
}
