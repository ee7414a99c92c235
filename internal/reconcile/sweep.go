package reconcile

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// Swept counts what a plan cleaned up.
type Swept struct {
	Blobs, Diffs, Packages int
	Bytes                  int64
	Orphans                []Orphan
}

// An Orphan is a vendored artifact that no lock pins. It suggests a package
// that someone believes to be patched and that is not.
type Orphan struct {
	Dir, UUID string
	// PURL is what the artifact's label claims, if it has one.
	PURL string
	// superseded is set if a lock pins that package to something else.
	superseded bool
}

// Problem says what is wrong and what to do.
func (o Orphan) Problem() *diag.Error {
	const code, cause = codes.VendorArtifactOrphaned, "no lockfile pins the vendored artifact in %s"
	if o.superseded {
		return diag.New(code, cause+", as %s has another pin", o.Dir, o.PURL).Fix("delete that directory")
	}
	return diag.New(code, cause+", so %s installs unpatched", o.Dir, cmp.Or(o.PURL, "its package")).
		Fix("pin it again with `socket-patch get %s --mode vendored`, or delete that directory", o.UUID)
}

// Orphans returns the artifacts of the observed ecosystems that no lock pins.
func (s *State) Orphans() ([]Orphan, error) {
	var locks []lock
	for _, site := range s.sites {
		locks = append(locks, site.locks...)
	}
	return s.orphans(locks)
}

func (s *State) orphans(locks []lock) (orphans []Orphan, err error) {
	if s.Env.Global {
		return nil, nil
	}
	pinned, patched := map[string]bool{}, map[ecosystems.Package]bool{}
	for _, l := range locks {
		for _, e := range l.Entries {
			if isPin(e) {
				patched[e.Package] = true
			}
			if e.Origin == ecosystems.Vendored {
				pinned[patch.VendorDir(e.Package.Type, e.UUID)] = true
			}
		}
	}
	for _, typ := range slices.Sorted(maps.Keys(s.sites)) {
		entries, err := s.fsys.ReadDir(path.Join(patch.VendorRoot, typ))
		if err != nil && !absent(err) {
			return nil, err
		}
		for _, entry := range entries {
			dir := patch.VendorDir(typ, entry.Name())
			if patch.IsUUID(entry.Name()) && !pinned[dir] {
				label, _ := jsonedit.Read(s.fsys, path.Join(dir, markerName)) // the label is optional
				purl := jsonedit.Get(label, "purl").Str
				orphans = append(orphans, Orphan{dir, entry.Name(), purl, patched[PackageOf(purl)]})
			}
		}
	}
	return orphans, nil
}

// mentions returns a lockfile, or one of more, that names dir in any way.
func mentions(fsys fs.FS, dir string, locks []lock, more ...string) string {
	for _, l := range locks {
		more = append(more, l.Files...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(more))) {
		if data, err := fs.ReadFile(fsys, name); err == nil && bytes.Contains(data, []byte(dir)) {
			return name
		}
	}
	return ""
}

func (p *planner) sweep(patches map[string]patch.Record, locks []lock, result *Result) error {
	result.Swept = Swept{}
	orphans, err := p.orphans(locks)
	if err != nil {
		return err
	}
	for _, o := range orphans {
		if !p.SweepOrphans || p.inLedger(o) || mentions(p.tx, o.Dir, locks) != "" {
			result.Orphans = append(result.Orphans, o)
			continue
		}
		if err := p.removeArtifact(o.Dir); err != nil {
			return err
		}
		result.Swept.Orphans = append(result.Swept.Orphans, o)
	}
	if !p.Sweep {
		return nil
	}
	needed := map[string]bool{}
	for _, r := range patches {
		needed[r.UUID+".tar.gz"] = true
		for _, change := range r.Files {
			needed[change.Before], needed[change.After] = true, true
		}
	}
	swept := &result.Swept
	for dir, count := range map[string]*int{manifest.Blobs: &swept.Blobs, manifest.Diffs: &swept.Diffs, manifest.Packages: &swept.Packages} {
		if err := p.sweepDir(p.Manifest.Beside(dir), needed, count, &swept.Bytes); err != nil {
			return err
		}
	}
	return nil
}

// inLedger reports whether an orphan's package is still meant to be vendored.
// A job that reverts it has removed the artifact already.
func (p *planner) inLedger(o Orphan) bool {
	for _, entry := range p.Vendored.Entries {
		if entry.UUID == o.UUID {
			return true
		}
	}
	return false
}

func (p *planner) sweepDir(dir string, needed map[string]bool, count *int, size *int64) error {
	entries, err := p.tx.ReadDir(dir)
	if err != nil && !absent(err) {
		return err
	}
	for _, entry := range entries {
		if needed[entry.Name()] || !entry.Type().IsRegular() || !sweepable(dir, entry.Name()) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if err := p.tx.Remove(path.Join(dir, entry.Name()), txn.InPhase(txn.Clean)); err != nil {
			return err
		}
		*count++
		*size += info.Size()
	}
	return nil
}

// sweepable keeps to our own kinds of name outside .socket: --manifest-path
// may put the manifest beside a packages/ directory of the user's.
func sweepable(dir, name string) bool {
	if path.Base(path.Dir(dir)) == path.Dir(manifest.DefaultPath) {
		return !strings.HasPrefix(name, ".")
	}
	return patch.IsHash(name) || patch.IsUUID(strings.TrimSuffix(name, ".tar.gz"))
}
