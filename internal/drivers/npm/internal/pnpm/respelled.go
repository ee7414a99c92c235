package pnpm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// A respelling is a dependency in a project's package.json that names a vendored
// archive. `pnpm update` and `pnpm add` of pnpm 9 and 10 copy it there from the
// override, in place of the user's range.
type respelling struct {
	declaration
	artifact string
}

func (all *projects) respellings() (found []respelling) {
	for _, dir := range slices.Sorted(maps.Keys(all.manifests)) {
		manifest := all.manifests[dir]
		if !strings.Contains(manifest, patch.VendorRoot) {
			continue
		}
		for _, group := range dependencyGroups {
			for name, spec := range jsonedit.Members(jsonedit.Get(manifest, group).Raw) {
				if artifact := lockkit.Artifact(dir, spec.Str); artifact != "" {
					place := declaration{dir: dir, group: group, name: name}
					found = append(found, respelling{declaration: place, artifact: artifact})
				}
			}
		}
	}
	return found
}

// restoreRespelled gives each package.json the user's range back. They change
// after the lock: until then, the archive's path installs the patch.
func (all *projects) restoreRespelled(d *ecosystems.Draft, s *settings, undos undos) error {
	for _, r := range all.respellings() {
		u := undos.byArtifact("file:" + r.artifact)
		if u == nil {
			continue
		}
		manifest := path.Join(r.dir, manifestName)
		u.pin.Warn(diag.New(codes.VendorUpdateSkipped,
			"pnpm wrote the vendored archive into %s instead of updating %s, and your range is now back",
			manifest, r.name).Fix("to upgrade it, name the version, as in `pnpm add %s@VERSION`", r.name))
		text := jsonedit.Set(all.manifests[r.dir], jsonedit.Quote(u.declaredBefore(r)), r.group, r.name)
		all.read(r.dir, text)
		if r.dir == "." {
			s.manifest = text
			continue
		}
		err := d.WriteFile(manifest, []byte(text), txn.InPhase(ecosystems.After))
		if err != nil {
			return err
		}
	}
	return nil
}

// declaredBefore returns the specifier that the project had when it was pinned,
// or else the exact version.
func (u *undo) declaredBefore(r respelling) string {
	for _, e := range u.edits {
		if e.Kind != kindImporterRef || e.Key != r.dir+"|"+r.name {
			continue
		}
		was := gjson.ParseBytes(e.Original)
		if spec := unquote(was.Get("specifier").Str); spec != "" && !strings.Contains(spec, patch.VendorRoot) {
			return spec
		}
	}
	if r.name != u.pin.Package.Name {
		return "npm:" + lockkit.ReleaseOf(u.pin.Package).String()
	}
	return lockkit.Canonical(u.pin.Package).Version
}
