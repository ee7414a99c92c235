package manual

import (
	"runtime"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const installPage = "docs/install.md"

// newcomer is a reader who has the app, and no socket-patch yet.
func newcomer(t *testing.T) *reader {
	r := appReader(t)
	r.bin.Remove("socket-patch")
	return r
}

// patchWith runs the main job with a program that has just been installed.
func (r *reader) patchWith(program string) {
	r.t.Helper()
	r.Exec(program, "scan", "--mode", "agent")
	r.Exec(program, "status")
	r.wantMinimist(true)
}

func TestGoInstallInAClone(t *testing.T) {
	testkit.MatrixOnly(t)
	r := newcomer(t)
	checkout := r.With("GOBIN=" + r.bin.Dir)
	checkout.Dir = Root(t)
	checkout.Exec("sh", "-ec", Example(t, installPage, "With Go"))
	r.patchWith(r.bin.Path("socket-patch"))
}

func TestGoInstallFromAGitURL(t *testing.T) {
	r := newcomer(t)
	repository := Repository(t, ".")

	// The dependencies come from the module cache, which the snapshot stays out of.
	r.Exec("go", "-C", Root(t), "mod", "download")
	cache := strings.TrimSpace(r.Exec("go", "env", "GOMODCACHE").Stdout)
	flags := strings.TrimSpace(r.Exec("go", "env", "GOFLAGS").Stdout)
	example := strings.ReplaceAll(Example(t, installPage, "From a git URL"), "/path/to/repository", repository)
	r.With(
		"GOBIN="+r.bin.Dir, "GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+cache+"/cache/download", "GOSUMDB=off",
		"GOFLAGS="+flags+" -trimpath -modcacherw", "GIT_ALLOW_PROTOCOL=file",
	).Exec("sh", "-ec", example)
	r.patchWith(r.bin.Path("socket-patch"))
}

func TestInstallingWhatMakeDistBuilds(t *testing.T) {
	testkit.Slow(t)
	dist := testkit.NewProject(t, nil)
	platform := runtime.GOOS + "/" + runtime.GOARCH
	dist.Exec("go", "-C", Root(t), "run", "./internal/tools/dist", "-o", dist.Dir, "-only", platform)
	here := strings.NewReplacer("/path/to/dist", dist.Dir, "linux-amd64", runtime.GOOS+"-"+runtime.GOARCH)
	example := func(t *testing.T, heading string) string { return here.Replace(Example(t, installPage, heading)) }

	t.Run("binary", func(t *testing.T) {
		testkit.Tool(t, "sha256sum")
		r := newcomer(t)
		checked := r.With("HOME="+r.bin.Dir).Exec("sh", "-ec", example(t, "A binary")).Stdout
		r.wantIn(checked, ".whl: OK", "npm/socket-patch-go-")
		r.patchWith(r.bin.Path(".local/bin/socket-patch"))
	})

	t.Run("npm", func(t *testing.T) {
		r := newcomer(t)
		r.sh(example(t, "With npm, from a file"))
		program := r.Path("node_modules/.bin/socket-patch")
		r.patchWith(program)
		r.Exec(program, "setup")
		r.sh("npm ci") // whose hook has no other socket-patch to run
		r.wantMinimist(true)
		if code := r.TryExec(program, "no-such-command").Code; code != 2 {
			t.Errorf("the launcher turned exit 2 into %d", code)
		}
	})

	t.Run("pip", func(t *testing.T) {
		testkit.Slow(t)
		python := testkit.Tool(t, "python3")
		r := newReader(t)
		r.bin.Remove("socket-patch")
		r.Exec(python, "-m", "venv", "--without-pip", ".venv")
		pip := "pip() { '" + python + "' -m pip --python .venv/bin/python \"$@\"; }\n"
		withHook := strings.Replace(example(t, "With pip"), "socket-patch-go\n", "'socket-patch-go[hook]'\n", 1)
		packages := r.sh(pip + "pip install -q six==1.16.0; echo $PWD/.venv/lib/*/site-packages").Stdout
		r.sh(pip + withHook)
		r.offer("pkg:pypi/six@1.16.0", packages, "six.py", "PATCHED = 'yes'")
		r.sh(".venv/bin/socket-patch get six --save-only")
		r.wantIn(r.sh(".venv/bin/python -c 'import six; print(six.PATCHED)'").Stdout, "yes")
	})
}
