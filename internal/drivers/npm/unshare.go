package npm

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	// mirrorDir holds the project's own copies of global store entries.
	mirrorDir     = nodeModules + "/.socket-unshared"
	mirrorFile    = mirrorDir + "/state.json"
	mirrorVersion = 1
)

// A mirror is the record of what was unshared.
//
// A store entry links to its dependencies inside the store, so a private
// package is only loaded if everything that depends on it is private too.
type mirror struct {
	Version int `json:"version"`
	// Entries maps each private entry to the store entry it was copied from.
	Entries map[string]string `json:"entries"`
	// Wanted lists the private packages that are there for their own sake.
	Wanted []string `json:"wanted"`
	// Links holds the text that each switched link had before.
	Links map[string]string `json:"links"`
}

func readMirror(fsys ecosystems.FS) (*mirror, error) {
	m := &mirror{Version: mirrorVersion, Entries: map[string]string{}, Links: map[string]string{}}
	data, err := fsys.ReadFile(mirrorFile)
	if absent(err) {
		return m, nil
	}
	if err == nil {
		err = json.Unmarshal(data, m)
	}
	switch {
	case m.Version > mirrorVersion:
		return nil, diag.New(codes.UnshareFailed, "%s was written by a newer socket-patch", mirrorFile).
			Fix("upgrade, or delete node_modules and reinstall")
	case err != nil || !m.valid():
		return nil, diag.New(codes.UnshareFailed, "%s is damaged", mirrorFile).Fix("delete node_modules and reinstall")
	}
	return m, nil
}

func (m *mirror) valid() bool {
	for private := range m.Entries {
		if path.Dir(private) != mirrorDir || path.Clean(private) != private {
			return false
		}
	}
	return m.Entries != nil && m.Links != nil
}

// privateEntry returns the entry of mirrorDir that holds name, or "".
func privateEntry(name string) string {
	rest, ok := strings.CutPrefix(name, mirrorDir+"/")
	if !ok {
		return ""
	}
	entry, _, _ := strings.Cut(rest, "/")
	return mirrorDir + "/" + entry
}

// shared returns the name in the store that a private name stands for, and
// any other name as it is.
func (m *mirror) shared(name string) string {
	if private := privateEntry(name); m.Entries[private] != "" {
		return m.Entries[private] + strings.TrimPrefix(name, private)
	}
	return name
}

// private returns the name that a name in e has once e is unshared.
func (e globalEntry) private(name string) string {
	key := strings.ReplaceAll(strings.TrimPrefix(e.dir, e.store+"/"), "/", "+")
	return mirrorDir + "/" + key + strings.TrimPrefix(name, e.dir)
}

// Unshare implements ecosystems.Unsharer.
func (eco) Unshare(d *ecosystems.Draft, c ecosystems.Copy) (ecosystems.Copy, error) {
	return driver.Unsharer(newBatch).Unshare(d, c)
}

// Reshare implements ecosystems.Unsharer.
func (eco) Reshare(d *ecosystems.Draft, c ecosystems.Copy) error {
	return driver.Unsharer(newBatch).Reshare(d, c)
}

// A batch walks the install and switches its links once for all its packages.
type batch struct {
	open func() (*switchover, error)
	// gained is set once a package is unshared.
	gained bool
	// givenUp has the private directories of the packages that are reshared.
	givenUp map[string]bool
}

func newBatch(d *ecosystems.Draft) driver.Batch {
	open := sync.OnceValues(func() (*switchover, error) { return newSwitchover(d) })
	return &batch{open: open, givenUp: map[string]bool{}}
}

// Unshare copies the store entry of c and those of its dependents into the project.
func (b *batch) Unshare(c ecosystems.Copy) (ecosystems.Copy, error) {
	s, err := b.open()
	if err != nil {
		return c, err
	}
	dir := s.shared(c.Dir)
	entry := s.entryOf(dir)
	if entry.dir == "" || s.global() || !s.homes[nodeModules] {
		return c, diag.New(codes.UnshareFailed,
			"%s in %s cannot be unshared: that works for a project's links into pnpm's and Bun's global stores",
			c.Package, s.abs(c.Dir)).Fix("reinstall it inside this project, or use --mode hosted or --mode vendored")
	}
	c = ecosystems.Copy{Package: c.Package, Dir: entry.private(dir), Home: nodeModules, Owner: ecosystems.Unshared}
	s.Wanted = append(s.Wanted, c.Dir)
	b.gained = true
	return c, s.claim(entry)
}

func (b *batch) Reshare(c ecosystems.Copy) error {
	s, err := b.open()
	if err == nil && s.shared(c.Dir) != c.Dir {
		b.givenUp[c.Dir] = true
	}
	return err
}

// Finish switches the project's links, and drops the private entries that are
// no longer needed. A package that was given up stays while it has a private
// dependency, with the store's files.
func (b *batch) Finish() error {
	s, err := b.open()
	if err != nil || !b.gained && len(b.givenUp) == 0 {
		return err
	}
	s.Wanted = slices.DeleteFunc(s.Wanted, func(dir string) bool { return b.givenUp[dir] })
	recordPhase := txn.Clean
	if b.gained {
		recordPhase = txn.Add // the record must be there before any link that it explains
	}
	if err := s.stage(recordPhase); err != nil {
		return err
	}
	for _, dir := range slices.Sorted(maps.Keys(b.givenUp)) {
		if s.Entries[privateEntry(dir)] == "" {
			continue
		}
		if err := s.refresh(s.shared(dir), dir); err != nil {
			return err
		}
	}
	return nil
}
