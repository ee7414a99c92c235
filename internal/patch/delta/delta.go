// Package delta works with what a patch does to a package's files: it finds
// that from two trees, merges it into a third, and writes it as a diff.
package delta

import (
	"bytes"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

// A Delta has both sides of each file that changes. A file that only Before
// has is deleted, and a rename is a deletion and an addition.
type Delta struct{ Before, After ecosystems.Tree }

// Between returns what differs in two trees.
func Between(before, after ecosystems.Tree) Delta {
	d := Delta{Before: maps.Clone(before), After: maps.Clone(after)}
	for name, old := range before {
		if file, ok := after[name]; ok && same(old, file) {
			delete(d.Before, name)
			delete(d.After, name)
		}
	}
	return d
}

func same(a, b ecosystems.File) bool {
	return a.Executable == b.Executable && bytes.Equal(a.Data, b.Data)
}

// Of reads a record, all of whose contents are in blobs.
func Of(r patch.Record, blobs map[string][]byte) Delta {
	d := Delta{Before: ecosystems.Tree{}, After: ecosystems.Tree{}}
	for _, f := range r.List() {
		if f.Before != "" {
			d.Before[f.Name] = ecosystems.File{Data: blobs[f.Before], Executable: f.BeforeMode == patch.Executable}
		}
		if !f.Deleted {
			d.After[f.Name] = ecosystems.File{Data: blobs[f.After], Executable: f.AfterMode == patch.Executable}
		}
	}
	return d
}

// Put leaves a file of a tree as a patch does. data is its patched contents.
func Put(files ecosystems.Tree, f patch.File, data []byte) {
	if f.Deleted {
		delete(files, f.Name)
		return
	}
	executable := f.AfterMode == patch.Executable || f.AfterMode == "" && files[f.Name].Executable
	files[f.Name] = ecosystems.File{Data: data, Executable: executable}
}

// Names returns the files of either side, sorted.
func (d Delta) Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(d.Before)), maps.Keys(d.After))
	slices.Sort(names)
	return slices.Compact(names)
}

// Patch returns the delta as an own patch, not yet sealed. keyPrefix goes before
// each file's name in the record.
func (d Delta) Patch(purl, keyPrefix string) (patch.Patch, error) {
	p := patch.Patch{PURL: purl, Blobs: map[string][]byte{}}
	p.Record = patch.Record{
		Tier: patch.Local, HasDiff: true,
		Files: map[string]patch.Change{}, Vulnerabilities: map[string]patch.Vulnerability{},
	}
	store := func(files ecosystems.Tree, name string) (hash string) {
		if file, ok := files[name]; ok {
			hash = patch.Hash(file.Data)
			p.Blobs[hash] = append([]byte{}, file.Data...)
		}
		return hash
	}
	for _, name := range d.Names() {
		if len(d.After[name].Data) > patch.MaxFileSize {
			return p, diag.New(codes.ChangeUnsupported, "%q of %s is over a patch's limit of %d MiB",
				name, purl, patch.MaxFileSize>>20).Fix("leave that file out")
		}
		change := patch.Change{Before: store(d.Before, name), After: store(d.After, name)}
		change.BeforeMode, change.AfterMode = d.modes(name)
		if change.After == "" || change.AfterMode != "" {
			p.Files[patch.FormatKey] = patch.Change{After: patch.Hash(nil)}
		}
		key := keyPrefix + name
		if patch.FileName(key) != name { // one leading package/ is always taken off
			key = "package/" + name
		}
		p.Files[key] = change
	}
	return p, nil
}

// modes returns none unless the file becomes, or stops being, a program.
func (d Delta) modes(name string) (before, after patch.Mode) {
	old, existed := d.Before[name]
	file, exists := d.After[name]
	if old.Executable == file.Executable {
		return "", ""
	}
	if existed {
		before = patch.ModeOf(old.Executable)
	}
	if exists {
		after = patch.ModeOf(file.Executable)
	}
	return before, after
}

// MergeInto returns files with the delta merged in line by line, and the names
// of those that conflict, which stay as they are.
func (d Delta) MergeInto(files ecosystems.Tree) (merged ecosystems.Tree, conflicts []string) {
	merged = ecosystems.Tree{}
	maps.Copy(merged, files)
	for _, name := range d.Names() {
		if !d.mergeFile(merged, name) {
			conflicts = append(conflicts, name)
		}
	}
	return merged, conflicts
}

func (d Delta) mergeFile(files ecosystems.Tree, name string) (clean bool) {
	before, existed := d.Before[name]
	after, stays := d.After[name]
	file, exists := files[name]
	switch {
	case !stays && exists && !bytes.Equal(file.Data, before.Data), stays && existed && !exists:
		return false
	case !stays:
		delete(files, name)
		return true
	}
	text, clean := lines.Merge(string(before.Data), string(file.Data), string(after.Data), lines.Labels{})
	if !clean {
		return false
	}
	file.Data = []byte(text)
	if before.Executable != after.Executable {
		file.Executable = after.Executable
	}
	files[name] = file
	return true
}

// Join returns a delta that does what all of several to one release do, and the
// files in which they conflict.
func Join(deltas ...Delta) (joined Delta, conflicts []string) {
	published := ecosystems.Tree{}
	for _, d := range deltas {
		for name, file := range d.Before {
			// Only a delta that changes a mode knows it.
			file.Executable = file.Executable || published[name].Executable
			published[name] = file
		}
	}
	files := published
	for _, d := range deltas {
		var failed []string
		files, failed = d.MergeInto(files)
		conflicts = append(conflicts, failed...)
	}
	slices.Sort(conflicts)
	return Between(published, files), slices.Compact(conflicts)
}
