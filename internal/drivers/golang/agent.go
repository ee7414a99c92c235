package golang

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/txn"
)

// Unshare copies a module to .socket/go-patches and points the build at it.
func (g eco) Unshare(d *ecosystems.Draft, c ecosystems.Copy) (ecosystems.Copy, error) {
	files, err := g.Gather(d.Project.Disk, c)
	if err != nil {
		return c, err
	}
	artifact, err := g.Pack(c.Package, files, nil)
	if err != nil {
		return c, err
	}
	m, dir := moduleOf(c.Package), path.Join(agentRoot, artifact.Name)
	err = edit(d, ecosystems.After, func(e editor) error {
		if problem := e.obstacle(m); problem != nil {
			return problem
		}
		if _, err := e.point(m, module.Version{Path: "./" + dir}); err != nil {
			return err
		}
		return writeCopy(d, dir, artifact.Files)
	})
	return ecosystems.Copy{Package: c.Package, Dir: dir, Owner: ecosystems.Unshared}, err
}

// Reshare removes the directive and the copy.
func (eco) Reshare(d *ecosystems.Draft, c ecosystems.Copy) error {
	return edit(d, ecosystems.After, func(e editor) error {
		m := moduleOf(c.Package)
		removed, err := e.drop(m, ecosystems.Registry)
		if problem := e.recoverSums(m, removed); problem != nil {
			d.Warn(problem)
		}
		return err
	})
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

// removeCopy takes the settings for git away with the last copy.
func removeCopy(d *ecosystems.Draft, dir string) error {
	if err := checkUnlinked(d, dir); err != nil {
		return err
	}
	if err := removeAndPrune(d, dir, path.Dir(agentRoot), txn.Clean); err != nil {
		return err
	}
	rest, _ := d.ReadDir(agentRoot)
	if slices.ContainsFunc(rest, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".git") }) {
		return nil
	}
	return d.RemoveAll(agentRoot, txn.InPhase(txn.Clean))
}

// removeAndPrune also removes the directories below top that it leaves empty.
func removeAndPrune(d *ecosystems.Draft, name, top string, phase txn.Phase) error {
	if err := checkUnlinked(d, path.Dir(name)); err != nil {
		return err
	}
	for ; name != top; name = path.Dir(name) {
		if err := d.RemoveAll(name, txn.InPhase(phase)); err != nil {
			return err
		}
		if siblings, _ := d.ReadDir(path.Dir(name)); len(siblings) > 0 {
			break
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
