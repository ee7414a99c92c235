package native

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/pnpm"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	manifestName  = "package.json"
	workspaceName = "pnpm-workspace.yaml"
)

// A table is a mapping in which a package manager looks for patches.
type table string

// Those of package.json are named by their paths there.
const (
	patchedTable     table = "patchedDependencies"
	pnpmTable        table = "pnpm.patchedDependencies"
	resolutionsTable table = "resolutions"
	workspaceTable   table = workspaceName
)

func everyTable() []table { return []table{patchedTable, pnpmTable, resolutionsTable, workspaceTable} }

func (t table) path(more ...string) []string { return append(strings.Split(string(t), "."), more...) }

func (t table) file() string {
	if t == workspaceTable {
		return workspaceName
	}
	return manifestName
}

// The kinds of edit in the ledger. Most of the way back needs none: a setting
// that names the diff goes, and so does a table that this leaves empty.
const (
	// kindTakenOver has the user's value of a member that now names a diff.
	kindTakenOver = "native_taken_over"
	// kindEmpty has the text of a table that was there, empty, before.
	kindEmpty = "native_empty_table"
	// kindCreated has the first text of a file that was made here.
	kindCreated = "native_created_file"
	// kindLock has what a tool remembers of its lock.
	kindLock = "native_lock"
)

// A setting is one member of a table.
type setting struct {
	table      table
	key, value string
}

// names reports whether a text has a patch's diff in it. Yarn may escape the path.
func names(text string, p *driver.NativePatch) bool {
	return p.Diff != "" && strings.Contains(text, p.UUID+diffSuffix)
}

// tables are the settings files.
type tables struct {
	manifest string
	// workspace is "" if there is no such file, or an empty one.
	workspace    string
	hasWorkspace bool
	// scaffold is what a new workspace file starts with.
	scaffold string
	edits    *[]ecosystems.Edit
	parsed   *parsed
}

func loadTables(fsys fs.FS, edits *[]ecosystems.Edit) (*tables, error) {
	manifest, err := jsonedit.Read(fsys, manifestName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	workspace, err := splice.Read(fsys, workspaceName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &tables{manifest: manifest, workspace: workspace, hasWorkspace: err == nil, edits: edits}, nil
}

// rival returns a refusal if the user's own member of a table selects the
// release, under any of these names. Ours would be the closer, and hide it.
func (t *tables) rival(p *driver.NativePatch, known []string, of ...table) *ecosystems.Problem {
	for _, s := range t.about(p, known, of...) {
		name, spec := lockkit.Split(s.key)
		if slices.Contains(known, name) && !lockkit.Excludes(spec, p.Package) && !names(s.value, p) {
			return ownPatch(p, s.table.file())
		}
	}
	return nil
}

// compare says how a patch's settings differ from the wanted ones.
func (t *tables) compare(p *driver.NativePatch, wanted []setting) *ecosystems.Problem {
	have := t.ours(p)
	for _, s := range wanted {
		if !slices.Contains(have, s) {
			return diag.New(codes.NotPinned, "%s does not apply the patch for %s to %q",
				s.table.file(), p.Package, s.key)
		}
	}
	for _, s := range have {
		if !slices.Contains(wanted, s) {
			return diag.New(codes.NotPinned, "%s has the patch for %s under %q, where it is not used",
				s.table.file(), p.Package, s.key)
		}
	}
	return nil
}

// putAll is put for many settings, at the cost of a few.
func (t *tables) putAll(settings []setting) (err error) {
	for _, table := range everyTable() {
		here := index.Filter(settings, func(s setting) bool { return s.table == table })
		if len(here) == 0 {
			continue
		}
		// The first makes the table, which leaves the rest only to be added.
		if err := t.put(here[0]); err != nil {
			return err
		}
		values := map[string]string{}
		var keys []string
		for _, s := range here[1:] {
			if _, twice := values[s.key]; !twice {
				keys = append(keys, s.key)
			}
			values[s.key] = s.value
		}
		if table != workspaceTable {
			t.addToManifest(table, keys, values)
			continue
		}
		t.workspace, err = pnpm.WithMorePatches(t.workspace, keys, values)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tables) addToManifest(table table, keys []string, values map[string]string) {
	had := maps.Collect(jsonedit.Members(jsonedit.Get(t.manifest, table.path()...).Raw))
	var members []jsonedit.Member
	for _, key := range keys {
		if old := had[key]; old.Exists() && old.Str != values[key] {
			t.record(manifestName, kindTakenOver, key, old.Raw, values[key])
		}
		members = append(members, jsonedit.Member{Key: key, Value: jsonedit.Quote(values[key])})
	}
	t.manifest = jsonedit.SetAll(t.manifest, members, table.path()...)
}

func (t *tables) put(s setting) (err error) {
	if s.table == workspaceTable {
		if !t.hasWorkspace {
			t.hasWorkspace = true
			t.workspace = t.scaffold
			t.record(workspaceName, kindCreated, "", t.scaffold, "")
		}
		var empty string
		t.workspace, empty, err = pnpm.WithPatch(t.workspace, s.key, s.value)
		if empty != "" {
			t.record(workspaceName, kindEmpty, string(s.table), empty, "")
		}
		return err
	}
	path := s.table.path()
	for i := range path {
		switch value := jsonedit.Get(t.manifest, path[:i+1]...); {
		case t.manifest == "" || value.Exists() && !value.IsObject():
			return diag.New(codes.NativeUnsupported, "%s has no object to hold %q", manifestName, s.table).
				Fix("mend it")
		case value.Exists() && len(value.Map()) == 0:
			t.record(manifestName, kindEmpty, strings.Join(path[:i+1], "."), value.Raw, "")
		}
	}
	if old := jsonedit.Get(t.manifest, s.table.path(s.key)...); old.Exists() && old.Str != s.value {
		t.record(manifestName, kindTakenOver, s.key, old.Raw, s.value)
	}
	t.manifest = jsonedit.Set(t.manifest, jsonedit.Quote(s.value), s.table.path(s.key)...)
	return nil
}

// takeBack removes the patches' settings, and their edits from the ledger.
func (t *tables) takeBack(patches ...*driver.NativePatch) error {
	var settings []setting
	for _, p := range patches {
		settings = append(settings, t.ours(p)...)
	}
	for _, table := range everyTable() {
		here := index.Filter(settings, func(s setting) bool { return s.table == table })
		if err := t.removeAll(table, here); err != nil {
			return err
		}
	}
	diffs := diffsOf(patches)
	*t.edits = slices.DeleteFunc(*t.edits, func(e ecosystems.Edit) bool { return diffs.namedIn(string(e.New)) })
	return nil
}

// removeAll removes one setting apart from the rest, since it may take the table with it.
func (t *tables) removeAll(table table, settings []setting) (err error) {
	if len(settings) == 0 {
		return nil
	}
	last, rest := settings[0], map[string]bool{}
	for _, s := range settings {
		rest[s.key] = s.key != last.key
	}
	if table == workspaceTable {
		t.workspace, err = pnpm.WithFewerPatches(t.workspace, rest)
		return cmp.Or(err, t.removeFromWorkspace(last))
	}
	t.manifest = jsonedit.Change(t.manifest, func(key string, value gjson.Result) string {
		if !rest[key] {
			return value.Raw
		}
		if old, ok := t.recall(kindTakenOver, key); ok && gjson.Valid(old) {
			return old
		}
		return ""
	}, table.path()...)
	t.removeFromManifest(last)
	return nil
}

func (t *tables) removeFromManifest(s setting) {
	if old, ok := t.recall(kindTakenOver, s.key); ok && gjson.Valid(old) {
		t.manifest = jsonedit.Set(t.manifest, old, s.table.path(s.key)...)
		return
	}
	t.manifest = jsonedit.Delete(t.manifest, s.table.path(s.key)...)
	for path := s.table.path(); len(path) > 0; path = path[:len(path)-1] {
		if len(jsonedit.Get(t.manifest, path...).Map()) > 0 {
			return
		}
		if old, ok := t.forget(kindEmpty, strings.Join(path, ".")); ok && gjson.Valid(old) {
			t.manifest = jsonedit.Set(t.manifest, old, path...)
			return
		}
		t.manifest = jsonedit.Delete(t.manifest, path...)
	}
}

func (t *tables) removeFromWorkspace(s setting) (err error) {
	empty, _ := t.recall(kindEmpty, string(s.table))
	t.workspace, err = pnpm.WithoutPatch(t.workspace, s.key, empty)
	if len(t.members(workspaceTable)) > 0 {
		return err
	}
	t.forget(kindEmpty, string(s.table))
	if first, ok := t.forget(kindCreated, ""); ok && strings.ReplaceAll(t.workspace, "\r", "") == first {
		t.hasWorkspace = false
	}
	return err
}

// record adds an edit. One that belongs to a single patch has its diff in current.
func (t *tables) record(file, kind, key, original, current string) {
	t.forget(kind, key)
	e := ecosystems.Edit{File: file, Kind: kind, Action: "kept", Key: key}
	e.Original = json.RawMessage(jsonedit.Quote(original))
	if current != "" {
		e.New = json.RawMessage(jsonedit.Quote(current))
	}
	*t.edits = append(*t.edits, e)
}

func (t *tables) recall(kind, key string) (original string, found bool) {
	for i := range *t.edits {
		if e := &(*t.edits)[i]; e.Key == key && e.Kind == kind {
			return gjson.ParseBytes(e.Original).Str, true
		}
	}
	return "", false
}

// forget is recall that also drops the edit.
func (t *tables) forget(kind, key string) (original string, found bool) {
	original, found = t.recall(kind, key)
	if !found {
		return "", false
	}
	*t.edits = slices.DeleteFunc(*t.edits, func(e ecosystems.Edit) bool { return e.Kind == kind && e.Key == key })
	return original, found
}

func (t *tables) save(d *ecosystems.Draft, phase txn.Phase) error {
	if t.manifest != "" {
		if err := d.WriteFile(manifestName, []byte(t.manifest), txn.InPhase(phase)); err != nil {
			return err
		}
	}
	if t.hasWorkspace {
		return d.WriteFile(workspaceName, []byte(t.workspace), txn.InPhase(phase))
	}
	if err := d.Remove(workspaceName, txn.InPhase(phase)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
