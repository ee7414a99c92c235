package author

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/feed"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Publish returns the project's patches as a feed offers them. A patch that
// cannot be had whole is an error, since a client would take its absence for
// a clean bill. One with no archive is a warning: agent mode can still use it.
// State must have been observed through a transaction.
func (a *Author) Publish(ctx context.Context) ([]feed.Entry, error) {
	known := a.State.Known()
	if err := errors.Join(slices.Collect(maps.Values(a.State.Complete(ctx, known)))...); err != nil {
		return nil, err
	}
	var unbuilt []ecosystems.Package
	for _, k := range known {
		if k.Mode != driver.Vendored && a.State.Has(k.Package) {
			unbuilt = append(unbuilt, k.Package)
		}
	}
	published := map[driver.Key]ecosystems.Tree{}
	for i, got := range a.published(ctx, unbuilt...) {
		published[a.State.Key(unbuilt[i])] = got.files // without them, the installed copy serves
	}
	entries := make([]feed.Entry, len(known))
	for i, k := range known {
		var err error
		entries[i], err = a.offer(ctx, k, published[a.State.Key(k.Package)])
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (a *Author) offer(ctx context.Context, k survey.Known, published ecosystems.Tree) (e feed.Entry, err error) {
	if err := k.Validate(); err != nil {
		return e, diag.New(codes.ManifestInvalid, "%s: %w", k.Package, err).Fix("remove that patch and get it again")
	}
	var artifact ecosystems.Artifact
	if k.Mode == driver.Vendored && a.State.Supports(k.Package.Type) {
		artifact, err = a.State.Artifact(k.Package, k.Record)
		if err != nil {
			return e, err
		}
	}
	k.Blobs = map[string][]byte{}
	for _, f := range k.List() {
		for _, data := range [][]byte{published[f.Name].Data, artifact.Files[f.Name].Data} {
			k.Blobs[patch.Hash(data)] = data
		}
	}
	k.Blobs, err = reconcile.Contents(ctx, a.State, k.Patch)
	if err != nil {
		return e, err
	}
	e.Patch = k.Patch
	if e.Tier == patch.Local {
		e.Tier = "free"
		e.From = patch.FromServer
	}
	if artifact.Files == nil {
		artifact, err = a.pack(ctx, k, published)
	}
	if err == nil {
		e.Archive, err = a.archive(k, artifact)
	}
	if err != nil {
		a.warn(diag.New(codes.ArchiveUnavailable,
			"%s is offered without an archive, so not in hosted mode: %w", k.Package, err))
	}
	return e, nil
}

// pack prefers the published files to an installed copy: other projects pin
// the archive's digest, so it must not change with what happens to be installed.
func (a *Author) pack(ctx context.Context, k survey.Known, published ecosystems.Tree) (ecosystems.Artifact, error) {
	if !a.State.Has(k.Package) {
		return ecosystems.Artifact{}, diag.New("", "it is neither installed nor locked").Fix("install it")
	}
	files := maps.Clone(published)
	if files == nil {
		var err error
		files, err = reconcile.PatchedFiles(ctx, a.State, k.Patch)
		if err != nil {
			return ecosystems.Artifact{}, err
		}
		a.warn(diag.New(codes.ArchiveFromInstall,
			"the published %s cannot be fetched, so its archive is made from the installed copy", k.Package).
			Fix("vendor it, so that its digest stays the same"))
	}
	for _, f := range k.List() {
		delta.Put(files, f, k.Blobs[f.After])
	}
	return a.State.Ecosystem(k.Package.Type).Pack(k.Package, files, nil)
}

func (a *Author) archive(k survey.Known, artifact ecosystems.Artifact) (*feed.Archive, error) {
	d := a.State.Drivers.Of(k.Package.Type)
	if artifact.Archive != nil {
		archive := feed.NewArchive(path.Base(artifact.Name), artifact.Archive)
		if d.AddDigests != nil {
			d.AddDigests(k.Package, artifact.Archive, &archive.Digests)
		}
		return archive, nil
	}
	if d.Authoring.Host == nil {
		return nil, errors.New("its ecosystem has none to serve")
	}
	hosting, err := d.Authoring.Host(a.State.Env, k.Package, k.UUID, artifact.Files)
	if err != nil {
		return nil, err
	}
	archive := feed.NewArchive(hosting.Name, hosting.Archive)
	archive.Digests.DirhashH1 = hosting.Digests.DirhashH1
	archive.Registry = hosting.Registry
	archive.Setting = hosting.Setting
	return archive, nil
}
