package msbuild

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/xmlfile"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

const rootElement = "Project"

// A Project is what a project file and its imports declare. Conditions are not evaluated: what depends on one is
// possible, and never certain.
type Project struct {
	// IsSDK is false for the old style of project, which needs no restore unless it has References.
	IsSDK      bool
	References []Reference

	properties map[string][]Property // by name in lower case
	// central and updates have what <PackageVersion> and Update give each id, in lower case.
	central, updates map[string][]string
}

// A Property is one definition.
type Property struct {
	Value, File string
	certain     bool
}

// A Reference is a <PackageReference>.
type Reference struct {
	ID, File string
	// Certain is set if the project has it whatever is built.
	Certain bool
	version string
}

// A Reader reads projects, and parses each file that they share once.
type Reader struct {
	tree  *Tree
	files map[string]*xmlfile.File
}

// NewReader returns a reader for a tree's projects.
func NewReader(t *Tree) *Reader { return &Reader{tree: t, files: map[string]*xmlfile.File{}} }

// Read returns a project.
func (r *Reader) Read(name string) (*Project, error) {
	e := evaluation{Reader: r, main: name, seen: map[string]bool{}, Project: &Project{
		properties: map[string][]Property{}, central: map[string][]string{}, updates: map[string][]string{},
	}}
	nearest := func(base string) string { return r.tree.Nearest(path.Dir(name), base) }
	files := []string{nearest(PropsName), nearest("Directory.Packages.props"), name, nearest("Directory.Build.targets")}
	for _, file := range files {
		if err := e.include(file); err != nil {
			return nil, err
		}
	}
	root := r.files[name].Root
	e.IsSDK = root.Attr("Sdk") != "" || root.Get("Sdk") != nil || root.Get("Import").Attr("Sdk") != ""
	return e.Project, nil
}

type evaluation struct {
	*Reader
	*Project
	main string
	seen map[string]bool
}

func (e evaluation) include(name string) (err error) {
	if name == "" || e.seen[name] {
		return nil
	}
	e.seen[name] = true
	if e.files[name] == nil {
		e.files[name], err = xmlfile.Read(e.tree.fsys, name, rootElement)
		if err != nil {
			return err
		}
	}
	for _, element := range xmlfile.Find(e.files[name].Root, func(*xmledit.Element) bool { return true }) {
		switch {
		case isOurs(element) || isOurs(element.Parent):
		case element.Name == "Import":
			err = e.include(e.imported(name, element.Attr("Project")))
		case element.Parent.Name == "PropertyGroup":
			key := strings.ToLower(element.Name)
			e.properties[key] = append(e.properties[key], Property{element.Value(), name, isCertain(element)})
		case element.Parent.Name == "ItemGroup":
			e.addItem(name, element)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isCertain(element *xmledit.Element) bool {
	for ; element != nil; element = element.Parent {
		if element.Attr("Condition") != "" || element.Name == "Choose" || element.Name == "Target" {
			return false
		}
	}
	return true
}

// imported returns the file of the tree that an import names, or "".
func (e evaluation) imported(importer, target string) string {
	dir := path.Dir(importer)
	if strings.Contains(target, "FileAbove(") {
		base := cmp.Or(regexp.MustCompile(`[\w.]+\.(props|targets)`).FindString(target), path.Base(importer))
		if found := e.tree.Nearest(dir, base); found != importer {
			return found
		}
		return e.tree.Nearest(path.Dir(dir), base)
	}
	target = strings.TrimPrefix(target, "$(MSBuildThisFileDirectory)")
	name := path.Join(dir, slashed(target))
	if !fs.ValidPath(name) || strings.ContainsAny(name, "$*") {
		return ""
	}
	if info, err := fs.Stat(e.tree.fsys, name); err != nil || info.IsDir() {
		return ""
	}
	return name
}

func (e evaluation) addItem(file string, item *xmledit.Element) {
	metadata := func(name string) string { return cmp.Or(item.Attr(name), item.Get(name).Value()) }
	version := strings.TrimSpace(cmp.Or(metadata("VersionOverride"), metadata("Version")))
	for id := range strings.SplitSeq(cmp.Or(item.Attr("Include"), item.Attr("Update"), item.Attr("Remove")), ";") {
		id = strings.TrimSpace(id)
		key := strings.ToLower(id)
		switch {
		case id == "":
		case item.Name == "PackageVersion":
			e.central[key] = append(e.central[key], version)
		case item.Name != "PackageReference" && item.Name != "GlobalPackageReference":
		case item.Attr("Include") != "":
			certain := file == e.main && isCertain(item) && !strings.ContainsAny(id, "$@%")
			e.References = append(e.References, Reference{ID: id, File: file, Certain: certain, version: version})
		case item.Attr("Remove") != "":
			for i := range e.References {
				e.References[i].Certain = false
			}
		case version != "":
			e.updates[key] = append(e.updates[key], version)
		}
	}
}

// Definitions returns each place that gives a property a value.
func (p *Project) Definitions(name string) []Property {
	return slices.DeleteFunc(slices.Clone(p.properties[strings.ToLower(name)]),
		func(d Property) bool { return d.Value == "" })
}

// Value returns a property's value, or "" unless that is certain.
func (p *Project) Value(name string) string { return p.expand("$(" + name + ")") }

// expand returns "" unless each property in text has one certain value.
func (p *Project) expand(text string) string {
	// Properties may refer to each other in a circle.
	const maxSteps = 16
	for range maxSteps {
		before, rest, found := strings.Cut(text, "$(")
		if !found {
			return text
		}
		name, after, _ := strings.Cut(rest, ")")
		definitions := p.Definitions(name)
		if len(definitions) != 1 || !definitions[0].certain {
			return ""
		}
		text = before + definitions[0].Value + after
	}
	return ""
}

// Ranges returns those of which a reference has one, or none if that cannot be told.
func (p *Project) Ranges(r Reference) []release.Range {
	key := strings.ToLower(r.ID)
	written := p.central[key]
	if r.version != "" {
		written = []string{r.version}
	}
	return p.ranges(slices.Concat(written, p.updates[key]))
}

// TransitiveRanges is Ranges for a package that only others ask for, and whose version is managed centrally.
func (p *Project) TransitiveRanges(id string) []release.Range {
	if !strings.EqualFold(p.Value("CentralPackageTransitivePinningEnabled"), "true") {
		return nil
	}
	return p.ranges(p.central[strings.ToLower(id)])
}

func (p *Project) ranges(written []string) (all []release.Range) {
	for _, text := range written {
		text = p.expand(text)
		if text == "" || strings.ContainsAny(text, "@%") {
			return nil
		}
		all = append(all, release.Range(text))
	}
	return all
}
