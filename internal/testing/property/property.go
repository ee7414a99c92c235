// Package property runs rapid's properties the same way in every package.
//
// A run is seeded and short. With -soak N it is random and N times as long.
// Only tests import this package.
package property

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

var soak = flag.Int("soak", 0, "run this many times more cases, with a random seed")

// shortDivisor is what rapid divides its count by under -short, rounding down.
const shortDivisor = 5

// Soak returns the value of -soak, which is 0 in an ordinary run.
func Soak() int { return *soak }

// Check runs a property on a number of cases: a fifth of them under -short, and more under -soak.
// It must not run in parallel with another property, as rapid's settings are global.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	CheckUnscaled(t, cases*max(1, *soak), property)
}

// CheckUnscaled is Check for a property that decides for itself how much to add under -soak.
func CheckUnscaled(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if testing.Short() {
		cases = max(cases, shortDivisor)
	}
	defer setFlag(t, "rapid.checks", cases)()
	if *soak == 0 {
		defer setFlag(t, "rapid.seed", 1)()
	}
	if completed(t, property) == 0 {
		t.Fatal("the property ran no case, so it shows nothing")
	}
}

// completed runs a property and counts the cases that reached its end.
func completed(t rapid.TB, property func(*rapid.T)) (count int) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		property(t)
		count++
	})
	return count
}

// setFlag sets one of rapid's flags, unless the command line has, and returns how to put it back.
func setFlag(t *testing.T, name string, value int) (restore func()) {
	f := flag.Lookup(name)
	before := f.Value.String()
	set := func(text string) {
		if err := f.Value.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	if before == f.DefValue {
		set(strconv.Itoa(value))
	}
	return func() { set(before) }
}
