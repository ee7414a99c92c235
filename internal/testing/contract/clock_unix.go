//go:build unix

package contract

import (
	"syscall"
	"time"
)

// processorTime is what this process has used, which other load changes little.
func processorTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
