// Package sbom lists a repository's packages in CycloneDX.
//
// A pin can hide a package from a scanner that reads the lockfile, and with it
// the package's next advisory. Here each has its published purl, pinned or not.
package sbom

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// An Inventory collects the releases of one or more projects.
type Inventory struct {
	// Incomplete is set if some packages could not be listed.
	Incomplete bool

	uses map[driver.Key][]use
}

// A use is one project's use of a release.
type use struct {
	pkg ecosystems.Package
	// fix has no UUID unless a patch is in effect there.
	fix patch.Record
}

// Add takes in a project's releases, less its own source, and the verdicts on its patches.
func (inv *Inventory) Add(s *survey.State, verdicts []verdict.Verdict) {
	if inv.uses == nil {
		inv.uses = map[driver.Key][]use{}
	}
	judged := map[driver.Key]verdict.Verdict{}
	for _, v := range verdicts {
		judged[s.Key(v.Package)] = v
	}
	for _, pkg := range s.Packages() {
		key := s.Key(pkg)
		v, known := judged[key]
		isDependency := func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Source }
		installed := slices.ContainsFunc(s.Copies(pkg), isDependency)
		if v.Gone || !installed && !s.Locked(pkg) {
			continue
		}
		u := use{pkg: published(s.Ecosystem(pkg.Type), pkg)}
		if known {
			u.pkg = survey.PackageOf(v.PURL)
		}
		if v.Result == verdict.InEffect {
			u.fix = v.Record
			u.fix.Vulnerabilities = s.FixedOnEveryPlatform(v.Patch)
		}
		inv.uses[key] = append(inv.uses[key], u)
	}
}

// published returns the project's spelling of a release, unless no registry would have that one.
func published(eco *survey.Ecosystem, pkg ecosystems.Package) ecosystems.Package {
	if eco.Spellings == nil {
		return pkg
	}
	if spellings := eco.Spellings(pkg); len(spellings) > 0 && !slices.Contains(spellings, pkg) {
		return spellings[0]
	}
	return pkg
}

// Len counts the releases.
func (inv *Inventory) Len() int { return len(inv.uses) }

// Encode returns the inventory as CycloneDX 1.6 JSON. product may be empty.
func (inv *Inventory) Encode(product, toolVersion string, stamp attest.Stamp) ([]byte, error) {
	components := []cdx.Component{}
	for _, uses := range inv.uses {
		components = append(components, component(uses))
	}
	slices.SortFunc(components, func(a, b cdx.Component) int { return cmp.Compare(a.PackageURL, b.PackageURL) })

	bom := cdx.NewBOM()
	bom.Components = &components
	bom.Metadata = &cdx.Metadata{
		Timestamp: stamp.Time.UTC().Format(time.RFC3339),
		Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{
			{Type: cdx.ComponentTypeApplication, Name: "socket-patch", Version: toolVersion},
		}},
	}
	if product != "" {
		bom.Metadata.Component = &cdx.Component{Type: cdx.ComponentTypeApplication, Name: product}
	}
	if inv.Incomplete {
		bom.Compositions = &[]cdx.Composition{{Aggregate: cdx.CompositionAggregateIncomplete}}
	}
	id, err := stamp.ID(bom)
	if err != nil {
		return nil, err
	}
	bom.SerialNumber = id
	var out bytes.Buffer
	encoder := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false)
	err = encoder.EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

func component(uses []use) cdx.Component {
	pkg := uses[0].pkg
	purl := attest.PURL(pkg)
	c := cdx.Component{
		BOMRef:     purl,
		Type:       cdx.ComponentTypeLibrary,
		Name:       pkg.Name,
		Version:    pkg.Version,
		PackageURL: purl,
	}
	// One component stands for every project's use, so all of them must be patched.
	var patches []cdx.Patch
	var uuids []string
	for _, u := range uses {
		if u.fix.UUID == "" {
			return c
		}
		if !slices.Contains(uuids, u.fix.UUID) {
			uuids = append(uuids, u.fix.UUID)
			patches = append(patches, cdx.Patch{Type: cdx.PatchTypeUnofficial, Resolves: resolved(u.fix, uses)})
		}
	}
	c.Pedigree = &cdx.Pedigree{Patches: &patches, Notes: "Patched with " + strings.Join(uuids, ", ")}
	return c
}

// resolved returns a patch's advisories that no use leaves open, or nil.
func resolved(fix patch.Record, uses []use) *[]cdx.Issue {
	var issues []cdx.Issue
	for _, advisory := range slices.Sorted(maps.Keys(fix.Vulnerabilities)) {
		open := slices.ContainsFunc(uses, func(u use) bool {
			v, fixed := u.fix.Vulnerabilities[advisory]
			return !fixed || v.Unproved()
		})
		if open {
			continue
		}
		v := fix.Vulnerabilities[advisory]
		for _, id := range slices.Compact(append([]string{advisory}, v.CVEs...)) {
			issues = append(issues, cdx.Issue{Type: cdx.IssueTypeSecurity, ID: id, Description: v.Summary})
		}
	}
	if issues == nil {
		return nil
	}
	return &issues
}
