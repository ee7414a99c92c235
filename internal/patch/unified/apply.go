package unified

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/source"
)

// Apply changes files by the whole diff, each of whose paths begins with prefix.
// An error names everything that does not apply.
func (d *Diff) Apply(files ecosystems.Tree, prefix string) error {
	var failures []string
	for _, f := range d.files {
		if what := inexpressible(f); what != "" {
			return diag.New(codes.ChangeUnsupported, "%s %s, which a patch cannot do", d.name, what).
				Fix("take that part out of the diff")
		}
		failures = append(failures, d.applyFile(f, files, prefix)...)
	}
	if len(failures) == 0 {
		return nil
	}
	return diag.New(codes.DiffDoesNotApply, "%s: %s", d.name, strings.Join(failures, "; ")).
		Fix("check that the diff is for this version, or edit the installed files and run create")
}

// ApplyPublished is Apply for a diff of a package's repository. It finds where
// in that the package lies, and passes over the files that are not published,
// which it returns, and those that wanted declines.
func (d *Diff) ApplyPublished(files ecosystems.Tree, wanted func(name string) bool) (passed []string, err error) {
	prefix := d.prefix(files)
	dirs := map[string]bool{}
	for name := range files {
		dirs[topDir(name)] = true
	}
	taken := *d
	taken.files = nil
	added := map[string]bool{} // by an earlier commit of a series
	for _, f := range d.files {
		name, inside := nameIn(f, cmp.Or(f.OldName, f.NewName), prefix)
		_, published := files[name]
		if isNew(f, published) {
			published = !patch.IsLocal(name) || !source.IsAside(name) || topDir(name) != "" && dirs[topDir(name)] ||
				!d.looksLikeACommit(files, prefix)
		}
		switch {
		case !inside || !published && !added[name]:
			passed = append(passed, cmp.Or(f.OldName, f.NewName))
		case wanted(name):
			taken.files = append(taken.files, f)
			newName, _ := nameIn(f, f.NewName, prefix)
			added[newName] = true
		}
	}
	return passed, taken.Apply(files, prefix)
}

// looksLikeACommit reports whether the diff came from a repository's history,
// so that the documents which it adds were not meant for the package.
func (d *Diff) looksLikeACommit(files ecosystems.Tree, prefix string) bool {
	return slices.ContainsFunc(d.files, func(f *gitdiff.File) bool {
		name, _ := nameIn(f, cmp.Or(f.OldName, f.NewName), prefix)
		_, published := files[name]
		return !published && (!f.IsNew || source.IsAside(name) && topDir(name) != "")
	})
}

func topDir(name string) string {
	if top, _, below := strings.Cut(name, "/"); below {
		return top
	}
	return ""
}

// nameIn returns one of a file's paths as the package names it.
func nameIn(f *gitdiff.File, path, prefix string) (name string, inside bool) {
	return strings.CutPrefix(bare(f, path), prefix)
}

// bare takes a/ or b/ off a path. Parsing does that only under git's headers,
// which nearly always have a mode or an object's id.
func bare(f *gitdiff.File, path string) string {
	fromGit := f.OldMode != 0 || f.NewMode != 0 || f.OldOIDPrefix != "" || f.IsRename || f.IsCopy
	if side := topDir(path); !fromGit && (side == "b" || side == "a" && f.IsDelete) {
		return path[len("b/"):]
	}
	return path
}

// prefix returns the leading directories that the diff's paths have and the
// package's lack, such as src/ or packages/name/: those under which most files
// are the package's. A repository's own README and manifest count for less.
func (d *Diff) prefix(files ecosystems.Tree) (best string) {
	scores := map[string]int{}
	for _, f := range d.files {
		path := bare(f, f.OldName)
		for name, more := path, !f.IsNew; more; _, name, more = strings.Cut(name, "/") {
			file, published := files[name]
			prefix := strings.TrimSuffix(path, name)
			if !published || prefix != "" && source.IsAside(prefix+"x") {
				continue
			}
			scores[prefix]++
			if _, failed := d.dialect.edit(string(file.Data), f.TextFragments); len(failed) == 0 {
				scores[prefix] += 2
			}
			if !source.IsAside(name) {
				scores[prefix] += 2
			}
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(scores)) {
		if scores[prefix] > scores[best] {
			best = prefix
		}
	}
	return best
}

// isNew allows for diff -N, which gives a new file an empty original.
func isNew(f *gitdiff.File, exists bool) bool {
	return f.IsNew || !exists && len(f.TextFragments) == 1 && f.TextFragments[0].OldPosition == 0
}

func (d *Diff) applyFile(f *gitdiff.File, files ecosystems.Tree, prefix string) (failures []string) {
	from, fromInside := nameIn(f, cmp.Or(f.OldName, f.NewName), prefix)
	to, toInside := nameIn(f, cmp.Or(f.NewName, f.OldName), prefix)
	file, exists := files[from]
	_, taken := files[to]
	switch {
	case !fromInside || !toInside || !patch.IsLocal(to) || !exists && !isNew(f, exists):
		return []string{fmt.Sprintf("it changes %q, which is not in the published package",
			cmp.Or(f.NewName, f.OldName))}
	case taken && (f.IsNew || from != to):
		return []string{fmt.Sprintf("it adds %q, which the package already has", to)}
	}
	file.Data, failures = d.edited(f, to, file.Data)
	if f.NewMode != 0 && f.NewMode != f.OldMode {
		file.Executable = f.NewMode&0o111 != 0
	}
	if !f.IsCopy {
		delete(files, from)
	}
	if !f.IsDelete {
		files[to] = file
	}
	return failures
}

func (d *Diff) edited(f *gitdiff.File, name string, old []byte) (data []byte, failures []string) {
	if f.BinaryFragment != nil {
		var out bytes.Buffer
		if err := gitdiff.Apply(&out, bytes.NewReader(old), f); err != nil {
			return old, []string{fmt.Sprintf("the binary change to %q does not apply", name)}
		}
		return out.Bytes(), nil
	}
	text, failed := d.dialect.edit(string(old), f.TextFragments)
	for _, h := range failed {
		failures = append(failures, fmt.Sprintf("hunk %d of %q (%s) does not apply",
			slices.Index(f.TextFragments, h)+1, name, strings.TrimSpace(h.Header())))
	}
	return []byte(text), failures
}

// inexpressible says what a file's diff does that a patch cannot.
func inexpressible(f *gitdiff.File) string {
	const kind, regular fs.FileMode = 0o170000, 0o100000
	switch {
	case f.IsBinary && f.BinaryFragment == nil && !f.IsDelete:
		return fmt.Sprintf("changes the binary file %q without giving its contents", f.NewName)
	case f.IsBinary && f.BinaryFragment != nil && f.BinaryFragment.Size > patch.MaxFileSize:
		return fmt.Sprintf("makes %q larger than %d MiB", f.NewName, patch.MaxFileSize>>20)
	case f.NewMode != 0 && f.NewMode&kind != regular:
		return fmt.Sprintf("makes %q a link or a submodule", f.NewName)
	}
	return ""
}
