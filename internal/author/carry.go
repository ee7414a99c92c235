package author

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Carry makes an own patch for the release to out of the patch of another. The
// result has no files if that release already holds the change. Otherwise it
// includes the patch that the release has, if any.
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
	change, err := a.changeOf(ctx, old, published)
	if err != nil {
		return patch.Patch{}, err
	}
	changed, conflicts := change.mergeInto(published)
	if len(conflicts) > 0 {
		return patch.Patch{}, carryConflict(old, to, conflicts)
	}
	p, err := compare(to, published, changed)
	if err != nil {
		return p, err
	}
	maps.Copy(p.Vulnerabilities, old.Vulnerabilities)
	p.Description = old.Description
	if present := a.State.Lookup(to); present.UUID != "" && len(p.Files) > 0 {
		p, conflicts, err = a.join(ctx, present, p)
		if err != nil {
			return p, err
		}
		if len(conflicts) > 0 {
			return patch.Patch{}, carryConflict(old, to, conflicts)
		}
	}
	err = a.seal(&p)
	return p, err
}

func carryConflict(old survey.Known, to ecosystems.Package, files []string) error {
	return diag.New(codes.PatchConflict,
		"the patch for %s does not merge into %s of %s", old.Package, quoted(files), to).
		Fix("make the change in the installed files, run `socket-patch create %s@%s`, then `socket-patch remove %s`",
			to.Name, to.Version, old.UUID)
}

// provedByInstall returns a record's files from a copy of another release, if
// that has them all just as the record expects them.
func (a *Author) provedByInstall(r patch.Record, pkg ecosystems.Package) (files ecosystems.Tree, ok bool) {
	ok = slices.ContainsFunc(a.State.Copies(pkg), func(c ecosystems.Copy) bool {
		files = ecosystems.Tree{}
		for _, f := range r.List() {
			name := path.Join(c.Dir, f.Name)
			if hash, err := a.State.Hash(name); err != nil || hash != f.Before {
				return false
			}
			if data, err := a.State.Env.Disk.ReadFile(name); err == nil {
				files[f.Name] = ecosystems.File{Data: data}
			}
		}
		return c.Owner != ecosystems.Source
	})
	return files, ok
}
