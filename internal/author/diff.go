package author

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A dialect is one tool's way of applying a unified diff.
type dialect int

const (
	// upstream diffs were written for other sources, so hunks may lie anywhere
	// and added lines take the file's line ending.
	upstream dialect = iota
	// patchPackage, which pnpm shares, looks 20 lines either way.
	patchPackage
	// bun goes by line numbers alone.
	bun
)

// A Diff is a parsed unified diff.
type Diff struct {
	name    string
	dialect dialect
	files   []*gitdiff.File
}

// ParseDiff reads the output of git diff, git format-patch or diff -u. The
// name is for errors.
func ParseDiff(name string, text []byte) (*Diff, error) { return parseDiff(name, text, upstream) }

func parseDiff(name string, text []byte, tool dialect) (*Diff, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(tidy(string(text), tool)))
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("it has no %q and %q lines", "---", "+++")
	}
	if err != nil {
		return nil, diag.New(codes.DiffInvalid, "%s is not a unified diff: %w", name, err).Fix("make it again with git diff")
	}
	return &Diff{name, tool, files}, nil
}

// tidy undoes what editors and checkouts do to a diff. The other tools keep a
// carriage return in the lines they add, so their diffs do too.
func tidy(text string, tool dialect) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSuffix(line, "\n")
		if line == "" || line[0] != '+' || strings.HasPrefix(line, "+++ ") {
			line = strings.TrimSuffix(line, "\r")
		}
		out.WriteString(line + "\n")
	}
	first, _, _ := strings.Cut(text, "\n")
	if tool == upstream && strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(out.String(), "\r\n", "\n")
	}
	return out.String()
}

// prefix returns the leading directories that an upstream diff's paths have
// and the package's lack, such as src/ or packages/name/.
func (d *Diff) prefix(files ecosystems.Tree) string {
	for _, f := range d.files {
		for name, more := f.NewName, !f.IsNew; more; _, name, more = strings.Cut(name, "/") {
			if _, ok := files[name]; ok {
				return strings.TrimSuffix(f.NewName, name)
			}
		}
	}
	// Only git's headers, which have a mode, lose their b/ in parsing.
	if f := d.files[0]; f.NewMode == 0 && strings.HasPrefix(f.NewName, "b/") {
		return "b/"
	}
	return ""
}

func (d *Diff) apply(files ecosystems.Tree, prefix string) error {
	for _, f := range d.files {
		if what := inexpressible(f); what != "" {
			return unsupported("%s %s", d.name, what).Fix("take that part out of the diff")
		}
		name, inside := strings.CutPrefix(f.NewName, prefix)
		file, exists := files[name]
		// diff -N gives a new file an empty original.
		isNew := f.IsNew || !exists && len(f.TextFragments) == 1 && f.TextFragments[0].OldPosition == 0
		switch {
		case !inside || !patch.IsLocal(name) || !exists && !isNew:
			return diag.New(codes.DiffDoesNotApply, "%s changes %q, which is not in the published package", d.name, f.NewName).
				Fix("take that file out of the diff")
		case exists && isNew:
			return diag.New(codes.DiffDoesNotApply, "%s adds %q, which the package already has", d.name, f.NewName).
				Fix("check that the diff is for this version")
		}
		text, failed := d.dialect.edit(string(file.Data), f.TextFragments)
		if failed != nil {
			return diag.New(codes.DiffDoesNotApply, "%s: hunk %d of %q (%s) does not apply", d.name,
				slices.Index(f.TextFragments, failed)+1, name, strings.TrimSpace(failed.Header())).
				Fix("check that the diff is for this version, or edit the installed files and run create")
		}
		file.Data = []byte(text)
		files[name] = file
	}
	return nil
}

// inexpressible says what a file's diff does that a patch cannot.
func inexpressible(f *gitdiff.File) string {
	const regular = 0o100644
	switch {
	case f.IsDelete:
		return fmt.Sprintf("deletes %q", f.OldName)
	case f.IsRename, f.IsCopy:
		return fmt.Sprintf("renames or copies %q to %q", f.OldName, f.NewName)
	case f.IsBinary:
		return fmt.Sprintf("has a binary diff of %q", f.NewName)
	case f.NewMode != 0 && f.NewMode != f.OldMode && (!f.IsNew || f.NewMode != regular):
		return fmt.Sprintf("sets the mode of %q to %o", f.NewName, uint32(f.NewMode))
	}
	return ""
}

func unsupported(format string, args ...any) *diag.Error {
	return diag.New(codes.ChangeUnsupported, "%s, but a patch can only change a file's contents or add a plain file", fmt.Sprintf(format, args...))
}
