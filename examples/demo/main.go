// Demo takes a vulnerable npm project through a hosted patch, an eject that is
// killed partway, recovery and a VEX document. It checks each claim it makes.
//
//	go build -o bin/ ./cmd/socket-patch && go run ./examples/demo
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

var (
	//go:embed fix.diff
	fix string
	//go:embed check.js
	check string
)

const packageJSON = `{
  "name": "demo-app",
  "version": "1.0.0",
  "private": true,
  "dependencies": { "minimist": "1.2.5" }
}
`

func main() {
	binary := flag.String("binary", "bin/socket-patch", "the `path` of socket-patch")
	flag.Parse()
	if err := run(*binary); err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(binary string) error {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	if _, err := os.Stat(binary); err != nil {
		return fmt.Errorf("%w; run `make demo` at the repository's root", err)
	}
	top, err := os.MkdirTemp("", "socket-patch-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(top) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	d := &demo{ctx: ctx, binary: binary, top: top, feedURL: "http://127.0.0.1:9"}
	defer d.stopFeed()
	d.story()
	return d.err
}

func (d *demo) story() {
	d.chapter("An app depends on minimist 1.2.5, which has a prototype pollution flaw")
	d.enter("app", map[string]string{"package.json": packageJSON, "check.js": check})
	d.run("npm", "install")
	d.expect("vulnerable", "node", "check.js")

	d.chapter("In another project, turn a fix into a patch and serve it on loopback")
	d.enter("feed", map[string]string{"package.json": packageJSON, "fix.diff": fix})
	d.run("npm", "install")
	d.run("socket-patch", "create", "minimist", "--from", "fix.diff", "--vuln", "CVE-2021-44906", "--description", "Never write through an inherited property")
	d.startFeed()

	d.chapter("Hosted mode: the app's lockfile pins the patched package on that server")
	d.enter("app", nil)
	d.run("socket-patch", "scan", "--mode", "hosted", "--yes")
	d.cleanInstall()

	d.chapter("Eject to vendored mode, and kill the process in the middle")
	d.killEject()
	d.expectFailure("socket-patch", "status")

	d.chapter("Nothing has been repaired yet, and a clean install is still patched")
	d.cleanInstall()

	d.chapter("Recover finishes the eject from its journal, with the server gone")
	d.stopFeed()
	d.run("socket-patch", "recover")
	d.expect("file:.socket/vendor/", "grep", "resolved", "package-lock.json")
	d.cleanInstall()
	d.run("socket-patch", "status")

	d.chapter("Tell vulnerability scanners, in OpenVEX")
	d.expect(`"not_affected"`, "socket-patch", "vex")
}

func (d *demo) cleanInstall() {
	d.run("npm", "ci")
	d.expect("safe", "node", "check.js")
}
