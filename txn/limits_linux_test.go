package txn_test

import (
	"flag"
	"os"
	"syscall"
	"testing"
)

var limits = flag.Bool("limits", false, "commit 100,000 files and a 1 GiB file, and check the memory used")

// Each role runs twice: to create its files, and to replace them.
func TestLimits(t *testing.T) {
	if !*limits {
		t.Skip("needs -limits")
	}
	run := func(root, role string) {
		cmd := process(t, root, role)
		must(t, cmd.Run())
		peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
		if t.Logf("%s: %d MB", role, peak/1e6); peak > 300e6 {
			t.Errorf("%s took more than 300 MB", role)
		}
	}
	// Lowering the hard limit binds the children, and lasts for this process.
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 1024, Max: 1024}))
	root := project(t, nil)
	run(root, "huge file")
	run(root, "huge file")
	if info, err := os.Stat(root + "/huge"); err != nil || info.Size() != 1<<30 {
		t.Errorf("got %v, %v", info, err)
	}
	root = project(t, nil)
	run(root, "many files")
	run(root, "many files")
	if n := len(snapshot(t, root)); n != manyFiles {
		t.Errorf("got %d files", n)
	}
}
