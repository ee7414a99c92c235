package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A demo runs commands and shows them. After its first error it does nothing.
type demo struct {
	ctx      context.Context
	binary   string
	top, dir string
	feedURL  string
	feed     *exec.Cmd
	chapters int
	err      error
}

func (d *demo) chapter(title string) {
	if d.chapters++; d.err == nil {
		fmt.Printf("\n== %d. %s\n", d.chapters, title)
	}
}

// enter moves to a project and writes files there.
func (d *demo) enter(name string, files map[string]string) {
	if d.dir = filepath.Join(d.top, name); d.err == nil {
		d.err = os.MkdirAll(d.dir, 0o755)
	}
	for name, text := range files {
		if d.err == nil {
			d.err = os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o644)
		}
	}
}

// command keeps the user's own token and service out of the demo, and gives
// each chapter an empty npm cache so that every install really fetches.
func (d *demo) command(words ...string) *exec.Cmd {
	program := words[0]
	if program == "socket-patch" {
		program = d.binary
	}
	cmd := exec.CommandContext(d.ctx, program, words[1:]...)
	cmd.Dir = d.dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "SOCKET_") })
	cmd.Env = append(cmd.Env, "SOCKET_NO_CONFIG=1", "SOCKET_PROXY_URL="+d.feedURL, "SOCKET_API_URL="+d.feedURL,
		"npm_config_cache="+filepath.Join(d.top, "cache", strconv.Itoa(d.chapters)),
		"npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false",
		"npm_config_omit_lockfile_registry_resolved=false")
	return cmd
}

func prompt(words ...string) {
	fmt.Print("\n$")
	for _, word := range words {
		if strings.Contains(word, " ") {
			word = strconv.Quote(word)
		}
		fmt.Print(" ", word)
	}
	fmt.Println()
}

func (d *demo) show(exitCode int, want string, words []string) {
	if d.err != nil {
		return
	}
	prompt(words...)
	cmd := d.command(words...)
	out, err := cmd.CombinedOutput()
	fmt.Println(strings.Trim(string(out), "\n"))
	switch code := cmd.ProcessState.ExitCode(); {
	case code < 0:
		d.err = err
	case code != exitCode:
		d.err = fmt.Errorf("%s exited with %d, not %d", words[0], code, exitCode)
	case !strings.Contains(string(out), want):
		d.err = fmt.Errorf("%s did not print %q", words[0], want)
	}
}

func (d *demo) run(words ...string)                 { d.show(0, "", words) }
func (d *demo) expect(want string, words ...string) { d.show(0, want, words) }
func (d *demo) expectFailure(words ...string)       { d.show(1, "", words) }

func (d *demo) startFeed() {
	if d.err != nil {
		return
	}
	words := []string{"socket-patch", "serve", "--listen", "127.0.0.1:0"}
	prompt(append(words, "&")...)
	cmd := d.command(words...)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if d.err = err; err != nil {
		return
	}
	d.feed = cmd
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		d.err = fmt.Errorf("serve did not start: %w", err)
		return
	}
	fmt.Print(line)
	d.feedURL = strings.TrimSpace(line[strings.LastIndex(line, " "):]) // it ends with the address
}

func (d *demo) stopFeed() {
	if d.feed != nil {
		_ = d.feed.Process.Kill()
		_ = d.feed.Wait()
		d.feed = nil
	}
}
