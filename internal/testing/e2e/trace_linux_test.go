package e2e

import (
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// syscallInfo is the head of the kernel's struct ptrace_syscall_info.
type syscallInfo struct {
	op     uint8
	_      [23]byte
	number uint64
	args   [6]uint64
}

func (c syscallInfo) changesFiles() bool {
	switch c.number {
	case unix.SYS_OPENAT:
		return c.args[2]&unix.O_CREAT != 0
	case unix.SYS_WRITE: // not the standard streams, nor the runtime's eight-byte wake-ups
		return c.args[0] > 2 && c.args[2] != 8
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_SYMLINKAT, unix.SYS_LINKAT,
		unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FCHMOD, unix.SYS_FTRUNCATE, unix.SYS_PWRITE64:
		return true
	}
	return false
}

// signalAtStep runs cmd under ptrace and signals it as it enters its nth call
// that changes a file. The binary has no switch to crash on purpose, so this
// is how a test reaches every step. reached is false if there are fewer.
func signalAtStep(t *testing.T, cmd *exec.Cmd, n int, signal syscall.Signal) (exit int, reached bool) {
	t.Helper()
	runtime.LockOSThread() // only the thread that started a tracee may steer it
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec(cmd.Path, cmd.Args, &syscall.ProcAttr{
		Dir: cmd.Dir, Env: cmd.Environ(), Sys: &syscall.SysProcAttr{Ptrace: true, Setpgid: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	for started := false; ; started = true {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		switch {
		case err == unix.EINTR:
			continue
		case err != nil:
			t.Fatal(err)
		case thread == pid && status.Signaled():
			return 128 + int(status.Signal()), n <= 0
		case thread == pid && status.Exited():
			return status.ExitStatus(), n <= 0
		case !status.Stopped():
			continue
		case !started:
			if err := unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL); err != nil {
				t.Fatal(err)
			}
		}
		pass := status.StopSignal()
		if pass == unix.SIGTRAP|0x80 {
			var call syscallInfo
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
			if call.op == unix.PTRACE_SYSCALL_INFO_ENTRY && call.changesFiles() {
				if n--; n == 0 {
					_ = unix.Tgkill(pid, thread, signal)
				}
			}
		}
		if pass&^0x80 == unix.SIGTRAP || pass == unix.SIGSTOP {
			pass = 0
		}
		_ = unix.PtraceSyscall(thread, int(pass)) // fails only for a thread that has just died
	}
}
