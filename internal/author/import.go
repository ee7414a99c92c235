package author

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/unified"
	"github.com/socketpatch/socket-patch/txn"
)

// An Import is the patches that other tools' diffs have become.
type Import struct {
	Patches []Made
	Series  []driver.Series
}

// Import converts every diff that another tool applies to the project's packages.
// dir has those that no setting names. One that cannot be converted fails them all.
func (a *Author) Import(ctx context.Context, dir string) (out Import, err error) {
	for _, eco := range a.State.Ecosystems() {
		if eco.Authoring.Importer == nil {
			continue
		}
		found, warnings, err := eco.Authoring.Importer.Find(eco.Env, eco.Installs.Copies, dir)
		if err != nil {
			return out, err
		}
		out.Series = append(out.Series, found...)
		a.Warnings = append(a.Warnings, warnings...)
	}
	if len(out.Series) == 0 {
		return out, diag.New(codes.NothingToImport, "there is no patch in %s, and no setting names one", dir).
			Fix("run import at the project's root, or name the directory")
	}
	groups := index.By(out.Series, func(s driver.Series) driver.Key { return a.State.Key(s.Package) })
	var packages []ecosystems.Package
	for _, s := range out.Series {
		if !slices.ContainsFunc(packages, func(pkg ecosystems.Package) bool { return a.State.Same(pkg, s.Package) }) {
			packages = append(packages, s.Package)
		}
	}
	for i, published := range a.published(ctx, packages...) {
		if published.err != nil {
			return out, published.err
		}
		m, err := a.convert(groups[a.State.Key(packages[i])], published.files)
		if err != nil {
			return out, err
		}
		out.Patches = append(out.Patches, m)
	}
	return out, nil
}

// convert makes the one patch that a release can have.
func (a *Author) convert(group []driver.Series, published ecosystems.Tree) (m Made, err error) {
	var from []string
	for i, s := range group {
		p, err := a.replay(s, published)
		if err != nil {
			return m, err
		}
		if i > 0 && !maps.Equal(p.Files, m.Files) {
			return m, diag.New(codes.ChangeUnsupported,
				"%s and %s patch %s differently, but a patch covers every copy", from[0], s.Files[0], s.Package).
				Fix("merge them")
		}
		m.Patch = p
		from = append(from, s.Files...)
	}
	if len(m.Files) == 0 {
		return m, diag.New(codes.NoChanges, "%s changes nothing", from[0]).Fix("delete it")
	}
	for _, c := range a.State.Copies(group[0].Package) {
		covered := slices.ContainsFunc(group, func(s driver.Series) bool { return s.Dir == "" || s.Dir == c.Dir })
		if !covered && c.Owner != ecosystems.Source && !a.Force {
			return m, diag.New(codes.ChangeUnsupported,
				"%s leaves out the copy of %s in %s, but a patch covers every copy", from[0], c.Package, c.Dir).
				Fix("patch that one too with --force")
		}
	}
	m.Description = "Imported from " + strings.Join(slices.Compact(from), ", ")
	err = a.finish(&m, group[0].Package, false)
	return m, err
}

func (a *Author) replay(s driver.Series, published ecosystems.Tree) (patch.Patch, error) {
	changed := maps.Clone(published)
	for _, name := range s.Files {
		text, err := a.State.Env.Disk.ReadFile(name)
		if err != nil {
			return patch.Patch{}, diag.New(codes.DiffUnreadable, "the patch for %s: %w", s.Package, err).
				Fix("restore it, or drop its setting")
		}
		diff, err := unified.Parse(name, text, s.Dialect)
		if err == nil {
			err = diff.Apply(changed, s.Prefix)
		}
		if err != nil {
			return patch.Patch{}, err
		}
	}
	// A tool's own marker may have found its way into a diff.
	maps.DeleteFunc(changed, func(name string, file ecosystems.File) bool {
		_, isPublished := published[name]
		return !isPublished && len(file.Data) == 0 && a.incidental(s.Package, name)
	})
	return a.compare(s.Package, published, changed)
}

// Retire stages the removal of imported diffs, and of all that applies them.
func (a *Author) Retire(tx *txn.Tx, all []driver.Series) error {
	for typ, series := range index.By(all, func(s driver.Series) string { return s.Package.Type }) {
		eco := a.State.Ecosystem(typ)
		d := &ecosystems.Draft{Tx: tx, Project: eco.Env}
		if err := eco.Authoring.Importer.Retire(d, series); err != nil {
			return err
		}
		a.Warnings = append(a.Warnings, d.Warnings...)
	}
	var files []string
	for _, s := range all {
		files = append(files, s.Files...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(files))) {
		if !patch.IsLocal(name) { // another project may use it too
			continue
		}
		if err := removeWithEmptyParents(tx, name); err != nil {
			return err
		}
	}
	return nil
}

func removeWithEmptyParents(tx *txn.Tx, name string) error {
	for ; name != "."; name = path.Dir(name) {
		if entries, _ := tx.ReadDir(name); len(entries) > 0 { // a file has none
			return nil
		}
		if err := tx.Remove(name, txn.InPhase(txn.Clean)); err != nil {
			return err
		}
	}
	return nil
}
