package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestPreCommit(t *testing.T) {
	for _, hook := range testkit.Versions("socket-patch-system", "socket-patch") {
		t.Run(hook, func(t *testing.T) {
			testkit.Slow(t)
			p := hookedWorkspace(t, hook)
			commit := func(paths string) testkit.Result {
				return p.TryExec("sh", "-c", "git add "+paths+" && git commit -m step")
			}

			pinned := addProject(p, "web")
			want(t, commit("web/*.json"), false, "git add them", "leaf-1.0.0.tgz")
			want(t, commit("-A"), true, "Passed")

			// As in a fresh clone, nothing keeps the lock file out of git, and it is not to be added.
			p.Remove("web/.socket/.gitignore")
			p.Write(testkit.Files{"notes": "Begun.\n"})
			want(t, commit("notes"), true)
			p.Remove("web/.socket/apply.lock")

			// The commit is judged, not the unstaged edit that mends it.
			p.Write(testkit.Files{"web/" + lockName: unpinnedLock})
			p.Exec("git", "add", "-A")
			p.Write(testkit.Files{"web/" + lockName: pinned, "notes": "Unrelated.\n"})
			want(t, commit("notes"), false, "not in effect", "socket-patch fix")
			want(t, commit("-A"), true)
		})
	}
}

// hookedWorkspace returns a git repository that has the manual's configuration, with hook as its gate.
func hookedWorkspace(t *testing.T, hook string) *testkit.Project {
	preCommit := testkit.PyPITool(t, "pre-commit", "4.7.0", "pre-commit")
	p := newWorkspace(t).With(
		"PRE_COMMIT_HOME="+t.TempDir(), "GIT_CONFIG_GLOBAL="+filepath.Join(t.TempDir(), "gitconfig"),
		"GIT_ALLOW_PROTOCOL=file",
	)
	published := "."
	if hook == "socket-patch-system" {
		published = ".pre-commit-hooks.yaml"
		p = p.With("PATH=" + filepath.Dir(testkit.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"))
	} else { // pre-commit would give Go an empty module cache
		p = p.With("GOMODCACHE=" + strings.TrimSpace(p.Exec("go", "env", "GOMODCACHE").Stdout))
	}
	here := strings.NewReplacer(
		"https://github.com/OWNER/socket-patch", manual.Repository(t, published), "COMMIT", "v0",
		"id: socket-patch\n", "id: "+hook+"\n",
	)
	p.Write(testkit.Files{".pre-commit-config.yaml": here.Replace(manual.Example(t, "docs/ci.md", "pre-commit"))})
	p.Exec("sh", "-ec", `git init -q
		git config user.name test
		git config user.email test@example.com
		git add -A
		git commit -qm start`)
	p.Exec(preCommit, "install")
	return p
}
