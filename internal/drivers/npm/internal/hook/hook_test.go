package hook

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

func planFor(goal driver.HookGoal, root, member string) driver.HookPlan {
	fsys := fstest.MapFS{packageJSON: {Data: []byte(root)}, "m/" + packageJSON: {Data: []byte(member)}}
	return Scripts{}.Plan(fsys, driver.HookRequest{Goal: goal})
}

func TestOnlyTheRootsHookNeedsTheManifest(t *testing.T) {
	p := planFor(driver.AddHook, `{"workspaces": ["m"]}`, "{}")
	root, member := p.Files[0].New, p.Files[1].New
	if !p.NeedsManifest || !strings.Contains(root, strictHook) || strings.Contains(member, requireFlag) {
		t.Errorf("%+v", p)
	}
}

func TestALenientHookIsKeptUntilReplaced(t *testing.T) {
	old := `{"scripts": {"postinstall": "` + lenientHook + ` && x", "dependencies": "` + lenientHook + `"}}`
	if p := planFor(driver.AddHook, old, ""); p.Files[0].Changes() || p.NeedsManifest {
		t.Errorf("setup plans %+v", p)
	}
	want := strings.ReplaceAll(old, lenientHook, strictHook)
	if got := planFor(driver.ReplaceHook, old, "").Files[0].New; got != want {
		t.Errorf("--replace gives %s", got)
	}
	if got := planFor(driver.RemoveHook, old, "").Files[0].New; got != `{"scripts": {"postinstall": "x"}}` {
		t.Errorf("--remove gives %s", got)
	}
}

func TestWarnings(t *testing.T) {
	const depends = `{"workspaces": ["m"], "dependencies": {"socket-patch-go": "file:tool.tgz"}`
	for _, c := range []struct {
		root, member string
		want         []string
	}{
		{depends + "}", `{"name": "m", "private": true, "main": "a.js"}`, nil},
		{depends + "}", `{"name": "m", "main": "a.js"}`, []string{codes.HookInLibrary}},
		{depends + `, "name": "a", "files": []}`, "{}", []string{codes.HookInLibrary}},
		{depends + `, "scripts": {"postinstall": "` + lenientHook + `"}}`, "{}", []string{codes.HookLenient}},
		{`{"dependencies": {"socket-patch-go": "^0.1.0"}}`, "", []string{codes.HookDependencyBare}},
		{"{}", "", []string{codes.HookDependencyMissing}},
	} {
		var got []string
		for _, w := range planFor(driver.AddHook, c.root, c.member).Warnings {
			got = append(got, w.Code)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s with %s gives %v, want %v", c.root, c.member, got, c.want)
		}
	}
}
