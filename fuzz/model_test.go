package fuzz

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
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
	To             string // of a rename
	Mode           fs.FileMode
	Phase          txn.Phase
	Fails          bool // as the model predicts
	TakenBack      bool // by a savepoint
	Exclusive      bool
}

// A plan is a transaction and what it must do.
type plan struct {
	Edits    []edit
	old, new tree
	phases   map[string][]txn.Phase // of every edit that reached a name
	origins  map[string]string      // the old name of each file that has not been written
}

func newPlan(old tree) plan {
	p := plan{old: old, new: maps.Clone(old), phases: map[string][]txn.Phase{}, origins: map[string]string{}}
	for name, e := range old {
		if e.Mode.IsRegular() {
			p.origins[name] = name
		}
	}
	return p
}

// genExisting draws a name that is there, if any may be changed.
func genExisting(t *rapid.T, tr tree) string {
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(tr)), func(name string) bool {
		return name == root || name == outside || name == mount || name == rcFile
	})
	if len(known) == 0 {
		return root + "/a"
	}
	return rapid.SampledFrom(known).Draw(t, "name")
}

func genName(t *rapid.T, tr tree) string {
	if rapid.Bool().Draw(t, "existing") {
		return genExisting(t, tr)
	}
	top := rapid.SampledFrom([]string{root, root, root, root, root, mount, outside}).Draw(t, "top")
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a.b"}), 1, 3).Draw(t, "parts")
	return top + "/" + strings.Join(parts, "/")
}

// genPlan draws edits that make sense in old, and a few that must fail.
func genPlan(t *rapid.T, old tree, ops ...string) plan {
	p := newPlan(old)
	if ops == nil {
		ops = []string{
			"write", "rename", "write", "swap", "create", "remove", "removeAll", "mkdir", "symlink", "chmod",
			"rename", "secret", "toFile", "toDir",
		}
	}
	for range rapid.IntRange(2, 7).Draw(t, "edits") {
		for _, e := range genEdits(t, p.new, ops) {
			p.add(e)
		}
	}
	return p
}

// genEdits draws one call, or the few that make up a swap or a change of kind.
func genEdits(t *rapid.T, now tree, ops []string) []edit {
	e := edit{
		Op:        rapid.SampledFrom(ops).Draw(t, "op"),
		Name:      genName(t, now),
		Data:      rapid.SampledFrom([]string{"one", "two", "", "a", "../b", "three, which is longer"}).Draw(t, "data"),
		Mode:      rapid.SampledFrom([]fs.FileMode{0o700, 0o755, 0o644}).Draw(t, "mode"),
		Phase:     rapid.SampledFrom([]txn.Phase{txn.Switch, txn.Add, txn.Clean, 1}).Draw(t, "phase"),
		TakenBack: rapid.IntRange(0, 9).Draw(t, "taken back") == 7,
	}
	removal := edit{Op: "removeAll", Name: e.Name, Phase: e.Phase}
	rename := func(from, to string) edit { return edit{Op: "rename", Name: from, To: to, Phase: e.Phase} }
	switch e.Op {
	case "toDir":
		e.Name += "/a"
		fallthrough
	case "toFile":
		e.Op = "write"
		return []edit{removal, e}
	case "secret":
		e.Name = rcFile
		e.Data = e.Data + "\n" + token + "\n" + e.Data
	case "swap":
		a, b := genExisting(t, now), genExisting(t, now)
		return []edit{rename(a, root+"/spare"), rename(b, a), rename(root+"/spare", b)}
	case "rename":
		e.To = e.Name
		e.Name = genExisting(t, now)
		fallthrough
	case "create":
		e.Exclusive = rapid.IntRange(0, 3).Draw(t, "exclusive") == 3
	}
	return []edit{e}
}

func (p *plan) add(e edit) {
	blocker, blocked := p.new.blocker(e.Name)
	targetBlocker, targetBlocked := p.new.blocker(e.To)
	// The model does not follow links.
	onLink := p.new[e.Name].Mode.Type() == fs.ModeSymlink && (e.Op == "mkdir" || e.Op == "chmod")
	if blocker == fs.ModeSymlink || targetBlocker == fs.ModeSymlink || onLink {
		return
	}
	before, origins := maps.Clone(p.new), maps.Clone(p.origins)
	e.Fails = blocked && e.Op != "removeAll" || targetBlocked || !p.apply(e)
	if e.Fails || e.TakenBack {
		p.new = before
		p.origins = origins
	}
	for name := range union(before, p.new) {
		if name == e.Name || before[name] != p.new[name] || e.Op == "rename" && liesIn(e.To, name) {
			p.phases[name] = append(p.phases[name], e.Phase)
		}
		if e.Op != "rename" && e.Op != "chmod" && before[name] != p.new[name] {
			delete(p.origins, name)
		}
	}
	p.Edits = append(p.Edits, e)
}

func liesIn(dir, name string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func (p *plan) apply(e edit) (ok bool) {
	now, exists := p.new[e.Name]
	switch e.Op {
	case "write", "secret", "create":
		p.make(e.Name, simdisk.File(e.Data))
		return !now.Mode.IsDir() && (!exists || !e.Exclusive)
	case "symlink":
		p.make(e.Name, simdisk.Link(e.Data))
		return !now.Mode.IsDir() && e.Data != ""
	case "mkdir":
		p.make(e.Name, simdisk.Dir())
		return !exists || now.Mode.IsDir()
	case "chmod":
		p.new[e.Name] = simdisk.Entry{Mode: now.Mode.Type() | e.Mode, Data: now.Data}
		return exists
	case "rename":
		return exists && p.rename(e)
	}
	inside := p.new.below(e.Name)
	for _, name := range append(inside, e.Name) {
		delete(p.new, name)
	}
	return e.Op == "removeAll" || exists && inside == nil
}

// rename follows the rules of POSIX.
func (p *plan) rename(e edit) (ok bool) {
	target, taken := p.new[e.To]
	switch {
	case taken && e.Exclusive:
		return false
	case e.Name == e.To:
		return true
	case liesIn(e.Name, e.To), taken && target.Mode.IsDir() != p.new[e.Name].Mode.IsDir(), p.new.below(e.To) != nil:
		return false
	}
	p.make(path.Dir(e.To), simdisk.Dir())
	for _, from := range append(p.new.below(e.Name), e.Name) {
		to, moved := e.To+strings.TrimPrefix(from, e.Name), p.new[from]
		delete(p.origins, to)
		// Where the same bytes are or were, there is no telling which file is which.
		if origin, ok := p.origins[from]; ok && !sameBytes(p.old[to], moved) && !sameBytes(p.new[to], moved) {
			p.origins[to] = origin
		}
		p.new[to] = moved
		delete(p.new, from)
		delete(p.origins, from)
	}
	return true
}

func sameBytes(a, b simdisk.Entry) bool {
	return a.Mode != 0 && a.Mode.Type() == b.Mode.Type() && a.Data == b.Data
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

func emptyTree() tree {
	dir := simdisk.Dir()
	return tree{root: dir, outside: dir, mount: dir, rcFile: {Mode: 0o600, Data: token}}
}

func genTree(t *rapid.T) tree {
	return genPlan(t, emptyTree(), "write", "write", "write", "mkdir", "symlink", "chmod").new
}

func txName(name string) string {
	if inside, ok := strings.CutPrefix(name, root+"/"); ok {
		return inside
	}
	return absolute(name)
}

// absolute adds the drive on Windows.
func absolute(name string) string {
	abs, err := filepath.Abs("/" + name)
	if err != nil {
		panic(err)
	}
	return filepath.ToSlash(abs)
}

var errTakenBack = errors.New("taken back")

// run makes the plan's edits, and fails if one does not go as predicted.
func (p plan) run(tx *txn.Tx) error {
	for _, e := range p.Edits {
		if err := e.try(tx); (err != nil) != e.Fails {
			return fmt.Errorf("%+v returned %w", e, err)
		}
	}
	return nil
}

func (e edit) try(tx *txn.Tx) (err error) {
	if !e.TakenBack {
		return e.run(tx)
	}
	_ = tx.Savepoint(func() error { err = e.run(tx); return errTakenBack })
	return err
}

func (e edit) run(tx *txn.Tx) error {
	name, phase := txName(e.Name), txn.InPhase(e.Phase)
	opts := []txn.Option{phase, txn.ReplaceLink()}
	if e.Exclusive {
		opts = append(opts, txn.Exclusive())
	}
	switch e.Op {
	case "write":
		return tx.WriteFile(name, []byte(e.Data), opts...)
	case "create":
		w, err := tx.Create(name, opts...)
		if err != nil {
			return err
		}
		_, err = io.WriteString(w, e.Data)
		return errors.Join(err, w.Close())
	case "rename":
		return tx.Rename(name, txName(e.To), opts...)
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
		case p.movesAndChmods() && (sameBytes(now, old) || sameBytes(now, updated)) && now != old && now != updated:
			// A file that moves gets its mode in a step of its own, under both names.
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
	return p.nameless(got)
}

func (p plan) movesAndChmods() bool {
	has := func(op string) bool { return slices.ContainsFunc(p.Edits, func(e edit) bool { return e.Op == op }) }
	return has("rename") && has("chmod")
}

// nameless finds a file that was to move within one phase, between names that
// nothing else needs, and has neither.
func (p plan) nameless(got tree) string {
	isFree := func(tr tree, name string) bool {
		_, blocked := tr.blocker(name)
		return tr[name].Mode == 0 && !blocked
	}
	for to, from := range p.origins {
		phases := slices.Concat(p.phases[from], p.phases[to])
		if !isFree(p.new, from) || !isFree(p.old, to) || slices.Min(phases) != slices.Max(phases) {
			continue
		}
		if !sameBytes(got[from], p.old[from]) && !sameBytes(got[to], p.old[from]) {
			return fmt.Sprintf("the file that moves from %s to %s has neither name", from, to)
		}
	}
	return ""
}

// untouched reports whether every file that the plan changes is old in got.
func (p plan) untouched(got tree) bool {
	isFile := func(e simdisk.Entry) bool { return e.Mode != 0 && !e.Mode.IsDir() }
	files := slices.DeleteFunc(p.changed(), func(name string) bool { return !isFile(p.old[name]) && !isFile(p.new[name]) })
	if len(files) == 0 {
		files = p.changed()
	}
	return !slices.ContainsFunc(files, func(name string) bool { return got[name] != p.old[name] })
}
