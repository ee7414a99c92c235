package npm

import (
	"encoding/json"
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/txn"
)

// A switchover makes a draft's links and private entries fit what is wanted.
//
// It names everything as it is named in the store. That graph is the same
// whatever has been unshared, so the disk's serves for any draft.
type switchover struct {
	*crawl
	*mirror
	draft *ecosystems.Draft
	edges []edge
	// into has the edges by the entry that they lead to.
	into map[globalEntry][]edge
	// claimed has what came of each entry that claim has been to.
	claimed map[globalEntry]error
}

// An edge is a link to a package. from is zero for a link outside the store,
// and to for a package outside it.
type edge struct {
	link, target string
	from, to     globalEntry
}

func newSwitchover(d *ecosystems.Draft) (*switchover, error) {
	m, err := readMirror(d)
	if err != nil {
		return nil, err
	}
	before, err := readMirror(d.Project.Disk)
	if err != nil {
		return nil, err
	}
	s := &switchover{crawl: explore(d.Project), mirror: m, draft: d, claimed: map[globalEntry]error{}}
	if problem := s.failure(); problem != nil {
		return nil, problem
	}
	for _, link := range slices.Sorted(maps.Keys(s.links)) {
		link, target := before.shared(link), before.shared(s.links[link])
		s.edges = append(s.edges, edge{link, target, s.entryOf(link), s.entryOf(target)})
	}
	s.into = index.By(s.edges, func(e edge) globalEntry { return e.to })
	return s, s.sweep()
}

// claim copies an entry and all that depend on it, and makes sure that the
// links to them can be switched. So a failure is laid to the package that causes it.
func (s *switchover) claim(entry globalEntry) error {
	if err, ok := s.claimed[entry]; ok {
		return err
	}
	s.claimed[entry] = nil // dependencies may form a cycle
	err := s.copyEntry(entry)
	for _, e := range s.into[entry] {
		switch {
		case err != nil:
		case e.from.dir != "":
			err = s.claim(e.from)
		case !s.installedHere(e.link):
			err = s.notOurLink(e)
		}
	}
	s.claimed[entry] = err
	return err
}

func (s *switchover) notOurLink(e edge) error {
	return diag.New(codes.UnshareFailed, "%s also leads to the shared copy, and another project installed it",
		s.abs(e.link)).Fix("turn off %s and reinstall, or use --mode hosted or --mode vendored", e.to.setting)
}

func (s *switchover) entryOf(name string) globalEntry {
	entry, _ := inGlobalStore(s.disk, name)
	return entry
}

// sweep drops the private entries that a reinstall has cut off.
func (s *switchover) sweep() error {
	live := map[globalEntry]bool{}
	for _, e := range s.edges {
		if e.from.dir == "" && s.switched(e.link) {
			live[e.to] = true
		}
	}
	s.spread(live, func(e edge) (globalEntry, globalEntry) { return e.from, e.to })
	if err := s.keepOnly(live); err != nil {
		return err
	}
	s.Wanted = slices.DeleteFunc(s.Wanted, func(dir string) bool { return s.Entries[privateEntry(dir)] == "" })
	return nil
}

// spread adds to set the entries that edges lead to, in the given direction.
func (s *switchover) spread(set map[globalEntry]bool, ends func(edge) (near, far globalEntry)) {
	delete(set, globalEntry{})
	for size := 0; size != len(set); {
		size = len(set)
		for _, e := range s.edges {
			if near, far := ends(e); set[near] && far.dir != "" {
				set[far] = true
			}
		}
	}
}

func (s *switchover) keepOnly(set map[globalEntry]bool) error {
	for private, original := range s.Entries {
		if set[s.entryOf(join(original, nodeModules))] {
			continue
		}
		delete(s.Entries, private)
		if err := s.draft.RemoveAll(private, in(txn.Clean)...); err != nil {
			return err
		}
	}
	return nil
}

// switched reports whether one of the project's links is ours in the draft.
func (s *switchover) switched(link string) bool {
	text, err := s.draft.ReadLink(link)
	return err == nil && within(s.from(path.Dir(link), text), mirrorDir)
}

func (s *switchover) stage(recordPhase txn.Phase) error {
	needed := map[globalEntry]bool{}
	for _, dir := range s.Wanted {
		needed[s.entryOf(s.shared(dir))] = true
	}
	s.spread(needed, func(e edge) (globalEntry, globalEntry) { return e.to, e.from })
	for entry := range needed {
		if err := s.copyEntry(entry); err != nil {
			return err
		}
	}
	for _, e := range s.edges {
		if err := s.relink(e, needed); err != nil {
			return err
		}
	}
	if err := s.keepOnly(needed); err != nil {
		return err
	}
	if len(s.Entries) == 0 {
		return s.draft.RemoveAll(mirrorDir, in(txn.Clean)...)
	}
	s.Wanted = slices.Compact(slices.Sorted(slices.Values(s.Wanted)))
	record, err := json.MarshalIndent(s.mirror, "", "  ")
	if err != nil {
		return err
	}
	return s.draft.WriteFile(mirrorFile, append(record, '\n'), in(recordPhase)...)
}

// relink points a link at the private package if there is one, and otherwise
// at the store.
func (s *switchover) relink(e edge, private map[globalEntry]bool) error {
	target := e.target
	if private[e.to] {
		target = e.to.private(e.target)
	}
	if !private[e.to] && s.Entries[e.to.private(e.to.dir)] != "" && !exists(s.disk, e.target) {
		return diag.New(codes.UnshareFailed, "%s has been removed from the store", e.target).
			Fix("delete node_modules and reinstall")
	}
	switch {
	case private[e.from]:
		// After the project's links, in case the draft goes on to delete this one.
		link := e.from.private(e.link)
		return s.draft.Symlink(s.linkText(link, target), link, in(txn.Switch+1)...)
	case e.from.dir != "":
		return nil
	case private[e.to]:
		return s.switchLink(e, target)
	case s.switched(e.link):
		return s.restoreLink(e)
	}
	return nil
}

func (s *switchover) switchLink(e edge, target string) error {
	if !s.installedHere(e.link) {
		return s.notOurLink(e)
	}
	if !s.switched(e.link) {
		text, err := s.draft.ReadLink(e.link)
		if err != nil {
			return err
		}
		s.Links[e.link] = text
	}
	if err := s.draft.Symlink(s.linkText(e.link, target), e.link, in(txn.Switch)...); err != nil {
		return err
	}
	return s.repointCommands(e.link, e.target, target)
}

func (s *switchover) restoreLink(e edge) error {
	text, ok := s.Links[e.link]
	if !ok {
		text = s.linkText(e.link, e.target)
	}
	delete(s.Links, e.link)
	if err := s.draft.Symlink(text, e.link, in(txn.Switch)...); err != nil {
		return err
	}
	return s.repointCommands(e.link, e.to.private(e.target), e.target)
}

// installedHere reports whether a link belongs to the root's install. One in
// a nested project with a store of its own would break when the root's
// node_modules is deleted.
func (s *switchover) installedHere(link string) bool {
	for dir := range upward(link) {
		if s.homes[dir] {
			nested := exists(s.disk, join(dir, ".modules.yaml")) || exists(s.disk, join(dir, ".bun"))
			return dir == nodeModules || !nested
		}
	}
	return false
}

// in puts an edit in a phase of the one group that a reinstall makes void.
func in(phase txn.Phase) []txn.Option {
	return []txn.Option{txn.InPhase(phase), txn.Reinstallable(mirrorDir)}
}
