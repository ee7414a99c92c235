package txn

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/disk"
)

// A move takes a path from what is there to one side of its change.
type move struct {
	*change
	at, to   *state
	needed   bool   // false if the path is there already, though maybe not durably
	stageDir string // where to make the new file
	staged   string
	chmod    bool // the file is not a new one, and gets its mode in place
}

// each calls fn for 0 to n-1, many at a time, and stops at the first error.
func (s *Store) each(n int, fn func(i int) error) error {
	return parallel.Try(n, s.fsys.Workers(), fn)
}

// round runs jobs side by side, so that their syncs cost about as much as one.
func (s *Store) round(jobs ...func() error) error {
	return s.each(len(jobs), func(i int) error { return jobs[i]() })
}

// syncDirs syncs directories as a group. One that was removed needs no sync.
func (s *Store) syncDirs(dirs []string) error {
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	return s.each(len(dirs), func(i int) error {
		if err := s.fsys.SyncDir(dirs[i]); !noDir(err) {
			return err
		}
		return nil
	})
}

// noDir reports whether err says that there is no directory by some name.
func noDir(err error) bool { return disk.Gone(err) || errors.Is(err, syscall.ELOOP) }

// apply makes staged moves, phase by phase, or with undo set from the last
// phase to the first. Moves are sorted by path.
func (s *Store) apply(moves []*move, undo bool) error {
	byPhase := map[Phase][]*move{}
	for _, m := range moves {
		byPhase[m.phase] = append(byPhase[m.phase], m)
	}
	phases := slices.Sorted(maps.Keys(byPhase))
	if undo {
		slices.Reverse(phases)
	}
	for _, phase := range phases {
		if err := s.applyPhase(byPhase[phase]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) applyPhase(all []*move) error {
	var moves []*move
	var dirs []string
	for _, m := range all {
		if m.needed {
			moves = append(moves, m)
		}
		if dirs = append(dirs, filepath.Dir(m.path)); m.to.kind == directory {
			dirs = append(dirs, m.path)
		}
	}
	early, late := putOffRemovals(moves)
	for _, step := range []func([]*move) error{s.clearWay, s.makeDirs, s.renameFiles, s.setFileModes} {
		if err := step(early); err != nil {
			return err
		}
	}
	if len(late) > 0 {
		if err := s.syncDirs(slices.Clone(dirs)); err != nil {
			return err
		}
		if err := s.clearWay(late); err != nil {
			return err
		}
	}
	if err := s.setDirModes(moves); err != nil {
		return err
	}
	return s.syncDirs(dirs)
}

// putOffRemovals picks the removals that wait until the rest of their phase is
// durable, so that a file which is being renamed is never without a name in the
// tree. Only those that make way for a file cannot wait.
func putOffRemovals(moves []*move) (early, late []*move) {
	if !slices.ContainsFunc(moves, func(m *move) bool { return m.movesAway(&m.old) || m.movesAway(&m.new) }) {
		return moves, nil
	}
	inTheWay := map[string]bool{}
	for _, m := range moves { // parents come first
		if m.at.kind == directory && (m.to.hasContent() || inTheWay[filepath.Dir(m.path)]) {
			inTheWay[m.path] = true
		}
		if m.to.kind == absent && !inTheWay[filepath.Dir(m.path)] {
			late = append(late, m)
		} else {
			early = append(early, m)
		}
	}
	return early, late
}

// clearWay removes what is to go and what a rename cannot replace.
func (s *Store) clearWay(moves []*move) error {
	tree := s.view.survey()
	for _, m := range slices.Backward(moves) {
		isDir := m.at.kind == directory
		if m.at.kind == absent || m.to.kind != absent && isDir == (m.to.kind == directory) {
			continue
		}
		err := tree.mustReach(m.path)
		if err == nil {
			err = s.fsys.Remove(m.path)
		}
		// A directory that someone else has put files in stays.
		if err != nil && (m.to.kind != absent || !errors.Is(err, fs.ErrExist)) {
			return err
		}
	}
	return nil
}

func (s *Store) makeDirs(moves []*move) error {
	tree := s.view.survey()
	for _, m := range moves {
		if m.to.kind != directory || m.at.kind == directory {
			continue
		}
		if err := tree.mustReach(m.path); err != nil {
			return err
		}
		err := s.fsys.Mkdir(m.path, m.to.Mode.Perm()|0o700)
		if errors.Is(err, fs.ErrExist) { // Force may have made it for a file inside
			err = tree.mustBeDir(m.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) renameFiles(moves []*move) error {
	tree := s.view.survey()
	moves = slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return m.staged == "" })
	for _, m := range moves {
		if err := tree.mustReach(m.path); err != nil {
			return err
		}
	}
	return s.each(len(moves), func(i int) error { return s.fsys.Rename(moves[i].staged, moves[i].path) })
}

func (s *Store) setFileModes(moves []*move) error {
	tree := s.view.survey()
	moves = slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return !m.chmod })
	return s.each(len(moves), func(i int) error {
		if err := tree.mustReach(moves[i].path); err != nil {
			return err
		}
		return s.fsys.Chmod(moves[i].path, moves[i].to.Mode)
	})
}

// setDirModes comes last, as a mode may forbid filling the directory.
func (s *Store) setDirModes(moves []*move) error {
	tree := s.view.survey()
	for _, m := range slices.Backward(moves) {
		if m.to.kind != directory || m.to.Fresh {
			continue
		}
		if err := tree.mustBeDir(m.path); err != nil {
			return err
		}
		if err := s.fsys.SetAttrs(m.path, m.to.Attrs); err != nil {
			return err
		}
	}
	return nil
}
