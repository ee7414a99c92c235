package driver

import (
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// Hooks apply agent-mode patches again after each install. Taking a hook out
// gives back the file as it was. A hook of the reference client counts as one.
type Hooks interface {
	// Plan returns the edits that reach a goal, and writes nothing.
	Plan(fsys fs.FS, r HookRequest) HookPlan
	// Check reports whether the project names a hook and, if an install would
	// not run it all the same, why not.
	Check(p ecosystems.Project) (named bool, broken *ecosystems.Problem)
	// Running reports whether this process was started by a hook.
	Running(getenv func(string) string) bool
}

// HookPackage is the name of this program's package, which hooks depend on.
const HookPackage = "socket-patch-go"

// A HookGoal is what should become of the hooks.
type HookGoal int

// The goals for hooks.
const (
	AddHook HookGoal = iota
	// ReplaceHook is AddHook that also puts ours in place of the reference client's.
	ReplaceHook
	RemoveHook
)

// A HookRequest says which hooks to plan.
type HookRequest struct {
	Goal HookGoal
	// Exclude has workspace members that get no hook, nor does anything below them.
	Exclude []string
}

// A HookPlan is the edits that reach a goal.
type HookPlan struct {
	Files []HookFile
	// Support has files of our own that the hooks need. They are not reported,
	// and one whose New is empty is removed.
	Support []HookFile
	// Managers names the package managers in use, by their members in the JSON of setup.
	Managers map[string]string
	// NeedsManifest is set if a hook fails without one, even an empty one.
	NeedsManifest bool
	Warnings      []*ecosystems.Problem
}

// A HookFile is a place for a hook. It needs no change if New equals Old.
type HookFile struct {
	Kind, Path string
	Old, New   string
	Err        error
}

// Changes reports whether the file is to be written.
func (f HookFile) Changes() bool { return f.Err == nil && f.New != f.Old }
