package gem_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestScannersWithBundler(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		a.begin("gem 'mid'\n")
		for _, mode := range []string{"agent", "vendored", "hosted"} {
			c := scanners.Case{File: "Gemfile.lock", Mode: mode, Type: "gem", Name: "leaf", Hide: "vendor/bundle"}
			c.Said = a.Run("scan", "--mode", mode, "--yes").Output()
			a.frozen().loads(patched)
			scanners.Follow(a.Project, c)
		}
	})
}
