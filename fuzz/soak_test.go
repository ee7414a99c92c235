package fuzz

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/property"
)

// crashStates counts the disks that were recovered and judged.
var crashStates atomic.Int64

func TestMain(m *testing.M) {
	flag.Parse()
	// Copies of small disks are nearly all the garbage there is.
	debug.SetGCPercent(1000)
	debug.SetMemoryLimit(1 << 30)
	status := m.Run()
	if property.Soak() > 0 {
		fmt.Printf("%d crash states judged\n", crashStates.Load())
	}
	os.Exit(status)
}

// check runs a property on the given number of cases, or more under -soak.
func check(t *testing.T, cases int, holds func(*rapid.T)) {
	t.Helper()
	run(t, cases*max(1, property.Soak()), holds)
}

// checkSlow is check for a property that opens Pebble or syncs real files, and
// so gets a twentieth of the soak.
func checkSlow(t *testing.T, cases int, holds func(*rapid.T)) {
	t.Helper()
	run(t, cases*max(1, property.Soak()/20), holds)
}

func run(t *testing.T, cases int, holds func(*rapid.T)) {
	t.Helper()
	before := crashStates.Load()
	property.CheckUnscaled(t, cases, holds)
	t.Logf("%d crash states", crashStates.Load()-before)
}
