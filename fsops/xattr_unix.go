//go:build unix

package fsops

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// describesContents reports whether an attribute is void once the file's bytes
// change. The kernel drops or renews these on a write, too.
func describesContents(name string) bool {
	return name == "security.capability" || name == "security.ima" || name == "security.evm"
}

// outOfReach reports whether err says that this user or this filesystem cannot
// have an attribute.
func outOfReach(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EINVAL)
}

// sized makes a call that tells the size of its result when given no room.
func sized(call func(room []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	room := make([]byte, size)
	size, err = call(room)
	return room[:max(size, 0)], err
}

func xattrNames(list func(room []byte) (int, error)) ([]string, error) {
	names, err := sized(list)
	if outOfReach(err) {
		return nil, nil
	}
	return strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 }), err
}

// Xattrs returns a file's extended attributes, sorted. On Linux they include
// its access list.
func (system) Xattrs(path string) (xattrs disk.Xattrs, err error) {
	names, err := xattrNames(func(room []byte) (int, error) { return unix.Llistxattr(path, room) })
	if err != nil {
		return "", &fs.PathError{Op: "listxattr", Path: path, Err: err}
	}
	slices.Sort(names)
	for _, name := range slices.DeleteFunc(names, describesContents) {
		value, err := sized(func(room []byte) (int, error) { return unix.Lgetxattr(path, name, room) })
		if err == nil {
			xattrs = xattrs.With(name, value)
		} else if !outOfReach(err) {
			return "", &fs.PathError{Op: "getxattr", Path: path, Err: err}
		}
	}
	return xattrs, nil
}

// setXattrs gives f as many of xattrs as this user may set. It may change the
// mode, which the caller sets afterwards.
func setXattrs(f *os.File, xattrs disk.Xattrs) error {
	fd := int(f.Fd())
	if err := dropAccessLists(fd); err != nil {
		return &fs.PathError{Op: "removexattr", Path: f.Name(), Err: err}
	}
	if xattrs == "" {
		return nil
	}
	// Setting a user's attribute takes the right to write. An access list can
	// take that away, so it comes last.
	if err := f.Chmod(0o700); err != nil {
		return err
	}
	for _, lists := range []bool{false, true} {
		for name, value := range xattrs.All() {
			if isAccessList(name) != lists || describesContents(name) {
				continue
			}
			if err := unix.Fsetxattr(fd, name, value, 0); err != nil && !outOfReach(err) {
				return &fs.PathError{Op: "setxattr", Path: f.Name(), Err: err}
			}
		}
	}
	return nil
}

func isAccessList(name string) bool { return strings.HasPrefix(name, "system.posix_acl_") }

// dropAccessLists removes what a new file took from its directory, and the file
// that it replaces may not have had.
func dropAccessLists(fd int) error {
	names, err := xattrNames(func(room []byte) (int, error) { return unix.Flistxattr(fd, room) })
	for _, name := range names {
		if err == nil && isAccessList(name) {
			err = unix.Fremovexattr(fd, name)
		}
	}
	return err
}
