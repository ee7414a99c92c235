package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// build makes a patch's first artifact.
func (p *planner) build(ctx context.Context, j *job) (ecosystems.Artifact, error) {
	files, err := p.patchedFiles(ctx, j)
	if err != nil {
		return ecosystems.Artifact{}, err
	}
	return j.pack(files, nil)
}

// pack makes an artifact of patched files. served is the patch service's, if they come from there.
func (j *job) pack(files ecosystems.Tree, served *ecosystems.Artifact) (ecosystems.Artifact, error) {
	artifact, err := j.eco.Pack(j.pkg, files, served)
	if err != nil || j.eco.Tailor == nil {
		return artifact, err
	}
	return j.eco.Tailor(j.eco.Env, j.pkg, j.Patch.Record, artifact)
}

// patchedFiles patches, in memory, an installed copy or else the archive that
// the lock names.
func (p *planner) patchedFiles(ctx context.Context, j *job) (ecosystems.Tree, error) {
	if c, ok := p.copyToPack(j); ok {
		return p.patchedCopy(ctx, j, c)
	}
	entries := p.withDigests(ctx, j)
	i := slices.IndexFunc(entries, func(e ecosystems.Entry) bool {
		servesThisPatch := strings.HasPrefix(e.Location, "http") && e.UUID == j.Patch.UUID
		return e.Integrity != "" && (survey.IsRegistry(e) || servesThisPatch)
	})
	if i < 0 && p.SelfPatched(j.pkg) {
		return nil, diag.New(codes.VendorFetchUnverifiable,
			"your package manager patches the installed %s, and no lock has the digest of its archive", j.pkg).
			Fix("use --mode agent")
	}
	if i < 0 {
		return nil, diag.New(codes.VendorFetchUnverifiable,
			"%s is not installed, and no lock has the digest of its archive", j.pkg).Fix("install first")
	}
	source := entries[i]
	if source.Location == "" && j.eco.Builds != nil {
		locked, _ := j.eco.Builds.Locked(j.eco.Env)(j.pkg)
		source.Location = j.ownBuild(locked).Location
	}
	files, err := p.Published(ctx, source)
	if diag.Code(err, "") == codes.Offline {
		return nil, diag.New(codes.PackageNotInstalled, "%s is not installed, and cannot be fetched: %w",
			j.pkg, diag.Bare(err)).Fix("install first, or run without --offline")
	}
	if err != nil {
		return nil, diag.New(codes.VendorFetchFailed, "%s is not installed, and cannot be fetched: %s",
			j.pkg, diag.Cause(err)).Fix("%s", downloadRemedy(err, "install first"))
	}
	j.warn(diag.New(codes.VendorFetchedMissing, "%s is built from the archive that %s names", j.pkg, entries[i].File))
	return files, p.patchTree(ctx, j, files, revisions{})
}

// withDigests returns a job's lock entries. No service has the archive of an own
// patch, so where its lock has no digest, the registry's stands in.
func (p *planner) withDigests(ctx context.Context, j *job) []ecosystems.Entry {
	entries := slices.Clone(p.Entries(j.pkg))
	if !j.own() || j.eco.Authoring.Locate == nil || j.eco.Builds != nil {
		return entries
	}
	registry := driver.Registry{Project: j.eco.Env, Locked: true}
	registry.Get = func(url string) ([]byte, error) { return p.Download(ctx, j.eco, url) }
	for i, e := range entries {
		if survey.IsRegistry(e) && e.Integrity == "" {
			located, _ := j.eco.Authoring.Locate(registry, e) // then there is still no digest
			entries[i].Integrity = located.Integrity
		}
	}
	return entries
}

func (p *planner) copyToPack(j *job) (ecosystems.Copy, bool) {
	// A copy that the package manager has patched would be patched twice.
	if p.SelfPatched(j.pkg) {
		return ecosystems.Copy{}, false
	}
	for _, c := range p.Copies(j.pkg) {
		partial := j.eco.Loose != nil && c.Owner != ecosystems.Unused
		if c.Owner != ecosystems.Source && !partial {
			return c, true
		}
	}
	return ecosystems.Copy{}, false
}

func (p *planner) patchedCopy(ctx context.Context, j *job, c ecosystems.Copy) (ecosystems.Tree, error) {
	earlier, err := p.earlier(j, c)
	if err != nil {
		return nil, err
	}
	files, err := p.gather(j, c)
	if err != nil {
		return nil, err
	}
	if err := p.confirmCopy(j, c); err != nil {
		return nil, err
	}
	return files, p.patchTree(ctx, j, files, earlier)
}

// gather reads a copy's files as the job's patch names them.
func (p *planner) gather(j *job, c ecosystems.Copy) (ecosystems.Tree, error) {
	name := j.eco.WholeIn(j.pkg, j.Patch.Record)
	if name == "" {
		return j.eco.Gather(p.Env.Disk, c)
	}
	archive, err := j.eco.Packed.ReadCopy(p.Env.Disk, c, name)
	return ecosystems.Tree{name: {Data: archive}}, err
}

// patchTree applies the job's patch to files, and takes out what only an
// earlier revision changed.
func (p *planner) patchTree(ctx context.Context, j *job, files ecosystems.Tree, earlier revisions) error {
	contents := p.contents(ctx, j)
	j.BuiltVia = map[string]string{}
	for _, f := range j.Patch.List() {
		file, current := hashIn(files, f.Name)
		switch {
		case current == f.After, current == f.Before, earlier.match(f.Name, current) != nil:
		case current != "":
			j.warn(diag.New(codes.VendorContentMismatchOverwritten,
				"%s of %s is not the published file; the artifact has the patched one", f.Name, j.pkg))
		case !p.Force:
			return diag.New("", "%s lacks %s", j.pkg, f.Name).Fix("reinstall the package, or add the file with --force")
		}
		delete(earlier, f.Name)
		if current == f.After || f.Deleted {
			delta.Put(files, f, file.Data)
			continue
		}
		data, via, err := contents.patched(f, current, func() ([]byte, error) { return file.Data, nil })
		if err != nil {
			return err
		}
		j.BuiltVia[f.Key] = via
		delta.Put(files, f, data)
	}
	for name := range earlier {
		_, current := hashIn(files, name)
		switch prior := earlier.match(name, current); {
		case prior == nil:
		case prior.Published == "":
			delete(files, name)
		default:
			data, err := contents.blob(prior.Published)
			if err != nil {
				return err
			}
			delta.Put(files, patch.File{Name: name, Change: patch.Change{AfterMode: prior.Mode}}, data)
		}
	}
	return nil
}

// hashIn returns "" for the hash of a file that the tree lacks.
func hashIn(files ecosystems.Tree, name string) (file ecosystems.File, hash string) {
	file, ok := files[name]
	if !ok {
		return file, ""
	}
	return file, patch.Hash(file.Data)
}
