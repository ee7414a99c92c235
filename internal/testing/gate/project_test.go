package gate

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	lockName = "package-lock.json"
	// unpinnedLock is the lock before the patch, and after a tool has dropped its pin.
	unpinnedLock = `{
  "name": "app",
  "lockfileVersion": 3,
  "packages": {
    "": {"name": "app", "dependencies": {"leaf": "1.0.0"}},
    "node_modules/leaf": {
      "version": "1.0.0",
      "resolved": "https://registry.example/leaf/-/leaf-1.0.0.tgz"
    }
  }
}
`
)

// newWorkspace returns an empty directory whose patch service has a patch for leaf.
func newWorkspace(t *testing.T) *testkit.Project {
	published := testkit.Files{"package.json": `{"name": "leaf", "version": "1.0.0"}`, "index.js": "flawed\n"}
	fix := testkit.MakePatch(t, "pkg:npm/leaf@1.0.0", published, testkit.Files{"index.js": "fixed\n"})
	return testkit.NewProject(t, testkit.NewFeed(t, fix))
}

// addProject makes a project in dir that vendors the patch, and returns its pinned lock.
func addProject(p *testkit.Project, dir string) string {
	p.Write(testkit.Files{
		dir + "/package.json": `{"name": "app", "private": true, "dependencies": {"leaf": "1.0.0"}}`,
		dir + "/" + lockName:  unpinnedLock,
	})
	p.Run("scan", "--mode", "vendored", "--cwd", dir)
	return p.Read(dir + "/" + lockName)
}

func want(t *testing.T, got testkit.Result, passes bool, parts ...string) {
	t.Helper()
	if (got.Code == 0) != passes {
		t.Errorf("exit %d:\n%s", got.Code, got.Output())
	}
	for _, part := range parts {
		if !strings.Contains(got.Output(), part) {
			t.Errorf("%q is not in:\n%s", part, got.Output())
		}
	}
}
