package author

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

// A change is both sides of the files that a patch touches.
type change struct{ before, after ecosystems.Tree }

// changeIn reads a patch whose Blobs are complete.
func changeIn(p patch.Patch) change {
	c := change{before: ecosystems.Tree{}, after: ecosystems.Tree{}}
	for _, f := range p.List() {
		if f.Before != "" {
			c.before[f.Name] = ecosystems.File{Data: p.Blobs[f.Before]}
		}
		c.after[f.Name] = ecosystems.File{Data: p.Blobs[f.After]}
	}
	return c
}

// changeOf gathers a known patch's contents. Files at hand may spare a download.
func (a *Author) changeOf(ctx context.Context, k survey.Known, atHand ecosystems.Tree) (change, error) {
	p, err := a.whole(ctx, k, atHand)
	return changeIn(p), err
}

// whole returns a patch with both sides of every file in its Blobs.
func (a *Author) whole(ctx context.Context, k survey.Known, atHand ecosystems.Tree) (patch.Patch, error) {
	p := k.Patch
	if p.Files == nil {
		if err := a.State.Fetch(ctx, &p); err != nil {
			return p, err
		}
	}
	blobs := map[string][]byte{}
	maps.Copy(blobs, p.Blobs)
	take := func(files ecosystems.Tree) {
		for _, f := range p.List() {
			if file, ok := files[f.Name]; ok {
				blobs[patch.Hash(file.Data)] = file.Data
			}
		}
	}
	take(atHand)
	if artifact, err := a.State.Artifact(k.Package, p.Record); err == nil {
		take(artifact.Files)
	}
	p.Blobs = blobs
	stored, err := reconcile.Contents(ctx, a.State, p)
	if err != nil {
		return p, err
	}
	maps.Copy(blobs, stored)
	for _, f := range p.List() {
		if _, ok := blobs[f.Before]; ok || f.Before == "" {
			continue
		}
		blobs[f.Before], err = a.original(ctx, k, f)
		if err != nil {
			return p, diag.New(codes.MissingBlob, "the original of %q in %s is not stored: %w", f.Name, k.Package, err)
		}
	}
	return p, nil
}

// original downloads a file as it was before a patch.
func (a *Author) original(ctx context.Context, k survey.Known, f patch.File) ([]byte, error) {
	if k.Tier != patch.Local {
		if data, err := a.State.Service.Blob(ctx, f.Before); err == nil {
			return data, nil
		}
	}
	published, err := a.publishedOne(ctx, k.Package)
	if err != nil {
		return nil, err
	}
	if data := published[f.Name].Data; patch.Hash(data) == f.Before {
		return data, nil
	}
	return nil, diag.New("", "the published file is another").Fix("restore .socket from version control")
}

// names returns the files of either side, sorted.
func (c change) names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.before)), maps.Keys(c.after))
	slices.Sort(names)
	return slices.Compact(names)
}

// mergeInto returns files with the change merged in, and those that conflict.
func (c change) mergeInto(files ecosystems.Tree) (merged ecosystems.Tree, conflicts []string) {
	merged = maps.Clone(files)
	for _, name := range c.names() {
		before, existed := c.before[name]
		file, exists := files[name]
		text, clean := lines.Merge(string(before.Data), string(file.Data), string(c.after[name].Data), lines.Labels{})
		if !clean || existed && !exists {
			conflicts = append(conflicts, name)
			continue
		}
		file.Data = []byte(text)
		merged[name] = file
	}
	return merged, conflicts
}

// join returns one patch that does what a release's present patch and p do.
func (a *Author) join(ctx context.Context, present survey.Known, p patch.Patch) (patch.Patch, []string, error) {
	added := changeIn(p)
	first, err := a.whole(ctx, present, added.before)
	if err != nil {
		return p, nil, err
	}
	had := changeIn(first)
	published := maps.Clone(had.before)
	maps.Copy(published, added.before)
	files := maps.Clone(published)
	maps.Copy(files, had.after)
	files, conflicts := added.mergeInto(files)
	both, err := compare(present.Package, published, files)
	maps.Copy(both.Vulnerabilities, first.Vulnerabilities)
	maps.Copy(both.Vulnerabilities, p.Vulnerabilities)
	both.Description = joinDescriptions(first.Description, p.Description)
	return both, conflicts, err
}

func joinDescriptions(first, second string) string {
	if first == "" || strings.Contains(first, second) {
		return cmp.Or(first, second)
	}
	return first + "; " + second
}

// quoted lists file names for a message.
func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = strconv.Quote(name)
	}
	return strings.Join(list, ", ")
}
