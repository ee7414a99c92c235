package reconcile

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// Swept counts what a plan cleaned up.
type Swept struct {
	Blobs, Diffs, Packages int
	Bytes                  int64
	Orphans                []survey.Orphan
}

// sweep deletes what the planned project no longer needs, as far as the options ask.
func (p *planner) sweep(records map[string]patch.Record, planned []*survey.Ecosystem, result *Result) error {
	result.Swept = Swept{}
	result.Orphans = nil
	for _, eco := range planned {
		if err := p.sweepOrphans(eco, result); err != nil {
			return err
		}
	}
	if !p.Sweep && !p.SweepForgotten || p.pinsUnrecorded(records, planned) {
		return nil
	}
	needed, neededBefore := contentsOf(records), contentsOf(p.Manifest.Patches)
	for _, j := range p.jobs {
		if !j.FoundNoCopy() {
			continue
		}
		for _, change := range j.Patch.Files { // a patched copy may turn up elsewhere
			needed[change.Before] = true
		}
	}
	unused := func(name string) bool { return !needed[name] && (p.Sweep || neededBefore[name]) }
	swept := &result.Swept
	counts := map[string]*int{manifest.Blobs: &swept.Blobs, manifest.Diffs: &swept.Diffs, manifest.Packages: &swept.Packages}
	for dir, count := range counts {
		if err := p.sweepDir(p.Manifest.Beside(dir), unused, count, &swept.Bytes); err != nil {
			return err
		}
	}
	return nil
}

// contentsOf returns the names of the stored files that records use.
func contentsOf(records map[string]patch.Record) map[string]bool {
	names := map[string]bool{}
	for _, r := range records {
		names[r.UUID+".tar.gz"] = true
		for _, hash := range r.Hashes() {
			names[hash] = true
		}
	}
	return names
}

// pinsUnrecorded reports whether a lock will pin a vendored patch that has lost
// its record, as in a merge. Nothing then says which contents are that patch's,
// and they may be the only copy of the user's own work.
func (p *planner) pinsUnrecorded(records map[string]patch.Record, planned []*survey.Ecosystem) bool {
	recorded := map[string]bool{}
	for _, r := range records {
		recorded[r.UUID] = true
	}
	for _, eco := range planned {
		for _, e := range eco.AllEntries() {
			if e.Origin == ecosystems.Vendored && !recorded[e.UUID] && p.Lookup(e.Package).Files == nil {
				return true
			}
		}
	}
	return false
}

func (p *planner) sweepOrphans(eco *survey.Ecosystem, result *Result) error {
	orphans, err := p.Orphans([]*survey.Ecosystem{eco})
	if err != nil {
		return err
	}
	named := p.mentionsIn(eco)
	for _, o := range orphans {
		if o.Outrun {
			continue
		}
		hasGoal := slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Patch.UUID == o.UUID && j.Pin != Unpinned })
		if !p.SweepOrphans || hasGoal || p.Vendored.Has(o.UUID) || named.of(o.Dir) != "" {
			result.Orphans = append(result.Orphans, o)
			continue
		}
		if err := p.removeArtifact(o.Dir); err != nil {
			return err
		}
		result.Swept.Orphans = append(result.Swept.Orphans, o)
	}
	return nil
}

func (p *planner) sweepDir(dir string, unused func(name string) bool, count *int, size *int64) error {
	entries, err := p.tx.ReadDir(dir)
	if err != nil && !absent(err) {
		return err
	}
	for _, entry := range entries {
		if !unused(entry.Name()) || !entry.Type().IsRegular() || !sweepable(dir, entry.Name()) {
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
