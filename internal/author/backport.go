package author

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/backport"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
)

// A Fix says which one to port into one of the project's releases.
type Fix struct {
	PURL    string `json:"purl"`
	FixedIn string `json:"fixedIn"`
	// Flawed is the release to compare the fixed one with. If empty, it is the one before.
	Flawed     string                         `json:"flawed"`
	Advisories map[string]patch.Vulnerability `json:"vulnerabilities"`
	Paths      Paths                          `json:"-"`
}

// A Port is a fix, merged into a release.
type Port struct {
	Fix
	Package ecosystems.Package
	// Change is what it does beyond the release's earlier backports. Where it
	// conflicts, it has markers.
	Change    delta.Delta
	Conflicts []backport.Conflict
	// Made is the patch, if nothing conflicts. It includes those backports.
	Made Made
	// over is the uuid of their patch.
	over string
}

// Fixes returns one for each of the project's releases that spec fits and that
// lies below the fixed one.
func (a *Author) Fixes(spec string, template Fix, advisories []string) (fixes []Fix, err error) {
	template.Advisories, err = parseAdvisories(advisories)
	if err != nil {
		return nil, err
	}
	found, err := a.matching(spec)
	if err != nil {
		return nil, err
	}
	for _, pkg := range found {
		if pkg.Type != found[0].Type {
			return nil, Ambiguous(spec, found)
		}
		fix := template
		fix.PURL = pkg.String()
		fix.FixedIn = spelledLike(pkg, fix.FixedIn)
		fix.Flawed = spelledLike(pkg, fix.Flawed)
		if err := a.checkFix(pkg, fix); err != nil {
			return nil, err
		}
		if a.isBelow(pkg, fix.FixedIn) {
			fixes = append(fixes, fix)
		}
	}
	if len(fixes) == 0 {
		return nil, diag.New(codes.NoChanges, "no release of %s in the project is below %s", spec, template.FixedIn).
			Fix("check --fixed-in")
	}
	return fixes, nil
}

// spelledLike gives a version a leading v if, and only if, the release's has one.
func spelledLike(pkg ecosystems.Package, version string) string {
	version = strings.TrimPrefix(version, "v")
	if version != "" && strings.HasPrefix(pkg.Version, "v") {
		return "v" + version
	}
	return version
}

func (a *Author) isBelow(pkg ecosystems.Package, version string) bool {
	return a.authoring(pkg).Versions.Compare(pkg.Version, version) < 0
}

func (a *Author) checkFix(pkg ecosystems.Package, fix Fix) error {
	rules := a.authoring(pkg)
	if rules.Porting.Language == nil {
		return diag.New(codes.UnsupportedEcosystem, "fixes cannot be merged into %s packages", pkg.Type).
			Fix("use `socket-patch create --from` with the fix's commit")
	}
	for _, version := range []string{fix.FixedIn, cmp.Or(fix.Flawed, fix.FixedIn)} {
		if parsed, err := rules.Versions.Parse(version); err != nil || parsed.IsWildcard() {
			return diag.New(codes.InvalidArgs, "%q is not a version", version).Fix("name one release")
		}
	}
	if fix.Flawed != "" && rules.Versions.Compare(fix.Flawed, fix.FixedIn) >= 0 {
		return diag.New(codes.InvalidArgs, "the flawed %s is not below the fixed %s", fix.Flawed, fix.FixedIn).
			Fix("check --flawed")
	}
	return nil
}

func at(pkg ecosystems.Package, version string) ecosystems.Package {
	pkg.Version = version
	return pkg
}

// releaseBefore returns the last one before a fix. A prerelease counts only
// before another, since those of the fixed version may have the fix.
func (a *Author) releaseBefore(ctx context.Context, pkg ecosystems.Package, fixedIn string) (string, error) {
	rules := a.authoring(pkg)
	l, err := a.source(pkg)
	if err != nil {
		return "", err
	}
	all, err := rules.Releases(a.registry(ctx, l), l.Entry)
	if err != nil {
		return "", diag.New(diag.Code(err, codes.DownloadFailed), "list the releases of %s: %w", pkg.Name, err)
	}
	isPrerelease := func(version string) bool {
		parsed, err := rules.Versions.Parse(version)
		return err != nil || parsed.IsPrerelease()
	}
	earlier := index.Filter(all, func(version string) bool {
		return rules.Versions.Compare(version, fixedIn) < 0 && (!isPrerelease(version) || isPrerelease(fixedIn))
	})
	return slices.MaxFunc(append(earlier, pkg.Version), rules.Versions.Compare), nil
}

// Backport merges a fix into a release, on top of its earlier backports.
func (a *Author) Backport(ctx context.Context, fix Fix) (port *Port, err error) {
	port, published, base, err := a.beginPort(ctx, fix)
	if err != nil {
		return nil, err
	}
	pkg := port.Package
	if port.Flawed == "" {
		port.Flawed, err = a.releaseBefore(ctx, pkg, port.FixedIn)
		if err != nil {
			return nil, err
		}
	}
	got := a.published(ctx, at(pkg, port.Flawed), at(pkg, port.FixedIn))
	if err := cmp.Or(got[1].err, got[0].err); err != nil {
		return nil, err
	}
	if err := fix.Paths.check(at(pkg, port.FixedIn), got[0].files, got[1].files); err != nil {
		return nil, err
	}
	request := a.portRequest(ctx, pkg, base)
	request.Flawed = backport.Release{Version: port.Flawed, Files: got[0].files}
	request.Fixed = backport.Release{Version: port.FixedIn, Files: got[1].files}
	request.Wanted = fix.Paths.cover
	upgrades := a.compareNeeds(pkg, &request)
	result, err := backport.Port(ctx, request)
	if err != nil {
		return nil, err
	}
	port.Change = delta.Between(base, result.Files)
	port.Conflicts = result.Conflicts
	if len(fix.Paths) == 0 { // otherwise the user has said where the fix lies
		port.Conflicts = append(upgrades, port.Conflicts...)
	}
	if len(port.Conflicts) > 0 {
		return port, nil
	}
	if len(result.Unported) > 0 {
		a.warn(diag.New(codes.CopyNotPorted, "%s keeps the flaw in %s, which no entry point of it loads",
			pkg, quoted(result.Unported)).Fix("see that nothing of yours loads that by its path"))
	}
	var assurance patch.Assurance
	isAlone := len(a.State.Lookup(pkg).Parts) == 0 && a.State.Lookup(pkg).UUID == port.over
	if result.Identical && len(upgrades) == 0 && isAlone {
		assurance = patch.Identical
	}
	return port, a.endPort(port, published, result.Files, assurance)
}

// beginPort also returns the release as published, and with its earlier backports.
func (a *Author) beginPort(ctx context.Context, fix Fix) (port *Port, published, base ecosystems.Tree, err error) {
	pkg, err := a.find(fix.PURL)
	if err != nil {
		return nil, nil, nil, err
	}
	published, err = a.publishedOne(ctx, pkg)
	if err != nil {
		return nil, nil, nil, err
	}
	earlier := a.layer(pkg, patch.FromBackport)
	base, err = a.patched(ctx, pkg, published, earlier)
	return &Port{Fix: fix, Package: pkg, over: earlier.UUID}, published, base, err
}

func (a *Author) portRequest(ctx context.Context, pkg ecosystems.Package, old ecosystems.Tree) backport.Request {
	d := a.State.Drivers.Of(pkg.Type)
	r := backport.Request{
		Old:      backport.Release{Version: pkg.Version, Files: old},
		Language: d.Authoring.Porting.Language(a.registry(ctx, lead{Entry: ecosystems.Entry{Package: pkg}}), old),
		Describes: func(name string) bool {
			base := name[strings.LastIndexByte(name, '/')+1:]
			return a.incidental(pkg, name) || slices.Contains(slices.Concat(d.Files.Manifests, d.Files.Locks), base)
		},
	}
	if find := d.Authoring.Porting.Entrypoints; find != nil {
		r.Entrypoints = find(old)
	}
	return r
}

// compareNeeds notes the dependencies that are new since the old release. It returns
// a conflict for each that the fix upgrades beyond the project's, as that may be the fix.
func (a *Author) compareNeeds(pkg ecosystems.Package, r *backport.Request) (upgrades []backport.Conflict) {
	needs := a.authoring(pkg).Porting.Needs
	old, flawed, fixed := needs(r.Old.Files), needs(r.Flawed.Files), needs(r.Fixed.Files)
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		if _, needed := old[name]; !needed {
			r.NewNeeds = append(r.NewNeeds, name)
			continue
		}
		for _, have := range a.State.Packages() {
			isIt := have.Type == pkg.Type && a.State.Names(name, have) && a.allows(have, old[name], have.Version)
			if isIt && fixed[name] != flawed[name] && !a.allows(have, fixed[name], have.Version) {
				upgrades = append(upgrades, backport.Conflict{Reason: fmt.Sprintf(
					"the fix may lie in its upgrade of %s to %s, and the project has %s", name, fixed[name],
					have.Version)})
			}
		}
	}
	return upgrades
}

// allows reports whether a range of a package's ecosystem takes a version in.
func (a *Author) allows(pkg ecosystems.Package, versions, version string) bool {
	if versions == "" {
		return true
	}
	allowed, err := a.authoring(pkg).Versions.ParseConstraint(versions)
	return err == nil && allowed.Match(version)
}

// endPort makes the patch that takes a release to the ported files.
func (a *Author) endPort(port *Port, published, ported ecosystems.Tree, assurance patch.Assurance) error {
	earlier := a.layer(port.Package, patch.FromBackport)
	origin := "Backport from " + port.FixedIn
	if len(port.Change.Names()) == 0 && !slices.Contains(strings.Split(earlier.Description, "; "), origin) {
		return diag.New(codes.NoChanges, "the difference from %s to %s changes no code of %s",
			port.Flawed, port.FixedIn, port.Package).
			Fix("check --fixed-in, or name an earlier release that has the flaw with --flawed")
	}
	p, err := a.compare(port.Package, published, ported)
	if err != nil {
		return err
	}
	p.From = patch.FromBackport
	p.Description = delta.Describe([]patch.Record{earlier, {Description: origin}})
	maps.Copy(p.Vulnerabilities, earlier.Vulnerabilities)
	for id, v := range port.Advisories {
		v.Backport = patch.Backport{FixedIn: port.FixedIn, Assurance: assurance}
		if was := earlier.Vulnerabilities[id].Backport; was.FixedIn == port.FixedIn && len(port.Change.Names()) == 0 {
			v.Backport.Assurance = cmp.Or(was.Assurance, assurance)
		}
		p.Vulnerabilities[id] = v
	}
	port.Made.Patch = p
	return a.seal(&port.Made.Patch)
}

// Vouch gives the port's own advisories an assurance, if they have none.
func (port *Port) Vouch(assurance patch.Assurance) {
	for id := range port.Advisories {
		vouch(port.Made.Vulnerabilities, id, assurance)
	}
}

func vouch(claims map[string]patch.Vulnerability, id string, assurance patch.Assurance) {
	if v := claims[id]; v.Unproved() {
		v.Backport.Assurance = assurance
		claims[id] = v
	}
}

// Confirm returns an error unless the release's backports are still those that a port includes.
func (a *Author) Confirm(port *Port) error {
	now := a.layer(port.Package, patch.FromBackport).UUID
	if now != port.over && now != port.Made.UUID || !a.State.Has(port.Package) {
		return diag.New(codes.PatchConflict, "%s or its patch has changed meanwhile",
			port.Package).Fix("run this again")
	}
	return nil
}

// Unproved returns, as a port to vouch for, the backports of a release that nothing vouches for yet.
func (a *Author) Unproved(ctx context.Context, spec string) (*Port, error) {
	found, err := a.matching(spec)
	if err != nil {
		return nil, err
	}
	found = index.Filter(found, func(pkg ecosystems.Package) bool { return len(a.unproved(pkg)) > 0 })
	switch {
	case len(found) == 0:
		return nil, diag.New(codes.NoChanges, "%s has no backport that is under investigation", spec).
			Fix("see `socket-patch vex`")
	case len(found) > 1:
		return nil, Ambiguous(spec, found)
	}
	k := a.State.Lookup(found[0])
	k.Record = a.layer(found[0], patch.FromBackport)
	k.Vulnerabilities = maps.Clone(k.Vulnerabilities)
	p, err := a.whole(ctx, k.Patch, nil)
	return &Port{
		Fix: Fix{PURL: k.PURL, Advisories: a.unproved(found[0])}, Package: found[0],
		Change: delta.Of(p.Record, p.Blobs), Made: Made{Patch: p}, over: p.UUID,
	}, err
}

func (a *Author) unproved(pkg ecosystems.Package) map[string]patch.Vulnerability {
	claims := maps.Clone(a.layer(pkg, patch.FromBackport).Vulnerabilities)
	maps.DeleteFunc(claims, func(_ string, v patch.Vulnerability) bool { return !v.Unproved() })
	return claims
}
