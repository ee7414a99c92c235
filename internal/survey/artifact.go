package survey

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
)

// Artifact reads a patch's vendored artifact, and proves that it holds the
// patch and is the one that was vendored.
func (s *State) Artifact(pkg ecosystems.Package, r patch.Record) (ecosystems.Artifact, error) {
	const remedy = "run `socket-patch fix`, or restore it from version control"
	dir := patch.VendorDir(pkg.Type, r.UUID)
	want := s.recordedArtifact(pkg, r.UUID)
	name, ok := strings.CutPrefix(want.Path, dir+"/")
	if !ok || !patch.IsLocal(name) {
		return ecosystems.Artifact{}, diag.New(codes.VendorPathUnsafe,
			"the artifact of %s is not recorded inside %s", pkg, dir).Fix(remedy)
	}
	a := ecosystems.Artifact{Name: name, PlatformLocked: want.PlatformLocked}
	switch err := s.readArtifact(pkg, want.Path, &a); {
	case errors.Is(err, fs.ErrNotExist):
		return a, diag.New(codes.VendorArtifactMissing, "%s is missing", want.Path).Fix(remedy)
	case err != nil:
		return a, diag.New(codes.VendorArtifactUnreadable, "%s cannot be read: %s", want.Path, diag.Cause(err)).
			Fix(remedy)
	}
	a.Files = s.Drivers.Of(pkg.Type).FilesFor(pkg, r, a)
	if file := Lacks(a.Files, r); file != "" {
		return a, diag.New(codes.VendorHashMismatch, "%s does not hold the patched %s", want.Path, file).Fix(remedy)
	}
	switch same, known := s.AsVendored(pkg, r.UUID, a); {
	case same || !known:
		return a, nil
	case a.Archive != nil:
		return a, diag.New(codes.VendorHashMismatch, "%s has changed since it was vendored", want.Path).Fix(remedy)
	}
	return a, diag.New(codes.VendorInventoryMismatch,
		"the files in %s have changed since they were vendored", want.Path).Fix(remedy)
}

// AsVendored reports whether an artifact is the very one that a patch was
// vendored with, and whether the ledger or a lock has a digest to tell by.
func (s *State) AsVendored(pkg ecosystems.Package, uuid string, a ecosystems.Artifact) (same, known bool) {
	want := s.recordedArtifact(pkg, uuid)
	if want.SHA256 != "" || want.Inventory != nil {
		have := ledger.Fingerprint(want.Path, a)
		return want.SHA256 == have.SHA256 && (want.Inventory == nil || maps.Equal(want.Inventory, have.Inventory)), true
	}
	digests := index.Filter(s.pinsInto(pkg, uuid), func(e ecosystems.Entry) bool {
		return e.Integrity != "" && e.Location == want.Path
	})
	if len(digests) == 0 || a.Archive == nil {
		return false, false
	}
	return !slices.ContainsFunc(digests, func(e ecosystems.Entry) bool { return s.Rejects(e, a) }), true
}

// Rejects reports whether a lock entry's digest is not the artifact's. With a
// warm cache, a package manager then installs other bytes without a word.
func (s *State) Rejects(e ecosystems.Entry, a ecosystems.Artifact) bool {
	return e.Integrity != "" && a.Archive != nil && !s.Drivers.Of(e.Package.Type).Accepts(a.Archive, e.Integrity)
}

func (s *State) pinsInto(pkg ecosystems.Package, uuid string) []ecosystems.Entry {
	dir := patch.VendorDir(pkg.Type, uuid)
	return index.Filter(s.Pins(pkg), func(e ecosystems.Entry) bool { return strings.HasPrefix(e.Location, dir+"/") })
}

// recordedArtifact believes the lock about the path, and the ledger about the rest.
func (s *State) recordedArtifact(pkg ecosystems.Package, uuid string) (want ledger.Artifact) {
	hasBuilds := false
	if entry := s.LedgerEntry(pkg); entry != nil && entry.UUID == uuid {
		want = entry.Artifact
		hasBuilds = len(entry.Builds) > 0
	}
	pins := s.pinsInto(pkg, uuid)
	recorded := func(e ecosystems.Entry) bool { return e.Location == want.Path }
	if len(pins) > 0 && !slices.ContainsFunc(pins, recorded) && !hasBuilds {
		want = ledger.Artifact{Path: pins[0].Location}
	}
	return want
}

// Lacks returns a file that is not as the patch leaves it, or "".
func Lacks(files ecosystems.Tree, r patch.Record) string {
	for _, f := range r.List() {
		if file, ok := files[f.Name]; ok == f.Deleted || ok && patch.Hash(file.Data) != f.After {
			return f.Name
		}
	}
	return ""
}

func (s *State) readArtifact(pkg ecosystems.Package, name string, a *ecosystems.Artifact) error {
	info, err := s.FS.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		a.Archive, err = s.FS.ReadFile(name)
		if err != nil {
			return err
		}
		a.Files, err = s.Drivers.Of(pkg.Type).Unpack(pkg, a.Archive)
		return err
	}
	a.Files = ecosystems.Tree{}
	return fs.WalkDir(s.FS, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := s.FS.ReadFile(file)
		a.Files[strings.TrimPrefix(file, name+"/")] = ecosystems.File{Data: data}
		return err
	})
}
