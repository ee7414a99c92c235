package pypi

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// An ask is a requirement, with the file or the package that has it.
type ask struct {
	pep.Requirement
	by string
	// poetry is set if Specifier is in Poetry's notation.
	poetry bool
	// override is set if it replaces all other requirements for the package.
	override bool
}

func (a ask) allows(version string) bool {
	if a.poetry {
		return pep.AllowsPoetry(a.Specifier, version)
	}
	return pep.Allows(a.Specifier, version)
}

// projectAsks returns what a pyproject.toml asks for. One that does not parse
// asks for nothing: its tool refuses it aloud.
func projectAsks(fsys fs.FS, name string) (asks []ask) {
	doc, err := tomledit.Read(fsys, name)
	if err != nil {
		return nil
	}
	uv, poetry := doc.Get("tool", "uv"), doc.Get("tool", "poetry")
	lists := slices.Concat(
		[]*tomledit.Node{
			doc.Get("project", "dependencies"), uv.Get("dev-dependencies"), uv.Get("constraint-dependencies"),
		},
		doc.Get("project", "optional-dependencies").Items(), doc.Get("dependency-groups").Items(),
		doc.Get("tool", "pdm", "dev-dependencies").Items(),
	)
	for _, list := range lists {
		asks = append(asks, listAsks(list, ask{by: name})...)
	}
	tables := []*tomledit.Node{poetry.Get("dependencies"), poetry.Get("dev-dependencies")}
	for _, group := range poetry.Get("group").Items() {
		tables = append(tables, group.Get("dependencies"))
	}
	for _, table := range tables {
		asks = append(asks, tableAsks(table, ask{by: name, poetry: true})...)
	}
	return slices.Concat(asks,
		listAsks(uv.Get("override-dependencies"), ask{by: name, override: true}),
		tableAsks(doc.Get("tool", "pdm", "resolution", "overrides"), ask{by: name, override: true, poetry: true}),
	)
}

// pipfileAsks returns what a Pipfile asks for, in every category.
func pipfileAsks(fsys fs.FS) (asks []ask) {
	doc, err := tomledit.Read(fsys, "Pipfile")
	if err != nil {
		return nil
	}
	for _, category := range doc.Items() {
		if !slices.Contains([]string{"source", "requires", "scripts", "pipenv"}, category.Key) {
			asks = append(asks, tableAsks(category, ask{by: "Pipfile", poetry: true})...)
		}
	}
	return asks
}

// listAsks reads an array of requirements, each like model.
func listAsks(list *tomledit.Node, model ask) (asks []ask) {
	for _, item := range list.Items() {
		if r, ok := pep.ParseRequirement(item.Str()); ok {
			model.Requirement = r
			model.Name = pep.Name(r.Name)
			asks = append(asks, model)
		}
	}
	return asks
}

// tableAsks reads a table from names to versions, or to tables with a version.
func tableAsks(table *tomledit.Node, model ask) (asks []ask) {
	for _, item := range table.Items() {
		choices := []*tomledit.Node{item}
		if item.Kind == tomledit.Array {
			choices = item.Items()
		}
		var versions []string
		for _, choice := range choices {
			versions = append(versions, cmp.Or(choice.Str("version"), choice.Str(), "*"))
		}
		model.Requirement = pep.Requirement{
			Name: pep.Name(item.Key), Specifier: strings.Join(versions, " || "), Marker: item.Str("markers"),
		}
		if model.Name != "python" {
			asks = append(asks, model)
		}
	}
	return asks
}
