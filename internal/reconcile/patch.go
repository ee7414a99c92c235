package reconcile

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/disk"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// preparePatch works out the new contents of every installed copy.
func (p *planner) preparePatch(ctx context.Context, j *job) error {
	copies, source := p.writable(j)
	switch {
	case j.Pin == 0 && j.Was.Pinned && !mayPatchUnderPin(j, copies):
		j.Skip = diag.New(string(j.Was.Mode), "%s is %s, so its next install is patched", j.pkg, j.Was.Mode)
		return nil
	case j.site.sealed != nil:
		return j.site.sealed
	case len(copies) == 0 && source != nil:
		j.Skip = source
		return nil
	case len(copies) == 0:
		j.Skip = diag.New(codes.PackageNotInstalled, "%s is not installed", j.pkg).Fix("if it is gone for good, drop its patch with `scan --prune`")
		return nil
	case len(j.Patch.Files) == 0:
		return diag.New(codes.NoFiles, "patch %s for %s changes no file", j.Patch.UUID, j.pkg).Fix("remove it and get it again")
	}
	contents := p.contents(ctx, j)
	remade := slices.ContainsFunc(copies, func(c ecosystems.Copy) bool { return c.Owner == ecosystems.Cached })
	for _, c := range copies {
		if c.Stale != "" && remade { // unsharing the cache's copy replaces this one
			continue
		}
		out := &CopyOutcome{Copy: c}
		j.Copies = append(j.Copies, out)
		if out.Err = p.patchCopy(j, out, contents); out.Err != nil {
			return out.Err
		}
	}
	if !j.Wrote() {
		j.Skip = diag.New(codes.AlreadyPatched, "%s is already patched", j.pkg)
	}
	return nil
}

// mayPatchUnderPin lets agent mode catch up an install with its hosted pin,
// and reach the bundled copies that no pin can.
func mayPatchUnderPin(j *job, copies []ecosystems.Copy) bool {
	return j.Was.Mode == Hosted && j.Was.UUID == j.Patch.UUID && len(copies) > 0 &&
		!slices.ContainsFunc(copies, func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Private })
}

// writable returns the copies that a patch is meant for. It warns of the
// user's own source, which is also the second result if there is no other copy.
func (p *planner) writable(j *job) (copies []ecosystems.Copy, source *diag.Error) {
	var sources []*diag.Error
	for _, c := range p.copies(j.pkg) {
		switch c.Owner {
		case ecosystems.Source:
			sources = append(sources, firstParty(c))
		case ecosystems.Unused:
		default:
			copies = append(copies, c)
		}
	}
	if len(copies) == 0 && len(sources) > 0 {
		source, sources = sources[0], sources[1:]
	}
	j.Warnings = append(j.Warnings, sources...)
	return copies, source
}

// warnOfSource tells of the user's own copies of a release that the lock also
// takes from elsewhere, as after `npm link`. A pin does nothing for them.
func (p *planner) warnOfSource(j *job) {
	locked := slices.ContainsFunc(p.entries(j.pkg), func(e ecosystems.Entry) bool { return e.Origin != ecosystems.Local })
	for _, c := range p.copies(j.pkg) {
		if locked && c.Owner == ecosystems.Source {
			j.warn(firstParty(c))
		}
	}
}

func firstParty(c ecosystems.Copy) *diag.Error {
	if c.Why != nil {
		return c.Why
	}
	return diag.New(codes.FirstPartySource, "%s at %s is your own source and is left alone", c.Package, c.Dir)
}

func shared(c ecosystems.Copy) error {
	if c.Why != nil {
		return diag.New("", "%w", c.Why) // scripts expect the command's own code
	}
	return diag.New("", "%s is in %s, which is not this project's own", c.Package, c.Dir).
		Fix("install a private copy, or use --mode vendored or --mode hosted")
}

func (p *planner) patchCopy(j *job, out *CopyOutcome, contents *contents) error {
	_, canUnshare := j.site.Ecosystem.(ecosystems.Unsharer)
	switch {
	case out.Stale != "":
		return stale("", j.pkg, out.Stale)
	case canUnshare && (out.Owner == ecosystems.Cached || out.Owner == ecosystems.Shared && p.Unshare):
		out.unshare = true
	case out.Owner != ecosystems.Private && out.Owner != ecosystems.Unshared:
		return shared(out.Copy)
	}
	earlier, err := p.earlier(j, out.Copy)
	if err != nil {
		return err
	}
	for _, file := range j.Patch.List() {
		f, err := p.inspect(out, file, file.After)
		if err != nil {
			return err
		}
		prior := earlier.match(f)
		delete(earlier, f.Name)
		if err := p.patchFile(j, f, prior, contents); err != nil {
			return err
		}
	}
	p.dropLeftovers(j, out, earlier, contents)
	return nil
}

// patchFile decides one file. prior is set if an earlier revision wrote it.
func (p *planner) patchFile(j *job, f *FileOutcome, prior *receiptEntry, contents *contents) (err error) {
	f.receipt = &receiptEntry{Published: f.Before, Patched: f.After}
	switch {
	case f.Current == f.After:
		f.Status, f.receipt = Done, prior
		return nil
	case f.Current == f.Before:
	case prior != nil:
		f.receipt.Displaced, f.receipt.Link = prior.Displaced, prior.Link
	case f.Current == "" && p.Force:
		f.Status, f.receipt = NotFound, nil
		j.warn(diag.New(codes.FileNotFound, "%s is missing, so %s is only partly patched", f.path, j.pkg).Fix("reinstall the package"))
		return nil
	case f.Current == "":
		return diag.New("", "%s is missing", f.path).Fix("reinstall the package, or pass over the file with --force")
	default:
		if err := p.mayOverwrite(j, f); err != nil {
			return err
		}
		old, err := p.tx.ReadFile(f.path)
		if err != nil {
			return err
		}
		f.receipt.Displaced = &old
		j.warn(diag.New(codes.ContentMismatchOverwritten, "%s is not the published file and gives way to the patched one", f.path).
			Fix("`rollback` brings your version back"))
	}
	if info, err := p.tx.Lstat(f.path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if f.receipt.Link, err = p.tx.ReadLink(f.path); err != nil {
			return err
		}
	}
	f.Status = Ready
	var data []byte
	data, f.Via, err = contents.patched(f.File, f.Current, func() ([]byte, error) { return p.tx.ReadFile(f.path) })
	f.data = disk.Seal(data)
	return err
}

func (p *planner) mayOverwrite(j *job, f *FileOutcome) error {
	switch {
	case p.Force:
		return nil
	case strings.Contains(j.Patch.PURL, "?") && !slices.ContainsFunc(p.copies(j.pkg), func(c ecosystems.Copy) bool { return p.fits(c, j.Patch.Record) }):
		return diag.New("", "%s is not from the release that %s patches", f.path, j.Patch.PURL).Fix("reinstall the package and scan again")
	case slices.ContainsFunc(p.entries(j.pkg), func(e ecosystems.Entry) bool { return e.SelfPatched }):
		return diag.New("", "%s holds a patch that your package manager applies, which this one would undo", f.path).
			Fix("merge the fix into your own patch, or overwrite it with --force")
	case p.Strict:
		return diag.New("", "%s is neither the published file nor the patched one", f.path).Fix("reinstall the package, or leave out --strict")
	}
	return nil
}

// inspect hashes one file of a copy and adds it to the outcome. While the files
// already have the hash done, they are read past the transaction, whose tracking
// would double the cost of the install hook's usual case.
func (p *planner) inspect(out *CopyOutcome, file patch.File, done string) (*FileOutcome, error) {
	likelyDone := len(out.Files) == 0 || out.Files[0].Status == Done
	f := &FileOutcome{File: file}
	if out.Files = append(out.Files, f); likelyDone {
		if err := f.hash(p.Env.Disk, out.Copy); err != nil || f.Current == done {
			return f, err
		}
	}
	return f, f.hash(p.tx, out.Copy)
}

func (f *FileOutcome) hash(fsys ecosystems.FS, c ecosystems.Copy) (err error) {
	if f.path, f.Current = path.Join(c.Dir, f.Name), ""; c.Owner == ecosystems.Private || c.Owner == ecosystems.Unshared {
		if f.path, err = ownPath(fsys, c, f.Name); err != nil {
			return err
		}
	}
	f.Current, err = hashOrNone(fsys, f.path)
	return err
}

// ownPath resolves the directories between a copy's root and a file, and
// refuses a link that leads out of the copy.
func ownPath(fsys ecosystems.FS, c ecosystems.Copy, name string) (string, error) {
	dir, parts := c.Dir, strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		link := path.Join(dir, part)
		info, err := fsys.Lstat(link)
		if err != nil && !absent(err) {
			return "", err
		}
		if dir = link; err != nil || info.IsDir() {
			continue
		}
		if dir, err = fsys.RealPath(link); err != nil {
			return "", err
		}
		if !strings.HasPrefix(dir+"/", c.Dir+"/") {
			return "", diag.New("", "%s leads to %s, outside this project's own copy of %s", link, dir, c.Package).
				Fix("install a private copy, or use --mode vendored or --mode hosted")
		}
	}
	return path.Join(dir, parts[len(parts)-1]), nil
}

// hashOf returns "" for a file that the copy lacks.
func (s *State) hashOf(c ecosystems.Copy, name string) (string, error) {
	return hashOrNone(s.Env.Disk, path.Join(c.Dir, name))
}

func hashOrNone(fsys fs.FS, name string) (string, error) {
	hash, err := patch.HashFile(fsys, name)
	if absent(err) {
		return "", nil
	}
	return hash, err
}
