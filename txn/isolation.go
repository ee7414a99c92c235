package txn

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/disk"
)

// A sighting is all that a transaction has learned from the disk about one
// path. It always has the kind, and the rest as far as facets says.
type sighting struct {
	kind    kind
	facets  facets
	mode    fs.FileMode
	size    int64
	modTime int64
	hash    [sha256.Size]byte
	target  string // of a link
}

type facets uint8

const (
	contentsSeen facets = 1 << iota // hash: a file's bytes or a directory's listing
	modeSeen                        // mode
	statSeen                        // size and modTime
)

// sightingOf returns what a Stat tells. A directory's size and time are left
// out, since the commit's own files change them.
func sightingOf(info fs.FileInfo) sighting {
	s := sighting{kind: kindOf(info.Mode())}
	if s.kind == regular || s.kind == directory {
		s.facets = modeSeen
		s.mode = info.Mode() & modeBits
	}
	if s.kind == regular {
		s.facets |= statSeen
		s.size = info.Size()
		s.modTime = info.ModTime().UnixNano()
	}
	return s
}

func fileSighting(c content) sighting {
	return sighting{kind: regular, facets: contentsSeen, size: c.size, hash: c.hash}
}

// agrees reports whether s and t can both be true of one state of the path.
func (s sighting) agrees(t sighting) bool {
	both := s.facets & t.facets
	return s.kind == t.kind && s.target == t.target &&
		(both&contentsSeen == 0 || s.hash == t.hash) &&
		(both&modeSeen == 0 || s.mode == t.mode) &&
		(both&statSeen == 0 || s.size == t.size && s.modTime == t.modTime)
}

// with returns s and whatever more t knows.
func (s sighting) with(t sighting) sighting {
	news := t.facets &^ s.facets
	if news&contentsSeen != 0 {
		s.hash = t.hash
	}
	if news&modeSeen != 0 {
		s.mode = t.mode
	}
	if news&statSeen != 0 {
		s.modTime = t.modTime
	}
	if s.facets&(contentsSeen|statSeen) == 0 {
		s.size = t.size
	}
	s.facets |= news
	return s
}

// saw notes what the disk showed. If it showed something else before, the
// transaction has seen two trees: this read fails, and so will the update,
// even if the caller passes over the error.
func (tx *Tx) saw(path string, s sighting) error {
	if tx.view.isOwn(path) {
		return nil
	}
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	before, known := tx.seen[path]
	if !known {
		tx.seen[path] = s
		return nil
	}
	if !before.agrees(s) {
		tx.stale = changed(tx.view.name(path))
		return tx.stale
	}
	tx.seen[path] = before.with(s)
	return nil
}

// missed is saw for a read that failed, of a path where something was found.
func (tx *Tx) missed(path string, err error) error {
	k, target, lookErr := tx.view.look("", path)
	if lookErr != nil {
		return err
	}
	if disk.Gone(err) { // it may be back by now
		k = absent
	}
	if stale := tx.saw(path, sighting{kind: k, target: target}); stale != nil {
		return stale
	}
	return err
}

func (tx *Tx) sighting(path string) (s sighting, known bool) {
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	s, known = tx.seen[path]
	return s, known
}

// staleErr returns the error of a read that contradicted an earlier one.
func (tx *Tx) staleErr() error {
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	return tx.stale
}

// listingHash covers the names and types in a listing of dir. It leaves out the
// directories on the way to the store's own files, which a commit may make.
// Those are sighted one by one instead.
func (v *View) listingHash(dir string, entries []fs.DirEntry) (sum [sha256.Size]byte) {
	h, apart := sha256.New(), v.waysToOwn(dir)
	var line []byte
	for _, entry := range entries {
		if !slices.Contains(apart, entry.Name()) {
			line = append(append(line[:0], entry.Name()...), 0, byte(kindOf(entry.Type())))
			h.Write(line)
		}
	}
	h.Sum(sum[:0])
	return sum
}

// A checker compares all that a transaction saw with the disk.
type checker struct {
	survey
	tx *Tx
	// staged starts the names of the commit's own files among the project's.
	staged string
}

// check fails with ErrChanged if the disk is no longer as tx found it. An edit
// sights what it replaces, so that is covered too.
func (tx *Tx) check(stagedPrefix string) error {
	c := checker{survey: tx.view.survey(), tx: tx, staged: stagedPrefix}
	tx.seenMu.Lock()
	defer tx.seenMu.Unlock()
	paths := slices.Sorted(maps.Keys(tx.seen))
	return parallel.Try(len(paths), min(parallel.Cores(), c.fsys.Workers()), func(i int) error {
		same, err := c.stillAsSeen(paths[i], tx.seen[paths[i]])
		if noDir(err) || err == nil && !same {
			return changed(c.name(paths[i]))
		}
		return err
	})
}

func (c checker) stillAsSeen(path string, seen sighting) (bool, error) {
	if seen.kind == directory && seen.facets == 0 {
		k, err := c.dirKind(path)
		return k == directory, err
	}
	info, err := c.lstat(path)
	if info == nil {
		return seen.kind == absent, err
	}
	now := sightingOf(info)
	if seen.kind == absent && now.kind == directory {
		return c.holdsOnlyOwn(path)
	}
	if now.kind != seen.kind {
		return false, nil
	}
	if now.kind == symlink {
		now.target, err = c.fsys.ReadLink(path)
	} else if seen.facets&contentsSeen != 0 {
		now.facets |= contentsSeen
		now.hash, err = c.hashOf(path, now.kind)
	}
	if err != nil || !seen.agrees(now) {
		return false, err
	}
	if edit := c.tx.edits[path]; edit != nil {
		attrs, err := c.attrsOf(path, info)
		return attrs == edit.old.Attrs, err
	}
	return true, nil
}

func (c checker) hashOf(path string, k kind) ([sha256.Size]byte, error) {
	if k == regular {
		found, err := c.stream(io.Discard, path)
		return found.hash, err
	}
	entries, err := c.entries(path)
	return c.listingHash(path, entries), err
}

func (c checker) entries(dir string) ([]fs.DirEntry, error) {
	entries, err := c.listing(dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return c.staged != "" && strings.HasPrefix(e.Name(), c.staged)
	}), err
}

// holdsOnlyOwn reports whether dir exists only for the store's own files.
func (c checker) holdsOnlyOwn(dir string) (bool, error) {
	if !c.holdsOwn(dir) {
		return false, nil
	}
	entries, err := c.entries(dir)
	for _, entry := range entries {
		if only, err := c.holdsOnlyOwn(child(dir, entry.Name())); !only || err != nil {
			return false, err
		}
	}
	return true, err
}
