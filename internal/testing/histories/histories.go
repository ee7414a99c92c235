// Package histories makes the package manager the judge of `socket-patch status`.
//
// A history is a random run of our commands, a real package manager's and git's, in a project whose registry is on
// loopback. After each step:
//
//   - If status exits 0, the present install and a clean frozen one both load the patched bytes, at versions that the
//     manifests accept.
//   - If it exits 1, the command that it advises, and an install, make it exit 0.
//
// The judge runs the binary and the installed packages, and shares no code with the product. An ecosystem joins by
// giving [Run] its [Steps]. A run is seeded and short; with -soak N it is random and N times as long. A failure prints
// its history, which -history replays and -reduce shortens. Only tests import this package.
package histories

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/property"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

var (
	replay = flag.String("history", "", "run only this history, given as `step; step; ...`")
	reduce = flag.Bool("reduce", false, "drop each step that a failing history does not need")
)

// Steps are all that the judge knows of a package manager. A step returns an error if the tool fails.
type Steps interface {
	PURL(name, version string) string
	// Source returns a release's files. One of them holds [Release.Flaw], and loading them prints as Load says.
	Source(Release) testkit.Files
	// Publish makes the registry offer these releases, which are in order of version. It is called again with more.
	Publish(*Registry, []Release)
	// Offer adds what the patch service needs beyond the changed files, such as an archive.
	Offer(*Registry, Release, *testkit.Patch)
	// Env points the tool at the registry, and at a directory for its caches.
	Env(registry, cache string) []string

	// Begin writes a project that asks for these packages, with a .gitignore for what an install adds.
	Begin(*Project, Asks)
	// Asks reads the project's manifest. A package that it takes from a path or a URL has the range "".
	Asks(*Project) Asks
	// Load runs the installed packages. Each prints "PARENT NAME@VERSION STATE", and then loads those that it needs.
	// PARENT is NAME@VERSION too, or "app".
	Load(*Project) (string, error)

	// Add asks for a package, or for another range of it, by the tool's command.
	Add(p *Project, name string, r Range) error
	// Bump changes a range in the manifest as an editor would. An install follows.
	Bump(p *Project, name string, r Range) error
	// Update takes the newest version that is accepted, of one package or, for "", of all.
	Update(p *Project, name string) error
	Dedupe(*Project) error
	Remove(p *Project, name string) error
	// Install may change the lockfile.
	Install(*Project) error
	// FrozenInstall fails if the lockfile would have to change.
	FrozenInstall(*Project) error
}

// A Manager is a package manager to judge by.
type Manager struct {
	Steps     Steps
	Selection Selection
	// Hook is the arguments that the install hook gives socket-patch, if agent mode needs one.
	Hook []string
	// OwnPatches is set if `socket-patch create` takes this ecosystem.
	OwnPatches bool
	// NamePrefix is what that command needs before a package's name, such as a scope.
	NamePrefix string
	// Native is set if the tool has patches of its own, which `--mode native` writes.
	Native bool
	// FailsIfHeldBack is set if the tool refuses to install while a pin holds an upgrade back, so that the judge
	// never sees the old version loaded.
	FailsIfHeldBack bool
	// Histories is how many random ones an ordinary run has. A tool that starts slowly gets fewer.
	Histories int
	// Known are histories that always run, because they once failed.
	Known []string
}

// Run judges histories with one package manager. The test must have called [testkit.Slow].
func Run(t *testing.T, m Manager) {
	l := newLab(t, m)
	if *replay != "" {
		l.judge(t, parse(*replay))
		return
	}
	for i, history := range m.Known {
		t.Run(fmt.Sprint("known", i), func(t *testing.T) { l.judge(t, parse(history)) })
	}
	for i := range m.Histories * max(1, property.Soak()) {
		seed := uint64(crc32.ChecksumIEEE([]byte(t.Name()))) + uint64(i)
		if property.Soak() > 0 {
			seed = rand.Uint64()
		}
		t.Run(fmt.Sprint("random", i), func(t *testing.T) {
			l.counts.histories++
			l.judge(t, &chance{Rand: rand.New(rand.NewPCG(seed, 0))})
		})
	}
	t.Log(l.counts)
	if !t.Failed() && l.counts.patched == 0 {
		t.Error("no history loaded a patched package, so they show nothing")
	}
}

// counts say how much a run has shown.
type counts struct{ histories, steps, refused, patched, mended, heldBack int }

func (c counts) String() string {
	return fmt.Sprintf("%d random histories; %d steps, of which the package manager refused %d; "+
		"green with patched bytes %d times; advice followed %d times, with a second round after %d held-back upgrades",
		c.histories, c.steps, c.refused, c.patched, c.mended, c.heldBack)
}

func (l *lab) judge(t *testing.T, steps author) {
	w := l.live(t, steps)
	if w.fault == nil {
		t.Log(w.history)
		return
	}
	if *reduce {
		w = l.reduced(t, w)
	}
	t.Errorf("%v\n\n-history '%s'\n\n%s", w.fault, w.history, w.transcript)
}

// reduced drops steps, the last first, for as long as the history fails in the same way. The first step stays.
func (l *lab) reduced(t *testing.T, failed *world) *world {
	kind := func(w *world) string { return strings.SplitN(fmt.Sprint(w.fault), ":", 2)[0] }
	for i := len(failed.history) - 2; i > 0; i-- {
		shorter := slices.Delete(slices.Clone(failed.history), i, i+1)
		if w := l.live(t, shorter); kind(w) == kind(failed) {
			failed = w
			i = min(i, len(w.history)-1)
		}
	}
	return failed
}
