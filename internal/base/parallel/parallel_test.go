package parallel

import (
	"errors"
	"math"
	"slices"
	"testing"
)

func TestEachIndexIsVisitedOnce(t *testing.T) {
	for _, workers := range []int{1, 3, 1000} {
		visits := make([]int, 100)
		Each(len(visits), workers, func(i int) { visits[i]++ })
		if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
			t.Errorf("%d workers: %v", workers, visits)
		}
	}
}

func TestAFailureEndsTheLoop(t *testing.T) {
	failure := errors.New("failure")
	for _, workers := range []int{1, 4} {
		// A loop that went on would not end.
		err := Try(math.MaxInt/2, workers, func(i int) error { return map[int]error{2: failure}[i] })
		if !errors.Is(err, failure) {
			t.Errorf("%d workers: %v", workers, err)
		}
	}
}
