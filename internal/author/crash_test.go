package author_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestCrashAtEveryStep(t *testing.T) {
	for name, c := range map[string]struct {
		nestedVersion string
		prepare       func(*project) []string
	}{
		"create": {"1.0.0", func(p *project) []string {
			p.Write(testkit.Files{top + "/index.js": "fixed\n", top + "/new/a.js": "new\n"})
			return []string{"create", "x"}
		}},
		"create over a vendored patch": {"1.0.0", func(p *project) []string {
			p.Write(testkit.Files{top + "/index.js": "first\n"})
			p.ok("create", "x")
			p.ok("vendor")
			p.Write(testkit.Files{top + "/index.js": "second\n"})
			return []string{"create", "x"}
		}},
		"import": {"2.0.0", func(p *project) []string {
			p.Write(somePatches())
			return []string{"import"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.nestedVersion)
			p.crash(c.prepare(p))
		})
	}
}

// crash runs a command on a simulated copy of the project, and judges a kill
// and a power cut before each of its steps.
func (p *project) crash(args []string) {
	disk := simdisk.New()
	for name, state := range p.Snapshot() {
		if strings.HasPrefix(state, "-") {
			disk.Put(p.Dir+"/"+name, simdisk.File(p.Read(name)))
		}
	}
	// The command line looks for the journal on the real disk before it opens the store.
	p.Write(testkit.Files{journal + "/.keep": ""})
	run := func(ctx context.Context, args ...string) {
		if code, report := p.call(ctx, args...); code != 0 {
			p.T.Fatalf("%v exited with %d: %s", args, code, report)
		}
	}
	old := p.filesOn(disk)
	crashes := disk.Crashes(func(ctx context.Context) { run(ctx, args...) })
	var states []*simdisk.Disk
	for killed := range crashes {
		states = append(states, killed.Kill(), killed.PowerCut(simdisk.Random(uint64(len(states)))))
	}
	done, undone, finished := p.filesOn(disk), 0, 0
	for i, state := range states {
		files := p.filesOn(state)
		for name, text := range files {
			if text != old[name] && text != done[name] {
				p.T.Fatalf("crash %d: %s is neither old nor new", i, name)
			}
		}
		if _, pin, ok := strings.Cut(files["package-lock.json"], `"file:`); ok && files[pin[:strings.Index(pin, `"`)]] == "" {
			p.T.Fatalf("crash %d: the pin has no archive", i)
		}
		run(state.Context(p.T.Context()), "recover")
		switch files := p.filesOn(state); {
		case maps.Equal(files, old):
			undone++
		case maps.Equal(files, done):
			finished++
		default:
			p.T.Fatalf("crash %d: recovery gave neither the old files nor the new, but %q", i, slices.Sorted(maps.Keys(files)))
		}
	}
	if p.T.Logf("%d crashes undone, %d finished", undone, finished); undone == 0 || finished == 0 {
		p.T.Error("the crashes did not straddle the commit")
	}
}

func (p *project) filesOn(disk *simdisk.Disk) testkit.Files {
	files := testkit.Files{}
	for name, e := range disk.Tree(p.Dir, journal, ".socket/apply.lock") {
		if !e.Mode.IsDir() {
			files[name] = e.Data
		}
	}
	return files
}
