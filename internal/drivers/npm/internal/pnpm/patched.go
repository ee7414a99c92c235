package pnpm

import (
	"cmp"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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
type PatchedLock struct{ doc *document }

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
	doc, err := newDocument(lockName, text)
	if err != nil {
		return nil, err
	}
	l := &PatchedLock{doc: doc}
	if !l.Legacy() && !strings.HasPrefix(doc.root.get("lockfileVersion").str(), "9") {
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
	entry := l.doc.root.get(patchedKey).get(id)
	return cmp.Or(entry.get("hash").str(), entry.str())
}

// instances yields a release's places in the graph, one for each set of peers.
func (l *PatchedLock) instances(id string) iter.Seq[*node] {
	section := l.doc.root.get("snapshots")
	if l.Legacy() {
		section = l.doc.root.get("packages")
	}
	return func(yield func(*node) bool) {
		for n := range section.children() {
			name, _, _ := strings.Cut(strings.TrimPrefix(n.key, "/"), "(")
			if name == id && !yield(n) {
				return
			}
		}
	}
}

// Applied returns the hash of the patch that every instance of NAME@VERSION has, or "".
func (l *PatchedLock) Applied(id string) string {
	hash := l.hash(id)
	for n := range l.instances(id) {
		if !strings.Contains(n.key, id+"(patch_hash="+hash+")") {
			return ""
		}
	}
	return hash
}

// Drop takes out the patch of NAME@VERSION, which no other release may share.
func (l *PatchedLock) Drop(id string) error {
	hash := l.hash(id)
	if hash == "" {
		return nil
	}
	if table := l.doc.root.get(patchedKey); table.first == table.last {
		l.doc.remove(table)
	} else {
		l.doc.remove(table.get(id))
	}
	for n := range l.instances(id) {
		if mark := n.get("patched"); mark != nil {
			l.doc.remove(mark)
		}
	}
	text, err := l.doc.edited()
	if err != nil {
		return err
	}
	l.doc, err = newDocument(lockName, strings.ReplaceAll(text, "(patch_hash="+hash+")", ""))
	return err
}

// WithoutHashes returns a lock without the patches that have these hashes, even
// if it is one side of a merge and has only some mentions of them.
func WithoutHashes(lock string, hashes []string) (string, error) {
	doc, err := newDocument(lockName, lock)
	if err != nil {
		return "", err
	}
	l := &PatchedLock{doc: doc}
	for entry := range doc.root.get(patchedKey).children() {
		if !slices.Contains(hashes, l.hash(entry.key)) {
			continue
		}
		if err := l.Drop(entry.key); err != nil {
			return "", err
		}
	}
	text := l.Text()
	for _, hash := range hashes {
		text = strings.ReplaceAll(text, "(patch_hash="+hash+")", "")
	}
	return text, nil
}
