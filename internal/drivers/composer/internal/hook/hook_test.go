package hook

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func plan(text string, goal driver.HookGoal) driver.HookFile {
	fsys := fstest.MapFS{"composer.json": {Data: []byte(text)}}
	return Scripts{}.Plan(fsys, driver.HookRequest{Goal: goal}).Files[0]
}

func TestRemoveGivesBackTheFile(t *testing.T) {
	for _, text := range []string{
		`{}`,
		"{\r\n\t\"name\": \"my/app\"\r\n}",
		`{"scripts": {}}`,
		`{"scripts": {"test": "phpunit"}}`,
		`{"scripts": {"post-install-cmd": "@php a\/b.php"}}`,
		`{"scripts": {"post-install-cmd": ["one"], "post-update-cmd": [ "one" ], "pre-autoload-dump": []}}`,
		`{"scripts": {"post-update-cmd": ["one", "two"]}}`,
		"{\n    \"scripts\": {\n        \"post-install-cmd\": [\n            \"A\\\\B::c\"\n        ]\n    }\n}\n",
	} {
		added := plan(text, driver.AddHook)
		for _, event := range []string{beforeDump, afterInstall, afterUpdate} {
			was, is := script(text, event).Array(), script(added.New, event).Array()
			if len(is) != len(was)+1 || is[len(was)].Str != ourHook {
				t.Errorf("%s became %s: %v", text, added.New, added.Err)
			}
		}
		if plan(added.New, driver.AddHook).Changes() || plan(added.New, driver.ReplaceHook).Changes() {
			t.Errorf("a second run changes %s", added.New)
		}
		if removed := plan(added.New, driver.RemoveHook); removed.New != text {
			t.Errorf("%s came back as %s: %v", text, removed.New, removed.Err)
		}
	}
}

func TestHookOfTheReferenceClient(t *testing.T) {
	theirs := jsonedit.Quote(referenceHook)
	text := `{"scripts": {"post-install-cmd": [` + theirs + `], "post-update-cmd": ["a", "b", ` + theirs + `]}}`
	const without = `{"scripts": {"post-update-cmd": ["a", "b"]}}`
	if plan(text, driver.AddHook).Changes() {
		t.Error("it does not count as set up")
	}
	replaced := plan(text, driver.ReplaceHook).New
	if strings.Count(replaced, ourHook) != 3 || strings.Contains(replaced, theirs) {
		t.Errorf("it is replaced as %s", replaced)
	}
	for _, hooked := range []string{text, replaced} {
		if got := plan(hooked, driver.RemoveHook).New; got != without {
			t.Errorf("%s is left as %s", hooked, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, goal := range map[string]driver.HookGoal{
		`{"scripts": `:                         driver.AddHook,
		`{"scripts": "test"}`:                  driver.AddHook,
		`{"scripts": {"post-install-cmd": 7}}`: driver.AddHook,
		`{"scripts": {"post-install-cmd": "socket-patch apply && make"}}`: driver.RemoveHook,
	} {
		if f := plan(text, goal); f.Err == nil || f.Changes() {
			t.Errorf("%s becomes %s", text, f.New)
		}
	}
}
