package txn

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/internal/disk"
)

const (
	maxOpen   = 256    // staged files at once, if the process may open that many
	stageWord = "txn-" // follows the dot in their names
)

// anchors returns a function that finds the nearest directory above a path
// that t neither makes nor removes.
func (t *transaction) anchors() func(path string) string {
	reshaped := map[string]bool{}
	for _, c := range t.changes {
		if c.reshapes() {
			reshaped[c.path] = true
		}
	}
	return func(path string) string {
		dir := filepath.Dir(path)
		for reshaped[dir] {
			dir = filepath.Dir(dir)
		}
		return dir
	}
}

// place chooses where each move is staged: in the pending directory if a file
// can come from there, and otherwise beside the target. It returns the
// directories of the second kind.
func (s *Store) place(t *transaction, moves []*move) (beside []string, err error) {
	pending := s.own(pendingDir)
	home, err := s.fsys.Domain(pending)
	if err != nil {
		return nil, err
	}
	anchor, domains, used := t.anchors(), map[string]disk.Domain{}, map[string]bool{}
	for _, m := range moves {
		if !m.needed || !m.to.hasContent() {
			continue
		}
		m.chmod, err = s.onlyChmod(m)
		if err != nil {
			return nil, err
		}
		if m.chmod {
			continue
		}
		dir := anchor(m.path)
		domain, known := domains[dir]
		if !known {
			domain, err = s.fsys.Domain(dir)
			if disk.Gone(err) {
				domain = home
			} else if err != nil {
				return nil, err
			}
			domains[dir] = domain
		}
		// A crash must not leave a token where git would pick it up.
		hide := m.secret && domain.Mount == home.Mount && (!m.to.Fresh || within(s.view.root, dir))
		m.stageDir = pending
		if domain != home && !hide {
			m.stageDir = dir
			used[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(used)), nil
}

// stagePrefix follows the dot in the names of t's staged files.
func (t *transaction) stagePrefix() string { return stageWord + t.id + "-" }

// stage makes each new file, durable and under a temporary name.
func (s *Store) stage(ctx context.Context, t *transaction, moves []*move) error {
	toDir := s.leadsToDir(moves)
	for batch := range slices.Chunk(moves, s.fsys.ExpectOpen(min(len(moves), maxOpen))) {
		// A sync locks the directory's blocks, which stalls the making of the
		// next file. Writing the batch first is several times faster.
		var files []disk.Writer
		var err error
		for i := 0; i < len(batch) && err == nil; i++ {
			var f disk.Writer
			if f, err = s.stageOne(t, batch[i], toDir); f != nil {
				files = append(files, f)
			}
			err = cmp.Or(err, context.Cause(ctx))
		}
		if err == nil {
			err = s.each(len(files), func(i int) error { return files[i].Sync() })
		}
		for _, f := range files {
			err = cmp.Or(err, f.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stageOne returns the file that it has left open, if any, even with an error.
func (s *Store) stageOne(t *transaction, m *move, toDir func(path string) bool) (disk.Writer, error) {
	if m.stageDir == "" || s.stageLink(t, m) {
		return nil, nil
	}
	if m.to.kind == symlink {
		target, err := m.to.linkTarget()
		if err != nil {
			return nil, err
		}
		m.staged = child(m.stageDir, "."+t.stagePrefix()+rand.Text())
		return nil, s.fsys.Symlink(target, m.staged, m.to.Owner, func() bool { return toDir(m.path) })
	}
	f, err := s.fsys.Stage(m.stageDir, t.stagePrefix(), m.to.Attrs)
	if err != nil {
		return nil, fmt.Errorf("prepare %s: %w", m.name, err)
	}
	m.staged = f.Name()
	return f, m.to.writeTo(f)
}

// leadsToDir returns a function that tells whether a path will lead to a
// directory once the moves are made.
func (s *Store) leadsToDir(moves []*move) func(path string) bool {
	result := sync.OnceValue(func() map[string]*state {
		byPath := map[string]*state{}
		for _, m := range moves {
			byPath[m.path] = m.to
		}
		return byPath
	})
	look := func(dir, path string) (k kind, target string, err error) {
		to := result()[path]
		if to == nil {
			return s.view.look(dir, path)
		}
		if to.kind == symlink {
			target, err = to.linkTarget()
		}
		return to.kind, target, err
	}
	return func(path string) bool {
		_, k, _ := s.view.resolve(look, path, true) // a link that leads nowhere leads to no directory
		return k == directory
	}
}

// sweep durably removes the files that t staged beside their targets.
func (s *Store) sweep(t *transaction) error {
	anchor, dirs := t.anchors(), map[string]bool{}
	for _, c := range t.changes {
		if s.checkTarget(c.name) == nil {
			dirs[anchor(c.path)] = true
		}
	}
	list := slices.Sorted(maps.Keys(dirs))
	for _, dir := range list {
		if err := s.unstage(t, dir); err != nil && !noDir(err) {
			return err
		}
	}
	return s.syncDirs(list)
}

func (s *Store) unstage(t *transaction, dir string) error {
	entries, err := s.fsys.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && strings.HasPrefix(entry.Name(), "."+t.stagePrefix()) {
			err = s.fsys.Remove(child(dir, entry.Name()))
		}
	}
	return err
}
