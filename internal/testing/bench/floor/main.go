//go:build unix

// Command floor is the least that a Go program must do to keep socket-patch's
// promises in a project that npm has installed. The benchmark times each
// command beside it, which gives a ratio that depends little on the host.
//
//	floor apply | rollback | status | vex FILE
//
// It does the reads, hashes and syncs, with bare system calls and on every core.
// It leaves out all the rest: flags, reports, other ecosystems, links, checks of
// its input and of who owns a copy, attributes, the receipt and recovery.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
)

func main() {
	debug.SetGCPercent(-1)
	switch command := os.Args[1]; command {
	case "apply", "rollback":
		lock := must(syscall.Open(".socket/apply.lock", syscall.O_RDWR|syscall.O_CREAT, 0o644))
		check(syscall.Flock(lock, syscall.LOCK_EX))
		change(survey(), command == "apply")
	case "status":
		verify(survey())
	case "vex":
		files := survey()
		verify(files)
		attest(files, os.Args[2])
	default:
		check(fmt.Errorf("there is no command %q", command))
	}
}

// verify exits with 1 unless every file is patched.
func verify(files []file) {
	for _, f := range files {
		if f.current != f.after {
			check(fmt.Errorf("%s is not patched", f.name))
		}
	}
}

// attest lists the patched files in a document, which must be durable too.
func attest(files []file, name string) {
	var document []byte
	for _, f := range files {
		document = append(document, f.name+"\n"...)
	}
	syncAndClose(create(name+".new", document))
	check(syscall.Rename(name+".new", name))
	syncDir(".")
}

// each calls fn for 0 to n-1 on several goroutines, each with a buffer of its own.
func each(n, workers int, fn func(i int, buffer *[]byte)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(n, workers) {
		group.Go(func() {
			var buffer []byte
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				fn(i, &buffer)
			}
		})
	}
	group.Wait()
}

func cores() int { return runtime.GOMAXPROCS(0) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "floor:", err)
		os.Exit(1)
	}
}
