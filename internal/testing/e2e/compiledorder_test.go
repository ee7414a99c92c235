package e2e

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/txn"
)

// A renaming is one file's part in a change of mode. Nil data removes it.
type renaming struct {
	name  string
	data  []byte
	phase txn.Phase
}

// planSwitch returns what moving a patch to mode would write, in order.
func (c *compiled) planSwitch(fix *testkit.Patch, mode driver.Mode) (steps []renaming) {
	ctx := context.Background()
	store, err := txn.Open(ctx, c.Dir, txn.Options{ReadOnly: true})
	c.must(err)
	env := map[string]string{}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	project := &survey.Project{
		Env:          ecosystems.Project{Disk: store.Disk(), Root: filepath.ToSlash(c.Dir), Getenv: func(name string) string { return env[name] }},
		Drivers:      drivers.All(),
		ManifestPath: ".socket/manifest.json", Now: time.Now,
		Service: api.New(api.Config{APIURL: c.feed.URL, ProxyURL: c.feed.URL}),
	}
	c.must(store.Plan(func(tx *txn.Tx) error {
		state, err := project.Observe(tx, survey.Everything)
		c.must(err)
		goals := reconcile.AdoptGoals(state, []patch.Patch{fix.Patch}, mode, false)
		goals[0].Pin = cmp.Or(goals[0].Pin, reconcile.Unpinned)
		result, err := reconcile.Plan(ctx, state, tx, goals, reconcile.Options{})
		c.must(err)
		c.must(result.Outcomes[0].Err)
		for _, change := range tx.Changes() {
			if !change.Old.Mode.IsDir() && !change.New.Mode.IsDir() {
				data, err := change.New.Bytes()
				c.must(err)
				steps = append(steps, renaming{change.Path, data, change.Phase})
			}
		}
		return nil
	}))
	c.must(store.Close())
	slices.SortStableFunc(steps, func(a, b renaming) int { return cmp.Compare(a.phase, b.phase) })
	return steps
}

// switchByHand makes a change of mode one file at a time, as if it could crash
// after any. Each build that goes through must run the patch.
func (c *compiled) switchByHand(fix *testkit.Patch, mode driver.Mode, want, lock string, build ...string) {
	for _, step := range c.planSwitch(fix, mode) {
		if c.Remove(step.name); step.data != nil {
			c.Write(testkit.Files{step.name: string(step.data)})
		}
		if strings.HasPrefix(step.name, ".socket/") && step.phase != txn.Switch && filepath.Ext(step.name) != ".go" {
			continue
		}
		locked := c.Read(lock)
		if r := c.TryExec(build[0], build[1:]...); r.Code == 0 && !strings.Contains(r.Output(), "> "+want) {
			c.T.Fatalf("on the way to %s mode, after %s, the program printed:\n%s", mode, step.name, r.Output())
		}
		c.Write(testkit.Files{lock: locked})
	}
	c.Exec(c.command[0], c.command[1:]...)
}

func TestGoIsNeverSilentlyUnpatched(t *testing.T) {
	g := newGoProject(t)
	g.scan("agent")
	for _, mode := range []driver.Mode{"vendored", "hosted", "agent", "hosted", "vendored", "agent"} {
		g.switchByHand(g.leaf, mode, "fixed fixed", "go.sum", g.command...)
	}
}

// Without --locked, cargo rewrites a lock that disagrees and goes on.
func TestCargoIsNeverSilentlyUnpatched(t *testing.T) {
	t.Run("workspace", func(t *testing.T) {
		c := newCargoProject(t, cargoWorkspace)
		c.scan("vendored")
		c.switchByHand(c.leaf, "hosted", "fixed fixed", "Cargo.lock", "cargo", "run")
		c.switchByHand(c.leaf, "vendored", "fixed fixed", "Cargo.lock", "cargo", "run")
	})
	t.Run("cargo vendor", func(t *testing.T) {
		c := newCargoProject(t, cargoSingle)
		c.vendorTree("vendor")
		c.scan("hosted")
		c.switchByHand(c.leaf, "agent", "fixed", "Cargo.lock", "cargo", "run")
		c.switchByHand(c.leaf, "hosted", "fixed", "Cargo.lock", "cargo", "run")
	})
}
