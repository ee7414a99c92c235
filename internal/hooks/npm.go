package hooks

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver/workspace"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	packageJSON = "package.json"
	apply       = "socket-patch apply"
	// npmHook runs the project's own dependency, so an install fetches nothing more.
	npmHook = apply + " --silent --ecosystems npm"
)

// npm runs the second script when `npm install NAME` changes node_modules.
var scriptNames = []string{"postinstall", "dependencies"}

// invocation matches a call of apply, through either client and any runner.
var invocation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:(?:npx|bunx|pnpm dlx|yarn dlx) (?:-y |--yes )?)?(?:(?:@socketsecurity/)?socket-patch(?:@[\w.^~-]+)?|socket patch) apply`)
})

func hasNPMHook(fsys fs.FS) bool {
	text, _ := jsonedit.Read(fsys, packageJSON) // then it has no script
	return invocation().MatchString(jsonedit.Get(text, "scripts", "postinstall").Str)
}

func (p *Plan) npm(fsys fs.FS, r Request) {
	if !exists(fsys, packageJSON) {
		return
	}
	p.NPMManager = "npm"
	if exists(fsys, "pnpm-lock.yaml") || exists(fsys, "pnpm-workspace.yaml") {
		p.NPMManager = "pnpm"
	}
	root := planScripts(fsys, packageJSON, r.Goal)
	if p.Files = append(p.Files, root); root.Err == nil && r.Goal != Remove {
		p.checkProgram(root.New)
	}
	// Under pnpm and Yarn 2 a member's script may not find the root's programs.
	if r.Goal != Remove && (p.NPMManager == "pnpm" || exists(fsys, ".yarnrc.yml")) {
		return
	}
	members, err := workspace.Members(fsys, workspace.JavaScript(fsys))
	if err != nil {
		p.Files = append(p.Files, File{Kind: root.Kind, Path: packageJSON, Err: diag.New("", "find the workspace's members: %w", err).Fix("check the permissions")})
	}
	for _, dir := range members {
		excluded := slices.ContainsFunc(r.Exclude, func(e string) bool { return strings.HasPrefix(dir+"/", path.Clean(e)+"/") })
		if file := planScripts(fsys, path.Join(dir, packageJSON), r.Goal); !excluded && (r.Goal != Remove || p.NPMManager == "npm" || file.Changes()) {
			p.Files = append(p.Files, file)
		}
	}
}

// checkProgram warns if the hook will not find this program.
func (p *Plan) checkProgram(text string) {
	depends := func(group string) bool { return jsonedit.Get(text, group, Package).Exists() }
	var w *diag.Error
	switch call := invocation().FindString(jsonedit.Get(text, "scripts", "postinstall").Str); {
	case call != apply:
		w = diag.New(codes.HookRunsReferenceClient, "the hook in %s runs `%s`, which is the reference client", packageJSON, call).
			Fix("switch to this program with `socket-patch setup --replace`")
	case depends("dependencies") || depends("optionalDependencies"):
		return
	case depends("devDependencies"):
		w = diag.New(codes.HookDependencyDevOnly, "%s is a dev dependency, so the hook will fail a production install", Package).
			Fix("move it to dependencies")
	default:
		w = diag.New(codes.HookDependencyMissing, "the project does not depend on %s, so the hook will fail any install that has no socket-patch on its PATH", Package).
			Fix("add that package to the dependencies in %s", packageJSON)
	}
	p.Warnings = append(p.Warnings, w)
}

func planScripts(fsys fs.FS, name string, goal Goal) File {
	f := File{Kind: "package_json", Path: name}
	if f.Old, f.Err = jsonedit.Read(fsys, name); f.Err != nil {
		return f
	}
	if goal == Remove {
		f.New, f.Err = removeScripts(name, f.Old)
	} else {
		f.New, f.Err = addScripts(name, f.Old, goal)
	}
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

func addScripts(file, text string, goal Goal) (string, error) {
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
			text = setScript(text, name, npmHook)
		case value.Type != gjson.String:
			return "", diag.New("", "the script %q in %s is not a string", name, file).Fix("mend it")
		case strings.TrimSpace(raw) == "":
			text = setScript(text, name, npmHook+" "+raw)
		case !invocation().MatchString(value.Str):
			text = setScript(text, name, npmHook+" && "+raw)
		case goal == Replace:
			text = setScript(text, name, invocation().ReplaceAllString(raw, apply))
		}
	}
	return text, nil
}

func removeScripts(file, text string) (string, error) {
	before := text
	for _, name := range scriptNames {
		raw, value := rawScript(text, name)
		if !invocation().MatchString(value.Str) {
			continue
		}
		blank, wasBlank := strings.CutPrefix(raw, npmHook+" ")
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
