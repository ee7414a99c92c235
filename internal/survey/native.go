package survey

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
)

// readNative also takes in the diffs that have lost their place in the ledger,
// as in a merge: a setting may still name them. Their names hold their uuids.
func (s *State) readNative() (err error) {
	s.Native, err = ledger.ReadNative(s.FS)
	if err != nil {
		return orConflict(err, ledger.NativePath, codes.NativeStateUnreadable)
	}
	files, err := s.FS.ReadDir(ledger.NativeDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for purl, record := range s.Manifest.Patches {
		if s.Native.Records[purl] != nil || !patch.IsUUID(record.UUID) {
			continue
		}
		for _, file := range files {
			if strings.Contains(file.Name(), record.UUID) {
				s.Native.Records[purl] = &ledger.NativeRecord{
					Record: record, Diff: path.Join(ledger.NativeDir, file.Name()),
				}
			}
		}
	}
	return err
}

// NativeRecord returns a release's record in the native ledger, or nil.
func (s *State) NativeRecord(pkg ecosystems.Package) *ledger.NativeRecord {
	return s.Native.Records[s.PURLs(pkg).Native]
}

// NativePatch returns what a driver is told of a release's native patch, if it has one.
func (s *State) NativePatch(pkg ecosystems.Package) *driver.NativePatch {
	p := &driver.NativePatch{Package: pkg, Entries: s.Entries(pkg), Copies: s.Copies(pkg)}
	if record := s.NativeRecord(pkg); record != nil {
		p.UUID = record.UUID
		p.Diff = record.Diff
	}
	return p
}

// CheckNative proves that a native patch's diff is the one that was made of it.
func (s *State) CheckNative(record *ledger.NativeRecord) *diag.Error {
	var problem *diag.Error
	switch data, err := s.FS.ReadFile(record.Diff); {
	case errors.Is(err, fs.ErrNotExist):
		problem = diag.New(codes.NativeDiffDamaged, "%s is missing", record.Diff)
	case err != nil:
		problem = diag.New(codes.NativeDiffDamaged, "%w", err)
	case record.SHA256 == "":
		problem = diag.New(codes.NativeDiffDamaged, "%s has no entry for %s", ledger.NativePath, record.Diff)
	case patch.SHA256(data) != record.SHA256:
		problem = diag.New(codes.NativeDiffDamaged, "%s has changed since it was written", record.Diff)
	default:
		return nil
	}
	return problem.Fix("run `socket-patch fix`, or restore it from version control")
}

// NoNativeMode is the problem with a package whose driver has no Patcher.
func NoNativeMode(pkg ecosystems.Package) *diag.Error {
	return diag.New(codes.NativeUnsupported, "no package manager for %s applies patches itself", pkg).
		Fix("use --mode vendored for it, and leave it out here with --ecosystems")
}
