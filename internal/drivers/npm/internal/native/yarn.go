package native

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	yarnLock = yarnlock.Name
	// yarn4Version is the first version of the lock that Yarn 4 writes.
	yarn4Version = 7
)

// A yarnTool patches by "resolutions", with one member for each range that leads
// to the release. Another range then resolves freely, so no upgrade is held back.
//
// The install gives the patched release a block of its own. It keeps the plain
// one as that block's source, under the exact version alone.
type yarnTool struct {
	*project
	file   *yarnlock.File
	blocks []yarnlock.Block
	yarn4  bool
	// asked has, for each pattern that some package asks for, its spellings.
	asked map[string][]string
	// answered has every pattern of the lock.
	answered map[string]bool
	// catalogued has the names that some package takes from a catalog.
	catalogued map[string]bool
	// places has the indexes of the blocks with each key.
	places map[string][]int
}

// A memory is what the install will take out of the lock.
type memory struct {
	// Patterns are the plain block's. True marks those that no listed dependency
	// explained, such as one from a package extension.
	Patterns map[string]bool `json:"patterns"`
	// Builtin has the blocks of Yarn's own compatibility patches.
	Builtin []yarnlock.Block `json:"builtin,omitempty"`
}

func openYarn(j *project) (tool, error) {
	file, err := yarnlock.Load(j.Disk, yarnlock.Berry)
	if file == nil || err != nil {
		return nil, err
	}
	t := &yarnTool{project: j, file: file, blocks: slices.Clone(file.Blocks)}
	t.asked = map[string][]string{}
	t.answered = map[string]bool{}
	t.catalogued = map[string]bool{}
	t.places = map[string][]int{}
	for i, b := range t.blocks {
		t.places[b.Key()] = append(t.places[b.Key()], i)
		if b.Key() == yarnlock.Metadata {
			version, _ := strconv.Atoi(b.Get("version")) // the format has checked it
			t.yarn4 = version >= yarn4Version
		}
		for name, spec := range b.Table("dependencies") {
			key := pattern(name, spec)
			t.asked[key] = append(t.asked[key], name+"@"+spec)
			t.catalogued[name] = t.catalogued[name] || strings.HasPrefix(spec, "catalog:")
		}
		for _, key := range b.Patterns() {
			t.answered[key] = true
		}
	}
	return t, nil
}

// pattern returns a dependency as the keys of the lock spell it.
func pattern(name, spec string) string {
	if strings.Contains(spec, ":") {
		return name + "@" + spec
	}
	return name + "@npm:" + spec
}

func (*yarnTool) name() string { return "yarn" }

func (t *yarnTool) text() string { return t.file.With(t.blocks) }

func exactPattern(p *driver.NativePatch) string {
	return pattern(p.Package.Name, lockkit.Canonical(p.Package).Version)
}

// blocksOf returns the index of a release's plain block, or -1, and its other blocks.
func (t *yarnTool) blocksOf(p *driver.NativePatch) (plain int, patched []yarnlock.Block) {
	plain = -1
	var places []int
	for _, e := range p.Entries {
		places = append(places, t.places[e.Key]...)
	}
	slices.Sort(places)
	for _, i := range slices.Compact(places) {
		b := t.blocks[i]
		switch _, reference := lockkit.Split(b.Get("resolution")); {
		case strings.HasPrefix(reference, "npm:"):
			plain = i
		case strings.HasPrefix(reference, "patch:"):
			patched = append(patched, b)
		}
	}
	return plain, patched
}

// isBuiltin reports whether a block has only a compatibility patch of Yarn's own.
func isBuiltin(b yarnlock.Block) bool {
	resolution, _, _ := strings.Cut(b.Get("resolution"), "::")
	return strings.Contains(resolution, "builtin<") && strings.Count(resolution, "@patch") == 1 &&
		!strings.Contains(resolution, "&")
}

func (t *yarnTool) settings(p *driver.NativePatch) (wanted []setting, refusal *ecosystems.Problem) {
	plain, patched := t.blocksOf(p)
	if slices.ContainsFunc(patched, func(b yarnlock.Block) bool { return !isBuiltin(b) && !names(string(b), p) }) {
		return nil, ownPatch(p, yarnLock)
	}
	if plain < 0 {
		return nil, unsupported("%s does not get %s from the registry", yarnLock, p.Package).Fix("run `yarn install`")
	}
	patterns := append(t.blocks[plain].Patterns(), exactPattern(p))
	for key := range t.recallLock(p).Patterns {
		if t.asked[key] != nil && !t.answered[key] {
			patterns = append(patterns, key)
		}
	}
	slices.Sort(patterns)
	keys, refusal := t.keysFor(p, slices.Compact(patterns))
	for _, key := range keys {
		wanted = append(wanted, setting{table: resolutionsTable, key: key, value: t.reference(p)})
	}
	return wanted, refusal
}

// reference is what a member of "resolutions" leads to.
func (t *yarnTool) reference(p *driver.NativePatch) string {
	root := "./" // of whoever declares the resolution
	if t.yarn4 {
		root = "~/"
	}
	return "patch:" + p.Package.Name + "@npm%3A" + lockkit.Canonical(p.Package).Version + "#" + root + p.Diff
}

// keysFor returns the members of "resolutions" that must lead to the diff.
func (t *yarnTool) keysFor(p *driver.NativePatch, patterns []string) (keys []string, refusal *ecosystems.Problem) {
	users := map[string]bool{}
	known := []string{p.Package.Name}
	for _, key := range patterns {
		name, _ := lockkit.Split(key)
		known = append(known, name)
	}
	for _, s := range t.about(p, known, resolutionsTable) {
		name := selected(s.key)
		plain, _ := url.PathUnescape(s.value) // then it is no patch of this release
		switch {
		case names(s.value, p), slices.Contains(patterns, pattern(name, s.value)):
			keys = append(keys, s.key) // Yarn takes the first that matches, so the user's is taken over
		case strings.HasPrefix(plain, "patch:"+exactPattern(p)+"#"):
			return nil, ownPatch(p, manifestName)
		default:
			users[s.key] = true
		}
	}
	for _, key := range patterns {
		name, spec := lockkit.Split(key)
		if strings.Contains(spec, "/") {
			return nil, unsupported(`"resolutions" cannot name the alias %s of %s`, key, p.Package)
		}
		if t.catalogued[name] {
			return nil, unsupported(`%s comes from a catalog, which "resolutions" would override for good`, name)
		}
		spellings := []string{key}
		if !t.yarn4 { // which matches a range as its dependent spells it
			spellings = slices.Clone(t.asked[key])
			if spellings == nil {
				spellings = []string{name + "@" + strings.TrimPrefix(spec, "npm:")}
			}
		}
		for _, spelling := range spellings {
			if !users[spelling] && !slices.Contains(keys, spelling) {
				keys = append(keys, spelling)
			}
		}
	}
	return keys, nil
}

// selected returns the name in the last part of a key such as parent@1/@scope/name@2.
func selected(key string) string {
	parts := strings.Split(key, "/")
	last := len(parts) - 1
	if last > 0 && strings.HasPrefix(parts[last-1], "@") {
		last--
	}
	name, _ := lockkit.Split(strings.Join(parts[last:], "/"))
	return name
}

func (t *yarnTool) locked(p *driver.NativePatch) bool {
	plain, patched := t.blocksOf(p)
	lacks := func(b yarnlock.Block) bool { return !names(b.Get("resolution"), p) }
	return plain >= 0 && len(patched) > 0 && !slices.ContainsFunc(patched, lacks) &&
		slices.Equal(t.blocks[plain].Patterns(), []string{exactPattern(p)})
}

func (t *yarnTool) remember(p *driver.NativePatch) {
	plain, builtin := t.blocksOf(p)
	m := memory{Patterns: map[string]bool{}, Builtin: builtin}
	for _, key := range t.blocks[plain].Patterns() {
		m.Patterns[key] = t.asked[key] == nil
	}
	text, _ := json.Marshal(m) // strings always encode
	t.record(yarnLock, kindLock, p.UUID, string(text), p.Diff)
}

func (t *yarnTool) recallLock(p *driver.NativePatch) (m memory) {
	text, _ := t.recall(kindLock, p.UUID)
	_ = json.Unmarshal([]byte(text), &m) // without it, the settings give the ranges
	return m
}

func (t *yarnTool) unlock(patches []*driver.NativePatch) error {
	var unlocked []*driver.NativePatch
	var restored []yarnlock.Block
	replaced := map[yarnlock.Block]bool{}
	for _, p := range patches {
		plain, patched := t.blocksOf(p)
		if plain >= 0 && slices.ContainsFunc(patched, func(b yarnlock.Block) bool { return names(b.Key(), p) }) {
			unlocked = append(unlocked, p)
			replaced[t.blocks[plain]] = true
			restored = append(restored, t.restore(p, t.blocks[plain], patched)...)
		}
	}
	diffs := diffsOf(unlocked)
	kept := slices.DeleteFunc(t.blocks, func(b yarnlock.Block) bool { return replaced[b] || diffs.namedIn(b.Key()) })
	t.blocks = sortedIn(kept, restored)
	return nil
}

// restore returns the blocks that a release has without its patch.
func (t *yarnTool) restore(p *driver.NativePatch, plain yarnlock.Block, patched []yarnlock.Block) []yarnlock.Block {
	m := t.recallLock(p)
	if patterns := t.plainPatterns(p, plain, m); len(patterns) > 0 {
		plain = plain.WithKey(jsonedit.Quote(strings.Join(patterns, ", ")))
	}
	if slices.ContainsFunc(patched, isBuiltin) {
		return []yarnlock.Block{plain}
	}
	return append([]yarnlock.Block{plain}, m.Builtin...)
}

// plainPatterns returns the patterns that lead to the plain block once the settings are gone.
func (t *yarnTool) plainPatterns(p *driver.NativePatch, plain yarnlock.Block, m memory) []string {
	keep := map[string]bool{}
	for _, key := range plain.Patterns() {
		keep[key] = key != exactPattern(p) || t.asked[key] != nil
	}
	takenOver := false
	for _, s := range t.ours(p) {
		_, wasTheirs := t.recall(kindTakenOver, s.key)
		takenOver = takenOver || wasTheirs
		if key := pattern(lockkit.Split(s.key)); !wasTheirs && t.asked[key] != nil {
			keep[key] = true
		}
	}
	if takenOver { // what is asked for may then never reach the lock
		maps.DeleteFunc(keep, func(key string, _ bool) bool { return key == exactPattern(p) })
	}
	for key, unexplained := range m.Patterns {
		elsewhere := t.answered[key] && !slices.Contains(plain.Patterns(), key)
		keep[key] = !elsewhere && (unexplained || takenOver || t.asked[key] != nil)
	}
	maps.DeleteFunc(keep, func(_ string, kept bool) bool { return !kept })
	return slices.Sorted(maps.Keys(keep))
}

// sortedIn puts each added block where Yarn would sort it.
func sortedIn(blocks, added []yarnlock.Block) (all []yarnlock.Block) {
	key := func(b yarnlock.Block) string { return strings.Trim(b.Key(), `"`) }
	slices.SortStableFunc(added, func(a, b yarnlock.Block) int { return strings.Compare(key(a), key(b)) })
	for _, b := range blocks {
		for len(added) > 0 && b.Key() != yarnlock.Metadata && key(added[0]) < key(b) {
			all = append(all, added[0])
			added = added[1:]
		}
		all = append(all, b)
	}
	return append(all, added...)
}
