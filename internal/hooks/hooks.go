// Package hooks plans the install hooks that apply agent-mode patches again
// after each install. Taking a hook out gives back the file as it was.
package hooks

import (
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// Package is the name of this program for npm and for pip.
const Package = "socket-patch-go"

// A Goal is what should become of the hooks.
type Goal int

// The goals. A hook of the reference client counts as a hook.
const (
	Add Goal = iota
	// Replace is Add that also puts our hook in place of the reference client's.
	Replace
	Remove
)

// A File is a place for a hook. It needs no change if New equals Old.
type File struct {
	Kind, Path string
	Old, New   string
	Err        error
}

// Changes reports whether the file is to be written.
func (f File) Changes() bool { return f.Err == nil && f.New != f.Old }

// A Plan is the edits that reach a goal.
type Plan struct {
	Files []File
	// NPMManager and PythonManager are set if the project has such files.
	NPMManager, PythonManager string
	Warnings                  []*diag.Error
}

// A Request says which hooks to plan.
type Request struct {
	Goal     Goal
	Selected func(ecosystem string) bool
	// Exclude has workspace members that get no hook, nor does anything below them.
	Exclude []string
}

// Make plans the edits, and writes nothing.
func Make(fsys fs.FS, r Request) *Plan {
	p := &Plan{}
	if r.Selected("npm") {
		p.npm(fsys, r)
	}
	if r.Selected("pypi") {
		p.python(fsys, r.Goal)
	}
	for _, other := range [][3]string{{"gem", "gemfile", "Gemfile"}, {"composer", "composer", "composer.json"}} {
		if !r.Selected(other[0]) || !exists(fsys, other[2]) {
			continue
		}
		problem := diag.New(codes.UnsupportedEcosystem, "%s is left as it is: the %s ecosystem is unsupported", other[2], other[0]).
			Fix("use the reference client for its hook")
		// It is a failure only if nothing else was asked for.
		if r.Selected("npm") || r.Selected("pypi") {
			p.Warnings = append(p.Warnings, problem)
		} else {
			p.Files = append(p.Files, File{Kind: other[1], Path: other[2], Err: problem})
		}
	}
	return p
}

// Installed reports whether the project has either client's hook for an ecosystem.
func Installed(fsys fs.FS, ecosystem string) bool {
	switch ecosystem {
	case "npm":
		return hasNPMHook(fsys)
	case "pypi":
		return slices.ContainsFunc([]string{requirements, pyproject}, func(name string) bool { return hasPythonHook(fsys, name) })
	}
	return false
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}
