package maven

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// pomFormat is a Maven build: its poms, and the graph that stands in for a lock.
type pomFormat struct{ graphPath string }

func (pomFormat) Flavor() string { return "maven" }

// A mavenBuild is what a project's files say.
type mavenBuild struct {
	fsys        ecosystems.FS
	poms        reactor
	fingerprint string
	graph       graph
	// versions has the graph's releases by artifact, and checksums the hosted files' digests by path.
	versions  map[string][]release
	checksums map[string]string
}

// load returns nil if the project has no pom.
func (f pomFormat) load(fsys ecosystems.FS) (*mavenBuild, error) {
	poms, err := readReactor(fsys)
	if poms == nil {
		return nil, err
	}
	fingerprint, err := poms.fingerprint(fsys)
	if err != nil {
		return nil, err
	}
	g := readGraph(fsys, f.graphPath, fingerprint)
	return &mavenBuild{
		fsys: fsys, poms: poms, fingerprint: fingerprint, graph: g,
		versions:  index.By(g.releases(), func(r release) string { return r.artifact }),
		checksums: trustedChecksums(fsys),
	}, nil
}

// unreadable returns an error that leaves the project's other ecosystems usable, or nil.
func unreadable(err error) *ecosystems.Problem {
	if problem, ok := errors.AsType[*diag.Error](err); ok && problem.Code == codes.LockUnread {
		return problem
	}
	return nil
}

func (f pomFormat) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	b, err := f.load(fsys)
	if problem := unreadable(err); problem != nil {
		return &ecosystems.Lock{Files: []string{rootPom}, Opaque: problem}, nil
	}
	if b == nil {
		return nil, err
	}
	lock := &ecosystems.Lock{Files: b.poms.paths(), Opaque: b.graph.unknown, Entries: b.pins()}
	pins := index.By(lock.Entries, func(e ecosystems.Entry) release { return releaseOf(e.Package) })
	for _, r := range b.graph.releases() {
		if len(pins[r]) > 0 {
			lock.Entries = append(lock.Entries, b.unpinnedUses(r)...)
		} else {
			lock.Entries = append(lock.Entries, ecosystems.Entry{Package: r.pkg(), File: rootPom, Key: r.String()})
		}
	}
	return lock, nil
}

// pins returns an entry for each suffixed version, and for each vendored repository that none uses.
func (b *mavenBuild) pins() (entries []ecosystems.Entry) {
	used := map[string]bool{}
	for _, p := range b.poms {
		for _, d := range p.index().declarations {
			r, digits := d.pinned()
			if digits == "" || r.check() != nil {
				continue
			}
			served := release{group: r.group, artifact: r.artifact, version: d.version()}
			e := ecosystems.Entry{Package: r.pkg(), File: p.path, Key: served.String()}
			if repo, found := p.repositoryOf(digits); found {
				used[repo.uuid] = true
				e = b.describe(e, repo)
			} else {
				e.Stale = p.path + " has no repository for " + d.version()
			}
			entries = append(entries, e)
		}
	}
	for _, p := range b.poms {
		for _, repo := range p.index().repositories {
			if repo.mode != ecosystems.Vendored || used[repo.uuid] {
				continue
			}
			if r, found := vendoredRelease(b.fsys, repo.uuid); found {
				e := b.describe(ecosystems.Entry{Package: r.pkg(), File: p.path, Key: repo.id()}, repo)
				e.Stale = p.path + " has its repository but not its version, so Maven takes the cached jar"
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// describe fills in where a pin leads.
func (b *mavenBuild) describe(e ecosystems.Entry, repo repository) ecosystems.Entry {
	r := releaseOf(e.Package)
	e.Origin = repo.mode
	e.UUID = repo.uuid
	if repo.mode == ecosystems.Vendored {
		e.Location = artifactPath(b.fsys, r, repo.uuid)
		e.Stale = b.damage(servedBy(e), repo)
		return e
	}
	e.Location = repo.url
	if digest := b.checksums[servedBy(e).path(".jar")]; digest != "" {
		e.Integrity = "sha256:" + digest
	}
	return e
}

// damage says why Maven would not get the artifact from a vendored repository, or returns "".
func (b *mavenBuild) damage(served release, repo repository) string {
	if repo.url != vendoredURL(repo.uuid) {
		return "the repository " + repo.id() + " has another address"
	}
	if config, _ := readOptional(b.fsys, mavenConfig); !strings.Contains(config, offlineKey) {
		return mavenConfig + " lacks " + offlineKey
	}
	r, _ := served.plain()
	for _, extension := range []string{".jar", ".pom"} {
		name := vendored(repo.uuid, served.path(extension))
		data, err := b.fsys.ReadFile(name)
		checksum, _ := b.fsys.ReadFile(name + ".sha1")
		if err != nil || string(checksum) != patch.SHA1(data) {
			return name + " or its checksum is missing or changed"
		}
		if extension != ".jar" {
			continue
		}
		if served != r.vendoredAs(repo.uuid, data) || !servesArtifact(b.fsys, r, repo.uuid, data) {
			return name + " is not the vendored jar"
		}
	}
	return ""
}

// vendoredRelease returns the release whose jar lies in a patch's directory.
func vendoredRelease(fsys fs.FS, uuid string) (r release, found bool) {
	dir := vendored(uuid, "")
	_ = fs.WalkDir(fsys, dir, func(name string, _ fs.DirEntry, _ error) error { // what is unreadable has none
		at := releaseAt(strings.TrimPrefix(path.Dir(name), dir+"/"))
		if at.check() != nil || path.Base(name) != at.file(".jar") {
			return nil
		}
		r, _ = at.plain()
		found = true
		return fs.SkipAll
	})
	return r, found
}

// unpinnedUses returns an entry for each module that still gets the published release.
func (b *mavenBuild) unpinnedUses(r release) (entries []ecosystems.Entry) {
	for _, p := range b.poms {
		if len(p.askingFor(r, b.graph)) > 0 || b.graph.uses(p.path, r) && !p.isPinnedTo(r) {
			entries = append(entries, ecosystems.Entry{Package: r.pkg(), File: p.path, Key: r.String()})
		}
	}
	return entries
}

// otherVersions returns, by module, the version that it gets of an artifact if that is not r's.
func (b *mavenBuild) otherVersions(r release) map[*pom]release {
	others := map[*pom]release{}
	for _, other := range b.versions[r.artifact] {
		if !other.isOtherVersionOf(r) {
			continue
		}
		for _, p := range b.poms {
			if b.graph.uses(p.path, other) {
				others[p] = other
			}
		}
	}
	return others
}

// heldBack returns a module's complaint that the pin of r takes another version from it, or nil.
func (b *mavenBuild) heldBack(r release) *ecosystems.Problem {
	others := b.otherVersions(r)
	for _, p := range b.poms {
		if other, has := others[p]; has && p.isPinnedTo(r) {
			return diag.New(codes.PinHoldsBack, "%s would get %s, but the pin gives it %s", p.path, other, r.version).
				Fix("give that module's dependency a version of its own")
		}
	}
	return nil
}
