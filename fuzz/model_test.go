package fuzz

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

// A tree is the model of a disk: every entry by its path, without the leading
// slash. Nothing here shares code with the engine.
type tree map[string]simdisk.Entry

const (
	root    = "app"
	outside = "global"
	mount   = "app/mnt" // another device
	rcFile  = "app/.npmrc"
	token   = "//registry.example/:_authToken=hunter2"
)

func (tr tree) diff(want tree) string {
	var lines []string
	for name := range union(tr, want) {
		if tr[name] != want[name] {
			lines = append(lines, fmt.Sprintf("\n\t%s is %v, want %v", name, tr[name], want[name]))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func union(a, b tree) tree {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

func (tr tree) below(dir string) (names []string) {
	for name := range tr {
		if strings.HasPrefix(name, dir+"/") {
			names = append(names, name)
		}
	}
	return names
}

// blocker returns the type of the file or link above name, if there is one.
func (tr tree) blocker(name string) (fs.FileMode, bool) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if e, ok := tr[dir]; ok && !e.Mode.IsDir() {
			return e.Mode.Type(), true
		}
	}
	return 0, false
}

// An edit is one call on a transaction.
type edit struct {
	Op, Name, Data string
	Mode           fs.FileMode
	Phase          txn.Phase
	Fails          bool // as the model predicts
	TakenBack      bool // by a savepoint
}

// A plan is a transaction and what it must do.
type plan struct {
	Edits    []edit
	old, new tree
	phases   map[string][]txn.Phase // of every edit that reached a name
}

func genName(t *rapid.T, tr tree) string {
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(tr)), func(name string) bool {
		return name == root || name == outside || name == mount || name == rcFile
	})
	if len(known) > 0 && rapid.Bool().Draw(t, "existing") {
		return rapid.SampledFrom(known).Draw(t, "name")
	}
	top := rapid.SampledFrom([]string{root, root, root, root, root, mount, outside}).Draw(t, "top")
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a.b"}), 1, 3).Draw(t, "parts")
	return top + "/" + strings.Join(parts, "/")
}

// genPlan draws edits that make sense in old, and a few that must fail.
func genPlan(t *rapid.T, old tree, ops ...string) plan {
	p := plan{old: old, new: maps.Clone(old), phases: map[string][]txn.Phase{}}
	if ops == nil {
		ops = []string{"write", "write", "write", "remove", "removeAll", "mkdir", "symlink", "chmod", "secret", "toFile", "toDir"}
	}
	for range rapid.IntRange(2, 7).Draw(t, "edits") {
		e := edit{
			Op:        rapid.SampledFrom(ops).Draw(t, "op"),
			Name:      genName(t, p.new),
			Data:      rapid.SampledFrom([]string{"one", "two", "", "a", "../b", "three, which is longer"}).Draw(t, "data"),
			Mode:      rapid.SampledFrom([]fs.FileMode{0o700, 0o755, 0o644}).Draw(t, "mode"),
			Phase:     rapid.SampledFrom([]txn.Phase{txn.Switch, txn.Add, txn.Clean, 1}).Draw(t, "phase"),
			TakenBack: rapid.IntRange(0, 9).Draw(t, "taken back") == 7,
		}
		switch e.Op {
		case "toFile":
			p.add(edit{Op: "removeAll", Name: e.Name, Phase: e.Phase})
			e.Op = "write"
		case "toDir":
			p.add(edit{Op: "removeAll", Name: e.Name, Phase: e.Phase})
			e.Op, e.Name = "write", e.Name+"/a"
		case "secret":
			e.Name, e.Data = rcFile, e.Data+"\n"+token+"\n"+e.Data
		}
		p.add(e)
	}
	return p
}

func (p *plan) add(e edit) {
	blocker, blocked := p.new.blocker(e.Name)
	// The model does not follow links.
	if blocker == fs.ModeSymlink || p.new[e.Name].Mode.Type() == fs.ModeSymlink && (e.Op == "mkdir" || e.Op == "chmod") {
		return
	}
	before := maps.Clone(p.new)
	if e.Fails = blocked && e.Op != "removeAll" || !p.apply(e); e.Fails || e.TakenBack {
		p.new = before
	}
	for name := range union(before, p.new) {
		if name == e.Name || before[name] != p.new[name] {
			p.phases[name] = append(p.phases[name], e.Phase)
		}
	}
	p.Edits = append(p.Edits, e)
}

func (p *plan) apply(e edit) (ok bool) {
	now, exists := p.new[e.Name]
	switch e.Op {
	case "write", "secret":
		p.make(e.Name, simdisk.File(e.Data))
		return !now.Mode.IsDir()
	case "symlink":
		p.make(e.Name, simdisk.Link(e.Data))
		return !now.Mode.IsDir() && e.Data != ""
	case "mkdir":
		p.make(e.Name, simdisk.Dir())
		return !exists || now.Mode.IsDir()
	case "chmod":
		p.new[e.Name] = simdisk.Entry{Mode: now.Mode.Type() | e.Mode, Data: now.Data}
		return exists
	}
	inside := p.new.below(e.Name)
	for _, name := range append(inside, e.Name) {
		delete(p.new, name)
	}
	return e.Op == "removeAll" || exists && inside == nil
}

// make keeps the mode of what the name holds, or else of what it first held.
func (p *plan) make(name string, e simdisk.Entry) {
	for _, tr := range []tree{p.old, p.new} {
		if was, ok := tr[name]; ok && was.Mode.Type() == e.Mode.Type() {
			e.Mode = was.Mode
		}
	}
	p.new[name] = e
	if dir := path.Dir(name); dir != "." {
		p.make(dir, simdisk.Dir())
	}
}

func genTree(t *rapid.T) tree {
	tr := tree{root: simdisk.Dir(), outside: simdisk.Dir(), mount: simdisk.Dir(), rcFile: {Mode: 0o600, Data: token}}
	return genPlan(t, tr, "write", "write", "write", "mkdir", "symlink", "chmod").new
}

func txName(name string) string {
	if inside, ok := strings.CutPrefix(name, root+"/"); ok {
		return inside
	}
	return "/" + name
}

var errTakenBack = errors.New("taken back")

// run makes the plan's edits, and fails if one does not go as predicted.
func (p plan) run(tx *txn.Tx) error {
	for _, e := range p.Edits {
		var err error
		if e.TakenBack {
			_ = tx.Savepoint(func() error { err = e.run(tx); return errTakenBack })
		} else {
			err = e.run(tx)
		}
		if (err != nil) != e.Fails {
			return fmt.Errorf("%+v returned %w", e, err)
		}
	}
	return nil
}

func (e edit) run(tx *txn.Tx) error {
	name, phase := txName(e.Name), txn.InPhase(e.Phase)
	switch e.Op {
	case "write":
		return tx.WriteFile(name, []byte(e.Data), phase, txn.ReplaceLink())
	case "secret":
		return tx.WriteFile(name, []byte(e.Data), phase, txn.Secret())
	case "symlink":
		return tx.Symlink(e.Data, name, phase)
	case "mkdir":
		return tx.MkdirAll(name, phase)
	case "chmod":
		return tx.Chmod(name, e.Mode, phase)
	case "remove":
		return tx.Remove(name, phase)
	}
	return tx.RemoveAll(name, phase)
}

// unsafe says what is wrong with a tree that has not been recovered: each file
// must be old or new, and none new while one of an earlier phase is old.
func (p plan) unsafe(got tree) string {
	var done, waiting []string
	for name := range union(p.old, p.new) {
		old, updated := p.old[name], p.new[name]
		switch now := got[name]; {
		case old.Mode.IsDir() || updated.Mode.IsDir():
		case now != old && now != updated:
			return fmt.Sprintf("%s is %v, neither %v nor %v", name, now, old, updated)
		case now != old:
			done = append(done, name)
		case now != updated:
			waiting = append(waiting, name)
		}
	}
	for _, late := range done {
		for _, early := range waiting {
			if slices.Max(p.phases[early]) < slices.Min(p.phases[late]) {
				return fmt.Sprintf("%s is new while %s, of an earlier phase, is old", late, early)
			}
		}
	}
	return ""
}
