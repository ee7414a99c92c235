package histories

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// An install is a frozen one of some files, on a cache that was empty.
type install struct {
	dir, cache string
	err        error
}

// cleanInstall returns what a fresh checkout loads after a frozen install and the hook. Most steps change nothing that
// these read, and histories pass through the same states, so each is done once for a package manager.
func (w *world) cleanInstall(files testkit.Files) outcome {
	fmt.Fprintln(w.transcript, "# in a clean checkout:")
	forTool := maps.Clone(files)
	maps.DeleteFunc(forTool, func(name, _ string) bool { return isOnlyOurs(name) })
	needsHook := w.Hook != nil && w.reported.hasAgentPatch
	if !needsHook {
		files = forTool
	}
	key := digest(files)
	if o, done := w.loaded[key]; done {
		fmt.Fprintf(w.transcript, "# as before: %v\n", o)
		return o
	}
	installed := w.frozenInstall(forTool)
	p := w.newProject(w.t, installed.cache, w.transcript)
	p.Exec("cp", "-a", installed.dir+"/.", ".")
	p.Write(files)
	var o outcome
	if installed.err != nil {
		o.err = fmt.Errorf("the install fails: %w", installed.err)
	} else if err := w.runHook(p); err != nil {
		o.err = fmt.Errorf("the hook fails: %w", err)
	} else {
		o = w.load(p)
	}
	w.loaded[key] = o
	return o
}

func (w *world) frozenInstall(files testkit.Files) install {
	key := digest(files)
	if _, done := w.installed[key]; !done {
		cache := w.owner.TempDir()
		p := w.newProject(w.owner, cache, w.transcript)
		p.T = w.t
		p.Write(files)
		w.installed[key] = install{dir: p.Dir, cache: cache, err: w.Steps.FrozenInstall(p)}
	}
	return w.installed[key]
}

// isOnlyOurs reports whether no package manager reads a file. The install is made without those, which proves it.
func isOnlyOurs(name string) bool {
	inside, ok := strings.CutPrefix(name, ".socket/")
	// The deepest record is an artifact's label, in vendor/TYPE/UUID.
	isRecord := path.Ext(name) == ".json" && strings.Count(inside, "/") <= 3
	return ok && (isRecord || strings.HasPrefix(inside, "blobs/") || strings.HasPrefix(inside, ".git"))
}

func digest(files testkit.Files) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", files)))
}
