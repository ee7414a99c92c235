package jsr_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestScannersWithDeno(t *testing.T) {
	testkit.MatrixOnly(t)
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	c := scanners.Case{File: "deno.lock", Mode: "vendored", Type: "jsr", Name: "@lab/leaf"}
	c.Said = l.Run("scan", "--mode", c.Mode, "--yes").Output()
	scanners.Follow(l.Project, c)
}
