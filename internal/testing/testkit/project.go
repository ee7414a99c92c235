// Package testkit runs the real binary and real package managers in throwaway
// projects, against a feed on loopback. Only tests import it.
package testkit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// NoFeed is a loopback address that refuses connections.
const NoFeed = "http://127.0.0.1:9"

const commandTimeout = 5 * time.Minute

// A Project is a temporary directory and an environment to run commands in.
type Project struct {
	T   testing.TB
	Dir string
	// Env may be appended to: the last value of a variable counts.
	Env []string
}

// NewProject returns an empty project that talks to f, or to NoFeed if f is nil.
func NewProject(t testing.TB, f *Feed) *Project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	url := NoFeed
	if f != nil {
		url = f.URL
	}
	return &Project{T: t, Dir: dir, Env: Env(url)}
}

// Env is this process's environment with every service at url, less what
// would make a test depend on who runs it. The package managers keep their
// registry settings.
func Env(url string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, "SOCKET_") || slices.Contains([]string{"CI", "VIRTUAL_ENV", "CONDA_PREFIX"}, name)
	})
	for _, name := range []string{"API_URL", "PROXY_URL", "NPM_REGISTRY", "CRATES_REGISTRY", "MAVEN_REGISTRY", "GOPROXY", "UPDATE_BASE_URL"} {
		env = append(env, "SOCKET_"+name+"="+url)
	}
	return append(env, "SOCKET_NO_CONFIG=1", "SOCKET_TELEMETRY_DISABLED=1", "SOCKET_NO_UPDATE_CHECK=1",
		"npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false")
}

// With returns the same project with more NAME=value variables.
func (p *Project) With(env ...string) *Project {
	return &Project{T: p.T, Dir: p.Dir, Env: slices.Concat(p.Env, env)}
}

// A Result is what a finished command left.
type Result struct {
	Code           int
	Stdout, Stderr string
	// Wall is how long the command ran, and CPU the processor time of it and its children.
	Wall, CPU time.Duration
	t         testing.TB
}

// Output is both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// JSON looks up a gjson path in stdout, which must be one JSON document.
func (r Result) JSON(path string) gjson.Result {
	r.t.Helper()
	if !json.Valid([]byte(r.Stdout)) {
		r.t.Fatalf("stdout is not one JSON document:\n%s", r.Output())
	}
	return gjson.Get(r.Stdout, path)
}

// Run runs socket-patch, which must succeed.
func (p *Project) Run(args ...string) Result {
	p.T.Helper()
	return p.Exec(Binary(p.T), args...)
}

// Try runs socket-patch, whatever comes of it.
func (p *Project) Try(args ...string) Result {
	p.T.Helper()
	return p.TryExec(Binary(p.T), args...)
}

// Exec runs a program, which must succeed.
func (p *Project) Exec(program string, args ...string) Result {
	p.T.Helper()
	r := p.TryExec(program, args...)
	if r.Code != 0 {
		p.T.Fatalf("%s %s exited with %d:\n%s", filepath.Base(program), strings.Join(args, " "), r.Code, r.Output())
	}
	return r
}

// TryExec runs a program, whatever comes of it. The JSON of socket-patch must fit its schema.
func (p *Project) TryExec(program string, args ...string) Result {
	p.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := p.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.T.Fatal(err)
	}
	wall := time.Since(start)
	if cmd.ProcessState.Exited() && isBuilt(program) {
		CheckAnswer(p.T, args, stdout.String())
	}
	state := cmd.ProcessState
	return Result{
		Code: state.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String(),
		Wall: wall, CPU: state.UserTime() + state.SystemTime(), t: p.T,
	}
}

// Command prepares a process in the project. It ends with the test at the latest. A program that is not on the PATH
// is a missing Tool.
func (p *Project) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	p.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		Tool(p.T, program)
	}
	cmd.Dir, cmd.Env = p.Dir, append(slices.Clip(p.Env), "PWD="+p.Dir)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
