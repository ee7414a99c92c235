package author

import (
	"context"
	"maps"
	"net/http"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Recover makes the lost record of a vendored own patch again, as the difference
// between its artifact and the published files. It keeps the uuid, and the
// advisories on the artifact's label.
func (a *Author) Recover(ctx context.Context, k survey.Known) (patch.Patch, error) {
	artifact, err := a.State.Artifact(k.Package, k.Record)
	if err != nil {
		return patch.Patch{}, err
	}
	published, err := a.publishedOne(ctx, k.Package)
	if err != nil {
		return patch.Patch{}, err
	}
	eco := a.State.Ecosystem(k.Package.Type)
	if eco.Tailor != nil { // Gather takes back what that has added
		dir := path.Join(patch.VendorDir(k.Package.Type, k.UUID), artifact.Name)
		artifact.Files, err = eco.Gather(a.State.FS, ecosystems.Copy{Package: k.Package, Dir: dir})
		if err != nil {
			return patch.Patch{}, err
		}
	}
	// Packing may add or rewrite a file, which is no part of the patch.
	unpatched, err := eco.Pack(k.Package, published, nil)
	if err != nil {
		return patch.Patch{}, err
	}
	files := maps.Clone(published)
	packed := delta.Between(unpatched.Files, artifact.Files)
	for _, name := range packed.Names() {
		file, stays := packed.After[name]
		switch {
		case a.incidental(k.Package, name):
		case !stays:
			delete(files, name)
		case artifact.Archive == nil: // a directory's modes are not read
			files[name] = ecosystems.File{Data: file.Data, Executable: published[name].Executable}
		default:
			files[name] = file
		}
	}
	p, err := a.compare(k.Package, published, files)
	if err != nil {
		return p, err
	}
	if len(p.Files) == 0 {
		return p, diag.New(codes.NoChanges, "the vendored artifact of %s is the published release", k.Package).
			Fix("restore it from version control, or run `socket-patch remove %s`", k.UUID)
	}
	for _, id := range ledger.ReadLabel(a.State.FS, patch.VendorDir(k.Package.Type, k.UUID)).Vulnerabilities {
		// A label's id of another form has no advisory to stand for.
		advisories, _ := parseAdvisories([]string{id})
		maps.Copy(p.Vulnerabilities, advisories)
	}
	p.UUID = k.UUID
	p.ExportedAt = a.State.Now().UTC().Format(http.TimeFormat)
	return p, p.Validate()
}
