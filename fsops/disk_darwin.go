package fsops

import (
	"fmt"
	"os"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

func changeTime(st *syscall.Stat_t) int64 { return st.Ctimespec.Nano() }

// ExpectOpen has nothing to prepare.
func (system) ExpectOpen(n int) int { return max(1, min(n, spareDescriptors())) }

// Domain describes a directory's device and the owner and group that it hands to new files.
func (system) Domain(dir string) (disk.Domain, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return disk.Domain{}, err
	}
	st := info.Sys().(*syscall.Stat_t)
	return disk.Domain{Mount: fmt.Sprint(st.Dev), HandsDown: fmt.Sprint(heirOf(st.Uid, st.Gid), st.Gid)}, nil
}
