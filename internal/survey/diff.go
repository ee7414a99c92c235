package survey

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// DiffPath returns where a release's own patch is committed as a diff. Revisions
// share the name, so that a review shows what changed between them.
func (s *State) DiffPath(pkg ecosystems.Package) string {
	flatten := strings.NewReplacer("/", "+", `\`, "+", ":", "+")
	name := pkg.Type + "+" + pkg.Name + "@" + pkg.Version
	return s.Manifest.Beside(manifest.OwnDiffs, flatten.Replace(name)+".diff")
}

// CheckDiff returns a problem unless the diff that reviewers read is what an own
// patch does. A patch that was made without one needs none.
func (s *State) CheckDiff(p patch.Patch) *diag.Error {
	pkg := PackageOf(p.PURL)
	name := s.DiffPath(pkg)
	const remedy = "restore it from version control, or write it anew with `socket-patch fix`"
	diff, err := s.Env.Disk.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !p.HasDiff:
		return nil
	case err != nil:
		return diag.New(codes.DiffDisagrees, "the diff of your patch for %s: %w", pkg, err).Fix(remedy)
	}
	var unread error
	file, err := delta.Disagreement(diff, p.Record, func(hash string) (data []byte, err error) {
		data, unread = s.Env.Disk.ReadFile(s.Manifest.Beside(manifest.Blobs, hash))
		if unread == nil && patch.Hash(data) != hash {
			unread = errors.New(s.Manifest.Beside(manifest.Blobs, hash) + " is corrupt")
		}
		return data, unread
	})
	switch {
	case unread != nil:
		return diag.New(codes.MissingBlob, "%s cannot be checked: %w", name, unread).
			Fix("restore that file from version control")
	case err != nil:
		return diag.New(codes.DiffDisagrees, "%s is not a diff: %w", name, err).Fix(remedy)
	case file != "":
		return diag.New(codes.DiffDisagrees, "%s and the patch for %s disagree about %q", name, pkg, file).
			Fix("%s; to keep your edit of it, run `socket-patch create %s --force --from %s`", remedy, pkg, name)
	}
	return nil
}
