package gate

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// The jobs share a runner, so that socket-patch is built once.
func TestAction(t *testing.T) {
	testkit.Slow(t)
	r := newRunner(t)
	p := newWorkspace(t)

	// The job's own settings for Go are not meant for our build.
	want(t, r.job(p.With("GOOS=plan9", "GOFLAGS=-mod=vendor")), false, "add actions/checkout")

	addProject(p, ".")
	want(t, r.job(p), true, "pkg:npm/leaf@1.0.0", "pinned")
	want(t, r.job(p, "gate=no"), false, "take true or false")

	const awkward = "50% $(exit 3); 'quoted'"
	addProject(p, awkward)
	p.Write(testkit.Files{awkward + "/" + lockName: unpinnedLock})
	failed := r.job(p)
	want(t, failed, false, "not in effect")
	commands := commandsIn(failed.Stdout)
	if len(commands) != 1 || !strings.HasPrefix(commands[0], "::error ") || !strings.Contains(commands[0], "50%25 $(") {
		t.Errorf("the runner would obey %q", commands)
	}
	want(t, r.job(p, "working-directory="+awkward), false, "socket-patch fix")
	want(t, r.job(p, "exclude=other\r\n\r\n"+awkward+"\r\n"), true)

	want(t, r.job(p, "gate=false"), true)
	p.Exec(strings.TrimSuffix(r.path, ":")+"/socket-patch", "fix", "--recursive")
	want(t, r.job(p), true)

	p.Write(testkit.Files{"unpatched/package.json": "{}", "unpatched/" + lockName: unpinnedLock})
	if named := r.job(p).Stdout; !strings.Contains(named, "--recursive") {
		t.Errorf("the project that was not read is not named:\n%s", named)
	}
	if all := r.job(p, "recursive=true"); all.Code != 0 || strings.Contains(all.Stdout, "--recursive") {
		t.Errorf("a project was not read:\n%s", all.Output())
	}
}

// act is an independent runner of workflows. It gets a network of its own with nothing in it, and no container engine.
func TestActionUnderAct(t *testing.T) {
	testkit.MatrixOnly(t)
	testkit.Slow(t)
	unshare := testkit.Tool(t, "unshare")
	if err := exec.Command(unshare, "-rn", "true").Run(); err != nil {
		t.Skip("this user cannot make a network namespace")
	}
	act := filepath.Join(testkit.Conda(t, "act=0.2.87"), "act")

	steps := manual.Example(t, "docs/ci.md", "GitHub Actions")
	steps = strings.Replace(steps, "- run: npm ci\n", "", 1) + "- run: socket-patch list\n"
	steps = strings.ReplaceAll("\n"+steps, "\n", "\n      ")
	others := testkit.NewProject(t, nil)
	others.Write(testkit.Files{
		"workflow.yml":     "on: push\njobs:\n  gate:\n    runs-on: here\n    steps:" + steps,
		"cache/action.yml": "runs: {using: composite, steps: [{run: 'true', shell: bash}]}\n",
	})
	p := newWorkspace(t)
	addProject(p, ".")
	p.Exec(testkit.Tool(t, "git"), "init", "-q")
	p = p.With("ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://"+others.Path("none"), "XDG_CONFIG_HOME="+others.Dir)
	run := func() testkit.Result {
		return p.TryExec(
			unshare, "-rn", act, "--workflows", others.Path("workflow.yml"), "--platform", "here=-self-hosted",
			"--no-cache-server", "--container-daemon-socket", "-", "--action-cache-path", others.Path("act"),
			"--secret", "GITHUB_TOKEN=none", // or act asks gh for the user's
			"--local-repository", "OWNER/socket-patch@COMMIT="+manual.Root(t),
			"--local-repository", "actions/cache@v4="+others.Path("cache"),
		)
	}
	want(t, run(), true, "pinned", "Success - Main socket-patch list")
	p.Write(testkit.Files{lockName: unpinnedLock})
	want(t, run(), false, "not in effect", "::error title=socket-patch::")
}
