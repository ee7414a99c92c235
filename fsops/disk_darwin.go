package fsops

import (
	"fmt"
	"os"
	"syscall"
)

func changeTime(st *syscall.Stat_t) int64 { return st.Ctimespec.Nano() }

// ExpectOpen has nothing to prepare.
func (system) ExpectOpen(int) {}

// Domain describes a directory's device and the group it hands to new files.
func (system) Domain(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	st := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(st.Dev, st.Gid), nil
}
