package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
)

// An Orphan is a vendored artifact that no lock pins. It suggests a package
// that someone believes to be patched and that is not.
type Orphan struct {
	Dir, UUID string
	// PURL is what the artifact's label claims, if it has one.
	PURL string
	// Superseded is set if a lock pins that package to something else.
	Superseded bool
	// Outrun is set if the ledger has the artifact, for a release that is gone.
	// The verdict on its patch says whether that matters.
	Outrun bool
}

// Problem says what is wrong and what to do.
func (o Orphan) Problem() *diag.Error {
	result := fmt.Sprintf("so %s installs unpatched", o.PURL)
	switch {
	case o.PURL == "":
		result = "so its package may install unpatched"
	case o.Superseded:
		result = fmt.Sprintf("as %s has another pin", o.PURL)
	}
	return diag.New(codes.VendorArtifactOrphaned, "no lockfile pins the vendored artifact in %s, %s", o.Dir, result).
		Fix("run `socket-patch fix`")
}

// Orphans returns the artifacts that no lock of these ecosystems pins.
func (s *State) Orphans(observed []*Ecosystem) (orphans []Orphan, err error) {
	if s.Env.Global {
		return nil, nil
	}
	for _, eco := range observed {
		entries, err := s.FS.ReadDir(path.Join(patch.VendorRoot, eco.Type()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		pinned := map[string]bool{}
		for _, e := range eco.AllEntries() {
			if e.Origin == ecosystems.Vendored {
				pinned[patch.VendorDir(eco.Type(), e.UUID)] = true
			}
		}
		for _, entry := range entries {
			dir := patch.VendorDir(eco.Type(), entry.Name())
			if patch.IsUUID(entry.Name()) && !pinned[dir] {
				orphans = append(orphans, s.orphan(eco, dir, entry.Name()))
			}
		}
	}
	return orphans, nil
}

func (s *State) orphan(eco *Ecosystem, dir, uuid string) Orphan {
	o := Orphan{Dir: dir, UUID: uuid, PURL: ledger.ReadLabel(s.FS, dir).PURL}
	pkg := PackageOf(o.PURL)
	o.Superseded = slices.ContainsFunc(eco.EntriesOf(pkg), IsPin)
	if entry := s.LedgerEntry(pkg); entry != nil && entry.UUID == uuid {
		o.Outrun = len(eco.EntriesOf(pkg)) == 0 && !s.Installed(pkg)
	}
	return o
}
