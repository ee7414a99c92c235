package reconcile

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/receipt"
)

// prepareRestore works out what every installed copy held before its patch.
func (p *planner) prepareRestore(ctx context.Context, j *job) error {
	copies, source := p.writable(j)
	if j.eco.Packed != nil && j.Was.Pinned && j.Pin == Unpinned {
		// The cache has the pinned archive beside the published one, and the next build passes it over.
		copies = index.Filter(copies, isWritable)
	}
	if len(copies) == 0 {
		j.Skip = cmp.Or(source, diag.New(codes.PackageNotInstalled, "%s is not installed", j.pkg))
		return nil
	}
	var failed error
	if j.Patch.Files == nil {
		failed = p.Fetch(ctx, &j.Patch)
	}
	contents := p.contents(ctx, j)
	for _, c := range copies {
		out := &CopyOutcome{Copy: c}
		j.Copies = append(j.Copies, out)
		out.Err = p.restoreCopy(j, out, contents)
		failed = cmp.Or(failed, out.Err)
	}
	// The package manager installed these copies from the pin, and will
	// replace them once it is gone. They must not keep the pin in place.
	if failed != nil && j.Was.Pinned && j.Pin == Unpinned {
		j.Copies = nil
		j.warn(diag.New(codes.ReinstallNeeded,
			"%s is unpinned, but its installed files stay patched (%w)", j.pkg, failed).Fix("install again"))
		return nil
	}
	return failed
}

func (p *planner) restoreCopy(j *job, out *CopyOutcome, contents *contents) error {
	out.reshare = out.Owner == ecosystems.Unshared
	if out.reshare && out.Stale != "" {
		return nil
	}
	earlier, err := p.earlier(j, out.Copy)
	if err != nil {
		return err
	}
	var failed error
	for _, file := range j.Patch.List() {
		f, err := p.inspect(out, file, file.Before)
		if err != nil {
			return err
		}
		prior := earlier.match(f.Name, f.Current)
		delete(earlier, f.Name)
		if j.eco.Loose != nil && (prior != nil && prior.Published == "" || prior == nil && f.Current == "") {
			f.Before = "" // the install had no such file
		}
		failed = cmp.Or(failed, p.restoreFile(out, f, prior, contents))
	}
	if failed == nil {
		p.dropLeftovers(j, out, earlier, contents)
	}
	return failed
}

// restoreFile decides one file. prior is set if any revision wrote it.
func (p *planner) restoreFile(out *CopyOutcome, f *FileOutcome, prior *receipt.Entry, contents *contents) (err error) {
	f.mode = f.BeforeMode
	switch {
	case f.Current == f.Before && f.mode.HeldBy(p.Env.Disk, f.path), f.Current == "" && out.reshare:
		f.Status = Done
		return nil
	case f.Current == "" && !f.Deleted && prior == nil:
		f.Status = NotFound
		return diag.New("", "%s is missing", f.path).Fix("reinstall the package")
	case f.Current != f.After && f.Current != f.Before && prior == nil:
		f.Status = Mismatch
		return diag.New("", "%s is neither the published file nor the patched one, so it is left alone", f.path).
			Fix("reinstall the package, or drop only the record with `remove --skip-rollback`")
	}
	f.Status = Ready
	if prior == nil {
		prior = &receipt.Entry{}
	}
	var data []byte
	switch {
	case !isWritable(out.Copy):
		return shared(out.Copy)
	case prior.Displaced != nil:
		data = append([]byte{}, *prior.Displaced...)
	case f.Before != "" && !out.reshare:
		if data, err = contents.blob(f.Before); err != nil {
			f.Status = MissingBlob
			return err
		}
	}
	if data == nil {
		return nil
	}
	f.data = disk.Seal(data)
	if prior.Link != "" && p.leadsTo(f.path, prior.Link, data) {
		f.link = prior.Link
	}
	return nil
}

// leadsTo reports whether a link at name would give data.
func (p *planner) leadsTo(name, target string, data []byte) bool {
	if !filepath.IsAbs(target) {
		target = path.Join(path.Dir(name), target)
	}
	if !filepath.IsAbs(target) {
		target = path.Join(p.Env.Root, target)
	}
	have, err := p.Env.Disk.ReadFile(target)
	return err == nil && slices.Equal(have, data)
}

// dropLeftovers restores the files that only an earlier revision changed.
func (p *planner) dropLeftovers(j *job, out *CopyOutcome, earlier revisions, contents *contents) {
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		files := out.Files
		f, err := p.inspect(out, patch.File{Key: name, Name: name}, "")
		var prior *receipt.Entry
		if err == nil {
			prior = earlier.match(f.Name, f.Current)
		}
		if prior != nil {
			f.Change = patch.Change{Before: prior.Published, After: prior.Patched, BeforeMode: prior.Mode}
			err = p.restoreFile(out, f, prior, contents)
		}
		if err != nil {
			j.warn(diag.New(codes.EarlierRevisionKept,
				"%s of %s keeps an earlier patch's change (%w)", name, j.pkg, err).Fix("reinstall the package"))
		}
		if prior == nil || err != nil {
			out.Files = files
		}
	}
}
