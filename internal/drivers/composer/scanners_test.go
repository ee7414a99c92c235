package composer_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestScannersWithComposer(t *testing.T) {
	testkit.MatrixOnly(t)
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			l := newLab(t)
			c := scanners.Case{File: "composer.lock", Mode: mode, Type: "composer", Name: "acme/leaf", Hide: "vendor"}
			c.Said = l.Run("get", l.leaf.UUID, "--mode", mode, "--yes").Output()
			install(l.Project)
			scanners.Follow(l.Project, c)
		})
	}
}
