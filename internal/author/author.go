// Package author makes patches of the user's own: from edits to an installed
// package, from a unified diff, or from another tool's patch files.
//
// Every patch is the difference from the package as its registry publishes
// it, so it applies to a fresh install whatever state this one is in. Nothing
// here writes: the result goes to package reconcile like any other patch.
package author

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// An Author makes patches for one project.
type Author struct {
	State *survey.State
	// Force lets a patch displace another, and reach copies that its source
	// did not cover.
	Force bool
	// Offline keeps pip from being asked.
	Offline  bool
	Warnings []*diag.Error

	downloads sync.Map // ecosystems.Entry → ecosystems.Tree, for when State is replaced
}

func (a *Author) warn(w *diag.Error) { a.Warnings = append(a.Warnings, w) }

// archived reports whether a package is patched as one archive.
func archived(pkg ecosystems.Package) bool { return pkg.Type == "npm" || pkg.Type == "pypi" }

// compare returns the patch that takes a package from published to changed.
func compare(pkg ecosystems.Package, published, changed ecosystems.Tree) (patch.Patch, error) {
	p := patch.Patch{PURL: purlOf(pkg), Blobs: map[string][]byte{}}
	p.Tier, p.Files, p.Vulnerabilities = patch.Local, map[string]patch.Change{}, map[string]patch.Vulnerability{}
	store := func(data []byte) string {
		hash := patch.Hash(data)
		p.Blobs[hash] = append([]byte{}, data...)
		return hash
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		file := changed[name]
		old, existed := published[name]
		switch {
		case existed && bytes.Equal(old.Data, file.Data):
		case len(file.Data) > patch.MaxFileSize:
			return p, diag.New(codes.ChangeUnsupported, "%q of %s is over a patch's limit of %d MiB", name, pkg, patch.MaxFileSize>>20).
				Fix("leave that file out")
		case existed:
			p.Files[keyOf(pkg, name)] = patch.Change{Before: store(old.Data), After: store(file.Data)}
		default:
			p.Files[keyOf(pkg, name)] = patch.Change{After: store(file.Data)}
		}
	}
	return p, nil
}

// keyOf spells a file's name as the patch service would. A Python package
// called "package" needs the prefix too, as one is always taken off.
func keyOf(pkg ecosystems.Package, name string) string {
	if pkg.Type == "npm" || name != patch.FileName(name) {
		return "package/" + name
	}
	return name
}

func purlOf(pkg ecosystems.Package) string {
	return "pkg:" + pkg.Type + "/" + strings.Replace(pkg.Name, "@", "%40", 1) + "@" + url.QueryEscape(pkg.Version)
}

// succeed holds a new patch against the one that its package has, since a
// package has only one. It inherits the advisories if it keeps every change.
// If edited, it was made on top of the files, so a change may have grown.
func (a *Author) succeed(p *patch.Patch, edited bool) error {
	old := a.State.Lookup(survey.PackageOf(p.PURL))
	now := byName(p.Record)
	kept := old.UUID == "" || old.Files != nil
	for _, f := range old.List() {
		kept = kept && now[f.Name] == f.After
		if lost := now[f.Name] == "" || !edited && now[f.Name] != f.After; lost && !a.Force {
			return diag.New(codes.PatchConflict, "%s already has patch %s, whose change to %q would be lost", old.Package, old.UUID, f.Name).
				Fix("edit the patched files and run create, or replace that patch with --force")
		}
	}
	var dropped []string
	for id, v := range old.Vulnerabilities {
		if _, named := p.Vulnerabilities[id]; kept && !a.Force || named {
			p.Vulnerabilities[id] = v
		} else {
			dropped = append(dropped, id)
		}
	}
	if slices.Sort(dropped); len(dropped) > 0 {
		a.warn(diag.New(codes.AdvisoriesDropped, "the new patch for %s no longer claims to fix %s", old.Package, strings.Join(dropped, ", ")).
			Fix("if it still does, run create again with --vuln"))
	}
	if kept && old.Tier == patch.Local {
		p.Description = cmp.Or(p.Description, old.Description)
	}
	return nil
}

// byName returns the hashes of a record's patched files.
func byName(r patch.Record) map[string]string {
	hashes := map[string]string{}
	for _, f := range r.List() {
		hashes[f.Name] = f.After
	}
	return hashes
}

// seal names a patch after everything in it but its date.
func (a *Author) seal(p *patch.Patch) error {
	content, err := json.Marshal([]any{p.PURL, p.Files, p.Vulnerabilities, p.Description})
	if err != nil {
		return err
	}
	p.UUID = uuid.NewHash(sha256.New(), uuid.NameSpaceURL, content, 4).String()
	p.ExportedAt = a.State.Now().UTC().Format(http.TimeFormat)
	if old := a.State.Lookup(survey.PackageOf(p.PURL)); old.UUID == p.UUID {
		p.ExportedAt = cmp.Or(old.ExportedAt, p.ExportedAt)
	}
	return p.Validate()
}
