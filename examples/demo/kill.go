package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
)

// An eject's first change to the project is to add the archive, and one of
// its last is to delete the hosted ledger.
const (
	firstAdded  = ".socket/vendor/npm"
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
		if d.has(firstAdded) && d.has(lastDeleted) {
			fmt.Printf("Killed with SIGKILL on try %d: %s has appeared, and %s is not yet gone.\n", try, firstAdded, lastDeleted)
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
	go func(sign string) {
		for !exited.Load() {
			if _, err := os.Lstat(sign); err == nil {
				_ = cmd.Process.Kill() // it may have finished
				return
			}
		}
	}(filepath.Join(d.dir, firstAdded))
	err := cmd.Wait()
	exited.Store(true)
	if cmd.ProcessState.ExitCode() > 0 {
		return fmt.Errorf("socket-patch vendor: %w", err)
	}
	return d.ctx.Err()
}

func (d *demo) has(name string) bool {
	_, err := os.Lstat(filepath.Join(d.dir, name))
	return err == nil
}
