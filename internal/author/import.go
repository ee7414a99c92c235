package author

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// The tools whose patches can be imported.
const (
	PatchPackage = "patch-package"
	PNPM         = "pnpm"
	Bun          = "bun"
)

// An Imported patch says what it was made from.
type Imported struct {
	patch.Patch
	Tool string
	From []string
}

// A series is the diffs that another tool applies to one package, in order.
type series struct {
	pkg   ecosystems.Package
	tool  string
	files []string
	// prefix begins each path in the diffs.
	prefix string
	// dir is the one copy that they are for, or "" for all.
	dir string
}

// Import converts every patch that the project declares for pnpm or Bun, and
// those in dir for patch-package. One that cannot be converted fails them all.
func (a *Author) Import(ctx context.Context, dir string) ([]Imported, error) {
	all, err := a.declared()
	if err != nil {
		return nil, err
	}
	loose, err := a.patchPackage(dir, all)
	if err != nil {
		return nil, err
	}
	groups := map[ecosystems.Package][]series{}
	var packages []ecosystems.Package
	for _, s := range append(all, loose...) {
		if groups[s.pkg] == nil {
			packages = append(packages, s.pkg)
		}
		groups[s.pkg] = append(groups[s.pkg], s)
	}
	if len(packages) == 0 {
		return nil, diag.New(codes.NothingToImport, "there is no patch-package patch in %s, and no patchedDependencies setting", dir).
			Fix("run import at the project's root, or name the directory")
	}
	published, errs := a.published(ctx, packages...)
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	imported := make([]Imported, len(packages))
	for i, pkg := range packages {
		if imported[i], err = a.convert(groups[pkg], published[i]); err != nil {
			return nil, err
		}
	}
	return imported, nil
}

// convert makes the one patch that a package can have.
func (a *Author) convert(group []series, published ecosystems.Tree) (out Imported, err error) {
	for i, s := range group {
		p, err := a.replay(s, published)
		if err != nil {
			return out, err
		}
		if i > 0 && !maps.Equal(p.Files, out.Files) {
			return out, diag.New(codes.ChangeUnsupported, "%s and %s patch %s differently, but a patch covers every copy", out.From[0], s.files[0], s.pkg).
				Fix("merge them")
		}
		out = Imported{p, s.tool, append(out.From, s.files...)}
	}
	if len(out.Files) == 0 {
		return out, diag.New(codes.NoChanges, "%s changes nothing", out.From[0]).Fix("delete it")
	}
	for _, c := range a.State.Copies(group[0].pkg) {
		covered := slices.ContainsFunc(group, func(s series) bool { return s.dir == "" || s.dir == c.Dir })
		if !covered && c.Owner != ecosystems.Source && !a.Force {
			return out, diag.New(codes.ChangeUnsupported, "%s leaves out the copy of %s in %s, but a patch covers every copy", out.From[0], c.Package, c.Dir).
				Fix("patch that one too with --force")
		}
	}
	out.Description = "Imported from " + strings.Join(out.From, ", ")
	if err := a.succeed(&out.Patch, false); err != nil {
		return out, err
	}
	err = a.seal(&out.Patch)
	return out, err
}

func (a *Author) replay(s series, published ecosystems.Tree) (patch.Patch, error) {
	changed, tool := maps.Clone(published), patchPackage
	if s.tool == Bun {
		tool = bun
	}
	for _, name := range s.files {
		text, err := a.State.Env.Disk.ReadFile(name)
		if err != nil {
			return patch.Patch{}, diag.New(codes.DiffUnreadable, "the patch for %s: %w", s.pkg, err).Fix("restore it, or drop its setting")
		}
		diff, err := parseDiff(name, text, tool)
		if err == nil {
			err = diff.apply(changed, s.prefix)
		}
		if err != nil {
			return patch.Patch{}, err
		}
	}
	return compare(s.pkg, published, changed)
}
