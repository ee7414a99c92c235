package reconcile

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// prepareVendored finds a healthy artifact in the project, or obtains one.
func (p *planner) prepareVendored(ctx context.Context, j *job) error {
	if err := p.checkVendorable(j); err != nil || !j.active() {
		return err
	}
	artifact, err := p.Artifact(j.pkg, j.Patch.Record)
	switch {
	case err == nil:
		j.alreadyStored = true
	case j.Was.Mode == driver.Vendored && j.Was.UUID == j.Patch.UUID:
		j.warn(diag.New(codes.VendorArtifactRebuilt, "the artifact of %s is made anew: %s", j.pkg, diag.Cause(err)))
		j.lostArtifact = true
		return nil
	default:
		artifact, err = p.obtain(ctx, j, func() (ecosystems.Artifact, error) { return p.build(ctx, j) })
		if err != nil {
			return err
		}
	}
	return p.aimAt(j, artifact)
}

// aimAt makes an artifact the job's target.
func (p *planner) aimAt(j *job, artifact ecosystems.Artifact) error {
	if !patch.IsLocal(artifact.Name) {
		return unsafeName(j, artifact.Name)
	}
	if j.Files == CaughtUp {
		j.takeBlobs(artifact.Files)
	}
	j.Artifact = path.Join(patch.VendorDir(j.pkg.Type, j.Patch.UUID), artifact.Name)
	j.target = j.newPin(ecosystems.Vendored, j.Artifact)
	if archive := artifact.Archive; archive != nil {
		artifact.Files = j.metadata(artifact.Files)
		j.target.Digests = ecosystems.Digests{
			SHA512: patch.SRI(archive),
			SHA256: patch.SHA256(archive),
			SHA1:   patch.SHA1(archive),
		}
	}
	j.target.Artifact = artifact
	j.alreadyPinned = p.isPinned(j) && p.PURLs(j.pkg).Hosted == ""
	return nil
}

func unsafeName(j *job, name string) error {
	return diag.New(codes.UnsafeCoordinates, "%s gives the unsafe file name %q", j.pkg, name).Fix("remove the patch")
}

// metadata keeps the members of an archive that lockfile formats read.
func (j *job) metadata(files ecosystems.Tree) ecosystems.Tree {
	kept := ecosystems.Tree{}
	for name, file := range files {
		if j.eco.Metadata != nil && j.eco.Metadata(name) {
			kept[name] = file
		}
	}
	return kept
}

func (p *planner) checkVendorable(j *job) error {
	sources := p.sources(j)
	switch {
	case !patch.IsUUID(j.Patch.UUID):
		return diag.New(codes.UnsafeCoordinates, "the patch for %s has %q for a uuid", j.pkg, j.Patch.UUID).
			Fix("remove it and get it again")
	case len(sources) > 0 && !p.Locked(j.pkg):
		return diag.New(codes.VendorWorkspaceMember, "%w", sources[0])
	case !p.Has(j.pkg) && !slices.ContainsFunc(j.eco.Locks, func(l survey.Lock) bool { return l.Opaque != nil }):
		j.skip(diag.New(codes.PackageNotInstalled, "%s is neither installed nor locked", j.pkg).Fix(pruneRemedy))
	case len(j.eco.Locks) == 0 && j.eco.NoLock != nil:
		return j.eco.NoLock(p.FS)
	case len(j.eco.Locks) == 0:
		return diag.New(codes.VendorLockfileMissing, "there is no lockfile to pin %s in", j.pkg).
			Fix("install first, or use --mode agent")
	case len(j.Patch.Files) == 0:
		return noFiles(j)
	}
	return nil
}

func (p *planner) stageArtifact(j *job) error {
	if j.Pin != PinVendored || j.alreadyStored {
		return nil
	}
	label, err := jsonedit.Encode(ledger.Label{
		Version:         1,
		PURL:            j.pkg.String(),
		UUID:            j.Patch.UUID,
		Ecosystem:       j.pkg.Type,
		Vulnerabilities: slices.Sorted(maps.Keys(j.Patch.Vulnerabilities)),
		VendoredAt:      p.Now().UTC().Format(time.RFC3339),
	})
	if err != nil {
		return err
	}
	files := ecosystems.Tree{
		ledger.LabelName: {Data: []byte(label)},
		// Else a *.tgz ignore rule or line-end conversion would lose the artifact.
		".gitignore":     {Data: []byte("!*\n")},
		".gitattributes": {Data: []byte("* -text\n")},
	}
	if a := j.target.Artifact; a.Archive != nil {
		files[a.Name] = ecosystems.File{Data: a.Archive}
	} else {
		for name, file := range a.Files {
			files[a.Name+"/"+name] = file
		}
	}
	for _, b := range j.builds {
		files[b.pin.Artifact.Name] = ecosystems.File{Data: b.pin.Artifact.Archive}
	}
	dir := patch.VendorDir(j.pkg.Type, j.Patch.UUID)
	if err := p.tx.RemoveAll(dir, txn.InPhase(txn.Clean)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !patch.IsLocal(name) {
			return unsafeName(j, name)
		}
		opts := []txn.Option{txn.InPhase(txn.Add)}
		if files[name].Executable {
			opts = append(opts, txn.Perm(0o777))
		}
		if err := p.tx.WriteFrom(dir+"/"+name, disk.Seal(files[name].Data), opts...); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) removeArtifact(dir string) error {
	if err := p.tx.RemoveAll(dir, txn.InPhase(txn.Clean)); err != nil {
		return err
	}
	return p.removeEmpty(path.Dir(dir), path.Dir(patch.VendorRoot), txn.InPhase(txn.Clean))
}
