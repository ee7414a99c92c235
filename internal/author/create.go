package author

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/patch/unified"
	"github.com/socketpatch/socket-patch/internal/source"
)

// A Request says which patch to create.
type Request struct {
	// Package is a name, name@version or a purl.
	Package string
	// Diff, if set, is used instead of the edits to the installed copy.
	Diff        *unified.Diff
	Paths       Paths
	Advisories  []string
	Description string
}

// Paths limit a change to some files and directories of a package, if there are any.
type Paths []string

func (paths Paths) cover(name string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(dir string) bool {
		return path.Clean(dir) == "." || strings.HasPrefix(name+"/", path.Clean(dir)+"/")
	})
}

// check refuses a path that none of the trees has.
func (paths Paths) check(pkg ecosystems.Package, trees ...ecosystems.Tree) error {
	var names []string
	for _, tree := range trees {
		names = slices.AppendSeq(names, maps.Keys(tree))
	}
	for _, given := range paths {
		if !slices.ContainsFunc(names, Paths{given}.cover) {
			return diag.New(codes.FileNotFound, "%s has no %q", pkg, given).Fix("give a path within the package")
		}
	}
	return nil
}

// Create makes one patch.
func (a *Author) Create(ctx context.Context, r Request) (m Made, err error) {
	advisories, err := parseAdvisories(r.Advisories)
	if err != nil {
		return m, err
	}
	pkg, err := a.find(r.Package)
	if err != nil {
		return m, err
	}
	published, err := a.publishedOne(ctx, pkg)
	if err != nil {
		return m, err
	}
	var changed ecosystems.Tree
	m.Alone = a.Force
	if r.Diff != nil {
		changed, err = a.fromDiff(pkg, published, r)
	} else {
		changed, err = a.fromEdits(pkg, published, r.Paths)
	}
	if err == nil && r.Diff == nil && !m.Alone {
		changed, m.Alone, err = a.ownShare(ctx, pkg, published, changed)
	}
	if err != nil {
		return m, err
	}
	m.Patch, err = a.compare(pkg, published, changed)
	if err != nil {
		return m, err
	}
	if len(m.Files) == 0 {
		return m, diag.New(codes.NoChanges, "nothing of yours differs from the published %s", pkg).
			Fix("edit its installed files first, or give a diff with --from")
	}
	m.Vulnerabilities = advisories
	m.Description = r.Description
	err = a.finish(&m, pkg, r.Diff == nil)
	return m, err
}

// finish lets a patch succeed those whose place it takes, and seals it.
func (a *Author) finish(m *Made, pkg ecosystems.Package, edited bool) error {
	old := a.layer(pkg, patch.FromHere)
	if m.Alone {
		old = a.State.Lookup(pkg).Record
	}
	if err := a.succeed(&m.Patch, old, edited); err != nil {
		return err
	}
	return a.seal(&m.Patch)
}

func (a *Author) fromDiff(pkg ecosystems.Package, published ecosystems.Tree, r Request) (ecosystems.Tree, error) {
	changed := maps.Clone(published)
	passed, err := r.Diff.ApplyPublished(changed, r.Paths.cover)
	if err != nil {
		return nil, err
	}
	if len(passed) == 0 {
		return changed, r.Paths.check(pkg, published, changed)
	}
	// The fix may lie in a source that is compiled before it is published.
	if !slices.ContainsFunc(delta.Between(published, changed).Names(), isCode) {
		return nil, diag.New(codes.DiffDoesNotApply,
			"the diff changes no code that is published in %s, which has no %s", pkg, quoted(passed)).
			Fix("check that it is for this package, or edit the installed files and run create")
	}
	a.warn(diag.New(codes.FilesPassedOver, "%s is published without %s, so that part of the diff is passed over",
		pkg, quoted(passed)))
	return changed, r.Paths.check(pkg, published, changed)
}

func isCode(name string) bool { return !source.IsAside(name) }

// ownShare takes the release's other patches back out of edited files. If the
// user has changed those patches' own lines, all of it is the user's.
func (a *Author) ownShare(
	ctx context.Context, pkg ecosystems.Package, published, edited ecosystems.Tree,
) (own ecosystems.Tree, alone bool, err error) {
	others := index.Filter(a.State.Lookup(pkg).Layers(),
		func(r patch.Record) bool { return r.Source() != patch.FromHere })
	theirs, err := a.patched(ctx, pkg, published, others...)
	if err != nil {
		return nil, false, err
	}
	own, conflicts := delta.Between(theirs, published).MergeInto(edited)
	if len(conflicts) > 0 {
		return edited, true, nil
	}
	return own, false, nil
}

func parseAdvisories(ids []string) (map[string]patch.Vulnerability, error) {
	advisories := map[string]patch.Vulnerability{}
	for _, given := range ids {
		id, ok := patch.AdvisoryID(given)
		if !ok {
			return nil, diag.New(codes.InvalidAdvisory, "%q is not an advisory id", given).
				Fix("write it as CVE-2021-44906 or GHSA-xvch-5gv4-984h")
		}
		v := patch.Vulnerability{CVEs: []string{}}
		if patch.IsCVE(id) {
			v.CVEs = []string{id}
		}
		advisories[id] = v
	}
	return advisories, nil
}

// matching returns the project's releases that a name, name@version or purl fits.
func (a *Author) matching(spec string) ([]ecosystems.Package, error) {
	found := index.Filter(a.State.Packages(), func(pkg ecosystems.Package) bool { return a.State.Names(spec, pkg) })
	if len(found) == 0 {
		return nil, diag.New(codes.PackageNotFound, "the project has no package %q", spec).
			Fix("install or lock it first, and name it as name, name@version or a purl")
	}
	return found, nil
}

// find returns the one release in the project that the user means.
func (a *Author) find(spec string) (ecosystems.Package, error) {
	found, err := a.matching(spec)
	if err != nil {
		return ecosystems.Package{}, err
	}
	if len(found) > 1 {
		return ecosystems.Package{}, Ambiguous(spec, found)
	}
	return found[0], nil
}

// Ambiguous is the error for a name that fits several releases.
func Ambiguous(spec string, found []ecosystems.Package) error {
	return diag.New(codes.PackageAmbiguous, "%q could be any of %v", spec, found).Fix("name one of them")
}
