package contract

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// A Command is one step of a history, and is crashed at every step of its own.
type Command struct {
	Name string
	// Run commits at most one transaction. An error fails the test, so Run
	// returns nil for a refusal that is the right answer.
	Run func(ctx context.Context, store *txn.Store, project *survey.Project) error
}

// A command also knows what it should achieve.
type command struct {
	Command
	// achieved judges one package. It is nil for a fixture's own command.
	achieved func(pkg ecosystems.Package, was, is standing) bool
}

// A standing is all that a command can change about a package.
type standing struct {
	pin       source
	saved     int    // the revision in the manifest
	installed string // the contents of its copy
}

func (s standing) String() string {
	return fmt.Sprintf("from %v, revision %d in the manifest, installed as %q", s.pin, s.saved, s.installed)
}

// standings requires that a frozen install works, with one source for each package.
func (w *world) standings(files Files, when string) map[ecosystems.Package]standing {
	all := map[ecosystems.Package]standing{}
	for pkg, v := range w.judge(files) {
		if v.err != nil || len(slices.Compact(slices.Clone(v.sources))) != 1 {
			w.Fatalf("%s, %s comes from %v (error: %v)\n%s", when, pkg, v.sources, v.err, files)
		}
		saved := slices.IndexFunc(w.patches[pkg], func(p *Patch) bool { return strings.Contains(files[manifestFile], p.UUID) })
		all[pkg] = standing{v.sources[0], saved + 1, files[dirOf(pkg)+"/"+flawFile]}
	}
	return all
}

func (w *world) drawCommand() command {
	commands := map[string]func() command{
		"pin":      func() command { return w.get(w.drawPinning()) },
		"get":      func() command { return w.get(move{some(w.T, "got", w.Packages), source{revision: w.drawRevision()}}) },
		"remove":   func() command { return w.remove(some(w.T, "removed", w.Packages)) },
		"apply":    apply,
		"rollback": func() command { return leaving("rollback", ecosystems.Hosted, reconcile.RollbackGoals) },
		"revert":   func() command { return leaving("vendor --revert", ecosystems.Vendored, reconcile.RevertGoals) },
		"vendor":   vendor,
	}
	names := []string{"pin", "get", "remove", "apply", "rollback", "pin"}
	if slices.Contains(w.Modes, ecosystems.Vendored) {
		names = slices.Insert(names, 1, "vendor", "revert")
	}
	for _, c := range w.Commands {
		names, commands[c.Name] = append(names, c.Name), func() command { return command{Command: c} }
	}
	return commands[rapid.SampledFrom(names).Draw(w.T, "command")]()
}

// planned is the path of every built-in command. Only installed files may
// stand in a package's way: the user or another revision may have changed them.
func planned(name string, choose func(*survey.State) []reconcile.Goal) Command {
	return Command{name, func(ctx context.Context, store *txn.Store, project *survey.Project) error {
		return store.Update(ctx, name, func(tx *txn.Tx) error {
			state, err := project.Observe(tx, survey.Everything)
			if err != nil {
				return err
			}
			result, err := reconcile.Plan(ctx, state, tx, choose(state), reconcile.Options{})
			if err != nil {
				return err
			}
			for _, o := range result.Outcomes {
				if o.Err != nil && !slices.ContainsFunc(o.Copies, func(c *reconcile.CopyOutcome) bool { return c.Err != nil }) {
					return o.Err
				}
			}
			return nil
		})
	}}
}

func (w *world) get(m move) command {
	mode := map[ecosystems.Origin]driver.Mode{
		ecosystems.Registry: driver.Agent, ecosystems.Hosted: driver.Hosted, ecosystems.Vendored: driver.Vendored,
	}[m.To.mode]
	c := planned(fmt.Sprintf("get revision %d of %v --mode %s", m.To.revision, m.Packages, mode), func(s *survey.State) []reconcile.Goal {
		var patches []patch.Patch
		for _, pkg := range m.Packages {
			patches = append(patches, w.patches[pkg][m.To.revision-1].offered())
		}
		return reconcile.AdoptGoals(s, patches, mode, false)
	})
	return command{c, func(pkg ecosystems.Package, was, is standing) bool {
		switch {
		case !slices.Contains(m.Packages, pkg):
			return is == was
		case mode == driver.Agent:
			return is.pin == was.pin && (is.pin != source{} || is.saved == m.To.revision && is.installed == flaw(pkg, is.saved))
		}
		return is.pin == m.To && is.installed == was.installed
	}}
}

func apply() command {
	return command{planned("apply", reconcile.ApplyGoals), func(pkg ecosystems.Package, was, is standing) bool {
		if was.saved == 0 {
			return is == was
		}
		return is.pin == was.pin && is.saved == was.saved && (is.pin != source{} || is.installed == flaw(pkg, is.saved))
	}}
}

// vendor is also the eject from hosted mode.
func vendor() command {
	return command{planned("vendor", reconcile.VendorGoals), func(_ ecosystems.Package, was, is standing) bool {
		wanted := was.saved > 0 || was.pin.mode == ecosystems.Hosted
		return is.installed == was.installed && is.pin.mode != ecosystems.Hosted && (!wanted || is.pin.mode == ecosystems.Vendored)
	}}
}

// leaving is a command that takes every package out of one mode.
func leaving(name string, mode ecosystems.Origin, goals func([]survey.Known) []reconcile.Goal) command {
	c := planned(name, func(s *survey.State) []reconcile.Goal { return goals(s.Known()) })
	return command{c, func(_ ecosystems.Package, was, is standing) bool {
		if was.pin.mode == mode {
			was.pin = source{}
		}
		return is.pin == was.pin && is.saved == was.saved
	}}
}

func (w *world) remove(packages []ecosystems.Package) command {
	c := planned(fmt.Sprint("remove ", packages), func(s *survey.State) (goals []reconcile.Goal) {
		for _, pkg := range packages {
			goals = append(goals, reconcile.RemoveGoals(s, pkg.String(), false)...)
		}
		return goals
	})
	return command{c, func(pkg ecosystems.Package, was, is standing) bool {
		if !slices.Contains(packages, pkg) {
			return is == was
		}
		// An installed file that no known revision explains holds the removal up.
		return is.pin == source{} && (is.saved == 0 || is == was && is.installed != flaw(pkg, 0))
	}}
}

// undo reverses the command that has just run.
func (w *world) undo(ch change) {
	if maps.Equal(ch.old, ch.new) {
		return
	}
	undone := w.run(command{Command: Command{"undo of " + ch.name, func(ctx context.Context, store *txn.Store, _ *survey.Project) error {
		last, err := store.History(txn.Query{Limit: 1})
		if err != nil {
			return err
		}
		return store.Update(ctx, "undo", func(tx *txn.Tx) error { return tx.Undo(last[0].ID) })
	}}})
	if diff := ch.old.Diff(undone.new); diff != "" {
		w.Fatalf("the %s did not give the old files:\n%s", undone.name, diff)
	}
}
