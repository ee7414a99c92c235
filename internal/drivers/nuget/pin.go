package nuget

import (
	"cmp"
	"crypto/sha512"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// overrideKind is the patch service's name for a NuGet feed.
const overrideKind = "nuget-v3"

// An editor changes one build's pins.
type editor struct {
	*build
	d       *ecosystems.Draft
	outside []nugetconfig.File
}

func newEditor(d *ecosystems.Draft) (editor, error) {
	b, err := load(d)
	if b == nil && err == nil {
		err = diag.New(codes.VendorLockfileMissing, "there is no .NET project here").
			Fix("run this in the directory of the solution")
	}
	return editor{build: b, d: d, outside: outsideOf(d.Project)}, err
}

// A request is a pin as the core gives it, and as it is to be written.
type request struct {
	*ecosystems.Pin
	want nugetconfig.Pin
}

func (format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	e, err := newEditor(d)
	if err != nil {
		return err
	}
	var requests []request
	written := e.pins()
	for _, pin := range pins {
		want, problem := target(pin)
		if problem := cmp.Or(problem, e.obstacle(pin.Package, written)); problem != nil {
			pin.Refuse(problem)
		} else {
			requests = append(requests, request{Pin: pin, want: want})
		}
	}
	requests = e.tryOut(requests)
	if len(requests) == 0 {
		return nil
	}
	if err := e.writeSources(requests); err != nil {
		return err
	}
	if err := e.writeSharedSettings(); err != nil {
		return err
	}
	return e.writeHashes(requests)
}

// obstacle returns why the projects cannot take a pin of a release, whatever their settings.
func (e editor) obstacle(pkg ecosystems.Package, written []nugetconfig.Pin) *ecosystems.Problem {
	if len(e.unreadable) > 0 {
		return e.unreadable[0]
	}
	if problem := e.conflict(pkg); problem != nil {
		return problem.Fix("have all projects use one version, and restore")
	}
	if !e.uses(pkg) {
		return diag.New(codes.VendorLockEntryNotFound, "no project resolves %s", pkg).Fix(runRestore)
	}
	for _, other := range written {
		if strings.EqualFold(other.ID, pkg.Name) && !release.Same(other.Release(), pkg) {
			return diag.New(codes.NuGetVersionConflict, "%s is still pinned at %s", other.ID, other.Version).
				Fix("run `socket-patch fix`")
		}
	}
	return nil
}

// target checks what the patch service has given, all of which goes into XML.
func target(pin *ecosystems.Pin) (nugetconfig.Pin, *ecosystems.Problem) {
	want := nugetconfig.Pin{
		UUID:    strings.ToLower(pin.UUID),
		ID:      pin.Package.Name,
		Version: release.Normalize(pin.Package.Version),
		Hash:    strings.TrimPrefix(pin.Digests.SHA512, hashPrefix),
		Source:  patch.VendorDir(release.Type, pin.UUID),
	}
	if problem := release.Check(pin.Package); problem != nil || pin.Mode == ecosystems.Vendored {
		return want, problem
	}
	override := cmp.Or(pin.Override, &ecosystems.Override{})
	want.Source = override.IndexURL
	isItsOwn := patch.IsUUID(want.UUID) && strings.Contains(strings.ToLower(want.Source), want.UUID)
	isPlain := !strings.ContainsFunc(want.Source, func(c rune) bool { return c <= ' ' || c > '~' })
	if override.Kind != overrideKind || !want.IsHosted() || !isItsOwn || !isPlain {
		return want, diag.New(codes.RedirectNuGetMissingOverride, "the patch service has no feed for %s", pin.Package).
			Fix("use --mode vendored")
	}
	if sum, err := base64.StdEncoding.DecodeString(want.Hash); err != nil || len(sum) != sha512.Size {
		return want, diag.New(codes.RedirectNuGetMissingSHA512, "the patch service gave no SHA-512 for %s",
			pin.Package).
			Fix("use --mode vendored")
	}
	return want, nil
}

// tryOut writes the pins into a copy of the configuration, and refuses those that NuGet would not follow there.
func (e editor) tryOut(requests []request) (accepted []request) {
	trial := *e.build
	trial.config = nugetconfig.File{File: new(*e.config.File)}
	var wanted []nugetconfig.Pin
	for _, r := range requests {
		wanted = append(wanted, r.want)
	}
	err := trial.config.Add(wanted...)
	x := trial.inspector(e.outside)
	for _, r := range requests {
		problem := cmp.Or(x.bypass(r.want), x.unmappable(r.Package))
		if err != nil {
			problem = diag.New(codes.LockUnread, "%w", err)
		}
		if problem != nil {
			r.Refuse(problem)
		} else {
			accepted = append(accepted, r)
		}
	}
	return accepted
}

// unmappable catches a machine on which dotnet has never run. Its default source is in no file until then.
func (x inspector) unmappable(pkg ecosystems.Package) *ecosystems.Problem {
	for _, p := range x.projects {
		if p.uses(pkg) && !x.settings[p].HasOwnSource {
			return diag.New(codes.NuGetSourceUnmapped, "no source is configured for %s, so none can be mapped",
				p.path).Fix("run `dotnet restore` once, or name the sources in %s", x.config.Path)
		}
	}
	return nil
}

func (e editor) writeSources(requests []request) error {
	var added []nugetconfig.Pin
	written, settings := e.config.Pins(), nugetconfig.Merge(e.config)
	for _, r := range requests {
		if !slices.Contains(written, r.want) || e.damageOf(r.want, settings) != "" {
			e.recordSource(r.Pin, r.want)
			added = append(added, r.want)
		}
	}
	for _, p := range e.projects {
		isUsed := func(pin nugetconfig.Pin) bool { return p.uses(pin.Release()) }
		if p.lock == nil && slices.ContainsFunc(added, isUsed) {
			e.d.Warn(diag.New(codes.VendorNuGetNoLockfile,
				"%s has no %s, so a restore does not check the hashes of patched packages", p.path, msbuild.LockName).
				Fix("set RestorePackagesWithLockFile to true, restore, and commit the lockfiles"))
			break
		}
	}
	return e.config.Add(added...)
}

// writeSharedSettings stages the configuration, and before it the package folder without which no pin is safe.
func (e editor) writeSharedSettings() error {
	for _, source := range e.cutOff(e.outside) {
		if err := e.config.AddCatchAll(source.Key); err != nil {
			return err
		}
	}
	for _, name := range e.tree.PropsInUse() {
		props, err := e.tree.OpenProps(name)
		if err != nil {
			return err
		}
		if err := props.AddFolder(e.config.Path); err != nil {
			return err
		}
		if err := props.Save(e.d.Tx, txn.InPhase(ecosystems.Before)); err != nil {
			return err
		}
	}
	return e.config.Save(e.d.Tx, txn.Secret())
}

func (e editor) writeHashes(requests []request) error {
	for _, lock := range e.locks() {
		changes := lockChanges{Graph: lock}
		for _, r := range requests {
			for _, use := range lock.UsesOf(r.Package) {
				if use.Hash.Str != r.want.Hash {
					changes.set(use, locked{Resolved: use.Resolved.Str, Hash: r.want.Hash})
					e.recordHash(r.Pin, lock.Path, use, r.want.Hash)
				}
			}
		}
		if err := changes.save(e.d.Tx); err != nil {
			return err
		}
	}
	return nil
}
