package npm

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
)

func TestWhatLiesWhereTheLockPutsARelease(t *testing.T) {
	const nested = "node_modules/b/node_modules/a"
	const store = "node_modules/.pnpm/a@1.0.0/node_modules/a"
	for name, c := range map[string]struct{ lock, key, layout, want string }{
		"another spelling": {"package-lock.json", "node_modules/a", "node_modules/a a@v1.0.0+1 private", ""},
		"another version":  {"package-lock.json", nested, nested + " a@2.0.0 private", nested + " a@1.0.0 shared"},
		"another name":     {"bun.lock", "b/a", nested + " c@1.0.0 private", nested + " a@1.0.0 shared"},
		"no manifest":      {"bun.lock", "b/a", nested + "/index.js = x", nested + " a@1.0.0 private"},
		"nothing":          {"bun.lock", "b/a", nested + "/node_modules/.keep = x", ""},
		"no version": {"package-lock.json", "/dependencies/b/dependencies/a",
			nested + `/package.json = {"name": "a"}`, nested + " a@1.0.0 private"},
		"at the top": {"yarn.lock", "a@^1", "node_modules/a a@dev private", "node_modules/a a@1.0.0 shared"},
		"bundled":    {"yarn.lock", "a@^1", nested + " a@2.0.0 private", ""},
		"in a store": {"pnpm-lock.yaml", "a@1.0.0",
			store + " a@0.0.0 private\nnode_modules/x -> ../" + store, store + " a@1.0.0 shared"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, c.layout)
			tr.entries = []ecosystems.Entry{{Package: release("a@1.0.0"), File: c.lock, Key: c.key}}
			if c.want != "" {
				tr.want = append(tr.want, c.want)
			}
			for _, found := range tr.check(t, "") {
				if err := confirm(tr.Disk, found); (err == nil) != (found.Owner == ecosystems.Private) {
					t.Errorf("confirming %s as %s: %v", found.Dir, found.Package, err)
				}
			}
		})
	}
}

func TestANestedProjectKeepsItsInstall(t *testing.T) {
	newTree(t, `
		package.json = {"workspaces": ["member", "outer/member"]}
		locked/yarn.lock = lock
		locked/node_modules/a a@1
		locked/plain/node_modules/a a@1
		patched/.socket/apply.lock = x
		patched/node_modules/a a@1
		member/package-lock.json = {}
		member/node_modules/a a@1 private
		outer/yarn.lock = lock
		outer/node_modules/a a@1
		outer/member/node_modules/a a@1 private
		plain/node_modules/a a@1 private
		node_modules/linked -> ../linked
		linked linked@1 source
		linked/yarn.lock = lock
		linked/node_modules/a a@1 shared`).check(t, "")
}

func TestWhatCannotBeListedIsNamed(t *testing.T) {
	const needs = `package.json = {"devDependencies": {"a": "1"}}` + "\n"
	const locked = needs + "lock a@1 registry\n"
	for layout, want := range map[string]string{
		needs:                               "package.json has dependencies",
		needs + "node_modules/a a@1":        "",
		locked:                              "",
		`package.json = {"type": "module"}`: "",
		`package.json = {"dependencies":`:   "not valid JSON",
		`package.json = {"dependencies": {"a": "file:a"}}`:      "",
		`package.json = {"workspaces": ["m"]}` + "\nm/" + needs: "m/package.json has dependencies",
		locked + `deno.lock = {"npm": {}}`:                      "deno.lock",
		locked + `deno.lock = {"jsr": {}}`:                      "",
		locked + "vlt-lock.json = {}":                           "vlt-lock.json",
		locked + "pnpm-lock.topic.yaml = x":                     "pnpm-lock.topic.yaml",
		locked + "bun.lock = {}\nbun.lockb = old":               "bun.lockb",
	} {
		found, err := survey(newTree(t, layout).Project)
		must(t, err)
		if (len(found.Unread) == 0) != (want == "") || want != "" && !strings.Contains(found.Unread[0].Msg, want) {
			t.Errorf("want %q, got %v for\n%s", want, found.Unread, layout)
		}
	}
}
