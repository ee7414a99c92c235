package maven

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A declaration is a <dependency> on a main jar. Those of plugins are not the build's class path, and are left out.
type declaration struct {
	*element
	pom                *pom
	managed, inProfile bool
}

// A pomIndex holds what is looked up in a pom for each pin and each module.
type pomIndex struct {
	declarations []declaration
	// byArtifact has those whose artifact is written out, and byProperty the others.
	byArtifact   map[string][]declaration
	byProperty   []declaration
	repositories []repository
	// byDigits has the first repository for the digits that a uuid begins with.
	byDigits map[string]repository
}

func (p *pom) index() *pomIndex {
	if p.indexed != nil {
		return p.indexed
	}
	x := &pomIndex{
		declarations: p.findDeclarations(), byArtifact: map[string][]declaration{},
		repositories: p.findRepositories(), byDigits: map[string]repository{},
	}
	for _, d := range x.declarations {
		if artifact := d.Get("artifactId").Value(); strings.Contains(artifact, "${") {
			x.byProperty = append(x.byProperty, d)
		} else {
			x.byArtifact[artifact] = append(x.byArtifact[artifact], d)
		}
	}
	for _, repo := range slices.Backward(x.repositories) {
		x.byDigits[repo.uuid[:suffixDigits]] = repo
	}
	p.indexed = x
	return x
}

// mayName returns the pom's own declarations that may be of an artifact, in their order.
func (p *pom) mayName(artifact string) []declaration {
	found := slices.Concat(p.index().byArtifact[artifact], p.index().byProperty)
	slices.SortFunc(found, func(a, b declaration) int { return a.Start - b.Start })
	return found
}

func (p *pom) findDeclarations() (all []declaration) {
	for _, scope := range p.scopes() {
		for _, list := range []*element{scope.Get("dependencies"), scope.Get("dependencyManagement", "dependencies")} {
			for _, e := range list.All("dependency") {
				if e.Get("classifier").Value() == "" && isJar(p.expand(e.Get("type").Value())) {
					all = append(all, declaration{
						element: e, pom: p, managed: list.Parent != scope, inProfile: scope != p.root,
					})
				}
			}
		}
	}
	return all
}

func (d declaration) version() string { return d.Get("version").Value() }

// in returns what the declaration asks for in a module that has or inherits it.
func (d declaration) in(module *pom) release {
	return release{
		group:    module.expand(d.Get("groupId").Value()),
		artifact: module.expand(d.Get("artifactId").Value()),
		version:  module.expand(d.version()),
	}
}

// pinned returns the release that a declaration pins, and the digits of its patch. They are "" if it pins none.
func (d declaration) pinned() (_ release, digits string) {
	r := d.in(d.pom)
	r.version = d.version()
	return r.plain()
}

// declarationsOf returns those that a module has or inherits and that may
// name a release's artifact, the nearest first. An unknown property may be anything.
func (p *pom) declarationsOf(r release) (found []declaration) {
	fits := func(written, name string) bool {
		matched, _ := path.Match(expand(written, func(string) (string, bool) { return "*", true }), name)
		return matched
	}
	for _, ancestor := range p.chain() {
		for _, d := range ancestor.mayName(r.artifact) {
			if named := d.in(p); fits(named.group, r.group) && fits(named.artifact, r.artifact) {
				found = append(found, d)
			}
		}
	}
	return found
}

// deciding returns the declaration that gives a module its version of an artifact.
// One that is not managed wins, which is why a managed pin is not enough.
func (p *pom) deciding(r release) (declaration, bool) {
	all := p.declarationsOf(r)
	for _, managed := range []bool{false, true} {
		for _, d := range all {
			if d.managed != managed || d.inProfile {
				continue
			}
			if d.version() != "" {
				return d, true
			}
			break // it hides those of the parents
		}
	}
	return declaration{}, false
}

// isPinnedTo reports whether a module gets its version of an artifact from a pin of this release.
func (p *pom) isPinnedTo(r release) bool {
	d, found := p.deciding(r)
	if !found {
		return false
	}
	pinned, digits := d.pinned()
	return pinned == r && digits != ""
}

// askingFor returns the declarations that give a module the published release.
func (p *pom) askingFor(r release, g graph) (found []declaration) {
	deciding, _ := p.deciding(r)
	for _, d := range p.declarationsOf(r) {
		// A property may be set from outside, and a range is open: then the graph says what came of it.
		open := strings.ContainsAny(d.version(), "$[(") || d.version() == "LATEST" || d.version() == "RELEASE"
		counts := d.inProfile || d.element == deciding.element
		if d.in(p).version == r.version || open && counts && g.uses(p.path, r) {
			found = append(found, d)
		}
	}
	return found
}

// A repository is one of ours in a pom.
type repository struct {
	*element
	mode      ecosystems.Origin
	uuid, url string
}

const (
	hostedID   = "socket-patch-"
	vendoredID = hostedID + "vendor-"
)

func (r repository) id() string {
	if r.mode == ecosystems.Vendored {
		return vendoredID + r.uuid
	}
	return hostedID + r.uuid
}

// vendoredURL is the same from every module, as long as .mvn marks the root.
func vendoredURL(uuid string) string {
	return "file://${maven.multiModuleProjectDirectory}/" + vendored(uuid, "")
}

func (p *pom) findRepositories() (ours []repository) {
	for _, e := range p.root.Get("repositories").All("repository") {
		id := e.Get("id").Value()
		repo := repository{element: e, mode: ecosystems.Hosted, url: e.Get("url").Value()}
		if strings.HasPrefix(id, vendoredID) {
			repo.mode = ecosystems.Vendored
		}
		repo.uuid = strings.TrimPrefix(strings.TrimPrefix(id, vendoredID), hostedID)
		if repo.id() == id && patch.IsUUID(repo.uuid) {
			ours = append(ours, repo)
		}
	}
	return ours
}

// repositoryOf returns the one that a module has or inherits for the patch whose uuid begins with digits.
func (p *pom) repositoryOf(digits string) (repository, bool) {
	for _, ancestor := range p.chain() {
		if repo, has := ancestor.index().byDigits[digits]; has {
			return repo, true
		}
	}
	return repository{}, false
}
