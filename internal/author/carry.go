package author

import (
	"context"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Carry makes an own patch for the release to out of the patch of another. The
// result has no files if that release already holds the change. Otherwise it
// includes the own patch whose place it takes there, if any.
func (a *Author) Carry(ctx context.Context, old survey.Known, to ecosystems.Package) (patch.Patch, error) {
	if old.Files == nil {
		if err := a.State.Fetch(ctx, &old.Patch); err != nil {
			return patch.Patch{}, err
		}
	}
	published, proved := a.provedByInstall(old.Record, to)
	if !proved {
		var err error
		published, err = a.publishedOne(ctx, to)
		if err != nil {
			return patch.Patch{}, err
		}
	}
	changed := published
	var carried []patch.Record
	for _, part := range old.Layers() {
		if a.isOutrun(old, part, to, published) {
			continue
		}
		p, err := a.whole(ctx, patch.Patch{PURL: old.PURL, Record: part}, published)
		if err != nil {
			return patch.Patch{}, err
		}
		var conflicts []string
		changed, conflicts = delta.Of(part, p.Blobs).MergeInto(changed)
		if len(conflicts) > 0 {
			return patch.Patch{}, carryConflict(old, to, conflicts)
		}
		carried = append(carried, part)
	}
	p, err := a.compare(to, published, changed)
	if err != nil {
		return p, err
	}
	inherit(&p, carried)
	if present := a.layer(to, p.Source()); present.UUID != "" && len(p.Files) > 0 {
		var conflicts []string
		p, conflicts, err = a.join(ctx, present, p)
		if len(conflicts) > 0 {
			err = carryConflict(old, to, conflicts)
		}
	}
	if err != nil {
		return patch.Patch{}, err
	}
	err = a.seal(&p)
	return p, err
}

// isOutrun reports whether a new release can do without a security fix: a
// service's in a stack, or a backport from a release that it has reached. Neither
// holds while it has a flawed file unchanged.
func (a *Author) isOutrun(old survey.Known, part patch.Record, to ecosystems.Package, published ecosystems.Tree) bool {
	isFlawed := func(f patch.File) bool { return patch.Hash(published[f.Name].Data) == f.Before }
	if slices.ContainsFunc(part.List(), isFlawed) {
		return false
	}
	outrun := part.Source() == patch.FromService && len(old.Parts) > 0
	if part.Source() == patch.FromBackport && len(part.Vulnerabilities) > 0 {
		outrun = true
		for _, v := range part.Vulnerabilities {
			outrun = outrun && a.authoring(to).Versions.Compare(to.Version, v.Backport.FixedIn) >= 0
		}
	}
	if outrun {
		a.warn(diag.New(codes.PatchObsolete, "%s has outrun patch %s, which is not carried over", to, part.UUID).
			Fix("scan it to be sure that it has the fix"))
	}
	return outrun
}

// inherit gives a carried patch what the old ones claim. What vouched for a
// backport was about other code.
func inherit(p *patch.Patch, old []patch.Record) {
	for _, r := range old {
		for id, v := range r.Vulnerabilities {
			if v.Backport.Assurance != patch.Accepted || !maps.Equal(r.Files, p.Files) {
				v.Backport.Assurance = ""
			}
			p.Vulnerabilities[id] = v
		}
	}
	p.Description = delta.Describe(old)
	if len(old) == 1 {
		p.From = old[0].Source() // so the service's next patch replaces a carried one
	}
}

// join returns one patch that does what a release's present patch and p do.
func (a *Author) join(ctx context.Context, present patch.Record, p patch.Patch) (patch.Patch, []string, error) {
	first, err := a.whole(ctx, patch.Patch{PURL: p.PURL, Record: present, Blobs: p.Blobs}, nil)
	if err != nil {
		return p, nil, err
	}
	both, conflicts, err := delta.Combine(p.PURL, []patch.Record{present, p.Record}, first.Blobs)
	both.From = p.From
	return both, conflicts, err
}

func carryConflict(old survey.Known, to ecosystems.Package, files []string) error {
	return diag.New(codes.PatchConflict,
		"the patch for %s does not merge into %s of %s", old.Package, quoted(files), to).
		Fix("make the change in the installed files, run `socket-patch create %s@%s`, then `socket-patch remove %s`",
			to.Name, to.Version, old.UUID)
}

// provedByInstall returns a record's files from a copy of another release, if
// that has them all just as the record expects them.
func (a *Author) provedByInstall(r patch.Record, pkg ecosystems.Package) (ecosystems.Tree, bool) {
	for _, c := range a.State.Copies(pkg) {
		differs := slices.ContainsFunc(r.List(), func(f patch.File) bool {
			hash, err := a.State.Hash(c.Dir + "/" + f.Name)
			return err != nil || hash != f.Before
		})
		if !differs && c.Owner != ecosystems.Source {
			return a.filesIn(c, r), true
		}
	}
	return nil, false
}
