//go:build unix

package bench

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A floor that skipped work would make every ratio look bad, and one that the
// product disagrees with measures something else.
func TestFloorDoesTheJob(t *testing.T) {
	floor, s := buildFloor(t, ""), generatedSite(t, "npm", 6, 2)
	s.prepare(named("apply"))
	const alias = "node_modules/p00001/node_modules/@scope/alias/"
	for name, text := range s.ReadTree("node_modules/p00000") {
		s.Write(testkit.Files{alias + name: text})
	}
	agree := func(want int) {
		t.Helper()
		if got, ours := s.TryExec(floor, "status").Code, s.Try("status").Code; got != want || ours != want {
			t.Fatalf("status exits with %d and its floor with %d, want %d", ours, got, want)
		}
	}
	before := s.Snapshot(".socket")
	agree(1)
	s.Exec(floor, "apply")
	agree(0)
	s.Exec(floor, "rollback")
	s.Unchanged(before, ".socket")
	s.Exec(floor, "apply")
	s.Write(testkit.Files{alias + "f3": "edited"})
	agree(1)
}
