package author

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Request says which patch to create.
type Request struct {
	// Package is a name, name@version or a purl.
	Package string
	// Diff, if set, is used instead of the edits to the installed copy.
	Diff *Diff
	// Paths, if any, limit the edits to these files and directories.
	Paths       []string
	Advisories  []string
	Description string
}

// Create makes one patch.
func (a *Author) Create(ctx context.Context, r Request) (p patch.Patch, err error) {
	advisories, err := parseAdvisories(r.Advisories)
	if err != nil {
		return p, err
	}
	pkg, err := a.find(r.Package)
	if err != nil {
		return p, err
	}
	published, errs := a.published(ctx, pkg)
	if errs[0] != nil {
		return p, errs[0]
	}
	if r.Diff != nil {
		changed := maps.Clone(published[0])
		if err = r.Diff.apply(changed, r.Diff.prefix(changed)); err == nil {
			p, err = compare(pkg, published[0], changed)
		}
	} else {
		p, err = a.fromEdits(pkg, published[0], r.Paths)
	}
	if err != nil {
		return p, err
	}
	if len(p.Files) == 0 {
		return p, diag.New(codes.NoChanges, "nothing differs from the published %s", pkg).Fix("edit its installed files first, or give a diff with --from")
	}
	p.Vulnerabilities, p.Description = advisories, r.Description
	if err := a.succeed(&p, r.Diff == nil); err != nil {
		return p, err
	}
	err = a.seal(&p)
	return p, err
}

func parseAdvisories(ids []string) (map[string]patch.Vulnerability, error) {
	form := regexp.MustCompile(`^(CVE-\d{4}-\d{4,}|GHSA(-[0-9A-Z]{4}){3})$`)
	advisories := map[string]patch.Vulnerability{}
	for _, given := range ids {
		id := strings.ToUpper(strings.TrimSpace(given))
		if !form.MatchString(id) {
			return nil, diag.New(codes.InvalidAdvisory, "%q is not an advisory id", given).Fix("write it as CVE-2021-44906 or GHSA-xvch-5gv4-984h")
		}
		if rest, ok := strings.CutPrefix(id, "GHSA"); ok {
			advisories["GHSA"+strings.ToLower(rest)] = patch.Vulnerability{CVEs: []string{}}
		} else {
			advisories[id] = patch.Vulnerability{CVEs: []string{id}}
		}
	}
	return advisories, nil
}

// find returns the one release in the project that the user means.
func (a *Author) find(spec string) (ecosystems.Package, error) {
	found := slices.DeleteFunc(a.State.Packages(), func(pkg ecosystems.Package) bool {
		purl := spec
		if !strings.HasPrefix(spec, "pkg:") {
			purl = "pkg:" + pkg.Type + "/" + strings.Replace(spec, "==", "@", 1)
		}
		want, err := ecosystems.ParsePURL(purl)
		return err != nil || want.Type != pkg.Type || want.Name != pkg.Name || want.Version != "" && want.Version != pkg.Version
	})
	switch {
	case len(found) == 0:
		return ecosystems.Package{}, diag.New(codes.PackageNotFound, "the project has no package %q", spec).
			Fix("install it first, and name it as name, name@version or a purl")
	case len(found) > 1:
		return ecosystems.Package{}, diag.New(codes.PackageAmbiguous, "%q could be any of %v", spec, found).Fix("name one of them")
	case !archived(found[0]):
		return ecosystems.Package{}, diag.New(codes.UnsupportedEcosystem, "%s is neither an npm nor a Python package", found[0]).
			Fix("point your build at a fork instead")
	}
	return found[0], nil
}
