package hook

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// byPath never advises the bare name, which no registry has: anyone could publish it.
const byPath = "commit the archive that `make dist` builds, and depend on that file, as in `npm install ./tools/" +
	driver.HookPackage + "-VERSION.tgz`"

// checkProgram returns why the root's hook may not find this program, or nil.
func checkProgram(text string) *diag.Error {
	spec := func(group string) gjson.Result { return jsonedit.Get(text, group, driver.HookPackage) }
	call := invocation().FindString(jsonedit.Get(text, "scripts", "postinstall").Str)
	dependency := spec("dependencies")
	if !dependency.Exists() {
		dependency = spec("optionalDependencies")
	}
	switch {
	case call != apply:
		return diag.New(codes.HookRunsReferenceClient,
			"the hook in %s runs `%s`, which is the reference client", packageJSON, call).
			Fix("switch to this program with `socket-patch setup --replace`")
	case dependency.Exists() && !strings.ContainsAny(dependency.Str, ":/"):
		return diag.New(codes.HookDependencyBare,
			"%s takes %s from a registry, where a stranger could publish it", packageJSON, driver.HookPackage).
			Fix("unless that registry is your own, %s", byPath)
	case dependency.Exists():
		return nil
	case spec("devDependencies").Exists():
		return diag.New(codes.HookDependencyDevOnly,
			"%s is a dev dependency, so the hook will fail a production install", driver.HookPackage).
			Fix("move it to dependencies")
	}
	return diag.New(codes.HookDependencyMissing,
		"the project does not depend on %s, so the hook will fail any install that has no socket-patch on its PATH",
		driver.HookPackage).Fix("%s", byPath)
}

// checkStrictness tells of a root's hook that passes when the patches are missing.
func checkStrictness(text string) *diag.Error {
	script := jsonedit.Get(text, "scripts", "postinstall").Str
	if invocation().FindString(script) != apply || strings.Contains(script, requireFlag) {
		return nil
	}
	remedy := "add " + requireFlag + " to its call of apply"
	if slices.Contains(strings.Split(script, " && "), lenientHook) {
		remedy = "run `socket-patch setup --replace`"
	}
	return diag.New(codes.HookLenient, "the hook in %s passes where .socket is missing, as in a container build",
		packageJSON).Fix("%s", remedy)
}

// checkLibrary warns before a package that others will install gets a hook.
func checkLibrary(f driver.HookFile) *diag.Error {
	has := func(path ...string) bool { return jsonedit.Get(f.Old, path...).Exists() }
	hooked := invocation().MatchString(jsonedit.Get(f.Old, "scripts", "postinstall").Str)
	if !f.Changes() || hooked || !has("name") || jsonedit.Get(f.Old, "private").Bool() {
		return nil
	}
	signs := []string{"main", "module", "exports", "types", "bin", "files", "publishConfig", "peerDependencies"}
	offersCode := slices.ContainsFunc(signs, func(field string) bool { return has(field) })
	if !offersCode && !has("scripts", "prepublishOnly") && !has("scripts", "prepack") {
		return nil
	}
	return diag.New(codes.HookInLibrary,
		"%s looks like a library; once published, its hook would run, and fail, in every project that installs it",
		f.Path).Fix(`set "private": true if it is never published; else take the hook out and use --mode vendored`)
}
