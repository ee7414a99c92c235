//go:build unix

package fsops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// Owner returns the owner of the file that info describes.
func (system) Owner(info fs.FileInfo) disk.Owner {
	st := info.Sys().(*syscall.Stat_t)
	return disk.Owner{Known: true, UID: st.Uid, GID: st.Gid}
}

// Private reports whether a file has no other name and this user may chmod it.
func (system) Private(name string) (bool, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return false, err
	}
	st, user := info.Sys().(*syscall.Stat_t), os.Geteuid()
	return st.Nlink == 1 && (user == 0 || int(st.Uid) == user), nil
}

// heirOf returns who gets a new file in a directory with the given owner. Root
// gives its files away, or one run under sudo would lock the owner out.
func heirOf(uid, gid uint32) disk.Owner {
	if uid == 0 || os.Geteuid() != 0 {
		return disk.Owner{}
	}
	return disk.Owner{Known: true, UID: uid, GID: gid}
}

// heir returns who gets a new file in dir.
func heir(dir string) disk.Owner {
	var st syscall.Stat_t
	if os.Geteuid() != 0 || syscall.Stat(dir, &st) != nil {
		return disk.Owner{}
	}
	return heirOf(st.Uid, st.Gid)
}

// Adopt gives a file or directory that root has made to its heir.
func (system) Adopt(name string) error {
	owner := heir(filepath.Dir(name))
	if !owner.Known {
		return nil
	}
	f, err := os.OpenFile(name, os.O_RDONLY|noFollow|noWait, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// The heir can write the directory, and may have linked another's file here.
	if st := info.Sys().(*syscall.Stat_t); st.Uid != 0 || !info.IsDir() && st.Nlink > 1 {
		return nil
	}
	return chown(owner, f.Chown)
}

// chown sets as much of owner as this user may. Only root can give a file
// away, and a container cannot name a user outside its namespace.
func chown(owner disk.Owner, set func(uid, gid int) error) error {
	if !owner.Known {
		return nil
	}
	for _, uid := range []int{int(owner.UID), -1} {
		err := set(uid, int(owner.GID))
		if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return nil
}
