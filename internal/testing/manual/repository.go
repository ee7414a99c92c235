package manual

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// Repository returns a new git repository that stands for the published one. Its branch main, and its tag v0, have
// these paths of the checkout as they are now, committed or not.
func Repository(t testing.TB, paths ...string) string {
	t.Helper()
	git := testkit.Tool(t, "git")
	repository := testkit.NewProject(t, nil)
	repository.Exec(git, "init", "-q", "-b", "main")
	add := []string{"-C", Root(t), "--git-dir", repository.Path(".git"), "--work-tree", ".", "add", "--"}
	repository.Exec(git, append(add, paths...)...)
	repository.Exec(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "snapshot")
	repository.Exec(git, "tag", "v0")
	return repository.Dir
}
