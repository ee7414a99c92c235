// Package author makes patches of the user's own: from edits to an installed
// package, from a diff, from another tool's patch files, or from a later release.
//
// Every patch is the difference from the package as its registry publishes
// it, so it applies to a fresh install whatever state this one is in. Nothing
// here commits: the result goes to package reconcile like any other patch.
package author

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// An Author makes patches for one project.
type Author struct {
	State *survey.State
	// Force lets a patch displace another, and reach copies that its source
	// did not cover.
	Force bool
	// Offline keeps package managers from being asked about their registries.
	Offline  bool
	Warnings []*diag.Error

	downloads sync.Map // lead → download, for when State is replaced
}

// A Made patch is ready to be kept.
type Made struct {
	patch.Patch
	// Alone is set if it takes the place of all the release's other patches.
	Alone bool
}

// Goal returns what puts a patch into effect. With no mode given, that is in
// place, unless the release is pinned or its copies cannot be written.
func (a *Author) Goal(m Made, mode driver.Mode) reconcile.Goal {
	pkg := survey.PackageOf(m.PURL)
	goal := reconcile.Goal{Patch: m.Patch, Record: reconcile.Save, Files: reconcile.Patched}
	if m.Alone {
		goal.Parts = []patch.Record{m.Record}
	}
	pinned := a.State.Lookup(pkg).Mode != driver.Agent
	shared := slices.ContainsFunc(a.State.Copies(pkg),
		func(c ecosystems.Copy) bool { return c.Owner == ecosystems.Shared })
	unwritable := shared || a.State.Ecosystem(pkg.Type).Installs.InArchives != nil
	switch {
	case mode == driver.Agent && pinned:
		goal.Pin = reconcile.Unpinned
	case mode == driver.Native, mode == "" && a.State.Lookup(pkg).Mode == driver.Native:
		goal.Files = reconcile.CaughtUp
		goal.Pin = reconcile.PinNative
	case mode == driver.Vendored, mode == "" && (pinned || unwritable && a.State.Locked(pkg)):
		goal.Files = reconcile.CaughtUp
		goal.Pin = reconcile.PinVendored
	}
	return goal
}

func (a *Author) warn(w *diag.Error) { a.Warnings = append(a.Warnings, w) }

func (a *Author) authoring(pkg ecosystems.Package) driver.Authoring {
	return a.State.Drivers.Of(pkg.Type).Authoring
}

func (a *Author) incidental(pkg ecosystems.Package, name string) bool {
	is := a.authoring(pkg).Incidental
	return is != nil && is(name) || strings.HasSuffix("/"+name, "/.DS_Store")
}

// compare returns the patch, not yet sealed, that takes a release from published
// to changed.
func (a *Author) compare(pkg ecosystems.Package, published, changed ecosystems.Tree) (patch.Patch, error) {
	if was, is := a.identity(pkg, published), a.identity(pkg, changed); was != is {
		return patch.Patch{}, diag.New(codes.ChangeUnsupported,
			"the change makes %s call itself %q, and no tool would then know it for that release", pkg, is).
			Fix("leave the name and the version as they are")
	}
	purl := "pkg:" + pkg.Type + "/" + strings.Replace(pkg.Name, "@", "%40", 1) + "@" + url.QueryEscape(pkg.Version)
	return delta.Between(published, changed).Patch(purl, a.authoring(pkg).KeyPrefix)
}

func (a *Author) identity(pkg ecosystems.Package, files ecosystems.Tree) string {
	d := a.State.Drivers.Of(pkg.Type)
	if d.Authoring.Identity != nil {
		return d.Authoring.Identity(files)
	}
	top := fstest.MapFS{}
	for name, file := range files {
		top[name] = &fstest.MapFile{Data: file.Data}
	}
	declared, _ := d.Self(top)
	return fmt.Sprintf("%s@%s", declared.Name, declared.Version)
}

// layer returns the release's patch from one source, or a record with no uuid.
func (a *Author) layer(pkg ecosystems.Package, source patch.Source) patch.Record {
	for _, r := range a.State.Lookup(pkg).Layers() {
		if r.Source() == source {
			return r
		}
	}
	return patch.Record{}
}

// succeed holds a new patch against the one whose place it takes. It inherits
// the advisories if it keeps every change. If edited, it was made on top of the
// patched files, so a change may have grown.
func (a *Author) succeed(p *patch.Patch, old patch.Record, edited bool) error {
	pkg := survey.PackageOf(p.PURL)
	now := byName(p.Record)
	kept := old.UUID == "" || old.Files != nil
	for _, f := range old.List() {
		change, touched := now[f.Name]
		kept = kept && change == f.Change
		if lost := !touched || !edited && change != f.Change; lost && !a.Force {
			return diag.New(codes.PatchConflict,
				"%s already has patch %s, whose change to %q would be lost", pkg, old.UUID, f.Name).
				Fix("edit the patched files and run create, or replace that patch with --force")
		}
	}
	var dropped []string
	for _, id := range slices.Sorted(maps.Keys(old.Vulnerabilities)) {
		v := old.Vulnerabilities[id]
		_, named := p.Vulnerabilities[id]
		if named {
			v.Backport = patch.Backport{} // the claim is now the user's
		}
		if named || kept && !a.Force {
			p.Vulnerabilities[id] = v
		} else {
			dropped = append(dropped, id)
		}
	}
	if len(dropped) > 0 {
		a.warn(diag.New(codes.AdvisoriesDropped,
			"the new patch for %s no longer claims to fix %s", pkg, strings.Join(dropped, ", ")).
			Fix("if it still does, run create again with --vuln"))
	}
	if kept && old.Tier == patch.Local {
		p.Description = cmp.Or(p.Description, old.Description)
	}
	return nil
}

func byName(r patch.Record) map[string]patch.Change {
	changes := map[string]patch.Change{}
	for _, f := range r.List() {
		changes[f.Name] = f.Change
	}
	return changes
}

// seal keeps the date of a patch that the project already has.
func (a *Author) seal(p *patch.Patch) error {
	err := p.Seal(a.State.Now())
	if old := a.layer(survey.PackageOf(p.PURL), p.Source()); old.UUID == p.UUID {
		p.ExportedAt = cmp.Or(old.ExportedAt, p.ExportedAt)
	}
	return err
}

// quoted lists file names for a message.
func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = strconv.Quote(name)
	}
	return strings.Join(list, ", ")
}
