package pnpm

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// selectors returns each package's main override, or refuses the package.
func (l *lock) selectors(fsys fs.FS, s *settings, moving []*pkg, selected selection) []override {
	existing := s.manifestOverrides()
	maps.Copy(existing, overridesOf(s.workspace))
	maps.Copy(existing, overridesOf(l.document))
	direct := map[string][]ref{}
	for r := range l.importerRefs() {
		direct[r.name] = append(direct[r.name], r)
	}
	var overrides []override
	peers := l.projectPeers(fsys)
	for _, p := range moving {
		pin, name := selected[p.Package], p.Package.Name
		main, problem := mainSelector(pin, existing)
		if !p.renamed {
			problem = cmp.Or(problem, l.captured(fsys, pin, direct[name]), capturedPeer(pin, peers[name]))
		}
		if problem = cmp.Or(problem, s.inlineOverrides()); problem != nil {
			pin.Err = problem
		}
		for _, selector := range main {
			if o := (override{selector, pin}); !slices.Contains(overrides, o) {
				overrides = append(overrides, o)
			}
		}
	}
	return overrides
}

// mainSelector is NAME@VERSION, unless the user holds the name at this version:
// that override is taken over. Selectors of an earlier run come along.
func mainSelector(pin *ecosystems.Pin, existing map[string]string) ([]string, *ecosystems.Problem) {
	name, exact := pin.Package.Name, hostedKey(pin)
	var selectors []string
	for selector, value := range existing {
		switch target := targetOf(selector); {
		case artifactIn(value) == pin.Location, value == pin.Package.Version && (selector == name || selector == exact):
			selectors = append(selectors, selector)
		case artifactIn(value) == "" && (target == name || strings.HasPrefix(target, name+"@")):
			return nil, diag.New(codes.VendorOverrideConflict, "your override %q decides where %s comes from", selector, name).
				Fix("change it to %q: %q, or use --mode hosted", name, pin.Package.Version)
		}
	}
	if !slices.Contains(selectors, name) && !slices.Contains(selectors, exact) {
		selectors = append(selectors, exact)
	}
	slices.Sort(selectors)
	return selectors, nil
}

// targetOf drops the parent of PARENT>NAME. After these characters, > is part of a range.
func targetOf(selector string) string {
	for i := 1; i < len(selector); i++ {
		if selector[i] == '>' && !strings.Contains(" |@", selector[i-1:i]) {
			return selector[i+1:]
		}
	}
	return selector
}

func (s *settings) inlineOverrides() *ecosystems.Problem {
	if n := s.workspace.root.get("overrides"); n != nil && n.value != "" {
		return diag.New(codes.VendorOverrideConflict, "the overrides of %s are not a plain block", workspaceName).
			Fix("write them one to a line, or use --mode hosted")
	}
	return nil
}

// captured refuses a pin whose override would also match a project's
// dependency on another version, or on a workspace member of the same name.
func (l *lock) captured(fsys fs.FS, pin *ecosystems.Pin, direct []ref) *ecosystems.Problem {
	for _, r := range direct {
		locked, _ := l.cutSuffix(r.version.str())
		spec := r.specifier.str()
		if artifactIn(locked) != "" {
			locked, spec = l.root.get("packages").get(r.name+"@"+locked).get("version").str(), r.declared(fsys)
		}
		if catalog, ok := strings.CutPrefix(spec, "catalog:"); ok {
			spec = l.root.get("catalogs").get(cmp.Or(catalog, "default")).get(r.name).get("specifier").str()
		}
		if locked != pin.Package.Version && mayAdmit(spec, pin.Package.Version) {
			return diag.New(codes.VendorLockEntryUnsupported, "%s gets %s for %s@%s, and an override would give it %s instead",
				path.Join(r.importer, manifestName), locked, r.name, spec, pin.Package.Version).
				Fix("run `pnpm dedupe`, narrow that range, or use --mode hosted")
		}
	}
	return nil
}

// A peer is a range in the peerDependencies of one of the user's projects.
type peer struct{ manifest, spec string }

func (l *lock) projectPeers(fsys fs.FS) map[string][]peer {
	peers := map[string][]peer{}
	for importer := range l.root.get("importers").children() {
		manifest := manifestIn(fsys, importer.key)
		for name, spec := range jsonedit.Members(jsonedit.Get(manifest, "peerDependencies").Raw) {
			peers[name] = append(peers[name], peer{path.Join(importer.key, manifestName), spec.Str})
		}
	}
	return peers
}

// capturedPeer refuses a pin whose override would match a project's peer range.
// pnpm 9 rewrites that range, 10 and 11 turn it into a dependency, and 12 leaves
// it alone, so no lock would install with all of them.
func capturedPeer(pin *ecosystems.Pin, peers []peer) *ecosystems.Problem {
	for _, p := range peers {
		if mayAdmit(p.spec, pin.Package.Version) || strings.HasPrefix(p.spec, "catalog:") {
			return diag.New(codes.VendorLockEntryUnsupported, "%s has %s as a peer dependency, which each release of pnpm overrides in another way", p.manifest, pin.Package.Name).
				Fix("use --mode hosted")
		}
	}
	return nil
}

// isRange tells a range from a tag and from a protocol such as catalog: or npm:.
func isRange(spec string) bool {
	spec = strings.TrimPrefix(spec, "v")
	return spec == "" || spec == "x" || !strings.ContainsAny(spec, ":/") && strings.Contains("0123456789^~<>=*", spec[:1])
}

// mayAdmit is exact for a version and for ^ and ~, and says yes to other ranges.
func mayAdmit(spec, version string) bool {
	floor, v := "v"+strings.TrimLeft(spec, "^~="), "v"+version
	switch {
	case !semver.IsValid(floor):
		return isRange(spec)
	case semver.Compare(v, floor) < 0 || semver.Major(v) != semver.Major(floor):
		return false
	case !strings.Contains(floor, ".") || spec[0] == '^' && semver.Major(floor) != "v0":
		return true
	case spec[0] == '^' || spec[0] == '~' || strings.Count(floor, ".") == 1:
		return semver.MajorMinor(v) == semver.MajorMinor(floor)
	}
	return semver.Compare(v, floor) == 0
}

// parentSelectors returns a PARENT>NAME override for each dependency that the
// main one cannot match: an alias, a catalog entry or a tag.
func (l *lock) parentSelectors(fsys fs.FS, all renames, selected selection, have []override) []override {
	var overrides []override
	for r := range l.refs() {
		to, _, ok := l.follow(all, r)
		if !ok || to.id == to.to {
			continue
		}
		pin := selected[to.Package]
		if r.name == to.Package.Name && (isRange(r.specifier.str()) || slices.Contains(have, override{r.name, pin})) {
			continue
		}
		o := override{l.parentOf(fsys, r) + ">" + r.name, pin}
		if o.selector[0] == '>' {
			pin.Err = diag.New(codes.VendorLockEntryUnsupported, "%s asks for %s as %s, which only an override for that project can match, and it has no name",
				path.Join(r.importer, manifestName), pin.Package, r.specifier.str()).Fix("give it a name, or use --mode hosted")
		} else if !slices.Contains(overrides, o) && !slices.Contains(have, o) {
			overrides = append(overrides, o)
		}
	}
	return overrides
}

func (l *lock) parentOf(fsys fs.FS, r ref) string {
	if r.importer != "" {
		return jsonedit.Get(manifestIn(fsys, r.importer), "name").Str
	}
	id, _ := l.cutSuffix(r.owner.key)
	name, version := l.splitID(id)
	if !isVersion(version) {
		version = l.root.get("packages").get(id).get("version").str()
	}
	return strings.TrimSuffix(name+"@"+version, "@")
}
