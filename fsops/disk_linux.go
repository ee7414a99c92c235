package fsops

import (
	"fmt"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/socketpatch/socket-patch/internal/disk"
)

func changeTime(st *syscall.Stat_t) int64 { return st.Ctim.Nano() }

// ExpectOpen grows the table of descriptors in the background. It starts with
// 64, and each doubling makes the call that needs it sleep for milliseconds.
func (system) ExpectOpen(n int) int {
	n = max(1, min(n, spareDescriptors()))
	const inUse, initial = 24, 64
	if n+inUse < initial {
		return n
	}
	go func() {
		if root, err := open("/"); err == nil {
			defer syscall.Close(root)
			if high, err := unix.FcntlInt(uintptr(root), unix.F_DUPFD_CLOEXEC, n+inUse); err == nil {
				_ = syscall.Close(high) // nothing was written
			}
		}
	}()
	return n
}

// Domain describes a directory's mount, and the owner, group and default ACL
// that it hands to new files.
func (system) Domain(dir string) (disk.Domain, error) {
	var st unix.Stat_t
	if err := unix.Stat(dir, &st); err != nil {
		return disk.Domain{}, &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	group := int64(-1)
	if st.Mode&unix.S_ISGID != 0 {
		group = int64(st.Gid)
	}
	// A rename cannot cross a bind mount either. A kernel without mount ids,
	// or a filesystem without ACLs, leaves that part empty.
	var stx unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID, &stx)
	var acl [1024]byte
	n, _ := unix.Getxattr(dir, "system.posix_acl_default", acl[:])
	return disk.Domain{
		Mount:     fmt.Sprint(st.Dev, stx.Mnt_id),
		HandsDown: fmt.Sprintf("%v %d %x", heirOf(st.Uid, st.Gid), group, acl[:max(n, 0)]),
	}, nil
}
