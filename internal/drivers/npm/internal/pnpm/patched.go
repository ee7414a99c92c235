package pnpm

import (
	"cmp"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// This file is what native mode needs of pnpm's YAML.

const patchedKey = "patchedDependencies"

// Patches yields the members of patchedDependencies in a workspace file.
func Patches(workspace string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		var file struct {
			Patches map[string]string `yaml:"patchedDependencies"`
		}
		if strings.Contains(workspace, patchedKey) {
			_ = yaml.Unmarshal([]byte(workspace), &file) // pnpm reports a file that does not parse
		}
		for _, key := range slices.Sorted(maps.Keys(file.Patches)) {
			if !yield(key, file.Patches[key]) {
				return
			}
		}
	}
}

// WithPatch gives a workspace file a member of patchedDependencies. If that
// table was there and empty, it also returns what followed its key.
func WithPatch(workspace, key, value string) (text, empty string, err error) {
	d, err := newDocument(workspaceName, workspace)
	if err != nil {
		return workspace, "", err
	}
	line := quote(key, "") + ": " + quote(value, "")
	switch table := d.root.get(patchedKey); {
	case table == nil:
		d.appendLines(patchedKey + ":\n  " + line)
	case table.get(key) != nil:
		d.setValue(table.get(key), value)
	case table.last != nil:
		d.insert(table.last, line)
	case table.value == "" || table.value == "{}":
		empty = ":" + d.text[table.colon+1:table.end]
		d.replace(table.colon+1, table.end, "\n  "+line)
	default:
		return workspace, "", notABlock()
	}
	text, err = d.edited()
	return text, empty, err
}

// WithMorePatches adds members, in the order of keys, to a table that WithPatch has given one.
func WithMorePatches(workspace string, keys []string, values map[string]string) (string, error) {
	d, err := newDocument(workspaceName, workspace)
	if err != nil {
		return workspace, err
	}
	table := d.root.get(patchedKey)
	existing := byKey(table)
	for _, key := range keys {
		if n := existing[key]; n != nil {
			d.setValue(n, values[key])
		} else {
			d.insert(table.last, quote(key, "")+": "+quote(values[key], ""))
		}
	}
	return d.edited()
}

// WithFewerPatches takes out the members that have these keys. Some other must stay.
func WithFewerPatches(workspace string, keys map[string]bool) (string, error) {
	d, err := newDocument(workspaceName, workspace)
	if err != nil {
		return workspace, err
	}
	for n := range d.root.get(patchedKey).children() {
		if keys[n.key] {
			d.remove(n)
		}
	}
	return d.edited()
}

// WithoutPatch undoes WithPatch, which returned empty.
func WithoutPatch(workspace, key, empty string) (string, error) {
	d, err := newDocument(workspaceName, workspace)
	if err != nil {
		return workspace, err
	}
	switch table := d.root.get(patchedKey); {
	case table.get(key) == nil:
		return workspace, notABlock()
	case table.first != table.last:
		d.remove(table.get(key))
	case empty != "":
		d.replace(table.colon, table.end, empty)
	default:
		d.remove(table)
	}
	return d.edited()
}

func notABlock() error {
	return diag.New(codes.NativeUnsupported, "%s in %s is not a block mapping", patchedKey, workspaceName).
		Fix("put each of its members on a line of its own, without braces")
}

// A PatchedLock is the project's lock, for what it says of patchedDependencies.
type PatchedLock struct {
	doc *document
	// entries has the members of patchedDependencies.
	entries map[string]*node
	// instances has each release's places in the graph, one for each set of peers.
	instances map[string][]*node
}

func parsePatched(text string) (*PatchedLock, error) {
	doc, err := newDocument(lockName, text)
	if err != nil {
		return nil, err
	}
	l := &PatchedLock{doc: doc, entries: byKey(doc.root.get(patchedKey)), instances: map[string][]*node{}}
	graph := doc.root.get("snapshots")
	if l.Legacy() {
		graph = doc.root.get("packages")
	}
	for n := range graph.children() {
		id, _, _ := strings.Cut(strings.TrimPrefix(n.key, "/"), "(")
		l.instances[id] = append(l.instances[id], n)
	}
	return l, nil
}

// ReadPatched returns nil if the lock is of version 5, which mixes a patch into
// the hash of a package's peers, or if each member has a lock of its own.
func ReadPatched(fsys fs.FS) (*PatchedLock, error) {
	s, err := loadSettings(fsys)
	if err != nil || s.lockPerProject {
		return nil, err
	}
	text, err := splice.Read(fsys, lockName)
	if err != nil {
		return nil, err
	}
	l, err := parsePatched(text)
	if err != nil {
		return nil, err
	}
	if !l.Legacy() && !strings.HasPrefix(l.doc.root.get("lockfileVersion").str(), "9") {
		return nil, nil
	}
	return l, nil
}

// Legacy reports whether the lock is pnpm 8's.
func (l *PatchedLock) Legacy() bool {
	return strings.HasPrefix(l.doc.root.get("lockfileVersion").str(), "6")
}

// Text returns the lock as it now is.
func (l *PatchedLock) Text() string { return l.doc.text }

func (l *PatchedLock) hash(id string) string {
	entry := l.entries[id]
	return cmp.Or(entry.get("hash").str(), entry.str())
}

// Applied returns the hash of the patch that every instance of NAME@VERSION has, or "".
func (l *PatchedLock) Applied(id string) string {
	hash := l.hash(id)
	for _, n := range l.instances[id] {
		if !strings.Contains(n.key, id+"(patch_hash="+hash+")") {
			return ""
		}
	}
	return hash
}

// Drop takes out the patch of each NAME@VERSION, which no other release may share.
func (l *PatchedLock) Drop(ids ...string) error {
	ids = index.Filter(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool {
		return l.hash(id) != ""
	})
	if len(ids) == 0 {
		return nil
	}
	all := len(ids) == len(l.entries)
	if all {
		l.doc.remove(l.doc.root.get(patchedKey))
	}
	var hashes []string
	for _, id := range ids {
		hashes = append(hashes, l.hash(id))
		if !all {
			l.doc.remove(l.entries[id])
		}
		for _, n := range l.instances[id] {
			if mark := n.get("patched"); mark != nil {
				l.doc.remove(mark)
			}
		}
	}
	text, err := l.doc.edited()
	if err != nil {
		return err
	}
	next, err := parsePatched(withoutMentions(text, hashes))
	if err == nil {
		*l = *next
	}
	return err
}

// withoutMentions takes the hashes out of the keys and versions that have them.
func withoutMentions(lock string, hashes []string) string {
	var pairs []string
	for _, hash := range hashes {
		pairs = append(pairs, "(patch_hash="+hash+")", "")
	}
	return strings.NewReplacer(pairs...).Replace(lock)
}

// WithoutHashes returns a lock without the patches that have these hashes, even
// if it is one side of a merge and has only some mentions of them.
func WithoutHashes(lock string, hashes []string) (string, error) {
	l, err := parsePatched(lock)
	if err != nil {
		return "", err
	}
	ids := index.Filter(slices.Collect(maps.Keys(l.entries)), func(id string) bool {
		return slices.Contains(hashes, l.hash(id))
	})
	if err := l.Drop(ids...); err != nil {
		return "", err
	}
	return withoutMentions(l.Text(), hashes), nil
}
