package golang

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/txn"
)

// Unshare implements ecosystems.Unsharer.
func (eco) Unshare(d *ecosystems.Draft, c ecosystems.Copy) (ecosystems.Copy, error) {
	return driver.Unsharer(newBatch).Unshare(d, c)
}

// Reshare implements ecosystems.Unsharer.
func (eco) Reshare(d *ecosystems.Draft, c ecosystems.Copy) error {
	return driver.Unsharer(newBatch).Reshare(d, c)
}

// A batch edits go.mod and go.sum once for all its modules.
type batch struct{ open func() (editor, error) }

func newBatch(d *ecosystems.Draft) driver.Batch {
	return batch{open: sync.OnceValues(func() (editor, error) { return openEditor(d) })}
}

// Unshare copies a module to .socket/go-patches and points the build at it.
func (b batch) Unshare(c ecosystems.Copy) (ecosystems.Copy, error) {
	e, err := b.open()
	if err != nil {
		return c, err
	}
	files, err := eco{}.Gather(e.d.Project.Disk, c)
	if err != nil {
		return c, err
	}
	artifact, err := eco{}.Pack(c.Package, files, nil)
	if err != nil {
		return c, err
	}
	m, dir := moduleOf(c.Package), path.Join(agentRoot, artifact.Name)
	if problem := e.obstacle(m); problem != nil {
		return c, problem
	}
	if _, err := e.point(m, module.Version{Path: "./" + dir}); err != nil {
		return c, err
	}
	own := ecosystems.Copy{Package: c.Package, Dir: dir, Owner: ecosystems.Unshared}
	return own, writeCopy(e.d, dir, artifact.Files)
}

// Reshare removes the directive and the copy.
func (b batch) Reshare(c ecosystems.Copy) error {
	e, err := b.open()
	if err != nil {
		return err
	}
	m := moduleOf(c.Package)
	removed, err := e.drop(m, ecosystems.Registry)
	if problem := e.recoverSums(m, removed); problem != nil {
		e.d.Warn(problem)
	}
	return err
}

func (b batch) Finish() error {
	e, err := b.open()
	if err != nil {
		return err
	}
	return e.save(ecosystems.After)
}

// Touched has no file to keep true, only advice.
func (eco) Touched(_ *ecosystems.Draft, c ecosystems.Copy, _ []string, _ ...txn.Option) (ecosystems.Sidecar, error) {
	if c.Owner == ecosystems.Private {
		advice := diag.New(codes.GoModVerifyFails, "`go mod verify` fails while %s is patched in the module cache", c.Package).
			Fix("patch each project without --global to avoid that")
		return ecosystems.Sidecar{Advice: advice}, nil
	}
	return ecosystems.Sidecar{}, nil
}

// writeCopy replaces whatever an earlier copy left in dir.
func writeCopy(d *ecosystems.Draft, dir string, files ecosystems.Tree) error {
	if err := checkUnlinked(d, dir); err != nil {
		return err
	}
	if err := d.RemoveAll(dir, txn.InPhase(txn.Add)); err != nil {
		return err
	}
	if err := dirtree.KeepInGit(d.Tx, agentRoot); err != nil {
		return err
	}
	for name, f := range files {
		perm := fs.FileMode(0o666)
		if f.Executable {
			perm = 0o777
		}
		if err := d.WriteFile(path.Join(dir, name), f.Data, txn.InPhase(txn.Add), txn.Perm(perm)); err != nil {
			return err
		}
	}
	return nil
}

func (e editor) removeCopy(dir string) error {
	if err := checkUnlinked(e.d, dir); err != nil {
		return err
	}
	e.vacated[path.Dir(dir)] = true
	return e.d.RemoveAll(dir, txn.InPhase(txn.Clean))
}

// pruneCopies removes the directories that the copies have left empty, and the
// settings for git with the last copy.
func (e editor) pruneCopies() error {
	if len(e.vacated) == 0 {
		return nil
	}
	if err := pruneEmpty(e.d, e.vacated, agentRoot, txn.Clean); err != nil {
		return err
	}
	rest, _ := e.d.ReadDir(agentRoot)
	if slices.ContainsFunc(rest, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".git") }) {
		return nil
	}
	return e.d.RemoveAll(agentRoot, txn.InPhase(txn.Clean))
}

// pruneEmpty removes those of dirs, and of their parents below top, that are empty.
func pruneEmpty(d *ecosystems.Draft, dirs map[string]bool, top string, phase txn.Phase) error {
	all := map[string]bool{}
	for dir := range dirs {
		for ; len(dir) > len(top); dir = path.Dir(dir) {
			all[dir] = true
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(all))) { // the inner ones first
		if entries, err := d.ReadDir(dir); err != nil || len(entries) > 0 {
			continue
		}
		if err := d.Remove(dir, txn.InPhase(phase)); err != nil {
			return err
		}
	}
	return nil
}

// checkUnlinked refuses a link on the way to dir, behind which lie files that
// are not ours.
func checkUnlinked(fsys ecosystems.FS, dir string) error {
	for name := dir; name != "."; name = path.Dir(name) {
		info, err := fsys.Lstat(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if err == nil && !info.IsDir() {
			return linkedAway(dir)
		}
	}
	return nil
}

func linkedAway(dir string) *ecosystems.Problem {
	return diag.New(codes.UnsafePath, "%s is reached through a link", dir).Fix("remove the link, then run `socket-patch apply`")
}
