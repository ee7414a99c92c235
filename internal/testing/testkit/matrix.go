package testkit

import (
	"os"
	"testing"
)

// Versions returns the one version of a tool that `make test` tries, or all of them under `make matrix`.
// They may be strings or the rows of a table.
func Versions[T any](usual T, others ...T) []T {
	if !inMatrix() {
		return []T{usual}
	}
	return append([]T{usual}, others...)
}

// MatrixOnly skips a test of a tool's other versions, except under `make matrix`.
func MatrixOnly(t testing.TB) {
	t.Helper()
	if !inMatrix() {
		t.Skip("runs in make matrix")
	}
}

func inMatrix() bool { return os.Getenv("TEST_MATRIX") != "" }
