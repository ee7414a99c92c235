package npm

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const stateDir = ".socket"

// deploying is the driver's Deploying.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	warnings := []*ecosystems.Problem{checkPack(p.Disk)}
	if mode != driver.Hosted { // whose pins need no file of ours
		need := dockerfile.Need{Installs: installs, Manifests: append([]string{"package.json"}, lockNames...)}
		need.Dir = stateDir
		warnings = append(warnings, dockerfile.LeavesBehind(p.Disk, need)...)
		warnings = append(warnings, readPipeline(p).check(mode)...)
	}
	return slices.DeleteFunc(warnings, func(w *ecosystems.Problem) bool { return w == nil })
}

// installs reports whether a command installs the project's own dependencies.
func installs(words []string) bool {
	if words[0] == "corepack" && len(words) > 1 {
		words = words[1:]
	}
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words[1:], func(word string) bool { return slices.Contains(wanted, word) })
	}
	if has("-g", "--global", "global", "--version", "-v", "run", "exec", "dlx") {
		return false
	}
	switch words[0] {
	case "npm", "pnpm", "bun":
		return has("ci", "install", "i", "clean-install", "fetch")
	case "yarn":
		onlyFlags := !slices.ContainsFunc(words[1:], func(word string) bool { return word[0] != '-' })
		return onlyFlags || has("install", "focus")
	}
	return false
}

// A pipeline is what a project shows of how it is built and shipped.
type pipeline struct {
	ecosystems.Project
	scripts []script
}

// A script is a file, or a part of one, that may hold commands.
type script struct {
	file     string
	commands [][]string
}

func readPipeline(p ecosystems.Project) pipeline {
	found := pipeline{Project: p}
	add := func(file, text string) {
		found.scripts = append(found.scripts, script{file: file, commands: dockerfile.Commands(text)})
	}
	for _, file := range dockerfile.All(p.Disk) {
		var text strings.Builder
		for _, step := range file.Steps {
			text.WriteString(step.Verb + " " + strings.Join(step.Words, " ") + "\n")
		}
		add(file.Path, text.String())
	}
	for _, command := range jsonedit.Get(lockkit.ManifestIn(p.Disk, "."), "scripts").Map() {
		add("package.json", command.Str)
	}
	patterns := []string{".github/workflows/*.y*ml", ".gitlab-ci.yml", "Makefile", "*.sh", "scripts/*.sh"}
	for _, pattern := range patterns {
		names, _ := fs.Glob(p.Disk, pattern) // the patterns are valid
		for _, name := range names {
			text, _ := splice.Read(p.Disk, name) // then it gives no sign
			add(name, text)
		}
	}
	return found
}

// runs returns each script that calls a tool's subcommand, unless with a flag.
func (p pipeline) runs(tool, subcommand, unless string) (scripts []script) {
	calls := func(words []string) bool {
		at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word+"@", tool+"@") })
		return at >= 0 && slices.Contains(words[at:], subcommand) && !slices.Contains(words[at:], "run") &&
			!slices.Contains(words, unless)
	}
	for _, s := range p.scripts {
		if slices.ContainsFunc(s.commands, calls) {
			scripts = append(scripts, s)
		}
	}
	return scripts
}

// unmended names the first script that does not yet copy our directory, or "".
func unmended(scripts []script) string {
	copiesOurs := func(words []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return path.Base(word) == stateDir })
	}
	for _, s := range scripts {
		if !slices.ContainsFunc(s.commands, copiesOurs) {
			return s.file
		}
	}
	return ""
}

func (p pipeline) check(mode driver.Mode) []*ecosystems.Problem {
	return []*ecosystems.Problem{p.checkPrune(mode), p.checkDeploy(mode), p.checkFetch()}
}

func (p pipeline) checkPrune(mode driver.Mode) *ecosystems.Problem {
	scripts := p.runs("turbo", "prune", "")
	sign := unmended(scripts)
	for _, name := range []string{"turbo.json", "turbo.jsonc"} {
		if _, err := p.Disk.Stat(name); err == nil && len(scripts) == 0 {
			sign = name
		}
	}
	if sign == "" || mode == driver.Native {
		return nil
	}
	return diag.New(codes.DeployLeavesPatches,
		"`turbo prune` (see %s) leaves %s behind, so the pruned project cannot install its patches", sign, stateDir).
		Fix("add `cp -R %s out/` after it, or with --docker `cp -R %s out/json/`", stateDir, stateDir)
}

func (p pipeline) checkDeploy(mode driver.Mode) *ecosystems.Problem {
	const workspace = "pnpm-workspace.yaml"
	settings, _ := splice.Read(p.Disk, workspace) // then it sets nothing
	sets := func(key, npmrcKey string) bool {
		return strings.Contains(settings, key+": true") ||
			npmrc.InFiles(p.Project, npmrcKey, npmrc.Name).Value == "true"
	}
	legacy := sets("forceLegacyDeploy", "force-legacy-deploy")
	// pnpm 10 asks for one of these two settings before it deploys.
	prepared := sets("injectWorkspacePackages", "inject-workspace-packages") || legacy
	scripts := p.runs("pnpm", "deploy", "")
	sign := unmended(scripts)
	if len(scripts) == 0 && prepared {
		sign = "the workspace's settings"
	}
	_, major := lockkit.PackageManager(lockkit.ManifestIn(p.Disk, "."))
	switch {
	case sign != "" && mode == driver.Agent:
		return diag.New(codes.DeployLeavesPatches,
			"`pnpm deploy` (see %s) runs no hook of the root, so what it deploys is not patched", sign).
			Fix("add `cp -R %s DIR/ && socket-patch apply --cwd DIR` after it", stateDir)
	case mode != driver.Vendored || legacy || major != 0 && (major < 10 || major >= 12):
		return nil
	case len(scripts) == 0 && prepared, len(p.runs("pnpm", "deploy", "--legacy")) > 0:
		return diag.New(codes.DeployLeavesPatches, "`pnpm deploy` of pnpm 10 cannot find vendored archives").
			Fix("add the line `forceLegacyDeploy: true` to %s", workspace)
	}
	return nil
}

// checkFetch is for `pnpm fetch` outside a Dockerfile, whose stages tell more.
func (p pipeline) checkFetch() *ecosystems.Problem {
	scripts := slices.DeleteFunc(p.runs("pnpm", "fetch", ""), func(s script) bool {
		return dockerfile.IsName(path.Base(s.file))
	})
	sign := unmended(scripts)
	if sign == "" {
		return nil
	}
	return diag.New(codes.DeployLeavesPatches, "`pnpm fetch` (see %s) needs %s beside the lockfile", sign, stateDir).
		Fix("if it runs on a copy of the lockfile, add `cp -R %s DIR/` before it", stateDir)
}

// checkPack warns if the project's own package would hold our directory.
func checkPack(fsys fs.FS) *ecosystems.Problem {
	text := lockkit.ManifestIn(fsys, ".")
	if _, named := newManifest([]byte(text)).release(); !named || jsonedit.Get(text, "private").Bool() {
		return nil
	}
	problem := diag.New(codes.StatePublished, "`npm pack` and `npm publish` would publish %s/", stateDir)
	if list := jsonedit.Get(text, "files"); list.IsArray() {
		var rules []string
		for _, rule := range list.Array() {
			rules = append(rules, rule.Str)
		}
		if !matchesState(rules) {
			return nil
		}
		return problem.Fix(`add "!%s" to "files" in package.json`, stateDir)
	}
	own, err := splice.Read(fsys, ".npmignore")
	remedy := "add the line `" + stateDir + "` to .npmignore"
	if err != nil {
		own, err = splice.Read(fsys, ".gitignore")
		if err == nil { // a new .npmignore would publish what git ignores
			remedy = "copy .gitignore to .npmignore and add the line `" + stateDir + "` there"
		}
	}
	if matchesState(strings.Split(strings.TrimPrefix(own, splice.BOM), "\n")) {
		return nil
	}
	return problem.Fix(`%s, or set "private": true in package.json`, remedy)
}

// matchesState reports whether the last rule, in git's form, that covers our directory is a plain one.
func matchesState(rules []string) (matched bool) {
	for _, rule := range rules {
		pattern, negated := strings.CutPrefix(strings.TrimSpace(rule), "!")
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		whole := doublestar.MatchUnvalidated(pattern, stateDir)
		if whole || doublestar.MatchUnvalidated(pattern, stateDir+"/every-file") {
			matched = !negated
		}
	}
	return matched
}
