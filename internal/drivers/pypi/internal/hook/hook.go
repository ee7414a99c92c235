// Package hook plans the dependency that patches a Python environment again after each install.
package hook

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const (
	requirements = "requirements.txt"
	pyproject    = "pyproject.toml"
	pythonHook   = driver.HookPackage + "[hook]"
	// madeList is spelled apart, so that removing it also removes the list that we made.
	madeList = "'" + pythonHook + "'"
)

// hookRequirement matches either client's hook. Its group is set for ours.
var hookRequirement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^socket[-_.]patch([-_.]go)?(?:\s*\[[^\]]*\bhook\b|[-_.]hook(?:$|[^\w.-]))`)
})

// A client is whose hook a requirement is.
type client int

const (
	nobody client = iota
	ours
	reference
)

func clientOf(requirement string) client {
	switch match := hookRequirement().FindStringSubmatch(strings.TrimSpace(requirement)); {
	case match == nil:
		return nobody
	case match[1] != "":
		return ours
	}
	return reference
}

// A dependencyList is a file that can hold the hook.
type dependencyList interface {
	hook() client
	add() error
	remove()
	text() (string, error)
}

func readList(fsys fs.FS, name string) (dependencyList, error) {
	if name == pyproject {
		doc, err := tomledit.Read(fsys, name)
		return projectFile{doc}, err
	}
	text, err := splice.Read(fsys, name)
	return &requirementsFile{text}, err
}

func hasPythonHook(fsys fs.FS, name string) bool {
	list, err := readList(fsys, name)
	return err == nil && list.hook() != nobody
}

func pythonManager(fsys fs.FS) string {
	doc, err := tomledit.Read(fsys, pyproject)
	for _, tool := range []string{"uv", "poetry", "pdm"} {
		if exists(fsys, tool+".lock") {
			return tool
		}
	}
	for _, tool := range []string{"poetry", "uv", "pdm", "hatch"} {
		if err == nil && doc.Get("tool", tool) != nil {
			return tool
		}
	}
	return "pip"
}

// Dependency implements driver.Hooks.
type Dependency struct{}

// Check implements driver.Hooks.
func (Dependency) Check(p ecosystems.Project) (named bool, broken *ecosystems.Problem) {
	return hasPythonHook(p.Disk, requirements) || hasPythonHook(p.Disk, pyproject), nil
}

// Running is never true: this hook names the project that it is for.
func (Dependency) Running(func(string) string) bool { return false }

// Plan implements driver.Hooks.
func (Dependency) Plan(fsys fs.FS, r driver.HookRequest) driver.HookPlan {
	p := plan{manager: pythonManager(fsys)}
	p.addProject(fsys, r.Goal)
	return p.HookPlan
}

type plan struct {
	driver.HookPlan
	manager string
}

func (p *plan) addProject(fsys fs.FS, goal driver.HookGoal) {
	names := slices.DeleteFunc([]string{pyproject, requirements}, func(name string) bool { return !exists(fsys, name) })
	if len(names) == 0 {
		return
	}
	p.Managers = map[string]string{"pythonPackageManager": p.manager}
	if p.manager == "pip" {
		slices.Reverse(names)
	}
	for i, name := range names {
		// The first is where a hook belongs, but one may be found in either.
		if i == 0 || goal != driver.AddHook && hasPythonHook(fsys, name) {
			f := driver.HookFile{Kind: "pth", Path: name}
			f.Err = p.planDependency(fsys, &f, goal)
			p.Files = append(p.Files, f)
		}
	}
}

func (p *plan) planDependency(fsys fs.FS, f *driver.HookFile, goal driver.HookGoal) error {
	list, err := readList(fsys, f.Path)
	if err != nil {
		return err
	}
	if f.Old, err = list.text(); err != nil {
		return err
	}
	switch found := list.hook(); {
	case goal == driver.RemoveHook, goal == driver.ReplaceHook && found == reference:
		list.remove()
	case found == reference:
		p.Warnings = append(p.Warnings, diag.New(codes.HookRunsReferenceClient, "the hook in %s is the reference client's", f.Path).
			Fix("switch to this program with `socket-patch setup --replace`"))
	}
	if goal != driver.RemoveHook && list.hook() == nobody {
		if err := list.add(); err != nil {
			return err
		}
	}
	if f.New, err = list.text(); err != nil || f.Path != pyproject {
		return err
	}
	// The package manager would write its lock outside the transaction.
	lock := p.manager + ".lock"
	if locked, err := splice.Read(fsys, lock); err == nil && (f.Changes() || goal != driver.RemoveHook && !strings.Contains(locked, `"socket-patch`)) {
		p.Warnings = append(p.Warnings, diag.New(codes.HookLockStale, "%s does not follow the hook in %s yet", lock, pyproject).Fix("run `%s lock`", p.manager))
	}
	return nil
}

type requirementsFile struct{ content string }

func (r *requirementsFile) text() (string, error) { return r.content, nil }

func (r *requirementsFile) hookLine() string {
	for line := range strings.Lines(strings.TrimPrefix(r.content, splice.BOM)) {
		if clientOf(line) != nobody {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}

func (r *requirementsFile) hook() client { return clientOf(r.hookLine()) }

func (r *requirementsFile) add() error {
	switch {
	case strings.Contains(r.content, "\x00"):
		return diag.New("", "%s is not UTF-8", requirements).Fix("save it as UTF-8")
	case strings.Contains(r.content, "--hash") || strings.Contains(r.content, "--require-hashes"):
		return diag.New("", "%s has hashes, so pip would refuse a hook without one", requirements).
			Fix("add %s to the file that it is compiled from", pythonHook)
	case strings.HasSuffix(strings.TrimRight(r.content, "\r\n"), `\`):
		return diag.New("", "the last line of %s is unfinished", requirements).Fix("take out its backslash")
	}
	r.content = splice.AppendLine(r.content, pythonHook)
	return nil
}

func (r *requirementsFile) remove() {
	body, marked := strings.CutPrefix(r.content, splice.BOM)
	hook, continued := r.hookLine(), false
	for line := range strings.Lines(body) {
		if line = strings.TrimRight(line, "\r\n"); continued || hook != "" && line == hook {
			body, continued = splice.RemoveLine(body, line), strings.HasSuffix(line, `\`)
		}
	}
	if r.content = body; marked {
		r.content = splice.BOM + body
	}
}

type projectFile struct{ *tomledit.Doc }

func (d projectFile) text() (string, error) { return d.Text, d.Err }

// find returns the hook among the standard dependencies, or among Poetry's.
func (d projectFile) find() (*tomledit.Node, client) {
	for _, item := range d.Get("project", "dependencies").Items() {
		if found := clientOf(item.Str()); found != nobody {
			return item, found
		}
	}
	for _, item := range d.Get("tool", "poetry", "dependencies").Items() {
		if found := clientOf(item.Key + item.Get("extras").Raw()); found != nobody {
			return item, found
		}
	}
	return nil, nobody
}

func (d projectFile) hook() client {
	_, found := d.find()
	return found
}

func (d projectFile) add() error {
	list := d.Get("project", "dependencies")
	dynamic := slices.ContainsFunc(d.Get("project", "dynamic").Items(), func(n *tomledit.Node) bool { return n.Str() == "dependencies" })
	switch poetry := d.Get("tool", "poetry", "dependencies"); {
	case list != nil && list.Kind != tomledit.Array:
		return diag.New("", "project.dependencies in %s is not a list", pyproject).Fix("mend it")
	case list != nil:
		d.InsertAt(tomledit.Quote(pythonHook), 0, "project", "dependencies") // as the last, it would take over a comment
	case poetry.Get(driver.HookPackage) != nil:
		return diag.New("", "%s depends on %s without its hook", pyproject, driver.HookPackage).Fix(`add extras = ["hook"] to that dependency`)
	case poetry != nil || d.Get("tool", "poetry") != nil && d.Get("project") == nil:
		d.Set(`{ version = "*", extras = ["hook"] }`, "tool", "poetry", "dependencies", driver.HookPackage)
	case dynamic || d.Get("project") == nil:
		return diag.New("", "%s does not list the project's dependencies", pyproject).Fix("add %s where they are listed", pythonHook)
	default:
		d.Set("["+madeList+"]", "project", "dependencies")
	}
	return nil
}

func (d projectFile) remove() {
	item, _ := d.find()
	if item == nil {
		return
	}
	name, made := item.Path(), item.Raw() == madeList || item.Key == driver.HookPackage
	if d.Delete(name...); made {
		d.Prune(name[:len(name)-1]...)
	}
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}
