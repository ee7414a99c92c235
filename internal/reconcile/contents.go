package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// ErrNoContents is in the error for a patched file that is neither stored nor to be had from the service.
var ErrNoContents = errors.New("it cannot be downloaded")

// contents finds the bytes that one patch's hashes stand for: in memory, then
// beside the manifest, then at the service. It returns only bytes that have
// the hash asked for.
type contents struct {
	*planner
	ctx                    context.Context
	job                    *job
	found                  map[string][]byte
	packed, diffs, fetched func() map[string][]byte
	// viewed has the contents that the service sends with the record, by hash.
	viewed func() map[string][]byte
}

func (p *planner) contents(ctx context.Context, j *job) *contents {
	// An archive is only a short cut, so one that cannot be had is passed over.
	archive := func(read func() ([]byte, error)) func() map[string][]byte {
		return sync.OnceValue(func() (files map[string][]byte) {
			if !patch.IsUUID(j.Patch.UUID) {
				return nil
			}
			if data, err := read(); err == nil {
				files, _ = patch.ReadArchive(data)
			}
			return files
		})
	}
	stored := func(dir string) func() map[string][]byte {
		name := p.Manifest.Beside(dir, j.Patch.UUID+".tar.gz")
		return archive(func() ([]byte, error) { return p.Env.Disk.ReadFile(name) })
	}
	return &contents{
		planner: p, ctx: ctx, job: j, found: map[string][]byte{},
		packed:  stored(manifest.Packages),
		diffs:   stored(manifest.Diffs),
		fetched: archive(func() ([]byte, error) { return p.Service.Diff(ctx, j.Patch.UUID) }),
		viewed: sync.OnceValue(func() map[string][]byte {
			if j.Patch.Blobs != nil {
				return nil // they have been looked through
			}
			view, err := p.Service.View(ctx, j.Patch.UUID)
			if err != nil {
				return nil
			}
			return view.Blobs
		}),
	}
}

// patched returns a file's new contents and where they came from. read gives
// the current ones for a diff, which can be used only on the published file.
func (c *contents) patched(f patch.File, current string, read func() ([]byte, error)) ([]byte, string, error) {
	if f.Deleted {
		return nil, "blob", nil
	}
	if data, err := c.local(f.After); err == nil {
		return data, "blob", nil
	}
	if data, ok := c.packed()[f.Name]; ok && patch.Hash(data) == f.After {
		return append([]byte{}, data...), "package", nil
	}
	sources := []func() map[string][]byte{c.diffs}
	switch c.DownloadMode {
	case "", "diff":
		if !c.job.own() {
			sources = append(sources, c.fetched)
		}
	case "file", "blob":
	default:
		return nil, "", diag.New("", "%q is not a download mode", c.DownloadMode).Fix("use diff or file")
	}
	for _, deltas := range sources {
		if current != f.Before || f.Before == "" {
			break
		}
		old, err := read()
		if err != nil {
			return nil, "", err
		}
		if data, err := patch.ApplyDelta(old, deltas()[f.Name]); err == nil && patch.Hash(data) == f.After {
			return append([]byte{}, data...), "diff", nil
		}
	}
	data, err := c.blob(f.After)
	return data, "blob", err
}

// blob never returns nil with a nil error, as nil stands for no file.
func (c *contents) blob(hash string) ([]byte, error) {
	data, local := c.local(hash)
	if local == nil {
		return data, nil
	}
	if c.job.own() {
		return nil, diag.New("", "%w", local).Fix("restore it from version control")
	}
	data, err := c.Service.Blob(c.ctx, hash)
	if err != nil {
		if viewed, ok := c.viewed()[hash]; ok {
			data = viewed
			err = nil
		}
	}
	if err != nil {
		return nil, diag.New("", "%w, and %w (%w)", local, ErrNoContents, err).
			Fix("restore it from version control, or run `socket-patch repair` online")
	}
	c.found[hash] = append([]byte{}, data...)
	return c.found[hash], nil
}

func (c *contents) local(hash string) ([]byte, error) {
	if data, ok := c.found[hash]; ok {
		return data, nil
	}
	if !patch.IsHash(hash) {
		return nil, fmt.Errorf("%s has %q for a hash", c.Manifest.Path, hash)
	}
	data, ok := c.job.Patch.Blobs[hash]
	if !ok {
		name := c.Manifest.Beside(manifest.Blobs, hash)
		stored, err := c.Env.Disk.ReadFile(name)
		if absent(err) {
			return nil, fmt.Errorf("%s is missing", name)
		}
		if err != nil {
			return nil, err
		}
		data, ok = unconvert(stored, hash)
		if !ok {
			return nil, fmt.Errorf("%s is corrupt", name)
		}
	}
	if data == nil {
		data = []byte{}
	}
	c.found[hash] = data
	return data, nil
}

// fetchBlobs gathers both sides of each file to store with a new record, so
// that apply and rollback work offline.
func (p *planner) fetchBlobs(ctx context.Context, j *job) error {
	if p.Manifest.Patches[j.Patch.PURL].UUID == j.Patch.UUID && j.Patch.Blobs == nil {
		return nil
	}
	c := p.contents(ctx, j)
	for _, f := range j.Patch.List() {
		if _, err := c.blob(f.After); !f.Deleted && err != nil {
			return err
		}
		if f.Before == "" {
			continue
		}
		if _, err := c.blob(f.Before); err != nil {
			j.warn(diag.New(codes.DownloadFailed, "rolling back %s will need the network: %w", j.pkg, err))
		}
	}
	for _, hash := range j.Patch.Hashes() {
		_, _ = c.local(hash) // a stack's parts, which are at hand when it is made
	}
	j.Patch.Blobs = c.found
	return nil
}

// takeBlobsFromArtifact keeps the patched files of an artifact that is about to go.
func (p *planner) takeBlobsFromArtifact(j *job) {
	if a, err := p.Artifact(j.pkg, j.Patch.Record); err == nil {
		j.takeBlobs(a.Files)
	}
}

// takeBlobs adds the patched files of a tree that is known to hold them.
func (j *job) takeBlobs(files ecosystems.Tree) {
	blobs := map[string][]byte{}
	maps.Copy(blobs, j.Patch.Blobs)
	for _, f := range j.Patch.List() {
		if !f.Deleted {
			blobs[f.After] = files[f.Name].Data
		}
	}
	j.Patch.Blobs = blobs
}
