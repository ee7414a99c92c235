package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// A release has one record, so patches from different sources are merged into
// an own patch, a stack, which remembers them as its parts.

// stack makes a job that adopts a patch keep those from other sources.
func (p *planner) stack(ctx context.Context, j *job) error {
	present := j.Was.Patch
	for _, saved := range p.SavedFor(j.pkg) {
		if saved.Tier == patch.Local {
			present = saved
		}
	}
	switch {
	case present.UUID == "", present.Tier != patch.Local && !j.own():
		return nil
	case j.Files == 0 && j.Pin == 0 && !j.own(): // it is for another variant of the release
		j.withdraw()
		return nil
	case present.Includes(j.Patch.UUID) && !j.own() && j.Parts == nil:
		if present.UUID != j.Patch.UUID {
			j.keepInProject()
		}
		j.Patch = present
		return nil
	case present.UUID == j.Patch.UUID && j.Parts == nil:
		return nil
	}
	parts := j.Parts
	if parts == nil {
		if present.Files == nil {
			if err := p.Fetch(ctx, &present); err != nil {
				return err
			}
		}
		parts = index.Filter(present.Layers(), func(r patch.Record) bool {
			return r.Source() != j.Patch.Source() && r.UUID != j.Patch.UUID
		})
		parts = append(parts, j.Patch.Layers()...)
	}
	if len(parts) == 1 {
		return nil
	}
	if j.own() {
		present.PURL = j.Patch.PURL
	}
	j.keepInProject()
	return p.merge(ctx, j, present.PURL, parts)
}

// keepInProject turns a goal into one that a stack can have: no server has it.
func (j *job) keepInProject() {
	j.Record = Save
	if j.Pin == PinHosted && j.Was.Mode != driver.Vendored {
		j.warn(diag.New(codes.LocalPatch, "%s is vendored, as no server has it with your own patch", j.pkg))
	}
	switch {
	case j.Pin == PinHosted:
		j.Pin = PinVendored
		j.Files = 0
	case j.Pin == 0 && j.Was.Mode != driver.Agent:
		j.Pin = pinOfOwn(j.Was.Mode)
		j.Files = 0
	}
}

// pinOfOwn is PinIn for a patch that no server has.
func pinOfOwn(mode driver.Mode) PinGoal {
	if mode == driver.Native {
		return PinNative
	}
	return PinVendored
}

// merge makes the stack of parts the job's patch.
func (p *planner) merge(ctx context.Context, j *job, purl string, parts []patch.Record) error {
	slices.SortStableFunc(parts, func(a, b patch.Record) int { return cmp.Compare(b.Source(), a.Source()) })
	blobs := map[string][]byte{}
	maps.Copy(blobs, j.Patch.Blobs)
	var uuids []string
	for _, part := range parts {
		c := p.contents(ctx, newJob(p.State, Goal{Patch: patch.Patch{PURL: purl, Record: part}}))
		c.found = blobs
		for _, hash := range part.Hashes() {
			if _, err := c.blob(hash); err != nil {
				return diag.New(codes.MissingBlob, "the patches for %s cannot be merged: %w", j.pkg, err)
			}
		}
		uuids = append(uuids, part.UUID)
	}
	merged, conflicts, err := delta.Combine(purl, parts, blobs)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return diag.New(codes.PatchConflict, "patches %s for %s change the same lines of %s",
			strings.Join(uuids, " and "), j.pkg, strings.Join(conflicts, ", ")).
			Fix("keep your change with `socket-patch show`, `remove` your patch, get the other, " +
				"then edit the patched files and run `create`")
	}
	merged.Parts = parts
	maps.Copy(merged.Blobs, blobs)
	j.Patch = merged
	return j.Patch.Seal(p.Now())
}

// withoutPart returns the goal that takes one part out of a stack, if id names one.
func withoutPart(k survey.Known, id string) (Goal, bool) {
	rest := index.Filter(k.Parts, func(part patch.Record) bool { return !strings.EqualFold(part.UUID, id) })
	if len(rest) == len(k.Parts) {
		return Goal{}, false
	}
	goal := Goal{Patch: patch.Patch{PURL: k.PURL, Record: rest[len(rest)-1]}, Parts: rest, Record: Save}
	if k.Mode == driver.Agent {
		goal.Files = Patched
	} else {
		goal.Pin = pinOfOwn(k.Mode)
		goal.Files = CaughtUp
	}
	return goal, true
}
