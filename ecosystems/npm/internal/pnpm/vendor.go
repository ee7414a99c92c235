package pnpm

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/jsonedit"
)

// vendor renames packages of a version 9 lock and adds their overrides.
func (l *lock) vendor(d *ecosystems.Draft, s *settings, moving []*pkg, selected selection) error {
	if len(moving) == 0 {
		return nil
	}
	all := renames{}
	for _, p := range moving {
		source := "file:" + selected[p.Package].Location
		all[p.id] = rename{p, p.Package.Name + "@" + source, source}
	}
	overrides := l.selectors(d, s, moving, selected)
	maps.DeleteFunc(all, func(_ string, to rename) bool { return selected[to.Package].Err != nil })
	overrides = append(overrides, l.parentSelectors(d, all, selected, overrides)...)
	if slices.ContainsFunc(moving, func(p *pkg) bool { return selected[p.Package].Err != nil }) {
		return nil // the caller plans again
	}
	if err := l.addOverrides(d.Ledger, s, overrides); err != nil {
		return err
	}
	l.renamePackages(d.Ledger, all, selected)
	l.renameSnapshots(d.Ledger, all, selected)
	l.renameRefs(d.Ledger, all, selected)
	return nil
}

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
	for _, p := range moving {
		pin := selected[p.Package]
		main, problem := mainSelector(pin, existing)
		if problem = cmp.Or(problem, s.inlineOverrides(), l.captured(fsys, pin, direct[pin.Package.Name])); problem != nil {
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
			return nil, diag.New("vendor_override_conflict", "your override %q decides where %s comes from", selector, name).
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
		return diag.New("vendor_override_conflict", "the overrides of %s are not a plain block", workspaceName).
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
			return diag.New("vendor_lock_entry_unsupported", "%s gets %s for %s@%s, and an override would give it %s instead",
				path.Join(r.importer, manifestName), locked, r.name, spec, pin.Package.Version).
				Fix("run `pnpm dedupe`, narrow that range, or use --mode hosted")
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
			pin.Err = diag.New("vendor_lock_entry_unsupported", "%s asks for %s as %s, which only an override for that project can match, and it has no name",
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

func (l *lock) renamePackages(ledger *ecosystems.Ledger, all renames, selected selection) {
	for i := range l.packages {
		to, ok := all[l.packages[i].id]
		if !ok {
			continue
		}
		p, pin, first := to.pkg, selected[to.Package], len(l.edits)
		_, twice := all[to.to]
		switch {
		case p.id == to.to && p.pinnedTo(pin):
		case p.id == to.to:
			l.repoint(ledger, p, pin)
		case twice: // pnpm has locked the registry's release beside the artifact
			l.remove(p.node)
		default:
			l.setKey(p.node, to.to)
			l.setBody(p.resolution, l.resolutionFor(p, pin))
			if !p.renamed {
				l.insert(p.resolution, "version: "+p.Package.Version)
			}
			if deprecated := p.node.get("deprecated"); deprecated != nil {
				l.remove(deprecated)
			}
			record(ledger, pin, l.name, kindPackage, p.Key, l.lines(p.node), l.lines(p.node, l.edits[first:]...))
		}
	}
}

// renameSnapshots leaves the names of peers in a key alone. To pnpm they only
// tell one variant from another.
func (l *lock) renameSnapshots(ledger *ecosystems.Ledger, all renames, selected selection) {
	keys, back := keysOf(l.snapshots()), l.renamesBack(func(*pkg) bool { return true })
	for n := range l.snapshots().children() {
		id, suffix := l.cutSuffix(n.key)
		to, ok := all[id]
		if !ok || id == to.to {
			continue
		}
		if keys[to.to+suffix] {
			l.remove(n)
			n.first = nil // its refs go with it
			continue
		}
		// The reference client puts the whole block back, so the record must
		// not lead to artifacts that may be gone by then.
		first := len(l.edits)
		for r := range refsOf(n, "") {
			if _, version, ok := l.follow(back, r); ok {
				l.setValue(r.version, version)
			}
		}
		original := l.lines(n, l.edits[first:]...)
		l.edits = l.edits[:first]
		l.setKey(n, to.to+suffix)
		record(ledger, selected[to.Package], l.name, kindSnapshot, n.key, original, l.lines(n, l.edits[first:]...))
	}
}

func keysOf(section *node) map[string]bool {
	keys := map[string]bool{}
	for n := range section.children() {
		keys[n.key] = true
	}
	return keys
}

func (l *lock) renameRefs(ledger *ecosystems.Ledger, all renames, selected selection) {
	for r := range l.refs() {
		to, version, ok := l.follow(all, r)
		if !ok || to.id == to.to {
			continue
		}
		pin, raw := selected[to.Package], quote(version, r.version.value)
		l.setRaw(r.version, raw)
		if r.specifier == nil {
			record(ledger, pin, l.name, kindSnapshotRef, l.ownerKey(all, r, to)+"|"+r.name, r.version.value, raw)
			continue
		}
		relative, _ := filepath.Rel(r.importer, pin.Location) // both are relative to the root
		specifier := quote("file:"+filepath.ToSlash(relative), "")
		l.setRaw(r.specifier, specifier)
		record(ledger, pin, l.name, kindImporterRef, r.importer+"|"+r.name, pair{r.specifier.value, r.version.value}, pair{specifier, raw})
	}
}

// ownerKey returns the key that r's snapshot will have when the reference
// client comes to undo r, for it reverts packages in the order of their names.
func (l *lock) ownerKey(all renames, r ref, target rename) string {
	id, suffix := l.cutSuffix(r.owner.key)
	if owner, renamed := all[id]; renamed && target.id < id {
		return owner.to + suffix
	}
	return r.owner.key
}
