package hook

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
)

// Plan implements driver.Hooks.
func (d Dependency) Plan(fsys fs.FS, r driver.HookRequest) driver.HookPlan {
	p := plan{fsys: fsys, goal: r.Goal, manager: managerOf(fsys)}
	files := slices.DeleteFunc([]string{pyproject, requirements}, func(file string) bool { return !exists(fsys, file) })
	if len(files) == 0 {
		return p.HookPlan
	}
	p.Managers = map[string]string{"pythonPackageManager": p.manager}
	if p.manager == "pip" {
		slices.Reverse(files)
	}
	for i, file := range files {
		// The first is where a hook belongs, but one may be found in either.
		if i == 0 || r.Goal != driver.AddHook && hookIn(fsys, file) != none {
			f := driver.HookFile{Kind: "pth", Path: file}
			f.Err = p.planFile(&f)
			p.Files = append(p.Files, f)
		}
	}
	failed := slices.ContainsFunc(p.Files, func(f driver.HookFile) bool { return f.Err != nil })
	if p.needsWheel || r.Goal == driver.RemoveHook && !failed && exists(fsys, wheelPath) {
		p.Support = supportFiles(fsys, p.needsWheel)
	}
	p.NeedsManifest = p.needsWheel
	if p.needsWheel && p.Files[0].Changes() {
		p.Warnings = append(p.Warnings, dockerfile.LeavesBehind(fsys, d.Docker)...)
	}
	return p.HookPlan
}

type plan struct {
	driver.HookPlan
	fsys       fs.FS
	goal       driver.HookGoal
	manager    string
	needsWheel bool
}

func (p *plan) warn(w *diag.Error) { p.Warnings = append(p.Warnings, w) }

func (p *plan) planFile(f *driver.HookFile) error {
	list, err := readList(p.fsys, f.Path)
	if err != nil {
		return err
	}
	f.Old, err = list.text()
	if err != nil {
		return err
	}
	switch found := list.hook(); {
	case p.goal == driver.RemoveHook, p.goal == driver.ReplaceHook && found != inProject:
		list.remove()
	case found == reference:
		p.warn(diag.New(codes.HookRunsReferenceClient, "the hook in %s is the reference client's", f.Path).
			Fix("switch to this program with `socket-patch setup --replace`"))
	case found == fromIndex:
		p.warn(diag.New(codes.HookDependencyBare, "the hook in %s is a bare name, which anyone could publish", f.Path).
			Fix("take it from the project itself with `socket-patch setup --replace`"))
	}
	if p.goal != driver.RemoveHook && list.hook() == none {
		if err := list.add(); err != nil {
			return err
		}
	}
	p.needsWheel = p.needsWheel || list.hook() == inProject
	f.New, err = list.text()
	if project, ok := list.(projectFile); ok && err == nil {
		p.advise(project, f.Changes())
	}
	return err
}

func (p *plan) advise(project projectFile, changes bool) {
	// The package manager would write its lock outside the transaction.
	locked, hasLock := lockHasHook(p.fsys, p.manager)
	if hasLock && (changes || p.goal != driver.RemoveHook && !locked) {
		p.warn(diag.New(codes.HookLockStale, "%s.lock does not follow the hook in %s yet", p.manager, pyproject).
			Fix("run `%s lock`", p.manager))
	}
	if !changes || p.goal == driver.RemoveHook {
		return
	}
	if project.isPublished() {
		p.warn(diag.New(codes.HookInLibrary,
			"if this library is published, it will require a hook that its users cannot install").
			Fix("hook only applications; here, run `socket-patch setup --remove` and use --mode vendored"))
	}
	direct := project.Str("tool", "hatch", "metadata", "allow-direct-references") == "true"
	if project.source() == nil && !direct && strings.HasPrefix(project.Str("build-system", "build-backend"), "hatch") {
		p.warn(diag.New(codes.HookUnsupported, "Hatchling refuses a dependency on a path").
			Fix("set allow-direct-references = true under [tool.hatch.metadata]"))
	}
}
