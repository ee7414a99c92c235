package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// Every command, the install hook included, pays for every package's
// initialiser. What they allocate stands in for their time, as it does not vary.
func TestInitialisersStayCheap(t *testing.T) {
	const ourPackageLimit, totalLimit = 4 << 10, 768 << 10
	trace := testkit.NewProject(t, nil).With("GODEBUG=inittrace=1").Run("--version").Stderr
	total := 0
	for line := range strings.Lines(trace) {
		var name string
		var at, took float64
		var size int
		if _, err := fmt.Sscanf(line, "init %s @%g ms, %g ms clock, %d bytes", &name, &at, &took, &size); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		total += size
		if strings.Contains(name, "/socket-patch/") && size > ourPackageLimit {
			t.Errorf("%s allocates %d bytes at every start; use sync.OnceValue", name, size)
		}
	}
	if total == 0 || total > totalLimit {
		t.Errorf("initialisers allocate %d bytes, and the limit is %d:\n%s", total, totalLimit, trace)
	}
}
