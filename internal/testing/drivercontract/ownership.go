package drivercontract

import (
	"net/http"
	"path"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// checkPatching also shows that the commands of the other checks would write, were they allowed to.
func checkPatching(t *testing.T, f Fixture) {
	for _, spelling := range append([]ecosystems.Package{f.Release}, f.Spellings...) {
		l := newLab(t, f)
		l.lay(f.Install, spelling)
		l.must(f.Driver.Confirm(l.view().Disk)(l.copies()[0]))
		l.Run("get", l.patch.UUID, "--save-only")
		if r := l.Try("status"); r.Code != 1 {
			t.Errorf("status passes an unpatched %s:\n%s", spelling, r.Output())
		}
		l.Run("apply")
		l.Run("status")
		for _, c := range l.copies() {
			if text := l.flawIn(c); text != "patched\n" {
				t.Errorf("%s in %s has %q", spelling, c.Dir, text)
			}
		}
	}
}

// leavesAlone tries every way to write a copy, and expects its directory to stay as it is.
func (l *Lab) leavesAlone(dir *testkit.Project) {
	before := dir.Snapshot()
	l.Run("get", l.patch.UUID, "--save-only")
	for _, args := range [][]string{{"apply"}, {"apply", "--force"}, {"scan", "--mode", "agent", "--yes"}} {
		l.Try(args...)
		dir.Unchanged(before)
	}
}

func checkLinkedSource(t *testing.T, f Fixture) {
	l := newLab(t, f)
	source := l.lay(f.Link, f.Release)
	for _, c := range l.copies() {
		if c.Owner != ecosystems.Source || c.Why == nil {
			t.Errorf("the user's source is surveyed as %+v", c)
		}
	}
	l.leavesAlone(source)
	if r := l.Try("vex", "--product", "pkg:generic/app@1"); r.Code == 0 {
		t.Errorf("the user's source is attested:\n%s", r.Output())
	}
}

func checkInnerLink(t *testing.T, f Fixture) {
	l := newLab(t, f)
	elsewhere := l.Put(l.Outside.Path("elsewhere"), testkit.Files{path.Base(Flaw): "flawed\n"})
	l.lay(f.Install, f.Release).Symlink(path.Dir(Flaw), elsewhere)
	l.leavesAlone(&testkit.Project{T: t, Dir: elsewhere})
}

func checkSharedStore(t *testing.T, f Fixture) {
	l := newLab(t, f)
	store := l.lay(f.Share, f.Release)
	c := l.copies()[0]
	getsOwnCopy := c.Owner == ecosystems.Cached && f.Driver.Unsharer != nil
	if !getsOwnCopy && (c.Owner != ecosystems.Shared || c.Why == nil || c.Why.Remedy == "") {
		t.Errorf("a shared copy is surveyed as %+v", c)
	}
	l.leavesAlone(store)
	for _, command := range []string{"apply", "status"} {
		if r := l.Try(command); (r.Code == 0) != getsOwnCopy {
			t.Errorf("%s exits with %d:\n%s", command, r.Code, r.Output())
		}
	}
}

// checkSwaps changes the install while a scan, which has surveyed it, waits for the patch service.
func checkSwaps(t *testing.T, f Fixture) {
	for _, swap := range []struct {
		name   string
		layout Layout
		pkg    ecosystems.Package
	}{
		{"Upgrade", f.Install, f.Upgrade},
		{"Link", f.Link, f.Release},
		{"Share", f.Share, f.Release},
	} {
		for _, request := range []string{"/batch", "/view/"} {
			t.Run(swap.name+"/"+path.Base(request), func(t *testing.T) {
				l := newLab(t, f)
				l.lay(f.Install, f.Release)
				swapped := make(chan *testkit.Project, 1)
				l.feed.Intercept(request, 1, func(w http.ResponseWriter, r *http.Request) {
					swapped <- l.lay(swap.layout, swap.pkg)
					l.feed.Mux.ServeHTTP(w, r)
				})
				r := l.Try("scan", "--mode", "agent", "--yes")
				if len(swapped) == 0 {
					t.Fatalf("the scan did not ask for %s:\n%s", request, r.Output())
				}
				if dir := <-swapped; l.flawIn(ecosystems.Copy{Package: swap.pkg, Dir: dir.Dir}) != "flawed\n" {
					t.Errorf("the patch was written into %s:\n%s", dir.Dir, r.Output())
				}
			})
		}
	}
	t.Run("Confirm", func(t *testing.T) {
		l := newLab(t, f)
		old := l.lay(f.Install, f.Release)
		surveyed := l.copies()[0]
		inPlace := l.lay(f.Install, f.Upgrade).Dir == old.Dir
		if inPlace && f.Driver.Confirm(l.view().Disk)(surveyed) == nil {
			t.Errorf("%s is confirmed as %s", f.Upgrade, f.Release)
		}
	})
}
