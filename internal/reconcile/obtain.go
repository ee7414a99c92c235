package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

// obtain downloads a patched package, or else builds one.
func (p *planner) obtain(ctx context.Context, j *job) (ecosystems.Artifact, error) {
	if p.VendorSource != "build" && !j.local() {
		served, err := p.download(ctx, j)
		if err == nil {
			j.warn(diag.New(codes.VendorPrebuiltDownloaded, "%s comes from the patch service", j.pkg))
			return j.site.Pack(j.pkg, served.Files, served)
		}
		switch {
		case errors.Is(err, api.ErrIntegrity) && (p.VendorSource == "service" || j.pkg.Type == "cargo"):
			return ecosystems.Artifact{}, diag.New(codes.VendorPrebuiltIntegrityMismatch, "%w", err)
		case p.VendorSource == "service":
			return ecosystems.Artifact{}, diag.New(codes.VendorPrebuiltUnavailable, "%s: %s", j.pkg, cause(err)).Fix("try again, or use --vendor-source auto")
		case errors.Is(err, api.ErrPending):
			j.warn(diag.New(codes.VendorPrebuiltPending, "the patch service is still building %s, so it is built here", j.pkg))
		case !errors.Is(err, api.ErrOffline):
			j.warn(diag.New(codes.VendorPrebuiltUnavailable, "%s is built here: %s", j.pkg, cause(err)))
		}
	}
	files, err := p.build(ctx, j)
	if err != nil {
		return ecosystems.Artifact{}, err
	}
	return j.site.Pack(j.pkg, files, nil)
}

func (p *planner) download(ctx context.Context, j *job) (*ecosystems.Artifact, error) {
	references, err := p.references()
	if err != nil {
		return nil, err
	}
	ref := references[j.Patch.UUID]
	if ref.Status == codes.PendingBuild {
		return nil, api.ErrPending
	}
	if !ref.Usable() {
		return nil, diag.New("", "the patch service has no archive for it (%s)", cmp.Or(ref.Status, "not_found"))
	}
	served := &ecosystems.Artifact{}
	if served.Name, served.Archive, err = p.Service.Download(ctx, ref); err != nil {
		return nil, err
	}
	if want := ref.Digests.DirhashH1; want != "" && patch.DirHash(served.Archive) != want {
		return nil, diag.New("", "the archive of %s: %w", j.pkg, api.ErrIntegrity).Fix("use --vendor-source build")
	}
	if served.Files, err = j.site.Unpack(j.pkg, served.Archive); err != nil {
		return nil, err
	}
	if file := lacks(served.Files, j.Patch.Record); file != "" {
		return nil, diag.New("", "the patch service's archive does not hold the patched %s", file)
	}
	return served, nil
}

// build patches the package's files in memory.
func (p *planner) build(ctx context.Context, j *job) (ecosystems.Tree, error) {
	files, earlier, err := p.baseFiles(ctx, j)
	if err != nil {
		return nil, err
	}
	contents := p.contents(ctx, j)
	look := func(file patch.File) (*FileOutcome, ecosystems.File) {
		f := &FileOutcome{File: file}
		old, ok := files[f.Name]
		if ok {
			f.Current = patch.Hash(old.Data)
		}
		return f, old
	}
	for _, file := range j.Patch.List() {
		f, old := look(file)
		switch {
		case f.Current == f.After, f.Current == f.Before, earlier.match(f) != nil:
		case f.Current == "" && !p.Force:
			return nil, diag.New("", "%s lacks %s", j.pkg, f.Name).Fix("reinstall the package, or add the file with --force")
		case f.Current != "":
			j.warn(diag.New(codes.VendorContentMismatchOverwritten, "%s of %s is not the published file; the artifact has the patched one", f.Name, j.pkg))
		}
		if delete(earlier, f.Name); f.Current != f.After {
			if old.Data, _, err = contents.patched(file, f.Current, func() ([]byte, error) { return old.Data, nil }); err != nil {
				return nil, err
			}
			files[f.Name] = old
		}
	}
	for name := range earlier {
		f, old := look(patch.File{Name: name})
		switch prior := earlier.match(f); {
		case prior == nil:
		case prior.Published == "":
			delete(files, name)
		default:
			if old.Data, err = contents.blob(prior.Published); err != nil {
				return nil, err
			}
			files[name] = old
		}
	}
	return files, nil
}

// baseFiles returns an installed copy or, failing that, the archive that the
// lock names.
func (p *planner) baseFiles(ctx context.Context, j *job) (ecosystems.Tree, revisions, error) {
	entries := p.entries(j.pkg)
	// A copy that the package manager has patched would be patched twice.
	if !slices.ContainsFunc(entries, func(e ecosystems.Entry) bool { return e.SelfPatched }) {
		for _, c := range p.copies(j.pkg) {
			if c.Owner == ecosystems.Source {
				continue
			}
			earlier, err := p.earlier(j, c)
			if err != nil {
				return nil, nil, err
			}
			files, err := j.site.Gather(p.Env.Disk, c)
			return files, earlier, err
		}
	}
	i := slices.IndexFunc(entries, func(e ecosystems.Entry) bool {
		return e.Integrity != "" && (isRegistry(e) || strings.HasPrefix(e.Location, "http") && e.UUID == j.Patch.UUID)
	})
	if i < 0 {
		return nil, nil, diag.New(codes.VendorFetchUnverifiable, "%s is not installed, and no lock has the digest of its archive", j.pkg).Fix("install first")
	}
	files, err := p.Published(ctx, entries[i])
	if err != nil {
		return nil, nil, diag.New(codes.VendorFetchFailed, "%s is not installed, and cannot be fetched: %s", j.pkg, cause(err)).Fix("install first")
	}
	j.warn(diag.New(codes.VendorFetchedMissing, "%s is built from the archive that %s names", j.pkg, entries[i].File))
	return files, revisions{}, nil
}

// Published downloads the archive that a lock entry names, holds it against
// the entry's digest and unpacks it.
func (s *State) Published(ctx context.Context, e ecosystems.Entry) (ecosystems.Tree, error) {
	site, url := s.sites[e.Package.Type], e.Location
	if isRegistry(e) {
		var err error
		if url, err = site.Published(site.env, e); err != nil {
			return nil, err
		}
	}
	archive, err := s.Service.Fetch(ctx, url)
	if err != nil {
		return nil, err
	}
	if !patch.Satisfies(archive, e.Integrity) {
		return nil, diag.New("", "the archive of %s does not have the digest that %s gives", e.Package, e.File).Fix("check the registry and the lockfile")
	}
	return site.Unpack(e.Package, archive)
}
