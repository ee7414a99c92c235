package hook

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const (
	// exact stands for the hook where another table gives its path.
	exact = name + "==" + version
	// madeQuote spells the hook apart, so that removing it also removes the list that we made.
	madeQuote = "'"
)

type projectFile struct {
	*tomledit.Doc
	manager string
}

func (d projectFile) text() (string, error) { return d.Text, d.Err }

// find returns the hook among the standard dependencies, or among Poetry's.
func (d projectFile) find() (*tomledit.Node, form) {
	for _, item := range d.Get("project", "dependencies").Items() {
		if found := formOf(item.Str()); found != none {
			return item, found
		}
	}
	for _, item := range d.Get("tool", "poetry", "dependencies").Items() {
		if found := formOf(item.Key + item.Get("extras").Raw() + " " + item.Str("path")); found != none {
			return item, found
		}
	}
	return nil, none
}

func (d projectFile) hook() form {
	_, found := d.find()
	return found
}

// source returns where the manager is told the hook's path, if not in the requirement.
func (d projectFile) source() []string {
	switch d.manager {
	case "uv":
		return []string{"tool", "uv", "sources", name}
	case "poetry":
		return []string{"tool", "poetry", "dependencies", name}
	}
	return nil
}

func (d projectFile) requirement() string {
	switch d.manager {
	case "uv", "poetry":
		return exact
	case "pdm":
		return name + " @ file:///${PROJECT_ROOT}/" + wheelPath
	case "hatch":
		return name + " @ {root:uri}/" + wheelPath
	}
	return name + " @ file:" + wheelPath
}

func (d projectFile) add() error {
	list := d.Get("project", "dependencies")
	dynamic := slices.ContainsFunc(d.Get("project", "dynamic").Items(), func(n *tomledit.Node) bool {
		return n.Str() == "dependencies"
	})
	inPoetrysTable := d.Get("tool", "poetry", "dependencies") != nil || d.Get("project") == nil
	switch {
	case list != nil && list.Kind != tomledit.Array:
		return diag.New(codes.HookUnsupported, "project.dependencies in %s is not a list", pyproject).Fix("mend it")
	case list != nil:
		// As the last, it would take over a comment.
		d.InsertAt(tomledit.Quote(d.requirement()), 0, "project", "dependencies")
	case d.manager == "poetry" && inPoetrysTable:
	case dynamic || d.Get("project") == nil:
		return diag.New(codes.HookUnsupported, "%s does not list the project's dependencies", pyproject).
			Fix("run `socket-patch apply` after each install")
	default:
		d.Set("["+madeQuote+d.requirement()+madeQuote+"]", "project", "dependencies")
	}
	if source := d.source(); source != nil {
		// This is spelled apart too, if its table was there and empty.
		value := "{ path = " + tomledit.Quote(wheelPath) + " }"
		if d.Get(source[:len(source)-1]...) != nil && len(d.Get(source[:len(source)-1]...).Items()) == 0 {
			value = "{ path = " + madeQuote + wheelPath + madeQuote + " }"
		}
		d.Set(value, source...)
	}
	return nil
}

func (d projectFile) remove() {
	for _, table := range [][]string{{"tool", "uv", "sources"}, {"tool", "poetry", "dependencies"}} {
		if n := d.Get(table...).Get(name); n != nil {
			d.Delete(n.Path()...)
			if !strings.Contains(n.Raw(), madeQuote) {
				d.Prune(table...)
			}
		}
	}
	item, found := d.find()
	if item == nil {
		return
	}
	path := item.Path()
	d.Delete(path...)
	if found != reference && (strings.HasPrefix(item.Raw(), madeQuote) || item.Key == driver.HookPackage) {
		d.Prune(path[:len(path)-1]...)
	}
}

// isPublished reports whether the project looks like a library for an index.
func (d projectFile) isPublished() bool {
	private := slices.ContainsFunc(d.Get("project", "classifiers").Items(), func(n *tomledit.Node) bool {
		return strings.HasPrefix(n.Str(), "Private ::")
	})
	off := []string{
		d.Str("tool", "uv", "package"), d.Str("tool", "poetry", "package-mode"), d.Str("tool", "pdm", "distribution"),
	}
	return d.Get("build-system") != nil && !private && !slices.Contains(off, "false")
}
