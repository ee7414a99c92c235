package e2e

import (
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// After the kill the user touches another file of the package, so that recovery leaves the package alone.
func TestAnOverwrittenEditSurvivesAKillAtEveryStep(t *testing.T) {
	const edited, touched, mine = "node_modules/a/index.js", "node_modules/a/lib/guard.js", "my own fix\n"
	for _, command := range []string{"apply", "rollback"} {
		t.Run(command, func(t *testing.T) {
			testkit.Slow(t)
			start := savedLaidSite(t)
			start.Write(testkit.Files{edited: mine})
			if command == "rollback" {
				start.Run("apply")
			}
			leftAlone := 0
			for step := 1; ; step++ {
				s := start.clone()
				if _, reached := s.signalAt(step, syscall.SIGKILL, command); !reached {
					break
				}
				if s.Try("recover", "--dry-run", "--json").JSON("recovery.outcome").Str == "" {
					continue
				}
				s.Write(testkit.Files{touched: "debugging\n"})
				if s.Run("recover", "--json").JSON("recovery.dropped.0").Exists() {
					leftAlone++
				}
				s.Remove(touched)
				s.Try("rollback")
				if got := s.Read(edited); got != mine {
					t.Fatalf("step %d: rollback left %q", step, got)
				}
			}
			if leftAlone == 0 {
				t.Error("recovery never left the package alone")
			}
		})
	}
}
