package fuzz

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

var soak = flag.Int("soak", 0, "run this many times more cases, with a random seed")

// crashStates counts the disks that were recovered and judged.
var crashStates atomic.Int64

func TestMain(m *testing.M) {
	flag.Parse()
	if *soak == 0 && flag.Lookup("rapid.seed").Value.String() == "0" {
		setFlag("rapid.seed", 1)
	}
	// Copies of small disks are nearly all the garbage there is.
	debug.SetGCPercent(1000)
	debug.SetMemoryLimit(1 << 30)
	status := m.Run()
	if *soak > 0 {
		fmt.Printf("%d crash states judged\n", crashStates.Load())
	}
	os.Exit(status)
}

func setFlag(name string, value int) {
	if err := flag.Set(name, strconv.Itoa(value)); err != nil {
		panic(err)
	}
}

// check runs a property on the given number of cases, or more under -soak.
func check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	run(t, cases*max(1, *soak), property)
}

// checkSlow is check for a property that opens Pebble or syncs real files, and
// so gets a twentieth of the soak.
func checkSlow(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	run(t, cases*max(1, *soak/20), property)
}

func run(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	setFlag("rapid.checks", cases)
	before := crashStates.Load()
	rapid.Check(t, property)
	t.Logf("%d crash states", crashStates.Load()-before)
}
