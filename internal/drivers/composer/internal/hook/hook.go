// Package hook plans the scripts in composer.json that patch again after each install.
package hook

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/jsonlist"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	apply = "socket-patch apply"
	// referenceHook is the reference client's.
	referenceHook = apply + " --offline --silent --ecosystems composer"
	// ourHook also fails an install that has left the patches behind. It may
	// download, since the reference client can leave a record with no contents in .socket.
	ourHook = apply + " --silent --ecosystems composer --require-manifest"

	afterInstall = "post-install-cmd"
	afterUpdate  = "post-update-cmd"
	// beforeDump lets the class map, and the scripts that follow it, see the patched
	// files. It does not suffice alone: --no-autoloader skips it.
	beforeDump = "pre-autoload-dump"
)

// Scripts implements driver.Hooks.
type Scripts struct{}

// Check implements driver.Hooks.
func (Scripts) Check(p ecosystems.Project) (named bool, broken *ecosystems.Problem) {
	text := config.Read(p).Manifest
	install, update := hasHook(text, afterInstall), hasHook(text, afterUpdate)
	if install != update {
		broken = diag.New(codes.HookUnsupported, "%s applies the patches in only one of %s and %s",
			config.ManifestName(p), afterInstall, afterUpdate).Fix("run `socket-patch setup`")
	}
	return install || update, broken
}

// Running cannot tell, as Composer does not name the event to a script. Nothing is
// lost: a hook runs silently, at the root of its project.
func (Scripts) Running(func(string) string) bool { return false }

// Plan implements driver.Hooks.
func (Scripts) Plan(fsys fs.FS, r driver.HookRequest) driver.HookPlan {
	f := driver.HookFile{Kind: "composer", Path: config.Manifest}
	f.Old, f.Err = jsonedit.Read(fsys, f.Path)
	switch {
	case errors.Is(f.Err, fs.ErrNotExist):
		return driver.HookPlan{}
	case f.Err != nil:
	case r.Goal == driver.RemoveHook:
		f.New, f.Err = remove(f.Old)
	default:
		f.New, f.Err = add(f.Old, r.Goal)
	}
	return driver.HookPlan{Files: []driver.HookFile{f}, NeedsManifest: strings.Contains(f.New, ourHook)}
}

func script(text, event string) gjson.Result { return jsonedit.Get(text, "scripts", event) }

func callsApply(command gjson.Result) bool { return strings.Contains(command.Str, apply) }

func hasHook(text, event string) bool {
	return slices.ContainsFunc(script(text, event).Array(), callsApply)
}

func add(text string, goal driver.HookGoal) (string, error) {
	scripts := jsonedit.Get(text, "scripts")
	if scripts.Exists() && !scripts.IsObject() {
		return "", diag.New(codes.HookUnsupported, `"scripts" in %s is not an object`, config.Manifest).Fix("mend it")
	}
	if goal == driver.AddHook && hasHook(text, afterInstall) && hasHook(text, afterUpdate) {
		return text, nil
	}
	events := []string{beforeDump, afterInstall, afterUpdate}
	// The order is how remove tells an empty object from one that we made.
	if scripts.Exists() && len(scripts.Map()) == 0 {
		slices.Reverse(events)
	}
	hook := jsonedit.Quote(ourHook)
	for _, event := range events {
		var changed string
		switch old := script(text, event); {
		case hasHook(text, event) && goal == driver.AddHook:
			continue
		case !old.Exists(), isOnlyReferenceHook(old):
			changed = hook
		case hasHook(text, event):
			changed = strings.ReplaceAll(old.Raw, jsonedit.Quote(referenceHook), hook)
		case old.Type == gjson.String:
			changed = pair(old.Raw, hook)
		case old.IsArray():
			changed = jsonlist.Append(old.Raw, hook)
		default:
			return "", diag.New(codes.HookUnsupported, "the script %q in %s is neither a string nor a list",
				event, config.Manifest).Fix("mend it")
		}
		text = jsonedit.Set(text, changed, "scripts", event)
	}
	return text, nil
}

// pair is spaced as jsonlist.Append never spaces a list, so that remove knows that it was a string.
func pair(first, second string) string { return "[" + first + ", " + second + "]" }

func isOnlyReferenceHook(script gjson.Result) bool {
	commands := script.Array()
	return len(commands) == 1 && commands[0].Str == referenceHook
}

func remove(text string) (string, error) {
	before := text
	for _, event := range []string{beforeDump, afterInstall, afterUpdate} {
		for hasHook(text, event) {
			old := script(text, event)
			commands := old.Array()
			i := slices.IndexFunc(commands, callsApply)
			switch {
			case !strings.HasPrefix(commands[i].Str, apply) || strings.ContainsAny(commands[i].Str, ";&|<>()"):
				return "", diag.New(codes.HookUnsupported, "the script %q in %s calls socket-patch in a way of its own",
					event, config.Manifest).Fix("take the call out by hand")
			case !old.IsArray(), isOnlyReferenceHook(old):
				text = jsonedit.Delete(text, "scripts", event)
			case i == 1 && old.Raw == pair(commands[0].Raw, commands[1].Raw):
				text = jsonedit.Set(text, commands[0].Raw, "scripts", event)
			default:
				text = jsonedit.Set(text, jsonlist.Remove(old.Raw, i), "scripts", event)
			}
		}
	}
	wasEmpty := script(before, afterUpdate).Index < script(before, beforeDump).Index
	if text != before && !wasEmpty && len(jsonedit.Get(text, "scripts").Map()) == 0 {
		text = jsonedit.Delete(text, "scripts")
	}
	return text, nil
}
