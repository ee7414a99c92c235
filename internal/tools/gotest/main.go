// Command gotest is go test, with the same arguments, that ends by saying which tests were skipped and why. go test
// itself says so only with -v, among all that the passing tests log.
package main

import (
	"cmp"
	"log"
	"os"
	"os/exec"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.SetFlags(0)
		log.Fatal("go test: ", err)
	}
}

func run(args []string) error {
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	unread := report(events, os.Stdout)
	if unread != nil {
		_ = events.Close() // or go test would wait for ever to write
	}
	return cmp.Or(unread, cmd.Wait())
}
