package yarn

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	f, entries, err := load(d)
	if err != nil {
		return err
	}
	undos := yarnlock.NewUndos(f, d, pins, kinds, entry)
	defer undos.Finish()
	if f == nil {
		return nil
	}
	blocks := slices.Clone(f.Blocks)
	for i, e := range entries {
		undo := undos.For(e)
		if undo == nil {
			continue
		}
		b, recorded := undo.Revert(blocks[i])
		if !recorded {
			b = b.With("integrity", "").With("resolved", resolvedLike(entries, e.Package))
		}
		if entry(b).Integrity == "" {
			lockkit.OriginalUnknown(undo.Pin, yarnlock.Name, "run yarn install --update-checksums, or restore the entry from version control")
		}
		blocks[i] = b
	}
	return f.Save(d, blocks)
}

// resolvedLike returns the field that fetches pkg from the registry that serves
// the rest of its scope, or "". Without it, Yarn may choose a newer version.
func resolvedLike(entries []ecosystems.Entry, pkg ecosystems.Package) string {
	tarball := func(p ecosystems.Package) string {
		return "/" + p.Name + "/-/" + path.Base(p.Name) + "-" + lockkit.Canonical(p).Version + ".tgz"
	}
	for _, e := range entries {
		if e.Origin != ecosystems.Registry || path.Dir(e.Package.Name) != path.Dir(pkg.Name) {
			continue
		}
		if registry, ok := strings.CutSuffix(e.Location, tarball(e.Package)); ok {
			return "resolved " + quote(registry+tarball(pkg))
		}
	}
	return ""
}
