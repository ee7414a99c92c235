package maven

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

const rootPom = "pom.xml"

// A pom is one module's file.
type pom struct {
	path, text string
	root       *element
	// parent is nil unless it is one of the project's own poms.
	parent *pom

	properties map[string]string
	// indexed is nil until index is called, which needs the parents.
	indexed *pomIndex
}

// A reactor is all the poms of a build, the root first.
type reactor []*pom

func readPom(fsys fs.FS, name string) (*pom, error) {
	text, err := splice.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	p := &pom{path: name}
	return p, p.set(text)
}

func (p *pom) set(text string) error {
	root, err := xmledit.Parse(text)
	if err == nil && (root.Name != "project" || root.Open == root.End) {
		err = errors.New("it has no <project>")
	}
	if err != nil {
		return diag.New(codes.LockUnread, "%s cannot be read: %w", p.path, err).Fix("mend it, and save it as UTF-8")
	}
	p.text = text
	p.root = root
	p.indexed = nil
	p.properties = map[string]string{}
	if list := root.Get("properties"); list != nil {
		for _, property := range list.Children {
			p.properties[property.Name] = property.Value()
		}
	}
	return nil
}

func (p *pom) edit(edits ...splice.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	text, err := splice.Apply(p.text, edits...)
	if err != nil {
		return err
	}
	return p.set(text)
}

// readReactor returns nil if the project has no pom. It includes the modules of every profile.
func readReactor(fsys fs.FS) (reactor, error) {
	if !exists(fsys, rootPom) {
		return nil, nil
	}
	root, err := readPom(fsys, rootPom)
	if err != nil {
		return nil, err
	}
	poms := reactor{root}
	for i := 0; i < len(poms); i++ {
		if err := poms.addModules(fsys, poms[i]); err != nil {
			return nil, err
		}
		poms.linkParent(fsys, poms[i])
	}
	return poms, nil
}

func (poms *reactor) addModules(fsys fs.FS, p *pom) error {
	for _, scope := range p.scopes() {
		listed := append(scope.Get("modules").All("module"), scope.Get("subprojects").All("subproject")...)
		for _, module := range listed {
			name := p.locate(fsys, p.expand(module.Value()))
			if scope != p.root && !exists(fsys, name) || poms.at(name) != nil {
				continue
			}
			const maxModules = 10_000 // links may lead in a circle
			if !patch.IsLocal(name) || !exists(fsys, name) || len(*poms) > maxModules {
				return diag.New(codes.LockUnread, "%s has the module %q, which is not in this project",
					p.path, module.Value()).Fix("run this in a directory whose pom has all modules below it")
			}
			child, err := readPom(fsys, name)
			if err != nil {
				return err
			}
			*poms = append(*poms, child)
		}
	}
	return nil
}

// linkParent finds a pom's parent among the project's files, as Maven does before it asks a repository.
func (poms *reactor) linkParent(fsys fs.FS, p *pom) {
	named := p.root.Get("parent")
	if named == nil {
		return
	}
	candidates := slices.Clone(*poms)
	relative := ".."
	if given := named.Get("relativePath"); given != nil {
		relative = given.Value()
	}
	if name := p.locate(fsys, relative); patch.IsLocal(name) && poms.at(name) == nil {
		if near, err := readPom(fsys, name); err == nil {
			candidates = append(candidates, near)
		}
	}
	for _, other := range candidates {
		if other.isNamedBy(named) && !slices.Contains(other.chain(), p) {
			p.parent = other
			if poms.at(other.path) == nil {
				*poms = append(*poms, other)
			}
			return
		}
	}
}

func (p *pom) isNamedBy(parent *element) bool {
	for _, field := range []string{"groupId", "artifactId", "version"} {
		named := parent.Get(field).Value()
		if named != p.own(field) && p.expand(named) != p.expand(p.own(field)) {
			return false
		}
	}
	return true
}

// locate returns the pom at a path from this one, which may be a directory.
func (p *pom) locate(fsys fs.FS, relative string) string {
	name := path.Join(path.Dir(p.path), strings.ReplaceAll(relative, `\`, "/"))
	if info, err := fs.Stat(fsys, name); err == nil && !info.IsDir() {
		return name
	}
	return path.Join(name, rootPom)
}

func (poms reactor) at(name string) *pom {
	if i := slices.IndexFunc(poms, func(p *pom) bool { return p.path == name }); i >= 0 {
		return poms[i]
	}
	return nil
}

func (poms reactor) paths() (names []string) {
	for _, p := range poms {
		names = append(names, p.path)
	}
	return names
}

// chain returns a pom and its ancestors in the project, the nearest first.
func (p *pom) chain() (all []*pom) {
	for ; p != nil; p = p.parent {
		all = append(all, p)
	}
	return all
}

// scopes returns the project's element and those of its profiles.
func (p *pom) scopes() []*element {
	return append([]*element{p.root}, p.root.Get("profiles").All("profile")...)
}

// own returns a coordinate of the module as it is written.
func (p *pom) own(field string) string {
	return cmp.Or(p.root.Get(field).Value(), p.root.Get("parent", field).Value())
}

func (p *pom) coordinates() release {
	return release{
		group: p.expand(p.own("groupId")), artifact: p.expand(p.own("artifactId")), version: p.expand(p.own("version")),
	}
}

// expand fills in the properties that the project's poms give this module.
func (p *pom) expand(text string) string {
	return expand(text, func(name string) (string, bool) {
		if field, ok := strings.CutPrefix(name, "project."); ok && p.own(field) != "" {
			return p.own(field), true
		}
		for _, ancestor := range p.chain() {
			if value, has := ancestor.properties[name]; has {
				return value, true
			}
		}
		return "", false
	})
}

// unpinned returns a copy of the poms with every pin taken out.
func (poms reactor) unpinned() (copies reactor, _ error) {
	for _, p := range poms {
		again := &pom{path: p.path, text: p.text, root: p.root, properties: p.properties}
		if err := again.strip(everyPin()); err != nil {
			return nil, err
		}
		copies = append(copies, again)
	}
	return copies, nil
}

// fingerprint digests what decides the graph, and stays the same as pins come and go.
func (poms reactor) fingerprint(fsys fs.FS) (string, error) {
	unpinned, err := poms.unpinned()
	if err != nil {
		return "", err
	}
	config, err := readOptional(fsys, mavenConfig)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for word := range strings.FieldsSeq(normalized(config)) {
		if !strings.HasPrefix(word, "-Daether.") && !strings.HasPrefix(word, configMark) {
			out.WriteString(word + "\n")
		}
	}
	parts := []string{
		"parent", "modules", "subprojects", "properties", "dependencyManagement", "dependencies", "profiles",
	}
	for _, p := range unpinned {
		out.WriteString("\n" + p.path + "\n")
		for _, name := range parts {
			outline(p.root.Get(name), &out)
		}
	}
	return patch.SHA256([]byte(out.String())), nil
}
