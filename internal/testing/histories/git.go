package histories

import (
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func (w *world) otherBranch() string {
	if w.git("branch", "--show-current") == "main" {
		return "side"
	}
	return "main"
}

func (w *world) commit() {
	w.git("add", "--all")
	w.git("commit", "--quiet", "--allow-empty", "--message", w.history[len(w.history)-1])
	w.protectedAt[w.git("rev-parse", "HEAD")] = maps.Clone(w.protected)
}

func (w *world) protectedBy(revision string) set {
	protected := set{}
	maps.Copy(protected, w.protectedAt[w.git("rev-parse", revision)])
	return protected
}

func (w *world) conflicts() []string {
	return strings.Fields(w.git("diff", "--name-only", "--diff-filter=U"))
}

// merge takes in the other branch. The user settles a conflict in a manifest or a lockfile by taking one side of all
// those that conflict, and then installs. Conflicts in .socket are left for socket-patch.
func (w *world) merge(side string) error {
	other := w.otherBranch()
	theirs, base := w.protectedBy(other), w.protectedBy(w.git("merge-base", "HEAD", other))
	w.try("git", "merge", "--no-commit", "--no-ff", "--no-stat", other)
	for _, name := range w.conflicts() {
		if strings.HasPrefix(name, ".socket/") {
			continue
		}
		if w.try("git", "checkout", "--"+side, name).Code != 0 {
			w.Remove(name) // that side deleted it
		}
		w.git("add", "--all", name)
	}
	if !w.Selection.canSatisfy(w.Steps.Asks(w.Project)) {
		w.git("reset", "--quiet", "--hard")
		return nil
	}
	// A patch that either side has dropped is dropped.
	maps.DeleteFunc(w.protected, func(id string, _ bool) bool { return base[id] && !theirs[id] })
	for id := range theirs {
		if !base[id] {
			w.protected[id] = true
		}
	}
	w.uninstalled = w.Steps.Install(w.Project) != nil
	return nil
}

// checkedIn returns the files that a commit would hold now.
func (w *world) checkedIn() testkit.Files {
	files := testkit.Files{}
	names := strings.Split(w.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" || !w.Exists(name) }) {
		files[name] = w.Read(name)
	}
	return files
}
