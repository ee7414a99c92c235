// Package hook plans the scripts in package.json that patch again after each install.
package hook

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	packageJSON = "package.json"
	apply       = "socket-patch apply"
	requireFlag = "--require-manifest"
	// lenientHook runs the project's own dependency, so an install fetches
	// nothing more. It is for a member, whose patches are the root's.
	lenientHook = apply + " --silent --ecosystems npm"
	// strictHook also fails an install that has left the patches behind.
	strictHook = lenientHook + " " + requireFlag
)

// npm runs the second script when `npm install NAME` changes node_modules.
var scriptNames = []string{"postinstall", "dependencies"}

// invocation matches a call of apply, through either client and any runner.
var invocation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:(?:npx|bunx|pnpm dlx|yarn dlx) (?:-y |--yes )?)?(?:(?:@socketsecurity/)?socket-patch(?:@[\w.^~-]+)?|socket patch) apply`)
})

// Scripts implements driver.Hooks.
type Scripts struct{}

// Check finds no hook broken: one that cannot run fails the install.
func (Scripts) Check(p ecosystems.Project) (named bool, broken *ecosystems.Problem) {
	text, _ := jsonedit.Read(p.Disk, packageJSON) // then it has no script
	return invocation().MatchString(jsonedit.Get(text, "scripts", "postinstall").Str), nil
}

// Running implements driver.Hooks.
func (Scripts) Running(getenv func(string) string) bool {
	return slices.Contains(scriptNames, getenv("npm_lifecycle_event"))
}

// Plan implements driver.Hooks.
func (Scripts) Plan(fsys fs.FS, r driver.HookRequest) driver.HookPlan {
	var p plan
	p.addProject(fsys, r)
	return p.HookPlan
}

type plan struct{ driver.HookPlan }

func (p *plan) addProject(fsys fs.FS, r driver.HookRequest) {
	if !exists(fsys, packageJSON) {
		return
	}
	manager := "npm"
	if exists(fsys, "pnpm-lock.yaml") || exists(fsys, "pnpm-workspace.yaml") {
		manager = "pnpm"
	}
	p.Managers = map[string]string{"packageManager": manager}
	root := planScripts(fsys, packageJSON, r.Goal)
	p.add(root, r.Goal)
	if root.Err == nil && r.Goal != driver.RemoveHook {
		p.NeedsManifest = strings.Contains(root.New, requireFlag)
		p.warn(checkProgram(root.New))
		p.warn(checkStrictness(root.New))
	}
	// Under pnpm and Yarn 2 a member's script may not find the root's programs.
	if r.Goal != driver.RemoveHook && (manager == "pnpm" || exists(fsys, ".yarnrc.yml")) {
		return
	}
	dirs, err := members.Dirs(fsys, members.Patterns(fsys))
	if err != nil {
		err = diag.New("", "find the workspace's members: %w", err).Fix("check the permissions")
		p.Files = append(p.Files, driver.HookFile{Kind: root.Kind, Path: packageJSON, Err: err})
	}
	for _, dir := range dirs {
		excludes := func(above string) bool { return strings.HasPrefix(dir+"/", path.Clean(above)+"/") }
		file := planScripts(fsys, path.Join(dir, packageJSON), r.Goal)
		worthListing := r.Goal != driver.RemoveHook || manager == "npm" || file.Changes()
		if worthListing && !slices.ContainsFunc(r.Exclude, excludes) {
			p.add(file, r.Goal)
		}
	}
}

func (p *plan) add(file driver.HookFile, goal driver.HookGoal) {
	p.Files = append(p.Files, file)
	if goal != driver.RemoveHook {
		p.warn(checkLibrary(file))
	}
}

func (p *plan) warn(w *diag.Error) {
	if w != nil {
		p.Warnings = append(p.Warnings, w)
	}
}

func planScripts(fsys fs.FS, name string, goal driver.HookGoal) driver.HookFile {
	f := driver.HookFile{Kind: "package_json", Path: name}
	if f.Old, f.Err = jsonedit.Read(fsys, name); f.Err != nil {
		return f
	}
	if goal == driver.RemoveHook {
		f.New, f.Err = removeScripts(name, f.Old)
		return f
	}
	hook := lenientHook
	if name == packageJSON || exists(fsys, path.Join(path.Dir(name), manifest.DefaultPath)) {
		hook = strictHook
	}
	f.New, f.Err = addScripts(name, f.Old, hook, goal)
	return f
}

// A script is edited as JSON spells it, so that the user's escapes stay.
func rawScript(text, name string) (raw string, value gjson.Result) {
	if value = jsonedit.Get(text, "scripts", name); value.Type == gjson.String {
		raw = value.Raw[1 : len(value.Raw)-1]
	}
	return raw, value
}

func setScript(text, name, raw string) string {
	return jsonedit.Set(text, `"`+raw+`"`, "scripts", name)
}

func addScripts(file, text, hook string, goal driver.HookGoal) (string, error) {
	if jsonedit.Get(text, "scripts").Raw == "null" { // which npm takes for no scripts
		text = jsonedit.Set(text, "{}", "scripts")
	}
	scripts, names := jsonedit.Get(text, "scripts"), slices.Clone(scriptNames)
	if scripts.Exists() && !scripts.IsObject() {
		return "", diag.New("", `"scripts" in %s is not an object`, file).Fix("mend it")
	}
	// The order is how removeScripts tells an empty object from one that we made.
	if scripts.Exists() && len(scripts.Map()) == 0 {
		slices.Reverse(names)
	}
	for _, name := range names {
		switch raw, value := rawScript(text, name); {
		case !value.Exists():
			text = setScript(text, name, hook)
		case value.Type != gjson.String:
			return "", diag.New("", "the script %q in %s is not a string", name, file).Fix("mend it")
		case strings.TrimSpace(raw) == "":
			text = setScript(text, name, hook+" "+raw)
		case !invocation().MatchString(value.Str):
			text = setScript(text, name, hook+" && "+raw)
		case goal == driver.ReplaceHook:
			text = setScript(text, name, replaced(raw, hook))
		}
	}
	return text, nil
}

// replaced makes a script call this program, and brings the usual hook up to date.
func replaced(script, hook string) string {
	commands := strings.Split(invocation().ReplaceAllString(script, apply), " && ")
	for i, command := range commands {
		if strings.TrimSpace(command) == lenientHook {
			commands[i] = strings.Replace(command, lenientHook, hook, 1)
		}
	}
	return strings.Join(commands, " && ")
}

func removeScripts(file, text string) (string, error) {
	before := text
	for _, name := range scriptNames {
		raw, value := rawScript(text, name)
		if !invocation().MatchString(value.Str) {
			continue
		}
		blank, wasBlank := strings.CutPrefix(strings.Replace(raw, strictHook, lenientHook, 1), lenientHook+" ")
		others := slices.DeleteFunc(strings.Split(raw, " && "), isHook)
		switch rest := strings.Join(others, " && "); {
		case wasBlank && strings.TrimSpace(blank) == "":
			text = setScript(text, name, blank)
		case len(others) == 0:
			text = jsonedit.Delete(text, "scripts", name)
		case rest == raw || invocation().MatchString(rest):
			return "", diag.New("", "the script %q in %s calls socket-patch in a way of its own", name, file).Fix("take the call out by hand")
		default:
			text = setScript(text, name, rest)
		}
	}
	_, first := rawScript(before, scriptNames[0])
	_, second := rawScript(before, scriptNames[1])
	if wasEmpty := second.Exists() && second.Index < first.Index; text != before && !wasEmpty && len(jsonedit.Get(text, "scripts").Map()) == 0 {
		text = jsonedit.Delete(text, "scripts")
	}
	return text, nil
}

// isHook reports whether a command is a call of apply and nothing more.
func isHook(command string) bool {
	at := invocation().FindStringIndex(strings.TrimSpace(command))
	return at != nil && at[0] == 0 && !strings.ContainsAny(command, `;&|<>()\`)
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}
