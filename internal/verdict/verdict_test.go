package verdict_test

import (
	"errors"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

var (
	agent    = []driver.Mode{driver.Agent}
	vendored = []driver.Mode{driver.Vendored}
	pinned   = []driver.Mode{driver.Vendored, driver.Hosted}
	anyMode  = []driver.Mode{driver.Agent, driver.Vendored, driver.Hosted}
)

// A change is one thing done to a project whose patch was in effect.
type change struct {
	name  string
	modes []driver.Mode
	do    func(*project)
}

func expect(t *testing.T, want verdict.Result, changes []change) {
	passes := want != verdict.Unknown && want != verdict.NotInEffect
	for _, c := range changes {
		for _, mode := range c.modes {
			t.Run(c.name+"/"+string(mode), func(t *testing.T) {
				p := newProject(mode)
				c.do(p)
				v := p.judge(t)
				if v.Result != want || v.Passes() != passes || (v.Problem() == nil) != passes {
					t.Errorf("got result %d, not %d; passes: %v; problem: %v", v.Result, want, v.Passes(), v.Problem())
				}
			})
		}
	}
}

func TestInEffect(t *testing.T) {
	expect(t, verdict.InEffect, []change{
		{"as it is", anyMode, func(*project) {}},
		{"no lock", agent, func(p *project) { p.lock = nil }},
		{"pinned and not installed", pinned, (*project).uninstall},
		{"another spelling is pinned", pinned, func(p *project) { p.lock.Entries[0].Package = pad("v1.0") }},
		{"a flawed copy is unused", anyMode, func(p *project) {
			p.holds(pad("1.0"), "cache", "flawed").Owner = ecosystems.Unused
		}},
	})
}

func TestNotInEffect(t *testing.T) {
	const wrong = "sha256:0000000000000000000000000000000000000000000000000000000000000000"
	expect(t, verdict.NotInEffect, []change{
		{"the copy is flawed", anyMode, func(p *project) { p.files["first/a"] = "flawed" }},
		{"its last file is flawed", anyMode, func(p *project) { p.files["first/b"] = "flawed" }},
		{"an unlocked version has taken its place", anyMode, func(p *project) {
			p.uninstall()
			p.holds(pad("2.0"), "first", "flawed")
		}},
		{"a file is edited", anyMode, func(p *project) { p.files["first/a"] = "edited" }},
		{"a file is missing", anyMode, func(p *project) { delete(p.files, "first/a") }},
		{"a second copy is flawed", anyMode, func(p *project) { p.holds(pad("1.0"), "second", "flawed") }},
		{"only the second is patched", anyMode, func(p *project) {
			p.files["first/a"] = "flawed"
			p.holds(pad("1.0"), "second", "patched")
		}},
		{"another spelling is flawed", anyMode, func(p *project) { p.holds(pad("v1.0"), "second", "flawed") }},
		{"a shared copy is flawed", anyMode, func(p *project) {
			p.holds(pad("1.0"), "store", "flawed").Owner = ecosystems.Shared
		}},
		{"the build ignores the copy", anyMode, func(p *project) { p.installs.Copies[0].Stale = "ignored" }},
		{"packages load from archives", agent, func(p *project) { p.installs.InArchives = problem("zipped") }},
		{"the hook is broken", agent, func(p *project) { p.brokenHook = problem("broken") }},

		{"the pin is lost", pinned, func(p *project) { p.lock.Entries[0].Origin = ecosystems.Registry }},
		{"the lock is lost", pinned, func(p *project) { p.lock = nil }},
		{"the lock and the install are lost", pinned, func(p *project) {
			p.lock = nil
			p.uninstall()
		}},
		{"a second entry is not pinned", pinned, func(p *project) { p.locks(pad("1.0"), ecosystems.Registry) }},
		{"another spelling is not pinned", pinned, func(p *project) { p.locks(pad("v1.0"), ecosystems.Registry) }},
		{"an entry has another patch", pinned, func(p *project) {
			p.locks(pad("1.0"), p.mode.Origin()).UUID = otherUUID
		}},
		{"an entry has another mode", vendored, func(p *project) { p.locks(pad("1.0"), ecosystems.Hosted) }},
		{"an entry is bundled", pinned, func(p *project) { p.locks(pad("1.0"), ecosystems.Bundled) }},
		{"an entry is a fork", pinned, func(p *project) { p.locks(pad("1.0"), ecosystems.Foreign) }},
		{"the pin is stale", pinned, func(p *project) { p.lock.Entries[0].Stale = "respelled" }},
		{"the tool ignores the pin", anyMode, func(p *project) { p.doubt(driver.Ignored) }},
		{"an upgrade is held back", anyMode, func(p *project) { p.doubt(driver.HoldsBack) }},

		{"the artifact is missing", vendored, func(p *project) { delete(p.files, artifact) }},
		{"the artifact is damaged", vendored, func(p *project) { p.files[artifact] = "" }},
		{"the artifact has changed", vendored, func(p *project) {
			p.files[artifact] = "patched and more"
			p.lock.Entries[0].Integrity = ""
		}},
		{"an unrecorded artifact is flawed", vendored, func(p *project) {
			p.files[artifact+"2"] = "flawed"
			p.lock.Entries[0].Location += "2"
			p.lock.Entries[0].Integrity = ""
		}},
		{"the lock has another digest", vendored, func(p *project) { p.lock.Entries[0].Integrity = wrong }},
		{"an entry names another file", vendored, func(p *project) {
			p.locks(pad("1.0"), ecosystems.Vendored).Location = artifact + "2"
		}},
		{"the patch changes nothing", anyMode, func(p *project) { p.record.Files = map[string]patch.Change{} }},

		{"an upgrade has the flaw", anyMode, func(p *project) { p.upgrade("flawed") }},
		{"an upgrade leaves an own patch", anyMode, func(p *project) {
			p.record.Tier = patch.Local
			p.upgrade("rewritten")
		}},
	})
}

func TestUnknown(t *testing.T) {
	expect(t, verdict.Unknown, []change{
		{"a file cannot be read", anyMode, func(p *project) {
			delete(p.files, "first/a")
			p.files["first/a/below"] = ""
		}},
		{"nothing is installed", agent, func(p *project) { p.installs.Copies = nil }},
		{"nothing can be seen", agent, func(p *project) {
			p.installs.Copies = nil
			p.lock = nil
		}},
		{"a lock is opaque", pinned, func(p *project) { p.lock.Opaque = problem("too new") }},
		{"a lock is unread", pinned, func(p *project) { p.installs.Unread = []*ecosystems.Problem{problem("odd")} }},
		{"the driver cannot tell", anyMode, func(p *project) { p.doubt(driver.Unreadable) }},
		{"the driver fails", anyMode, func(p *project) { p.examineErr = errors.New("failed") }},
		{"the pinned patch has no record", []driver.Mode{driver.Hosted}, func(p *project) {
			p.lock.Entries[0].UUID = otherUUID
		}},
		{"an upgrade is not installed", anyMode, func(p *project) { p.upgrade("") }},
		{"the install is older than the lock", agent, func(p *project) { p.lock.Entries[0].Package = pad("1.1") }},
		{"an unread lock may have the release", pinned, func(p *project) {
			p.upgrade("rewritten")
			p.lock.Opaque = problem("too new")
		}},
	})
}

func TestObsolete(t *testing.T) {
	expect(t, verdict.Obsolete, []change{
		{"an upgrade has no flaw", anyMode, func(p *project) { p.upgrade("rewritten") }},
		{"the package is removed", anyMode, func(p *project) {
			p.lock.Entries = nil
			p.uninstall()
		}},
		{"only the pin is left", pinned, func(p *project) { p.doubt(driver.Leftover) }},
	})
}

func TestNotInstalled(t *testing.T) {
	expect(t, verdict.NotInstalled, []change{
		{"a production install leaves it out", agent, (*project).uninstall},
		{"it is the user's source", agent, func(p *project) { p.installs.Copies[0].Owner = ecosystems.Source }},
	})
}
