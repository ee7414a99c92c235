package manual

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A reader follows a page in a git repository of their own, with socket-patch on the PATH.
type reader struct {
	*testkit.Project
	t    *testing.T
	feed *testkit.Feed
	// bin is the first directory of the PATH.
	bin *testkit.Project
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, feed: testkit.NewFeed(t), bin: testkit.NewProject(t, nil)}
	r.bin.Symlink("socket-patch", testkit.Binary(t))
	r.bin.Write(testkit.Files{"gitconfig": "[user]\nname = test\nemail = test@example.com\n"})
	r.Project = testkit.NewProject(t, r.feed).With(
		"PATH="+r.bin.Dir+string(os.PathListSeparator)+os.Getenv("PATH"), "GIT_CONFIG_GLOBAL="+r.bin.Path("gitconfig"),
		"SOCKET_NPM_REGISTRY=", "SOCKET_CRATES_REGISTRY=", "SOCKET_GOPROXY=", // published packages are the real ones
		"npm_config_prefer_offline=true", "npm_config_omit_lockfile_registry_resolved=false",
	)
	r.Dir = r.Path("app") // some examples name a directory beside the project
	r.Write(testkit.Files{".gitignore": "node_modules\n"})
	r.Exec(testkit.Tool(t, "git"), "init", "-q", "-b", "main")
	return r
}

// in returns the same reader in another directory.
func (r *reader) in(dir string) *reader {
	moved := *r
	moved.Project = r.With()
	moved.Dir = r.Path(dir)
	return &moved
}

func (r *reader) sh(script string) testkit.Result {
	r.t.Helper()
	return r.Exec("sh", "-ec", script)
}

func (r *reader) commit() { r.sh("git add -A && git commit -q --allow-empty -m step") }

const appManifest = `{
  "name": "app",
  "version": "1.0.0",
  "private": true,
  "dependencies": {"minimist": "1.2.5", "tough-cookie": "2.5.0"}
}
`

// installed is the app as npm left it. Starting npm is most of what these tests cost, so they share one install.
var installed struct {
	sync.Mutex
	lock    string
	modules testkit.Files
}

// installApp makes the project that the manual's examples assume, and offers a patch for its minimist.
func (r *reader) installApp() {
	r.Write(testkit.Files{"package.json": appManifest})
	installed.Lock()
	defer installed.Unlock()
	if installed.modules == nil {
		r.sh("npm install --before=2025-06-01") // the README counts these packages
		installed.lock = r.Read("package-lock.json")
		installed.modules = r.ReadTree("node_modules")
	}
	r.Write(testkit.Files{"package-lock.json": installed.lock})
	r.in("node_modules").Write(installed.modules)

	fix := r.NPMPatch("node_modules/minimist", "index.js")
	fix.Vulnerabilities = map[string]patch.Vulnerability{
		"GHSA-xvch-5gv4-984h": {CVEs: []string{"CVE-2021-44906"}, Summary: "Prototype pollution", Severity: "critical"},
	}
	r.feed.Add(fix)
	r.commit()
}

// copyTo copies the project to a directory, given from the project.
func (r *reader) copyTo(dir string) *reader {
	r.t.Helper()
	between := filepath.Join(r.t.TempDir(), "copy") // since dir may lie inside the project
	r.Exec("cp", "-R", r.Dir, between)
	r.sh("rm -rf '" + between + "/.git' && mkdir -p " + dir + " && cp -R '" + between + "/.' " + dir)
	return r.in(dir)
}

// wantMinimist checks whether the installed minimist has its patch.
func (r *reader) wantMinimist(patched bool) {
	r.t.Helper()
	if got := strings.Contains(r.Read("node_modules/minimist/index.js"), testkit.Mark); got != patched {
		r.t.Errorf("minimist is patched: %v", got)
	}
}

// wantIn checks that a text, such as a file or a command's output, has each of some parts.
func (r *reader) wantIn(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// A step runs one example, with whatever the text around it assumes before and promises after.
type step func(r *reader, example string)

// follow runs a page's shell examples in order. Each needs a step under its heading, so that none is passed over.
func (r *reader) follow(name string, steps map[string]step) {
	r.t.Helper()
	followed := map[string]bool{}
	for _, block := range Read(r.t, name).Blocks {
		if block.Language != "sh" {
			continue
		}
		if steps[block.Heading] == nil {
			r.t.Fatalf("%s has an example under %q, which needs a step in this test", name, block.Heading)
		}
		steps[block.Heading](r, block.Code)
		followed[block.Heading] = true
	}
	for heading := range steps {
		if !followed[heading] {
			r.t.Errorf("%s has no example under %q", name, heading)
		}
	}
}

// prints is the step for an example that needs nothing more, and whose output has these parts.
func prints(parts ...string) step {
	return func(r *reader, example string) {
		r.t.Helper()
		r.wantIn(r.sh(example).Output(), parts...)
	}
}

// leavesMinimist is the step for an example after which the installed minimist is patched, or is not.
func leavesMinimist(patched bool) step {
	return func(r *reader, example string) {
		r.t.Helper()
		r.sh(example)
		r.wantMinimist(patched)
	}
}
