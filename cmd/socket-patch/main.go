// Command socket-patch applies security patches to a project's dependencies.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/disk"
)

func main() {
	paceCollection()

	// A signal only cancels: the transaction decides whether that aborts it.
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() { cancel(cli.Interrupt{Signal: (<-signals).(syscall.Signal)}) }()

	if dir, err := syscall.Getwd(); err == nil {
		ctx = disk.Staying(ctx, dir)
	}
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
}

// paceCollection lets the heap reach about 20 MB before the first garbage
// collection, which a short command then never pays for. A longer one mostly
// waits for the network, so it can afford to collect often and stay small.
func paceCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(500)
	// On a busy machine the cleanup runs late, and the heap would double meanwhile.
	noLimit := debug.SetMemoryLimit(32 << 20)
	runtime.AddCleanup(new([64]byte), func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(noLimit)
	}, 50)
}
