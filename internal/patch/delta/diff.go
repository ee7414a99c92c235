package delta

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git names a binary file's sides by it
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

const contextLines = 3

// GitDiff returns the delta as `git diff --binary` would.
func (d Delta) GitDiff() string {
	var out strings.Builder
	for _, name := range d.Names() {
		out.WriteString(d.fileDiff(name).String())
	}
	return out.String()
}

// Diff is GitDiff less the `diff --git` headers, unless NeedsGitHeaders. Inside
// a repository git takes the paths of those headers from its top, and in any
// other directory of it skips them without a word.
func (d Delta) Diff() string {
	if d.NeedsGitHeaders() {
		return d.GitDiff()
	}
	var out strings.Builder
	for _, name := range d.Names() {
		_, body, _ := strings.Cut(d.fileDiff(name).String(), "\n--- ")
		out.WriteString("--- " + body)
	}
	return out.String()
}

// NeedsGitHeaders reports whether there is a change that hunks cannot say: of a
// mode, of a binary file, or an empty file that comes or goes.
func (d Delta) NeedsGitHeaders() bool {
	return slices.ContainsFunc(d.Names(), func(name string) bool {
		before, after := d.Before[name], d.After[name]
		return before.Executable != after.Executable || bytes.Equal(before.Data, after.Data) || d.isBinary(name)
	})
}

func (d Delta) isBinary(name string) bool {
	return lines.IsBinary(string(d.Before[name].Data)) || lines.IsBinary(string(d.After[name].Data))
}

func (d Delta) fileDiff(name string) *gitdiff.File {
	before, existed := d.Before[name]
	after, stays := d.After[name]
	f := &gitdiff.File{OldName: name, NewName: name, IsNew: !existed, IsDelete: !stays}
	switch {
	case f.IsNew:
		f.OldName = ""
		f.NewMode = gitMode(after)
	case f.IsDelete:
		f.NewName = ""
		f.OldMode = gitMode(before)
	case before.Executable != after.Executable:
		f.OldMode = gitMode(before)
		f.NewMode = gitMode(after)
	}
	if !d.isBinary(name) {
		f.TextFragments = hunks(lines.Split(string(before.Data)), lines.Split(string(after.Data)))
		return f
	}
	f.IsBinary = true
	f.OldOIDPrefix = objectID(before.Data, existed)
	f.NewOIDPrefix = objectID(after.Data, stays)
	f.BinaryFragment = literal(after.Data)
	return f
}

func literal(data []byte) *gitdiff.BinaryFragment {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer takes all
	_ = w.Close()
	return &gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, Size: int64(len(data)), RawData: packed.Bytes()}
}

func gitMode(file ecosystems.File) fs.FileMode {
	return 0o100000 | patch.ModeOf(file.Executable).Perm()
}

func objectID(data []byte, exists bool) string {
	if !exists {
		return strings.Repeat("0", 2*sha1.Size)
	}
	object := append([]byte("blob "+strconv.Itoa(len(data))+"\x00"), data...)
	return fmt.Sprintf("%x", sha1.Sum(object)) //nolint:gosec // as above
}

func hunks(old, changed []string) (all []*gitdiff.TextFragment) {
	edits := lines.Diff(old, changed)
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		all = append(all, hunk(old, changed, edits[:n]))
		edits = edits[n:]
	}
	return all
}

func hunk(old, changed []string, edits []lines.Edit) *gitdiff.TextFragment {
	h := &gitdiff.TextFragment{}
	add := func(op gitdiff.LineOp, texts []string) {
		for _, text := range texts {
			h.Lines = append(h.Lines, gitdiff.Line{Op: op, Line: text})
		}
		if op != gitdiff.OpAdd {
			h.OldLines += int64(len(texts))
		}
		if op != gitdiff.OpDelete {
			h.NewLines += int64(len(texts))
		}
	}
	start := max(edits[0].Start-contextLines, 0)
	at := start
	for _, e := range edits {
		add(gitdiff.OpContext, old[at:e.Start])
		add(gitdiff.OpDelete, old[e.Start:e.End])
		add(gitdiff.OpAdd, changed[e.ReplStart:e.ReplEnd])
		at = e.End
	}
	add(gitdiff.OpContext, old[at:min(at+contextLines, len(old))])
	// A side with no lines names the line before it.
	h.OldPosition = int64(start) + min(h.OldLines, 1)
	h.NewPosition = int64(start+edits[0].ReplStart-edits[0].Start) + min(h.NewLines, 1)
	return h
}

// Disagreement returns a file for which a diff in git's form does not do exactly
// what a record does, or "". original returns published contents by their hash.
func Disagreement(diff []byte, r patch.Record, original func(hash string) ([]byte, error)) (string, error) {
	files, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil {
		return "", err
	}
	wanted := map[string]patch.File{}
	for _, f := range r.List() {
		wanted[f.Name] = f
	}
	for _, f := range files {
		name := f.NewName
		if f.IsDelete {
			name = f.OldName
		}
		want, ok := wanted[name]
		delete(wanted, name)
		var old []byte
		if want.Before != "" {
			old, err = original(want.Before)
		}
		if err != nil {
			return "", err
		}
		if !ok || !agrees(f, old, want) {
			return name, nil
		}
	}
	for _, f := range r.List() {
		if _, missing := wanted[f.Name]; missing {
			return f.Name, nil
		}
	}
	return "", nil
}

func agrees(f *gitdiff.File, old []byte, want patch.File) bool {
	var got bytes.Buffer
	switch {
	case f.IsRename, f.IsCopy, f.IsNew != (want.Before == ""), f.IsDelete != want.Deleted:
		return false
	case (f.NewMode&0o111 != 0) != (want.AfterMode == patch.Executable), f.NewMode == 0 && want.AfterMode != "":
		return false
	case gitdiff.Apply(&got, bytes.NewReader(old), f) != nil:
		return false
	}
	return want.Deleted || patch.Hash(got.Bytes()) == want.After
}
