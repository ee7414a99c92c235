package nuget_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestScannersWithDotnet(t *testing.T) {
	testkit.MatrixOnly(t)
	testkit.Slow(t)
	for _, mode := range []string{"vendored", "hosted"} {
		l := newLab(t, "8")
		p := l.project(testkit.Files{"app.csproj": csproj(withLock, "Mid", "1.0.0")})
		l.builds(p, "flawed")
		c := scanners.Case{File: "packages.lock.json", Mode: mode, Type: "nuget", Name: "Leaf"}
		c.Said = p.Run("scan", "--mode", mode, "--yes").Output()
		l.builds(p, "patched", locked)
		scanners.Follow(p, c)
	}
}
