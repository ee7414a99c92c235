package requirements

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

// A Line is a requirement in a file. Its Name is normalised.
type Line struct {
	pep.Requirement
	Site pinning.Site
	// Constraint is set if the line limits a version and installs nothing.
	Constraint bool
	// Appended is set for a line that vendors what only others require.
	Appended bool
	hashed   bool
}

// A Way to install is a file for `pip install -r`, with all that it includes.
type Way struct {
	File  string
	Lines []Line
	// Inputs are the lines of the file that pip-compile makes it from.
	Inputs []Line
	// FromProject is set if it says that it is compiled from pyproject.toml.
	FromProject bool
}

// Wanted returns what the user has the way install.
func (w Way) Wanted() (wanted []pep.Requirement) {
	for _, l := range w.Lines {
		if !l.Constraint && !l.Appended {
			wanted = append(wanted, l.Requirement)
		}
	}
	return wanted
}

// Files is what a project's requirements files say.
type Files struct {
	Ways []Way
	// Indexes are the addresses in their options.
	Indexes []string
	// Unread has the files that could not be read.
	Unread []*ecosystems.Problem

	reader
	// listed are the files that were found and read, with all that they include.
	listed []*source
	// constrains has those that are used with -c.
	constrains map[string]bool
}

// Read reads a project's requirements files. Only the main one and those that
// the user names must parse: any other may be no more than named like one.
func Read(p ecosystems.Project) (*Files, error) {
	if _, err := Option().Remembered(p.Disk); err != nil {
		return nil, err
	}
	f := &Files{constrains: map[string]bool{}}
	f.reader = reader{fsys: p.Disk, root: p.Root, sources: map[string]*source{}}
	found := find(p)
	for _, name := range found {
		if err := f.read(name); err != nil && (name == lockfile || slices.Contains(Option().Given(p), name)) {
			return nil, err
		} else if err != nil {
			f.unread = append(f.unread, diag.New(codes.PyPILockUnread, "%s cannot be read: %w", name, err).
				Fix("mend it, or rename it if it is not a requirements file"))
		}
	}
	f.Unread = slices.Clone(f.unread)
	included := map[string]bool{}
	for _, name := range found {
		f.walk(name, false, map[string]bool{}, func(src *source, constraint bool) {
			if !slices.Contains(f.listed, src) {
				f.listed = append(f.listed, src)
				f.Indexes = append(f.Indexes, src.indexes...)
			}
			included[src.Name] = included[src.Name] || src.Name != name && (!constraint || isConstraints(src.Name))
			f.constrains[src.Name] = f.constrains[src.Name] || constraint || isConstraints(src.Name)
		})
	}
	f.findWays(slices.DeleteFunc(found, func(name string) bool {
		return f.sources[name] == nil || included[name] && name != lockfile
	}))
	return f, nil
}

func isConstraints(name string) bool { return strings.Contains(path.Base(name), "constraints") }

// findWays is given the files that no other includes. Constraints among them
// are taken to be passed with -c to every install.
func (f *Files) findWays(tops []string) {
	var everywhere []Line
	for _, name := range tops {
		if isConstraints(name) {
			everywhere = append(everywhere, f.linesOf(name, true)...)
		}
	}
	inputs := findInputs(f.fsys)
	for _, name := range tops {
		if isConstraints(name) {
			continue
		}
		w := Way{File: name, Lines: append(f.linesOf(name, false), everywhere...)}
		w.FromProject = strings.Contains(f.sources[name].Text, locks.Pyproject)
		if input := strings.TrimSuffix(name, path.Ext(name)) + ".in"; slices.Contains(inputs, input) {
			_ = f.read(input) // it installs nothing, so what can be read of it will do
			w.Inputs = f.linesOf(input, false)
			f.noteConstraintsOfUV(name, input)
		}
		f.Ways = append(f.Ways, w)
	}
}

// noteConstraintsOfUV marks the files that uv takes as constraints when it
// compiles an input again.
func (f *Files) noteConstraintsOfUV(output, input string) {
	if strings.Contains(f.sources[output].Text, "uv pip compile") {
		f.walk(input, false, map[string]bool{}, func(src *source, constraint bool) {
			f.constrains[src.Name] = f.constrains[src.Name] || constraint
		})
	}
}

func (f *Files) linesOf(name string, constraint bool) (lines []Line) {
	f.walk(name, constraint, map[string]bool{}, func(src *source, constraint bool) {
		for _, l := range src.lines {
			l.Constraint = constraint
			lines = append(lines, l)
		}
	})
	return lines
}

// walk visits a file and those that it includes.
func (f *Files) walk(name string, constraint bool, seen map[string]bool, visit func(*source, bool)) {
	src := f.sources[name]
	if src == nil || seen[name] {
		return
	}
	seen[name] = true
	visit(src, constraint)
	for _, inc := range src.includes {
		f.walk(inc.name, constraint || inc.constraint, seen, visit)
	}
}

// hashed reports whether a new line of a file needs a hash. One hash makes pip
// demand one on every line of an install, so a pin follows the others.
func (f *Files) hashed(name string) bool {
	for _, w := range f.Ways {
		inWay, demanded := false, false
		f.walk(w.File, false, map[string]bool{}, func(src *source, constraint bool) {
			inWay = inWay || src.Name == name && !constraint
			demanded = demanded || src.requireHashes
		})
		users := slices.ContainsFunc(w.Lines, func(l Line) bool { return l.hashed && !l.Site.Ours() })
		all := len(w.Lines) > 0 && !slices.ContainsFunc(w.Lines, func(l Line) bool { return !l.hashed })
		if inWay && (demanded || users || all) {
			return true
		}
	}
	return false
}
