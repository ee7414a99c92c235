package reconcile

import (
	"cmp"
	"context"
	"errors"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// obtain downloads a patched package, or else builds one.
func (p *planner) obtain(ctx context.Context, j *job, build builder) (ecosystems.Artifact, error) {
	if p.VendorSource == "build" || j.own() {
		return build()
	}
	served, err := p.download(ctx, j)
	switch {
	case err == nil:
		j.warn(diag.New(codes.VendorPrebuiltDownloaded, "%s comes from the patch service", j.pkg))
		return j.pack(served.Files, served)
	case errors.Is(err, api.ErrIntegrity) && (p.VendorSource == "service" || j.eco.StopOnBadDigest):
		return ecosystems.Artifact{}, diag.New(codes.VendorPrebuiltIntegrityMismatch, "%w", err)
	case p.VendorSource == "service" && errors.Is(err, api.ErrOffline):
		return ecosystems.Artifact{}, diag.New(codes.VendorServiceOfflineConflict, "%s: %w", j.pkg, diag.Bare(err)).
			Fix("leave out --offline, or use --vendor-source auto")
	case p.VendorSource == "service":
		return ecosystems.Artifact{}, diag.New(codes.VendorPrebuiltUnavailable, "%s: %s", j.pkg, diag.Cause(err)).
			Fix("try again, or use --vendor-source auto")
	case errors.Is(err, api.ErrPending):
		j.warn(diag.New(codes.VendorPrebuiltPending,
			"the patch service is still building %s, so it is built here", j.pkg))
	case !errors.Is(err, api.ErrOffline):
		j.warn(diag.New(codes.VendorPrebuiltUnavailable, "%s is built here: %s", j.pkg, diag.Cause(err)))
	}
	return build()
}

// A builder makes an artifact without the patch service.
type builder func() (ecosystems.Artifact, error)

func (p *planner) download(ctx context.Context, j *job) (*ecosystems.Artifact, error) {
	references, err := p.references()
	if err != nil {
		return nil, err
	}
	ref := references[j.Patch.UUID]
	if ref.Status == "pending_build" {
		return nil, api.ErrPending
	}
	if !ref.Usable() {
		return nil, diag.New("", "the patch service has no archive for it (%s)", cmp.Or(ref.Status, "not_found"))
	}
	served := &ecosystems.Artifact{}
	if served.Name, served.Archive, err = p.Service.Download(ctx, ref); err != nil {
		return nil, err
	}
	if want := ref.Digests.DirhashH1; want != "" && !j.eco.Accepts(served.Archive, want) {
		return nil, diag.New("", "the archive of %s: %w", j.pkg, api.ErrIntegrity).Fix("use --vendor-source build")
	}
	if served.Files, err = j.eco.Unpack(j.pkg, served.Archive); err != nil {
		return nil, err
	}
	served.Files = j.eco.FilesFor(j.pkg, j.Patch.Record, *served)
	if file := survey.Lacks(served.Files, j.Patch.Record); file != "" {
		return nil, diag.New("", "the patch service's archive does not hold the patched %s", file)
	}
	return served, nil
}

// replaceLostArtifacts makes anew those that are missing or damaged. Without
// its artifact a pin installs nothing, and only the ledger knows what the lock
// named before, so the published archives are looked up through it.
func (p *planner) replaceLostArtifacts(ctx context.Context) error {
	jobs := index.Filter(p.jobs, func(j *job) bool { return j.lostArtifact })
	originals, err := p.entriesAsUnpinned(jobs)
	if err != nil {
		return err
	}
	survey.Each(len(jobs), func(i int) {
		j := jobs[i]
		j.fail(p.replaceArtifact(ctx, j, originals[p.Key(j.pkg)]))
	})
	return nil
}

func (p *planner) replaceArtifact(ctx context.Context, j *job, originals []ecosystems.Entry) error {
	// An install may have been edited, so it serves only to give the very same artifact.
	artifact, ok := p.reproduce(ctx, j)
	if ok {
		return p.aimAt(j, artifact)
	}
	artifact, err := p.obtain(ctx, j, func() (ecosystems.Artifact, error) { return p.rebuild(ctx, j, originals) })
	if err != nil {
		return err
	}
	if same, known := p.AsVendored(j.pkg, j.Patch.UUID, artifact); known && !same {
		j.warn(diag.New(codes.VendorDigestChanged, "the new artifact of %s has another digest than the lost one", j.pkg).
			Fix("commit it together with the lockfile"))
	}
	return p.aimAt(j, artifact)
}

// reproduce packs an installed copy, and reports whether that is the lost artifact.
func (p *planner) reproduce(ctx context.Context, j *job) (ecosystems.Artifact, bool) {
	c, ok := p.copyToPack(j)
	if !ok || p.VendorSource == "service" {
		return ecosystems.Artifact{}, false
	}
	trial := newJob(p.State, j.Goal) // whose warnings are not wanted
	files, err := p.patchedCopy(ctx, trial, c)
	if err != nil {
		return ecosystems.Artifact{}, false
	}
	artifact, err := j.pack(files, nil)
	same, _ := p.AsVendored(j.pkg, j.Patch.UUID, artifact)
	return artifact, same && err == nil
}

// rebuild makes a lost artifact from the published archive. That must have the
// digest which the lock once had for it, or else give the very same artifact.
func (p *planner) rebuild(ctx context.Context, j *job, originals []ecosystems.Entry) (ecosystems.Artifact, error) {
	const remedy = "restore .socket/vendor from version control, " +
		"or run `socket-patch vendor --revert`, install, and vendor again"
	source := ecosystems.Entry{Package: j.pkg}
	for _, e := range index.Filter(originals, survey.IsRegistry) {
		if source.Integrity == "" {
			source = e
		}
	}
	files, err := p.Published(ctx, source)
	if err != nil {
		return ecosystems.Artifact{}, diag.New(codes.VendorFetchFailed,
			"the published %s is needed, and cannot be fetched: %w", j.pkg, diag.Bare(err)).
			Fix("%s", downloadRemedy(err, remedy))
	}
	if err := p.patchTree(ctx, j, files, revisions{}); err != nil {
		return ecosystems.Artifact{}, err
	}
	artifact, err := j.pack(files, nil)
	if err != nil {
		return artifact, err
	}
	if same, _ := p.AsVendored(j.pkg, j.Patch.UUID, artifact); source.Integrity == "" && !same {
		return artifact, diag.New(codes.VendorFetchUnverifiable,
			"nothing here has the digest of the published %s to check it by", j.pkg).Fix(remedy)
	}
	j.warn(diag.New(codes.VendorFetchedMissing, "%s is built from its published archive", j.pkg))
	return artifact, nil
}

// downloadRemedy keeps the advice of a registry's refusal, which names a setting.
func downloadRemedy(err error, otherwise string) string {
	if refusal, ok := errors.AsType[*diag.Error](err); ok && refusal.Code == codes.RegistryRefused {
		return refusal.Remedy
	}
	return otherwise
}
