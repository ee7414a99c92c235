// Package backport merges the difference between a flawed release and a fixed one
// into an older release.
//
// A wrong port is worse than none, so nothing that the fix does to code is dropped:
// what cannot be placed is a conflict. Code is compared as statements, and
// definitions by name (package source). A merged file must satisfy the language's
// parser, and may use no name, member or module that the older release lacks.
package backport

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/text/lines"
)

// A Release is a version's files.
type Release struct {
	Version string
	Files   ecosystems.Tree
}

// A Request says what to port.
type Request struct {
	Old, Flawed, Fixed Release
	Language           *source.Language
	// Wanted picks the files to take the fix from.
	Wanted func(name string) bool
	// Describes reports whether a file is the package's metadata, which stays as it is.
	Describes func(name string) bool
	// Entrypoints are the old files that a program is given when it loads the
	// package. If there are none, any file may be one.
	Entrypoints []string
	// NewNeeds are the packages that the fixed release depends on, and the old one does not.
	NewNeeds []string
}

// A Result is the old release with the fix.
type Result struct {
	// Files has markers in those that conflict.
	Files     ecosystems.Tree
	Conflicts []Conflict
	// Unported are the copies of the code that keep the flaw, and that no entry point loads.
	Unported []string
	// Identical is set if all the code is now the fixed release's.
	Identical bool
}

// A Conflict is why a file needs a person.
type Conflict struct {
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
}

type porter struct {
	Request
	ctx    context.Context
	merged ecosystems.Tree
	loaded map[string]bool
	texts  map[string]*source.File
}

// Port merges. An error means that the result could not be checked.
func Port(ctx context.Context, r Request) (Result, error) {
	p := &porter{
		Request: r, ctx: ctx, merged: maps.Clone(r.Old.Files),
		loaded: map[string]bool{}, texts: map[string]*source.File{},
	}
	for _, name := range r.Entrypoints {
		p.load(name)
	}
	var files []*file
	for _, name := range p.differing(r.Flawed.Files, r.Fixed.Files) {
		if r.Wanted(name) {
			files = append(files, &file{upstream: name, name: p.nameInOld(name), strategy: exact})
		}
	}
	if err := p.mergeAll(files); err != nil {
		return Result{}, err
	}
	return p.conclude(files), nil
}

// mergeAll gives each file its next strategy, until all pass or none has one left.
func (p *porter) mergeAll(files []*file) error {
	c := &checker{porter: p, old: p.outlineOf(p.Old.Files), fixed: p.outlineOf(p.Fixed.Files)}
	for pending := files; len(pending) > 0; {
		// All are merged before any is completed, since one may define what another needs.
		wanted := map[*file]statements{}
		absent := map[*file][]edit{}
		for _, f := range pending {
			wanted[f], absent[f] = p.mergeFile(f)
			p.put(f)
		}
		for _, f := range pending {
			if err := p.finish(f, wanted[f], absent[f]); err != nil {
				return err
			}
		}
		c.now = p.outlineOf(p.merged)
		pending = nil
		for _, f := range files {
			if f.problem == "" && p.isCode(f.name) && !f.deleted && !p.mayStay(f) {
				f.problem = c.problemOf(f)
			}
			if f.problem != "" && f.attempt == nil {
				f.attempt = new(*f)
			}
			if f.problem != "" && f.strategy+1 < strategies {
				f.strategy++
				pending = append(pending, f)
			}
		}
	}
	return nil
}

// mergeFile sets a file's text, and its problem if it has one.
func (p *porter) mergeFile(f *file) (wanted statements, absent []edit) {
	old, has := p.Old.Files[f.name]
	before, existed := p.Flawed.Files[f.upstream]
	after, stays := p.Fixed.Files[f.upstream]
	unchanged := p.plainText(old.Data) == p.plainText(before.Data)
	f.problem = ""
	f.text = string(old.Data)
	switch {
	case !stays:
		f.deleted = unchanged || !has
		if !f.deleted {
			f.problem = "the fix deletes this file, which is different in this version"
		}
	case !has && existed:
		f.text = string(after.Data)
		f.problem = "the fix changes this file, which this version lacks"
	case !has, unchanged && (!p.isCode(f.name) || isMinified(old.Data) || f.strategy == nearby):
		f.text = p.keepVersion(string(after.Data))
	case !p.isCode(f.name):
		text, clean := lines.Merge(string(before.Data), f.text, string(after.Data), p.labels("these lines differ"))
		f.text = text
		if !clean {
			f.problem = "the fix changes this file where this version differs"
		}
	case isMinified(old.Data) || isMinified(after.Data):
		f.problem = "the fix changes this file, which is minified"
	default:
		m := &merger{
			porter: p, strategy: f.strategy,
			old: p.parsed(p.Old, f.name), flawed: p.parsed(p.Flawed, f.upstream), fixed: p.parsed(p.Fixed, f.upstream),
		}
		out := m.merge(m.old.Statements, m.flawed.Statements, m.fixed.Statements, len(m.old.Statements), false)
		f.text = p.write(m.old, out.edits)
		if i := slices.IndexFunc(out.edits, func(e edit) bool { return e.why != "" }); i >= 0 {
			f.problem = out.edits[i].why
			f.text = p.write(m.old, append(out.edits, out.absent...))
		}
		return out.wanted, out.absent
	}
	return nil, nil
}

// finish completes a file that has merged, and holds it to every change of the fix.
func (p *porter) finish(f *file, wanted statements, absent []edit) (err error) {
	if f.problem != "" || f.deleted || !p.isCode(f.name) {
		return nil
	}
	defer p.put(f)
	f.problem, err = p.complete(f, wanted)
	merged := p.read(f.text)
	absent = slices.DeleteFunc(absent, func(e edit) bool { return defines(merged, e.with[0]) })
	if len(absent) == 0 {
		return err
	}
	for i := range absent {
		absent[i].start = len(merged.Statements)
		absent[i].end = len(merged.Statements)
	}
	f.problem = absent[0].why
	f.text = p.write(merged, absent)
	return err
}

func (p *porter) put(f *file) {
	if f.deleted {
		delete(p.merged, f.name)
		return
	}
	file, has := p.Old.Files[f.name]
	if !has {
		file = p.Fixed.Files[f.upstream]
	}
	p.merged[f.name] = ecosystems.File{Data: []byte(f.text), Executable: file.Executable}
}

func (p *porter) conclude(files []*file) (r Result) {
	// A copy may be left out only if the fix has reached the code that is loaded.
	// Otherwise it is the only place where the fixed release has it.
	reached := slices.ContainsFunc(files, func(f *file) bool { return p.loaded[f.name] })
	for _, f := range files {
		old, has := p.Old.Files[f.name]
		switch {
		case f.deleted && has && p.isStillLoaded(f.name):
			p.merged[f.name] = old
		case f.problem == "":
		case reached && p.mayStay(f) && has:
			p.merged[f.name] = old
			r.Unported = append(r.Unported, f.name)
		case reached && p.mayStay(f):
			delete(p.merged, f.name)
		default:
			f = f.attempt
			if !lines.HasMarkers(f.text) && !lines.IsBinary(f.text) {
				f.text = p.marked(f.text, f.problem)
			}
			p.put(f)
			r.Conflicts = append(r.Conflicts, Conflict{File: f.name, Reason: f.problem})
		}
	}
	r.Files = p.merged
	r.Identical = len(r.Conflicts) == 0 && len(p.differing(p.merged, p.Fixed.Files)) == 0
	return r
}

// isStillLoaded reports whether the merged code imports a file that the fix deletes.
func (p *porter) isStillLoaded(target string) bool {
	for name, file := range p.merged {
		if !p.isCode(name) || p.Language.Imports == nil {
			continue
		}
		for _, s := range p.read(string(file.Data)).Statements {
			for _, candidates := range p.Language.Imports(s, name) {
				if first(p.Old.Files, candidates) == target && first(p.merged, candidates) == "" {
					return true
				}
			}
		}
	}
	return slices.Contains(p.Entrypoints, target)
}

// versions are the three, the longest first, as one may begin another.
func (p *porter) versions() []string {
	all := []string{p.Old.Version, p.Flawed.Version, p.Fixed.Version}
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	// One as short as 1.0 may mean anything.
	return slices.DeleteFunc(all, func(version string) bool { return strings.Count(version, ".") < 2 })
}

// read reads each text once, as most are the same in all three releases.
func (p *porter) read(text string) *source.File {
	if p.texts[text] == nil {
		p.texts[text] = p.Language.Read(text, p.versions()...)
	}
	return p.texts[text]
}

func (p *porter) parsed(r Release, name string) *source.File {
	return p.read(string(r.Files[name].Data))
}
