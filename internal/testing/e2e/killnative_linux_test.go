package e2e

import (
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func TestNativeModeKilledAtEveryStep(t *testing.T) {
	testkit.Slow(t)
	plain := newLaidSite(t, "a")
	plain.Write(testkit.Files{"package.json": `{"name": "app", "version": "1.0.0", "packageManager": "npm@12.2.3"}`})
	patched := killedEverywhere(t, plain, "scan --mode native --yes")
	if patched.nativeDiff() == "" {
		t.Fatal("package.json names no diff")
	}
	killedEverywhere(t, patched, "rollback --yes")
}

// nativeDiff is the file that package.json has npm apply to package a.
func (s laidSite) nativeDiff() string {
	return jsonedit.Get(s.Read("package.json"), "patchedDependencies", "a@1.0.0").Str
}

// killedEverywhere kills a command at each of its steps, and returns the project as the whole command leaves it.
func killedEverywhere(t *testing.T, start laidSite, command string) laidSite {
	t.Helper()
	var done laidSite
	ends := map[string]int{}
	for step := 1; ; step++ {
		s := start.clone()
		if exit, reached := s.signalAt(step, syscall.SIGKILL, command); !reached {
			if exit != 0 {
				t.Fatalf("%s exits %d", command, exit)
			}
			done = s
			break
		}
		if diff := s.nativeDiff(); diff != "" && !s.Exists(diff) {
			t.Fatalf("%s, step %d: before recovery, the setting names %s, which is missing", command, step, diff)
		}
		s.Run("recover", "--offline")
		ends[start.state().Diff(s.state())]++
	}
	whole := start.state().Diff(done.state())
	if len(ends) != 2 || ends[""] == 0 || ends[whole] == 0 {
		t.Errorf("%s should leave no change or all of it, and left: %v", command, ends)
	}
	return done
}
