// Package parallel runs a loop on several goroutines.
package parallel

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Try calls fn for 0 to n-1, at most workers at a time, and starts no call
// after one has failed. The goroutines are reused: growing a new one's stack
// costs more than most calls do.
func Try(n, workers int, fn func(i int) error) error {
	var next atomic.Int64
	work := func() error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := fn(i); err != nil {
				next.Store(int64(n))
				return err
			}
		}
		return nil
	}
	var group errgroup.Group
	for range min(n, workers) - 1 {
		group.Go(work)
	}
	err := work() // the caller is a worker too, and the first to start
	return cmp.Or(err, group.Wait())
}

// Each is Try for calls that cannot fail.
func Each(n, workers int, fn func(i int)) {
	_ = Try(n, workers, func(i int) error { fn(i); return nil })
}

// Cores is the number of workers for calls that do not wait.
func Cores() int { return runtime.GOMAXPROCS(0) }
