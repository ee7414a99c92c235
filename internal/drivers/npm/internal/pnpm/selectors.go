package pnpm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
)

// A selector is the key of an override: [PARENT[@RANGE]>]NAME[@RANGE].
type selector struct {
	key, value         string
	parent, name, spec string // parent is a name alone
}

func parseSelector(key, value string) selector {
	s, target := selector{key: key, value: value}, key
	for i := 1; i < len(key); i++ {
		// After these characters, > is part of a range.
		if key[i] == '>' && !strings.Contains(" |@", key[i-1:i]) {
			s.parent, _ = lockkit.Split(key[:i])
			target = key[i+1:]
			break
		}
	}
	s.name, s.spec = lockkit.Split(target)
	return s
}

// selectorsByName returns the overrides of all three files.
func (l *lock) selectorsByName(s *settings) map[string][]selector {
	table := s.manifestOverrides()
	maps.Copy(table, overridesOf(s.workspace))
	maps.Copy(table, overridesOf(l.document))
	byName := map[string][]selector{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		parsed := parseSelector(key, table[key])
		byName[parsed.name] = append(byName[parsed.name], parsed)
	}
	return byName
}

// A chooser finds the selectors that send the uses of a release to its archive.
//
// One NAME@VERSION usually does. But pnpm applies that to every range that has
// the version, so it would also take back a dependent that has moved on to a
// newer one. Where the lock shows that risk, or the user has an override for the
// name, each dependent gets a PARENT>NAME of its own.
type chooser struct {
	*lock
	major     int // of the pnpm that package.json names, or 0
	projects  *projects
	selectors map[string][]selector
	uses      map[string][]ref // by the id that they lead to
	direct    map[string][]ref // the projects' dependencies, by name
	byID      map[string]*pkg
	byName    map[string][]*pkg
}

func (l *lock) newChooser(fsys ecosystems.FS, s *settings, all renames) *chooser {
	c := &chooser{
		lock: l, major: s.major(), projects: l.readProjects(fsys, s), selectors: l.selectorsByName(s),
		uses: map[string][]ref{}, direct: map[string][]ref{}, byID: map[string]*pkg{}, byName: map[string][]*pkg{},
	}
	for i := range l.packages {
		p := &l.packages[i]
		c.byID[p.id] = p
		c.byName[p.Package.Name] = append(c.byName[p.Package.Name], p)
	}
	for r := range l.refs() {
		if to, _, ok := l.follow(all, r); ok {
			c.uses[to.id] = append(c.uses[to.id], r)
		}
		if r.importer != "" {
			c.direct[r.name] = append(c.direct[r.name], r)
		}
	}
	return c
}

// choose returns the selectors for one package, or why there are none.
func (c *chooser) choose(p *pkg, pin *ecosystems.Pin) (keys []string, _ *ecosystems.Problem) {
	name := p.Package.Name
	exact := lockkit.ReleaseOf(p.Package).String()
	for _, s := range c.allFor(p) {
		if artifactIn(s.value) == pin.Location || holdsAt(s, p.Package) {
			keys = append(keys, s.key)
		}
	}
	if p.renamed && len(keys) > 0 {
		return keys, nil
	}
	takenOver := slices.Contains(keys, name)
	general := takenOver || slices.Contains(keys, exact) || c.generalIsExact(p)
	if general && !takenOver {
		keys = append(keys, exact)
	}
	for _, r := range c.needingOverride(p) {
		if problem := c.conflict(r, p); problem != nil {
			return nil, problem
		}
		switch {
		case r.name == name && takenOver:
		case r.importer != "":
			own, problem := c.forProject(r, p, general)
			if problem != nil {
				return nil, problem
			}
			keys = append(keys, own...)
		case r.name != name || !general:
			keys = append(keys, c.parentOf(r)+">"+r.name)
		}
	}
	if len(keys) == 0 { // nothing depends on it
		keys = []string{exact}
	}
	return keys, c.peerInTheWay(keys, p)
}

// allFor returns the selectors for a package's name and for its aliases.
func (c *chooser) allFor(p *pkg) []selector {
	names := map[string]bool{p.Package.Name: true}
	for _, r := range c.uses[p.id] {
		names[r.name] = true
	}
	var all []selector
	for _, name := range slices.Sorted(maps.Keys(names)) {
		all = append(all, c.selectors[name]...)
	}
	return all
}

// holdsAt reports whether the user's override holds a name at this very version.
// A pin takes such an override over.
func holdsAt(s selector, pkg ecosystems.Package) bool {
	version := lockkit.Canonical(pkg).Version
	return s.parent == "" && s.name == pkg.Name && s.value == version && (s.spec == "" || s.spec == version)
}

// generalIsExact reports whether NAME@VERSION would match this release's uses alone.
func (c *chooser) generalIsExact(p *pkg) bool {
	newer := func(other *pkg) bool {
		return !lockkit.Same(other.Package, p.Package) && lockkit.Newer(other.Package, p.Package)
	}
	exact := []string{lockkit.ReleaseOf(p.Package).String()}
	return !slices.ContainsFunc(c.byName[p.Package.Name], newer) && c.usersOverride(p) == "" &&
		c.captured(p) == nil && c.peerInTheWay(exact, p) == nil
}

// usersOverride returns the key of an override of the user's for the name, or "".
func (c *chooser) usersOverride(p *pkg) string {
	for _, s := range c.selectors[p.Package.Name] {
		if artifactIn(s.value) == "" && !holdsAt(s, p.Package) {
			return s.key
		}
	}
	return ""
}

// captured finds a project that NAME@VERSION would match, and that gets another
// version or a workspace member.
func (c *chooser) captured(p *pkg) *ecosystems.Problem {
	for _, r := range c.direct[p.Package.Name] {
		locked, _ := c.cutSuffix(r.version.str())
		if other := c.byID[r.name+"@"+locked]; other != nil {
			if lockkit.Same(other.Package, p.Package) {
				continue
			}
			locked = other.Package.Version
		}
		if spec := c.projects.resolved(r); lockkit.Admits(spec, p.Package) {
			return diag.New(codes.VendorLockEntryUnsupported,
				"%s gets %s for %s@%s, and an override would give it %s instead",
				path.Join(r.importer, manifestName), locked, r.name, spec, p.Package.Version)
		}
	}
	return nil
}

// needingOverride leaves out the packages that have p as a peer, since they get
// what their dependents have. If there is no other use, pnpm installed it for them.
func (c *chooser) needingOverride(p *pkg) []ref {
	uses := slices.DeleteFunc(slices.Clone(c.uses[p.id]), func(r ref) bool {
		id, _ := c.cutSuffix(r.owner.key)
		return r.importer == "" && c.byID[id] != nil && c.byID[id].node.get("peerDependencies").get(r.name) != nil
	})
	if len(uses) == 0 {
		return c.uses[p.id]
	}
	return uses
}

// conflict refuses a use for which the user has an override of that very parent.
// It is not defined which of two such overrides pnpm follows.
func (c *chooser) conflict(r ref, p *pkg) *ecosystems.Problem {
	for _, s := range c.selectors[r.name] {
		if s.parent == "" || artifactIn(s.value) != "" {
			continue
		}
		if parent, _ := lockkit.Split(c.parentOf(r)); parent == s.parent {
			return overrideConflict(s.key, p)
		}
	}
	return nil
}

func overrideConflict(key string, p *pkg) *ecosystems.Problem {
	return diag.New(codes.VendorOverrideConflict, "your override %q decides where %s comes from", key, p.Package.Name).
		Fix("change it to %q: %q, or use --mode hosted", p.Package.Name, p.Package.Version)
}

// forProject returns the selectors for one project's dependency, beside the
// general one if there is that.
func (c *chooser) forProject(r ref, p *pkg, general bool) ([]string, *ecosystems.Problem) {
	spec := c.projects.written(r)
	if c.major >= rewrittenPNPM {
		spec = c.projects.resolved(r)
	}
	byRange := r.name == p.Package.Name && lockkit.Admits(spec, p.Package)
	switch parent := c.parentOf(r); {
	case byRange && general:
		return nil, nil
	case parent == "":
		return c.forNameless(r, p, byRange)
	case byRange:
		return []string{parent + ">" + lockkit.ReleaseOf(p.Package).String()}, nil
	default:
		// No selector can spell a catalog, a tag or an alias for every pnpm, so
		// this one matches whatever the project asks for. Examine watches that.
		return []string{parent + ">" + r.name}, nil
	}
}

// rewrittenPNPM is the first major version that always matches a selector with a
// catalog's range, cannot read NAME@catalog:, and leaves peer ranges alone.
const rewrittenPNPM = 12

// forNameless has only selectors without a parent to choose from. The bare name
// is not among them, since it would hold back every other dependent unseen.
func (c *chooser) forNameless(r ref, p *pkg, byRange bool) ([]string, *ecosystems.Problem) {
	const remedy = `give %s a "name", or use --mode hosted`
	manifest, spec := path.Join(r.importer, manifestName), c.projects.written(r)
	keys := []string{lockkit.ReleaseOf(p.Package).String()}
	inCatalog := r.name == p.Package.Name && lockkit.Admits(c.projects.resolved(r), p.Package)
	switch {
	case byRange:
	case inCatalog && c.major > 0:
		// pnpm 9 and 10 match this one. Somewhere in pnpm 11, the other takes over.
		keys = append(keys, r.name+"@"+spec)
	default:
		return nil, diag.New(codes.VendorLockEntryUnsupported,
			"%s asks for %s as %s, which only an override for that project can match, and it has no name",
			manifest, p.Package, spec).Fix(remedy, manifest)
	}
	if key := c.usersOverride(p); key != "" {
		return nil, overrideConflict(key, p)
	}
	if problem := c.captured(p); problem != nil {
		return nil, problem.Fix(remedy, manifest)
	}
	return keys, nil
}

// peerInTheWay refuses selectors that would match a project's peer range. pnpm 9
// rewrites that range, 10 and 11 turn it into a dependency, and only later
// releases leave it alone.
func (c *chooser) peerInTheWay(keys []string, p *pkg) *ecosystems.Problem {
	if c.major >= rewrittenPNPM {
		return nil
	}
	for _, key := range keys {
		s := parseSelector(key, "")
		for _, peer := range c.projects.peers[s.name] {
			matches := s.spec == "" || lockkit.Admits(c.projects.catalogs.Resolve(s.name, peer.spec), p.Package)
			if matches && (s.parent == "" || s.parent == c.projects.names[peer.dir]) {
				return diag.New(codes.VendorLockEntryUnsupported,
					"%s has %s as a peer dependency, which each release of pnpm overrides in another way",
					path.Join(peer.dir, manifestName), s.name).Fix("use --mode hosted")
			}
		}
	}
	return nil
}

// parentOf returns the dependent as a selector spells it, or "" for a project with no name.
func (c *chooser) parentOf(r ref) string {
	if r.importer != "" {
		return c.projects.names[r.importer]
	}
	id, _ := c.cutSuffix(r.owner.key)
	name, version := c.splitID(id)
	if owner := c.byID[id]; owner != nil {
		name = cmp.Or(owner.Package.Name, name)
		version = lockkit.Canonical(owner.Package).Version
	}
	if !isVersion(version) {
		return name
	}
	return name + "@" + version
}
