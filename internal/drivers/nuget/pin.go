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

func (format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	e, err := newEditor(d)
	if err != nil {
		return err
	}
	accepted := map[*ecosystems.Pin]nugetconfig.Pin{}
	for _, pin := range pins {
		want, problem := e.admit(pin)
		if problem != nil {
			pin.Refuse(problem)
			continue
		}
		accepted[pin] = want
		if err := e.writeSource(pin, want); err != nil {
			return err
		}
	}
	if len(accepted) == 0 {
		return nil
	}
	if err := e.writeSharedSettings(); err != nil {
		return err
	}
	return e.writeHashes(pins, accepted)
}

// admit returns the pin to write, or why it would not do.
func (e editor) admit(pin *ecosystems.Pin) (nugetconfig.Pin, *ecosystems.Problem) {
	want, problem := target(pin)
	switch {
	case problem != nil:
		return want, problem
	case len(e.unreadable) > 0:
		return want, e.unreadable[0]
	}
	if problem := e.conflict(pin.Package); problem != nil {
		return want, problem.Fix("have all projects use one version, and restore")
	}
	if !e.uses(pin.Package) {
		return want, diag.New(codes.VendorLockEntryNotFound, "no project resolves %s", pin.Package).Fix(runRestore)
	}
	for _, other := range e.pins() {
		if strings.EqualFold(other.ID, want.ID) && !release.Same(release.New(other.ID, other.Version), pin.Package) {
			return want, diag.New(codes.NuGetVersionConflict, "%s is still pinned at %s", other.ID, other.Version).
				Fix("run `socket-patch fix`")
		}
	}
	return want, e.trial(want)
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

// trial writes a pin into a copy of the configuration, and returns what would keep NuGet from following it.
func (e editor) trial(want nugetconfig.Pin) *ecosystems.Problem {
	b := *e.build
	b.config = nugetconfig.File{File: new(*e.config.File)}
	if err := b.replace(want); err != nil {
		return diag.New(codes.LockUnread, "%w", err)
	}
	if problem := b.bypass(want, e.outside); problem != nil {
		return problem
	}
	for _, p := range b.projects {
		// Until its first run, dotnet has not written the user's file, and so its default source cannot be mapped.
		if !b.settingsIn(p.dir(), e.outside).HasOwnSource() && p.uses(release.New(want.ID, want.Version)) {
			return diag.New(codes.NuGetSourceUnmapped, "no source is configured for %s, so none can be mapped", p.path).
				Fix("run `dotnet restore` once, or name the sources in %s", b.config.Path)
		}
	}
	return nil
}

// replace makes a pin the configuration's only one for its package.
func (b *build) replace(want nugetconfig.Pin) error {
	for _, old := range append(b.config.Pins(), want) {
		if strings.EqualFold(old.ID, want.ID) {
			if err := b.config.Remove(old.UUID); err != nil {
				return err
			}
		}
	}
	return b.config.Add(want)
}

func (e editor) writeSource(pin *ecosystems.Pin, want nugetconfig.Pin) error {
	if slices.Contains(e.config.Pins(), want) && e.damageOf(want) == "" {
		return nil
	}
	e.recordSource(pin, want)
	for _, p := range e.projects {
		if p.lock == nil && p.uses(pin.Package) && len(e.d.Warnings) == 0 {
			e.d.Warn(diag.New(codes.VendorNuGetNoLockfile,
				"%s has no %s, so a restore does not check the hashes of patched packages", p.path, msbuild.LockName).
				Fix("set RestorePackagesWithLockFile to true, restore, and commit the lockfiles"))
		}
	}
	return e.replace(want)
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

func (e editor) writeHashes(pins []*ecosystems.Pin, accepted map[*ecosystems.Pin]nugetconfig.Pin) error {
	for _, lock := range e.locks() {
		changes := lockChanges{Graph: lock}
		for _, pin := range pins {
			want, isAccepted := accepted[pin]
			for _, use := range lock.Uses {
				if isAccepted && release.Same(use.Package, pin.Package) && use.Hash.Str != want.Hash {
					changes.set(use, locked{Resolved: use.Resolved.Str, Hash: want.Hash})
					e.recordHash(pin, lock.Path, use, want.Hash)
				}
			}
		}
		if err := changes.save(e.d.Tx); err != nil {
			return err
		}
	}
	return nil
}
