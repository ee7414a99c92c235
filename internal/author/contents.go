package author

import (
	"context"
	"maps"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Delta returns what a patch does. Its contents come from the project if it has
// them, and otherwise from the patch service or the registry.
func (a *Author) Delta(ctx context.Context, p patch.Patch) (delta.Delta, error) {
	p, err := a.whole(ctx, p, nil)
	return delta.Of(p.Record, p.Blobs), err
}

// whole returns a patch with its record, and with both sides of every file in
// its Blobs. Files at hand may spare a download.
func (a *Author) whole(ctx context.Context, p patch.Patch, atHand ecosystems.Tree) (patch.Patch, error) {
	if p.Files == nil {
		if err := a.State.Fetch(ctx, &p); err != nil {
			return p, err
		}
	}
	pkg := survey.PackageOf(p.PURL)
	blobs := map[string][]byte{}
	maps.Copy(blobs, p.Blobs)
	p.Blobs = blobs
	take := func(files ecosystems.Tree) {
		for _, f := range p.List() {
			if file, ok := files[f.Name]; ok {
				blobs[patch.Hash(file.Data)] = file.Data
			}
		}
	}
	take(atHand)
	for _, c := range a.State.Copies(pkg) {
		take(a.filesIn(c, p.Record))
	}
	if a.State.Supports(pkg.Type) {
		artifact, _ := a.State.Artifact(pkg, p.Record) // contents go by their hash, so any will do
		take(artifact.Files)
	}
	stored, err := reconcile.Contents(ctx, a.State, p)
	if err != nil {
		return p, err
	}
	maps.Copy(blobs, stored)
	for _, f := range p.List() {
		if _, ok := blobs[f.Before]; ok || f.Before == "" {
			continue
		}
		blobs[f.Before], err = a.original(ctx, p, f)
		if err != nil {
			return p, diag.New(codes.MissingBlob, "the original of %q in %s is not stored: %w", f.Name, pkg, err)
		}
	}
	return p, nil
}

// filesIn reads those of a record's files that a copy has.
func (a *Author) filesIn(c ecosystems.Copy, r patch.Record) ecosystems.Tree {
	files := ecosystems.Tree{}
	for _, f := range r.List() {
		if data, err := a.State.Env.Disk.ReadFile(c.Dir + "/" + f.Name); err == nil {
			files[f.Name] = ecosystems.File{Data: data, Executable: f.BeforeMode == patch.Executable}
		}
	}
	return files
}

// original downloads a file as it was before a patch.
func (a *Author) original(ctx context.Context, p patch.Patch, f patch.File) ([]byte, error) {
	if p.Tier != patch.Local {
		if data, err := a.State.Service.Blob(ctx, f.Before); err == nil {
			return data, nil
		}
		if view, err := a.State.Service.View(ctx, p.UUID); err == nil && view.Blobs[f.Before] != nil {
			return view.Blobs[f.Before], nil
		}
	}
	published, err := a.publishedOne(ctx, survey.PackageOf(p.PURL))
	if err != nil {
		return nil, err
	}
	if data := published[f.Name].Data; patch.Hash(data) == f.Before {
		return data, nil
	}
	return nil, diag.New("", "the published file is another").Fix("restore .socket from version control")
}

// patched returns a release's files with some of its patches in.
func (a *Author) patched(
	ctx context.Context, pkg ecosystems.Package, published ecosystems.Tree, records ...patch.Record,
) (ecosystems.Tree, error) {
	files := maps.Clone(published)
	for _, r := range records {
		if r.UUID == "" {
			continue
		}
		p, err := a.whole(ctx, patch.Patch{PURL: pkg.String(), Record: r}, published)
		if err != nil {
			return nil, err
		}
		var conflicts []string
		files, conflicts = delta.Of(p.Record, p.Blobs).MergeInto(files)
		if len(conflicts) > 0 {
			return nil, diag.New(codes.PatchConflict, "patch %s does not fit %s of the published %s",
				r.UUID, quoted(conflicts), pkg).Fix("remove that patch")
		}
	}
	return files, nil
}
