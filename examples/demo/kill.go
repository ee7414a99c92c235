package main

import (
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
)

// An eject's first change to the project is to add the archive, and one of
// its last is to delete the hosted ledger. The archive's directory is no sign:
// recovery undoes a run that has left no file.
const (
	firstAdded  = ".socket/vendor/npm/*/*.tgz"
	lastDeleted = ".socket/vendor/redirect-state.json"
)

const maxKills = 200

// killEject sends SIGKILL between those two changes. The gap is milliseconds
// wide, so a kill that comes late is tried again on a copy of the project.
func (d *demo) killEject() {
	if d.err != nil {
		return
	}
	prompt("socket-patch", "vendor")
	hosted := d.dir
	for try := 1; try <= maxKills; try++ {
		d.dir = fmt.Sprint(hosted, "-", try)
		if d.err = os.CopyFS(d.dir, os.DirFS(hosted)); d.err != nil {
			return
		}
		if d.err = d.killOnFirstChange(); d.err != nil {
			return
		}
		if has(d.dir, firstAdded) && has(d.dir, lastDeleted) {
			fmt.Printf("Killed with SIGKILL on try %d: the archive is there, and so is the hosted ledger.\n", try)
			return
		}
	}
	d.err = fmt.Errorf("none of %d kills landed in the middle of the eject", maxKills)
}

func (d *demo) killOnFirstChange() error {
	cmd := d.command("socket-patch", "vendor")
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	var exited atomic.Bool
	go func(project string) {
		for !exited.Load() {
			if has(project, firstAdded) {
				_ = cmd.Process.Kill() // it may have finished
				return
			}
		}
	}(d.dir)
	err := cmd.Wait()
	exited.Store(true)
	if cmd.ProcessState.ExitCode() > 0 {
		return fmt.Errorf("socket-patch vendor: %w", err)
	}
	return d.ctx.Err()
}

func has(project, pattern string) bool {
	found, _ := fs.Glob(os.DirFS(project), pattern) // it fails only for a malformed pattern
	return len(found) > 0
}
