package histories

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// A script is a history as text. Its first step is "start NAME", and each other is one of:
//
//	add NAME RANGE, bump NAME RANGE, update [NAME], dedupe, remove NAME, install, reinstall
//	checkout, branch, merge ours, merge theirs
//	socket-patch ARGUMENTS
//
// The start may end in "hooked", to run the install hook after every install. Any step may end in "unheeded", to go
// on without following the advice of status.
type script []string

const unheeded = " unheeded"

func parse(text string) script {
	steps := strings.Split(text, ";")
	for i := range steps {
		steps[i] = strings.TrimSpace(steps[i])
	}
	return steps
}

func (s script) String() string { return strings.Join(s, "; ") }

// An author gives a history's next step, or "" at its end.
type author interface{ next(*world) string }

func (s script) next(w *world) string {
	if len(w.history) == len(s) {
		return ""
	}
	return s[len(w.history)]
}

// chance draws steps that make sense for the project as it stands.
type chance struct {
	*rand.Rand
	planned []string
}

// length is the least number of steps in a random history.
const length = 8

func (c *chance) next(w *world) string {
	switch {
	case len(w.history) == 0:
		return "start " + c.pick("direct", "exact", "indirect", "shared") + c.pick("", " hooked")
	case len(c.planned) > 0:
	case len(w.history) >= length:
		return ""
	default:
		c.planned = c.plan(w)
	}
	step := c.planned[0]
	c.planned = c.planned[1:]
	isLast := len(c.planned) == 0 && len(w.history)+1 >= length
	if !isLast && c.IntN(4) == 0 {
		step += unheeded
	}
	return step
}

func (c *chance) pick(choices ...string) string { return choices[c.IntN(len(choices))] }

func (c *chance) plan(w *world) []string {
	switch n := c.IntN(20); {
	case n < 1 || n < 3 && len(w.history) == 1:
		// Branches that have both moved are too rare to leave to chance.
		return []string{"branch", c.change(w), "checkout", c.change(w), c.pick("merge ours", "merge theirs")}
	case len(w.protected) == 0 || n < 4:
		return []string{c.adopt(w)}
	case n < 6:
		return []string{c.pick("checkout", "checkout", "merge ours", "merge theirs")}
	case n < 9:
		return []string{c.maintain()}
	}
	return []string{c.manage(w)}
}

func (c *chance) change(w *world) string { return c.pick(c.adopt(w), c.adopt(w), c.manage(w)) }

// adopt gives the project a patch.
func (c *chance) adopt(w *world) string {
	modes := []string{"agent", "vendored", "vendored", "hosted", "hosted"}
	if w.Native {
		modes = append(modes, "native", "native")
	}
	mode := " --mode " + c.pick(modes...)
	choices := []string{"scan" + mode, "scan" + mode, "get leaf" + mode, "get mid" + mode}
	if w.OwnPatches {
		choices = append(choices, "create "+ownPackage)
	}
	return "socket-patch " + c.pick(choices...)
}

// maintain changes or drops the patches that the project has.
func (c *chance) maintain() string {
	return "socket-patch " + c.pick(
		"vendor", "vendor", "vendor", "vendor --revert", "apply", "apply --unpin", "scan --mode agent --unpin",
		"scan --sync", "fix", "repair", "rollback", "undo", "remove "+c.pick("leaf", "mid", ownPackage),
	)
}

// manage is a step of the package manager's.
func (c *chance) manage(w *world) string {
	name := c.pick("leaf", "leaf", "leaf", "mid", "mid", ownPackage, ownPackage, "fussy", "old")
	releases := slices.DeleteFunc(catalog(), func(r Release) bool { return r.Name != name })
	wanted := name + " " + c.pick("", "^") + releases[c.IntN(len(releases))].Version
	add := "add " + wanted
	choices := []string{add, add, add, "update " + name, "update", "dedupe"}
	if _, isDirect := w.Steps.Asks(w.Project)[name]; isDirect {
		choices = append(choices, "bump "+wanted, "bump "+wanted, "remove "+name)
	}
	return c.pick(append(choices, c.pick("install", "reinstall"))...)
}
