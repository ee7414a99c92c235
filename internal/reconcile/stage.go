package reconcile

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// A stager writes the copies of one ecosystem, in one attempt.
type stager struct {
	*planner
	draft *ecosystems.Draft
	batch driver.Batch
	// batched has the jobs that are not done until the batch is finished.
	batched []*job
}

// stageCopies writes what preparePatch or prepareRestore worked out.
func (p *planner) stageCopies(d *ecosystems.Draft, eco *survey.Ecosystem, jobs []*job) {
	p.checks.forget() // the locks may have been edited since
	s := &stager{planner: p, draft: d}
	if eco.Unsharer != nil {
		s.batch = eco.Unsharer(d)
	}
	for _, j := range jobs {
		j.fail(s.stageFiles(j))
	}
	spoiled := slices.ContainsFunc(jobs, func(j *job) bool { return j.spoiled })
	if spoiled || len(s.batched) == 0 {
		return
	}
	err := s.batch.Finish()
	for _, j := range s.batched {
		j.fail(err)
	}
}

func (s *stager) stageFiles(j *job) error {
	for _, out := range index.Filter(j.Copies, (*CopyOutcome).Changes) {
		out.Err = s.stageCopy(j, out)
		if out.Err != nil {
			return out.Err
		}
	}
	return nil
}

func (s *stager) stageCopy(j *job, out *CopyOutcome) (err error) {
	if out.Stale == "" { // a stale copy may be missing, and is only ever taken away
		if err := s.confirmCopy(j, out.Copy); err != nil {
			return err
		}
	}
	out.staged = out.Copy
	group, err := s.groupOf(j, out)
	if err != nil {
		return err
	}
	opts := []txn.Option{txn.Reinstallable(group)}
	switch {
	case out.reshare:
		s.batched = append(s.batched, j)
		return s.batch.Reshare(out.Copy)
	case out.unshare:
		s.batched = append(s.batched, j)
		if out.staged, err = s.batch.Unshare(out.Copy); err != nil {
			return err
		}
		// The new copy is patched before anything is switched over to it.
		opts = []txn.Option{txn.InPhase(txn.Add)}
		if out.staged.Home != "" {
			opts = append(opts, txn.Reinstallable(out.staged.Dir))
		}
	}
	names, err := stageMembers(s.draft, j, out, opts)
	if err != nil {
		return err
	}
	for _, f := range out.Files {
		if f.Status != Ready || f.packed != nil {
			continue
		}
		name := f.path
		if out.unshare {
			if name, err = ownPath(s.tx, out.staged, f.Name); err != nil {
				return err
			}
		}
		if err := s.stageFile(name, f, out.staged.Dir, opts); err != nil {
			return err
		}
		names = append(names, f.Name)
	}
	if keeper := j.eco.Bookkeeper; keeper != nil {
		out.Sidecar, err = keeper.Touched(s.draft, out.staged, names, opts...)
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
	if err := p.tx.WriteFrom(name, f.data, opts...); err != nil || f.mode == "" {
		return err
	}
	return p.tx.Chmod(name, f.mode.Perm(), opts...)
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

// put writes a file or, given nil, makes sure that there is none.
func (p *planner) put(name string, data []byte, opts ...txn.Option) error {
	if data != nil {
		return p.tx.WriteFile(name, data, opts...)
	}
	if err := p.tx.Remove(name, opts...); !absent(err) {
		return err
	}
	return nil
}

// absent reports whether err means only that there is no such file.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
