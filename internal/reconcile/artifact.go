package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/disk"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// marker labels an artifact's directory for people. Nothing trusts it.
type marker struct {
	Version         int      `json:"schemaVersion"`
	PURL            string   `json:"purl"`
	UUID            string   `json:"patchUuid"`
	Ecosystem       string   `json:"ecosystem"`
	Vulnerabilities []string `json:"vulnerabilities,omitempty"`
	VendoredAt      string   `json:"vendoredAt"`
}

const markerName = "socket-patch.vendor.json"

// prepareVendored finds a healthy artifact in the project, or obtains one.
func (p *planner) prepareVendored(ctx context.Context, j *job) error {
	if err := p.checkVendorable(j); err != nil || j.dropped {
		return err
	}
	artifact, err := p.storedArtifact(j.pkg, j.Patch.Record)
	if j.stored = err == nil; !j.stored {
		if j.Was.Mode == Vendored && j.Was.UUID == j.Patch.UUID {
			j.warn(diag.New(codes.VendorArtifactRebuilt, "the artifact of %s is made anew: %s", j.pkg, cause(err)))
		}
		if artifact, err = p.obtain(ctx, j); err != nil {
			return err
		}
	}
	if !patch.IsLocal(artifact.Name) {
		return diag.New(codes.UnsafeCoordinates, "%s gives the unsafe file name %q", j.pkg, artifact.Name).Fix("remove the patch")
	}
	j.Artifact = path.Join(patch.VendorDir(j.pkg.Type, j.Patch.UUID), artifact.Name)
	j.pin = j.newPin(ecosystems.Vendored, j.Artifact)
	if j.pin.Artifact = artifact; artifact.Archive != nil {
		j.pin.Artifact.Files = metadata(artifact.Files)
		j.pin.Digests = ecosystems.Digests{SHA512: patch.SRI(artifact.Archive), SHA256: patch.SHA256(artifact.Archive), SHA1: patch.SHA1(artifact.Archive)}
	}
	j.settled = p.isSettled(j) && p.keysOf(j.pkg).hosted == ""
	return nil
}

// metadata is all that lockfile formats read of an archive. Keeping the rest of
// every package unpacked would take most of a command's memory.
func metadata(files ecosystems.Tree) ecosystems.Tree {
	kept := ecosystems.Tree{}
	for name, file := range files {
		if name == "package.json" || strings.HasSuffix(name, ".dist-info/METADATA") {
			kept[name] = file
		}
	}
	return kept
}

func cause(err error) string {
	if problem, ok := errors.AsType[*diag.Error](err); ok {
		return problem.Msg
	}
	return err.Error()
}

// A lockAdvisor is an ecosystem that can tell how a project would get a lockfile.
type lockAdvisor interface {
	NoLock(fsys ecosystems.FS) *ecosystems.Problem
}

func (p *planner) checkVendorable(j *job) error {
	mine := filter(p.copies(j.pkg), func(c ecosystems.Copy) bool { return c.Owner == ecosystems.Source })
	locked := slices.ContainsFunc(p.entries(j.pkg), func(e ecosystems.Entry) bool { return e.Origin != ecosystems.Local })
	blind := slices.ContainsFunc(j.site.locks, func(l lock) bool { return l.Opaque != nil })
	switch {
	case !patch.IsUUID(j.Patch.UUID):
		return diag.New(codes.UnsafeCoordinates, "the patch for %s has %q for a uuid", j.pkg, j.Patch.UUID).Fix("remove it and get it again")
	case len(mine) > 0 && !locked:
		return diag.New(codes.VendorWorkspaceMember, "%w", firstParty(mine[0]))
	case !p.Has(j.pkg) && !blind:
		j.skip(diag.New(codes.PackageNotInstalled, "%s is neither installed nor locked", j.pkg).Fix("if it is gone for good, drop its patch with `scan --prune`"))
	case len(j.site.locks) == 0:
		if a, ok := j.site.Ecosystem.(lockAdvisor); ok {
			return a.NoLock(p.fsys)
		}
		return diag.New(codes.VendorLockfileMissing, "there is no lockfile to pin %s in", j.pkg).Fix("install first, or use --mode agent")
	case len(j.Patch.Files) == 0:
		return diag.New(codes.NoFiles, "patch %s for %s changes no file", j.Patch.UUID, j.pkg).Fix("remove it and get it again")
	}
	return nil
}

// storedArtifact reads a patch's artifact and proves that it holds the patch
// and is the one that was vendored.
func (s *State) storedArtifact(pkg ecosystems.Package, r patch.Record) (ecosystems.Artifact, error) {
	const remedy = "restore it from version control, or run `socket-patch repair`"
	dir := patch.VendorDir(pkg.Type, r.UUID)
	pins := filter(s.pins(pkg), func(e ecosystems.Entry) bool { return strings.HasPrefix(e.Location, dir+"/") })
	var want ledger.Artifact
	if entry := s.Vendored.Entries[s.keysOf(pkg).vendored]; entry != nil && entry.UUID == r.UUID {
		want = entry.Artifact
	}
	if len(pins) > 0 && want.Path != pins[0].Location {
		want = ledger.Artifact{Path: pins[0].Location}
	}
	name, ok := strings.CutPrefix(want.Path, dir+"/")
	if !ok || !patch.IsLocal(name) {
		return ecosystems.Artifact{}, diag.New(codes.VendorPathUnsafe, "the artifact of %s is not recorded inside %s", pkg, dir).Fix(remedy)
	}
	a := ecosystems.Artifact{Name: name, PlatformLocked: want.PlatformLocked}
	switch err := s.readArtifact(pkg, want.Path, &a); {
	case absent(err):
		return a, diag.New(codes.VendorArtifactMissing, "%s is missing", want.Path).Fix(remedy)
	case err != nil:
		return a, diag.New(codes.VendorArtifactUnreadable, "%s cannot be read: %s", want.Path, cause(err)).Fix(remedy)
	}
	have := fingerprint(want.Path, a)
	unvouched := want.SHA256 == "" && slices.ContainsFunc(pins, func(e ecosystems.Entry) bool { return rejects(e, a) })
	switch file := lacks(a.Files, r); {
	case file != "":
		return a, diag.New(codes.VendorHashMismatch, "%s does not hold the patched %s", want.Path, file).Fix(remedy)
	case want.SHA256 != "" && want.SHA256 != have.SHA256, unvouched:
		return a, diag.New(codes.VendorHashMismatch, "%s has changed since it was vendored", want.Path).Fix(remedy)
	case want.Inventory != nil && !maps.Equal(want.Inventory, have.Inventory):
		return a, diag.New(codes.VendorInventoryMismatch, "the files in %s have changed since they were vendored", want.Path).Fix(remedy)
	}
	return a, nil
}

// rejects reports whether a lock entry's digest is not the artifact's. With a
// warm cache, a package manager then installs other bytes without a word.
func rejects(e ecosystems.Entry, a ecosystems.Artifact) bool {
	return e.Integrity != "" && a.Archive != nil && !patch.Satisfies(a.Archive, e.Integrity)
}

// lacks returns a file that is not as the patch leaves it, or "".
func lacks(files ecosystems.Tree, r patch.Record) string {
	for _, f := range r.List() {
		if file, ok := files[f.Name]; !ok || patch.Hash(file.Data) != f.After {
			return f.Name
		}
	}
	return ""
}

func (s *State) readArtifact(pkg ecosystems.Package, name string, a *ecosystems.Artifact) error {
	info, err := s.fsys.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		if a.Archive, err = s.fsys.ReadFile(name); err == nil {
			a.Files, err = s.sites[pkg.Type].Unpack(pkg, a.Archive)
		}
		return err
	}
	a.Files = ecosystems.Tree{}
	return fs.WalkDir(s.fsys, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := s.fsys.ReadFile(file)
		a.Files[strings.TrimPrefix(file, name+"/")] = ecosystems.File{Data: data}
		return err
	})
}

func fingerprint(name string, a ecosystems.Artifact) ledger.Artifact {
	f := ledger.Artifact{Path: name, PlatformLocked: a.PlatformLocked}
	if a.Archive != nil {
		f.SHA256, f.Size = patch.SHA256(a.Archive), len(a.Archive)
		return f
	}
	f.Inventory = map[string]string{}
	for file, content := range a.Files {
		f.Inventory[file] = patch.SHA256(content.Data)
	}
	return f
}

func (p *planner) stageArtifact(j *job) error {
	if j.Pin != PinVendored || j.stored {
		return nil
	}
	dir := patch.VendorDir(j.pkg.Type, j.Patch.UUID)
	label, err := jsonedit.Encode(marker{1, j.pkg.String(), j.Patch.UUID, j.pkg.Type,
		slices.Sorted(maps.Keys(j.Patch.Vulnerabilities)), p.Now().UTC().Format(time.RFC3339)})
	if err != nil {
		return err
	}
	// Else a *.tgz ignore rule or line-end conversion would lose the artifact.
	files := ecosystems.Tree{".gitignore": {Data: []byte("!*\n")}, ".gitattributes": {Data: []byte("* -text\n")}, markerName: {Data: []byte(label)}}
	if a := j.pin.Artifact; a.Archive != nil {
		files[a.Name] = ecosystems.File{Data: a.Archive}
	} else {
		for name, file := range a.Files {
			files[a.Name+"/"+name] = file
		}
	}
	if err := p.tx.RemoveAll(dir, txn.InPhase(txn.Clean)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !patch.IsLocal(name) {
			return diag.New(codes.UnsafeCoordinates, "%s holds the unsafe file name %q", j.pkg, name).Fix("remove the patch")
		}
		opts := []txn.Option{txn.InPhase(txn.Add)}
		if files[name].Executable {
			opts = append(opts, txn.Perm(0o755))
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
