package reconcile

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/receipt"
	"github.com/socketpatch/socket-patch/internal/survey"
)

const pruneRemedy = "if it is gone for good, drop its patch with `socket-patch fix`"

// absentRemedy is the advice for a package that has no copy to patch in place.
func (p *planner) absentRemedy(j *job) string {
	switch {
	case j.IfInstalled && !j.Was.InManifest:
		return "install it and scan again, or use --mode vendored, which needs no install"
	case p.Locked(j.pkg):
		return "run `socket-patch apply` once it is"
	}
	return pruneRemedy
}

func noFiles(j *job) error {
	return diag.New(codes.NoFiles, "patch %s for %s changes no file", j.Patch.UUID, j.pkg).
		Fix("remove it and get it again")
}

// preparePatch works out the new contents of every installed copy.
func (p *planner) preparePatch(ctx context.Context, j *job) error {
	copies, source := p.writable(j)
	switch {
	case j.Pin == 0 && j.Was.Pinned && !mayPatchUnderPin(j, copies):
		j.Skip = diag.New(string(j.Was.Mode), "%s is %s, so its next install is patched", j.pkg, j.Was.Mode)
		return nil
	case j.eco.Installs.InArchives != nil:
		j.InArchives = true
		return j.eco.Installs.InArchives
	case len(copies) == 0 && source != nil:
		j.Skip = source
		return nil
	case len(copies) == 0:
		j.Skip = diag.New(codes.PackageNotInstalled, "%s is not installed", j.pkg).Fix("%s", p.absentRemedy(j))
		return nil
	case len(j.Patch.Files) == 0:
		return noFiles(j)
	}
	contents := p.contents(ctx, j)
	remade := slices.ContainsFunc(copies, func(c ecosystems.Copy) bool { return c.Owner == ecosystems.Cached })
	for _, c := range copies {
		if c.Stale != "" && remade { // unsharing the cache's copy replaces this one
			continue
		}
		out := &CopyOutcome{Copy: c}
		j.Copies = append(j.Copies, out)
		out.Err = p.patchCopy(j, out, contents)
		if out.Err != nil {
			return out.Err
		}
	}
	if !j.Wrote() {
		j.Skip = diag.New(codes.AlreadyPatched, "%s is already patched", j.pkg)
	}
	return nil
}

// prepareCatchUp works out the goal CaughtUp.
func (p *planner) prepareCatchUp(ctx context.Context, j *job) {
	if j.Pin == 0 && j.Was.Mode == driver.Vendored {
		p.takeBlobsFromArtifact(j)
	}
	contents := p.contents(ctx, j)
	for _, c := range p.Copies(j.pkg) {
		out := &CopyOutcome{Copy: c}
		if c.Owner == ecosystems.Private && p.patchCopy(j, out, contents) == nil {
			j.Copies = append(j.Copies, out)
		}
	}
}

// mayPatchUnderPin lets agent mode catch up an install with its hosted pin,
// and reach the bundled copies that no pin can.
func mayPatchUnderPin(j *job, copies []ecosystems.Copy) bool {
	return j.Was.Mode == driver.Hosted && j.Was.UUID == j.Patch.UUID && len(copies) > 0 &&
		!slices.ContainsFunc(copies, func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Private })
}

// writable returns the copies that a patch is meant for. It warns of the
// user's own source, which is also the second result if there is no other copy.
func (p *planner) writable(j *job) (copies []ecosystems.Copy, source *diag.Error) {
	copies = index.Filter(p.Copies(j.pkg), func(c ecosystems.Copy) bool {
		return c.Owner != ecosystems.Source && c.Owner != ecosystems.Unused
	})
	sources := p.sources(j)
	if len(copies) == 0 && len(sources) > 0 {
		source = sources[0]
		sources = sources[1:]
	}
	j.Warnings = append(j.Warnings, sources...)
	return copies, source
}

// sources tells of each copy that is the user's own code.
func (p *planner) sources(j *job) (found []*diag.Error) {
	for _, c := range p.Copies(j.pkg) {
		if c.Owner == ecosystems.Source {
			found = append(found, survey.FirstParty(c))
		}
	}
	return found
}

// warnOfSource tells of the user's own copies of a release that the lock also
// takes from elsewhere, as when one is linked in. A pin does nothing for them.
func (p *planner) warnOfSource(j *job) {
	if p.Locked(j.pkg) {
		j.Warnings = append(j.Warnings, p.sources(j)...)
	}
}

func shared(c ecosystems.Copy) error {
	if c.Why != nil {
		// Scripts expect the command's own code. The remedy stays apart, so that another can be offered beside it.
		return diag.New("", "%w", diag.Bare(c.Why)).Fix("%s", c.Why.Remedy)
	}
	return diag.New("", "%s is in %s, which is not this project's own", c.Package, c.Dir).
		Fix("install a private copy, or use --mode vendored or --mode hosted")
}

func (p *planner) patchCopy(j *job, out *CopyOutcome, contents *contents) error {
	canUnshare := j.eco.Unsharer != nil
	switch {
	case out.Stale != "":
		return diag.New("", "the patch for %s no longer applies: %s", j.pkg, out.Stale).Fix("run `socket-patch fix`")
	case canUnshare && (out.Owner == ecosystems.Cached || out.Owner == ecosystems.Shared && p.Unshare):
		out.unshare = true
	case !isWritable(out.Copy):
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
		prior := earlier.match(f.Name, f.Current)
		delete(earlier, f.Name)
		if f.Current == "" && !f.Deleted && j.eco.Awaits(p.Env.Disk, out.Copy, f.Name) {
			f.Before = "" // the patch adds it, before the package manager can
		}
		if err := p.patchFile(j, f, prior, contents); err != nil {
			return err
		}
	}
	p.dropLeftovers(j, out, earlier, contents)
	return nil
}

// patchFile decides one file. prior is set if an earlier revision wrote it.
func (p *planner) patchFile(j *job, f *FileOutcome, prior *receipt.Entry, contents *contents) (err error) {
	f.receipt = &receipt.Entry{Published: f.Before, Patched: f.After, Mode: f.BeforeMode}
	f.mode = f.AfterMode
	if f.mode == "" && prior != nil {
		f.mode = prior.Mode
	}
	switch {
	case f.Current == f.After && (f.Deleted || f.mode.HeldBy(p.Env.Disk, f.path)):
		f.Status = Done
		f.receipt = prior
		return nil
	case f.Current == f.Before, f.Current == f.After:
	case prior != nil:
		f.receipt.Displaced = prior.Displaced
		f.receipt.Link = prior.Link
		if prior.Displaced != nil {
			f.receipt.Earlier = f.Current
		}
	case f.Current == "" && p.Force:
		f.Status = NotFound
		f.receipt = nil
		j.warn(diag.New(codes.FileNotFound, "%s is missing, so %s is only partly patched", f.path, j.pkg).
			Fix("reinstall the package"))
		return nil
	case f.Current == "":
		return diag.New("", "%s is missing", f.path).Fix("reinstall the package, or pass over the file with --force")
	default:
		if err := p.mayOverwrite(j, f); err != nil {
			return err
		}
		old, err := p.read(f)
		if err != nil {
			return err
		}
		f.receipt.Displaced = &old
		j.warn(diag.New(codes.ContentMismatchOverwritten,
			"%s is not the published file and gives way to the patched one", f.path).
			Fix("`rollback` brings your version back"))
	}
	if info, err := p.tx.Lstat(f.path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if f.receipt.Link, err = p.tx.ReadLink(f.path); err != nil {
			return err
		}
	}
	f.Status = Ready
	var data []byte
	data, f.Via, err = contents.patched(f.File, f.Current, func() ([]byte, error) { return p.read(f) })
	if !f.Deleted {
		f.data = disk.Seal(data)
	}
	return err
}

func (p *planner) read(f *FileOutcome) ([]byte, error) {
	if f.packed != nil {
		return f.packed()
	}
	return p.tx.ReadFile(f.path)
}

func (p *planner) mayOverwrite(j *job, f *FileOutcome) error {
	switch {
	case p.Force:
		return nil
	case survey.Variant(j.Patch.PURL) != "" && !p.Fits(j.Patch):
		return diag.New("", "%s is not from the release that %s patches", f.path, j.Patch.PURL).
			Fix("reinstall the package and scan again")
	case p.SelfPatched(j.pkg):
		return diag.New("", "%s holds a patch that your package manager applies, which this one would undo", f.path).
			Fix("merge the fix into your own patch, or overwrite it with --force")
	case p.Strict:
		return diag.New("", "%s is neither the published file nor the patched one", f.path).
			Fix("reinstall the package, or leave out --strict")
	}
	return nil
}

// inspect hashes one file of a copy and adds it to the outcome. While the files
// already have the hash done, they are read past the transaction, whose tracking
// would double the cost of the install hook's usual case.
func (p *planner) inspect(out *CopyOutcome, file patch.File, done string) (f *FileOutcome, err error) {
	likelyDone := len(out.Files) == 0 || out.Files[0].Status == Done
	f = &FileOutcome{File: file}
	out.Files = append(out.Files, f)
	packed := p.Drivers.Of(out.Package.Type).Packed
	if packed != nil && !isWritable(out.Copy) {
		f.path = path.Join(out.Dir, f.Name)
		f.Current, err = p.HashIn(out.Copy, f.Name)
		return f, err
	}
	if packed != nil && packed.IsMember(out.Package, f.Name) {
		return f, p.inspectMember(packed, out.Copy, f)
	}
	stored := p.Drivers.Of(out.Package.Type).NameIn(out.Copy, f.Name)
	if likelyDone {
		if f.path, err = pathIn(p.Env.Disk, out.Copy, stored); err != nil {
			return f, err
		}
		if f.Current, err = p.Hash(f.path); err != nil || f.Current == done {
			return f, err
		}
	}
	if f.path, err = pathIn(p.tx, out.Copy, stored); err != nil {
		return f, err
	}
	f.Current, err = survey.HashOrNone(p.tx, f.path)
	return f, err
}

// pathIn returns where a file of a copy lies. In a copy that may be written,
// that is its real path.
func pathIn(fsys ecosystems.FS, c ecosystems.Copy, name string) (string, error) {
	if isWritable(c) {
		return ownPath(fsys, c, name)
	}
	return path.Join(c.Dir, name), nil
}

func isWritable(c ecosystems.Copy) bool {
	return c.Owner == ecosystems.Private || c.Owner == ecosystems.Unshared
}

// ownPath resolves the directories between a copy's root and a file, and
// refuses a link that leads out of the copy.
func ownPath(fsys ecosystems.FS, c ecosystems.Copy, name string) (string, error) {
	dir := c.Dir
	parts := strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		link := path.Join(dir, part)
		info, err := fsys.Lstat(link)
		if err != nil && !absent(err) {
			return "", err
		}
		dir = link
		if err != nil || info.IsDir() {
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
