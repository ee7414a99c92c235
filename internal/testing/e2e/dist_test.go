package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func checkout(t *testing.T) *testkit.Project {
	p := testkit.NewProject(t, nil)
	p.Dir, _ = filepath.Abs("../../..")
	return p
}

// msProject has the real ms installed, and a patch for it in its feed.
func msProject(t *testing.T, install ...string) (*testkit.Project, *testkit.Patch) {
	feed := testkit.NewFeed(t)
	p := testkit.NewProject(t, feed)
	p.Write(testkit.Files{"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {"ms": "2.1.3"}}`})
	p.Exec(testkit.Tool(t, "npm"), append([]string{"install", "--prefer-offline"}, install...)...)
	fix := p.NPMPatch("node_modules/ms", "index.js")
	feed.Add(fix)
	return p, fix
}

// Each of these costs every start a millisecond or more.
func TestBinaryLeavesOutWhatStartsSlowly(t *testing.T) {
	binary, err := os.ReadFile(testkit.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	for function, want := range map[string]bool{
		"internal/cli.printUsage":                           true, // shows that names can be found
		"text/template.(*state).evalField":                  false,
		"google.golang.org/protobuf/reflect/protodesc.init": false,
	} {
		if bytes.Contains(binary, []byte(function)) != want {
			t.Errorf("%s is linked: %v", function, !want)
		}
	}
}

func TestPackagesPatchARealProject(t *testing.T) {
	testkit.Slow(t)
	dist := testkit.NewProject(t, nil)
	checkout(t).Exec("go", "run", "./internal/tools/dist", "-o", dist.Dir, "-only", runtime.GOOS+"/"+runtime.GOARCH)
	for line := range strings.Lines(dist.Read("SHA256SUMS")) {
		if sum, name, _ := strings.Cut(strings.TrimSpace(line), "  "); patch.SHA256([]byte(dist.Read(name))) != sum {
			t.Errorf("wrong checksum for %s", name)
		}
	}

	t.Run("npm", func(t *testing.T) {
		p, fix := msProject(t, "--save-dev", dist.Path("socket-patch-go-"+cli.Version+".tgz"))
		program := p.Path("node_modules/.bin/socket-patch")
		p.Exec(program, "scan", "--mode", "agent")
		p.Exec(program, "setup")
		if p.Exec("npm", "ci", "--prefer-offline"); !p.Patched("node_modules/ms", fix) {
			t.Error("the install hook did not patch a clean install")
		}
		if code := p.TryExec(program, "no-such-command").Code; code != 2 {
			t.Errorf("the launcher turned exit 2 into %d", code)
		}
	})

	t.Run("wheel", func(t *testing.T) {
		feed, python := testkit.NewFeed(t), testkit.Tool(t, "python3")
		p := testkit.NewProject(t, feed)
		p.Exec(python, "-m", "venv", "--without-pip", ".venv")
		inside := p.Path(".venv/bin/python")
		pip := func(args ...string) {
			p.Exec(python, append([]string{"-m", "pip", "--python", inside, "install"}, args...)...)
		}
		pip("six==1.16.0")
		pip("--no-index", "--find-links", dist.Dir, "socket-patch-go[hook]")
		module := strings.TrimSpace(p.Exec(inside, "-c", "import six; print(six.__file__)").Stdout)
		source, err := os.ReadFile(module)
		if err != nil {
			t.Fatal(err)
		}
		fix := testkit.MakePatch(t, "pkg:pypi/six@1.16.0", testkit.Files{"six.py": string(source)}, testkit.Files{"six.py": string(source) + "PATCHED = True\n"})
		feed.Add(fix)
		p.Exec(p.Path(".venv/bin/socket-patch"), "get", fix.UUID, "--save-only")
		if got := p.Exec(inside, "-c", "import six; print(six.PATCHED)").Stdout; got != "True\n" {
			t.Errorf("the hook did not patch before the import: %q", got)
		}
	})
}

func TestGoInstallFromAGitURL(t *testing.T) {
	testkit.Slow(t)
	const module = "github.com/socketpatch/socket-patch"
	git, source, repository := testkit.Tool(t, "git"), checkout(t), testkit.NewProject(t, nil)
	repository.Exec(git, "init", "-q", "-b", "main")
	repository.Exec(git, "--work-tree", source.Dir, "add", "-A")
	repository.Exec(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "snapshot")

	// The dependencies come from the module cache, which the snapshot stays out of.
	source.Exec("go", "mod", "download")
	cache, bin := strings.TrimSpace(source.Exec("go", "env", "GOMODCACHE").Stdout), t.TempDir()
	p, fix := msProject(t)
	p.With("GOBIN="+bin, "GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+cache+"/cache/download", "GOSUMDB=off", "GOPRIVATE="+module,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository.Dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
	).Exec("go", "install", "-trimpath", "-modcacherw", module+"/cmd/socket-patch@main")
	if p.Exec(filepath.Join(bin, "socket-patch"), "scan", "--mode", "agent"); !p.Patched("node_modules/ms", fix) {
		t.Error("ms is not patched")
	}
}
