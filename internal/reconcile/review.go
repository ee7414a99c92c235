package reconcile

import (
	"context"
	"path"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// prepareDiff writes an own patch as a diff, unless the project has one that agrees.
func (p *planner) prepareDiff(ctx context.Context, j *job) error {
	if !j.own() || p.CheckDiff(j.Patch) == nil {
		return nil
	}
	c := p.contents(ctx, j)
	for _, hash := range j.Patch.Hashes() {
		if _, err := c.blob(hash); err != nil {
			return err
		}
	}
	j.diff = []byte(delta.Of(j.Patch.Record, c.found).GitDiff())
	return nil
}

// stageDiffs keeps a diff beside the manifest for each own patch that it will have.
func (p *planner) stageDiffs(records map[string]patch.Record) error {
	for _, j := range p.jobs {
		j.DiffWritten = j.diff != nil && j.share != nothing
		if j.DiffWritten {
			if err := p.tx.WriteFile(p.DiffPath(j.pkg), j.diff, txn.InPhase(txn.Add)); err != nil {
				return err
			}
		}
	}
	for purl, old := range p.Manifest.Patches {
		if old.Tier != patch.Local || records[purl].Tier == patch.Local {
			continue
		}
		name := p.DiffPath(survey.PackageOf(purl))
		if err := p.put(name, nil, txn.InPhase(txn.Clean)); err != nil {
			return err
		}
		if err := p.removeEmpty(path.Dir(name), p.Manifest.Beside(), txn.InPhase(txn.Clean)); err != nil {
			return err
		}
	}
	return nil
}
