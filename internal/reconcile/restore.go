package reconcile

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/disk"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// prepareRestore works out what every installed copy held before its patch.
func (p *planner) prepareRestore(ctx context.Context, j *job) error {
	copies, source := p.writable(j)
	if len(copies) == 0 {
		if j.Skip = source; source == nil {
			j.Skip = diag.New(codes.PackageNotInstalled, "%s is not installed", j.pkg)
		}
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
		if out.Err = p.restoreCopy(j, out, contents); failed == nil {
			failed = out.Err
		}
	}
	// The package manager installed these copies from the pin, and will
	// replace them once it is gone. They must not keep the pin in place.
	if failed != nil && j.Was.Pinned && j.Pin == Unpinned {
		j.Copies = nil
		j.warn(diag.New(codes.ReinstallNeeded, "%s is unpinned, but its installed files stay patched (%w)", j.pkg, failed).Fix("install again"))
		return nil
	}
	return failed
}

func (p *planner) restoreCopy(j *job, out *CopyOutcome, contents *contents) error {
	if out.reshare = out.Owner == ecosystems.Unshared; out.reshare && out.Stale != "" {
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
		prior := earlier.match(f)
		delete(earlier, f.Name)
		if err := p.restoreFile(out, f, prior, contents); failed == nil {
			failed = err
		}
	}
	if failed == nil {
		p.dropLeftovers(j, out, earlier, contents)
	}
	return failed
}

// restoreFile decides one file. prior is set if any revision wrote it.
func (p *planner) restoreFile(out *CopyOutcome, f *FileOutcome, prior *receiptEntry, contents *contents) (err error) {
	switch {
	case f.Current == f.Before, f.Current == "" && out.reshare:
		f.Status = Done
		return nil
	case f.Current == "":
		f.Status = NotFound
		return diag.New("", "%s is missing", f.path).Fix("reinstall the package")
	case f.Current != f.After && prior == nil:
		f.Status = Mismatch
		return diag.New("", "%s is neither the published file nor the patched one, so it is left alone", f.path).
			Fix("reinstall the package, or drop only the record with `remove --skip-rollback`")
	}
	if f.Status = Ready; prior == nil {
		prior = &receiptEntry{}
	}
	var data []byte
	switch {
	case out.Owner != ecosystems.Private && out.Owner != ecosystems.Unshared:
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
	if f.data = disk.Seal(data); prior.Link != "" && p.leadsTo(f.path, prior.Link, data) {
		f.link = prior.Link
	}
	return nil
}

// leadsTo reports whether a link at name would give data.
func (p *planner) leadsTo(name, target string, data []byte) bool {
	if !path.IsAbs(target) {
		if target = path.Join(path.Dir(name), target); !path.IsAbs(target) {
			target = path.Join(p.Env.Root, target)
		}
	}
	have, err := p.Env.Disk.ReadFile(target)
	return err == nil && slices.Equal(have, data)
}

// dropLeftovers restores the files that only an earlier revision changed.
func (p *planner) dropLeftovers(j *job, out *CopyOutcome, earlier revisions, contents *contents) {
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		files := out.Files
		f, err := p.inspect(out, patch.File{Key: name, Name: name}, "")
		var prior *receiptEntry
		if err == nil {
			prior = earlier.match(f)
		}
		if prior != nil {
			f.Change = patch.Change{Before: prior.Published, After: prior.Patched}
			err = p.restoreFile(out, f, prior, contents)
		}
		if err != nil {
			j.warn(diag.New(codes.EarlierRevisionKept, "%s of %s keeps an earlier patch's change (%w)", name, j.pkg, err).Fix("reinstall the package"))
		}
		if prior == nil || err != nil {
			out.Files = files
		}
	}
}
