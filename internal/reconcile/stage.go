package reconcile

import (
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/txn"
)

// stageFiles writes what preparePatch or prepareRestore worked out.
func (p *planner) stageFiles(d *ecosystems.Draft, j *job) error {
	for _, out := range filter(j.Copies, (*CopyOutcome).Changes) {
		if out.Err = p.stageCopy(d, j, out); out.Err != nil {
			return out.Err
		}
	}
	return nil
}

func (p *planner) stageCopy(d *ecosystems.Draft, j *job, out *CopyOutcome) (err error) {
	unsharer, _ := j.site.Ecosystem.(ecosystems.Unsharer)
	out.staged = out.Copy
	// The copy is one group: a reinstall after a crash drops all of it.
	opts := []txn.Option{txn.Reinstallable(j.pkg.String() + " at " + out.Dir)}
	switch {
	case out.reshare:
		return unsharer.Reshare(d, out.Copy)
	case out.unshare:
		if out.staged, err = unsharer.Unshare(d, out.Copy); err != nil {
			return err
		}
		// The new copy is patched before anything is switched over to it.
		opts = []txn.Option{txn.InPhase(txn.Add)}
		if out.staged.Home != "" {
			opts = append(opts, txn.Reinstallable(out.staged.Dir))
		}
	}
	var names []string
	for _, f := range out.Files {
		if f.Status != Ready {
			continue
		}
		name := f.path
		if out.unshare {
			if name, err = ownPath(p.tx, out.staged, f.Name); err != nil {
				return err
			}
		}
		if err := p.stageFile(name, f, out.staged.Dir, opts); err != nil {
			return err
		}
		names = append(names, f.Name)
	}
	if keeper, ok := j.site.Ecosystem.(ecosystems.Bookkeeper); ok {
		out.Sidecar, err = keeper.Touched(d, out.staged, names, opts...)
	}
	return err
}

func (p *planner) stageFile(name string, f *FileOutcome, root string, opts []txn.Option) error {
	switch {
	case f.link != "":
		return p.tx.Symlink(f.link, name, opts...)
	case f.data.Reader == nil:
		if err := p.tx.Remove(name, opts...); err != nil {
			return err
		}
		return p.removeEmpty(path.Dir(name), root, opts...)
	}
	// A link here may lead into a cache: replace it, never what it names.
	opts = append(opts[:len(opts):len(opts)], txn.ReplaceLink())
	if f.receipt != nil && f.receipt.Link != "" {
		if info, err := p.tx.Stat(name); err == nil {
			opts = append(opts, txn.Perm(info.Mode().Perm()))
		}
	}
	return p.tx.WriteFrom(name, f.data, opts...)
}

// removeEmpty removes dir and its parents below root while they are empty.
func (p *planner) removeEmpty(dir, root string, opts ...txn.Option) error {
	for ; len(dir) > len(root); dir = path.Dir(dir) {
		entries, err := p.tx.ReadDir(dir)
		if absent(err) {
			continue
		}
		if err != nil || len(entries) > 0 {
			return err
		}
		if err := p.tx.Remove(dir, opts...); err != nil {
			return err
		}
	}
	return nil
}
