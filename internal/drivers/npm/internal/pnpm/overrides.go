package pnpm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// An override makes pnpm take a pin's artifact for what a selector matches.
type override struct {
	selector string
	pin      *ecosystems.Pin
}

func (o override) value() string { return "file:" + o.pin.Location }

// artifactIn returns the vendored archive that an override's value names, or "".
func artifactIn(value string) string { return lockkit.Artifact(".", value) }

func overridesOf(doc *document) map[string]string {
	table := map[string]string{}
	section := doc.root.get("overrides")
	for n := range section.children() {
		table[n.key] = n.str()
	}
	if isInline(section) {
		_ = yaml.Unmarshal([]byte(section.value), &table) // pnpm cannot read a broken one either
	}
	return table
}

func (s *settings) manifestTable(path ...string) map[string]string {
	table := map[string]string{}
	for selector, value := range jsonedit.Members(jsonedit.Get(s.manifest, path...).Raw) {
		table[selector] = value.Str
	}
	return table
}

// manifestOverrides includes Yarn's resolutions, as pnpm does.
func (s *settings) manifestOverrides() map[string]string {
	table := s.manifestTable("resolutions")
	maps.Copy(table, s.manifestTable("pnpm", "overrides"))
	return table
}

// markStale flags each renamed entry that no override leads to any more, or that
// a package.json names itself.
func (l *lock) markStale(fsys ecosystems.FS) error {
	if !slices.ContainsFunc(l.packages, l.needsOverride) {
		return nil
	}
	s, err := loadSettings(fsys)
	if err != nil {
		return err
	}
	configured, locked := map[string]bool{}, overridesOf(l.document)
	for _, table := range []map[string]string{s.manifestOverrides(), overridesOf(s.workspace)} {
		for selector, value := range table {
			configured[artifactIn(value)] = configured[artifactIn(value)] || locked[selector] == value
		}
	}
	outdated, major := map[string]string{}, s.major()
	for key, value := range locked {
		if major >= rewrittenPNPM && strings.Contains(key, "@catalog:") {
			outdated[artifactIn(value)] = key
		}
	}
	respelled := map[string]string{}
	for _, r := range l.readProjects(fsys, s).respellings() {
		respelled[r.artifact] = path.Join(r.dir, manifestName)
	}
	for i, p := range l.packages {
		switch {
		case !l.needsOverride(p):
		case respelled[p.Location] != "":
			l.packages[i].Stale = respelled[p.Location] + " has the vendored archive in place of your range"
		case outdated[p.Location] != "":
			l.packages[i].Stale = "the project's pnpm can no longer read the override " + outdated[p.Location]
		case !configured[p.Location]:
			l.packages[i].Stale = "the overrides of " + manifestName + " and " + workspaceName +
				" do not agree with the lock, so `pnpm install` drops the patch"
		}
	}
	return nil
}

func (l *lock) needsOverride(p pkg) bool {
	return p.Origin == ecosystems.Vendored && (p.renamed || !l.legacy)
}

// addOverrides puts overrides in the lock and in the files that pnpm reads.
func (l *lock) addOverrides(ledger *ecosystems.Ledger, s *settings, overrides []override) error {
	// In pnpm 10, overrides in package.json hide all of the workspace file's.
	if s.manifest != "" && (len(s.manifestOverrides()) > 0 || len(overridesOf(s.workspace)) == 0 || len(overridesOf(l.document)) == 0) {
		s.addToManifest(ledger, overrides)
	}
	if table := addToTable(ledger, l.document, kindLockOverride, overrides); table != "" {
		l.insert(l.beforeOverrides(), "\n"+table)
	}
	if err := s.needWorkspace(); err != nil {
		return err
	}
	if err := s.unfold(); err != nil {
		return err
	}
	if table := addToTable(ledger, s.workspace, kindWorkspaceOverride, overrides); table != "" {
		s.workspace.appendLines(table)
		s.created.WorkspaceOverrides = s.created.WorkspaceOverrides || !s.created.WorkspaceFile
	}
	return s.workspace.settle()
}

// beforeOverrides returns the section that pnpm writes ahead of the overrides.
func (l *lock) beforeOverrides() *node {
	n := l.root.first
	for n.next != nil && (n.next.key == "settings" || n.next.key == "catalogs") {
		n = n.next
	}
	return n
}

func (s *settings) addToManifest(ledger *ecosystems.Ledger, overrides []override) {
	s.created.PnpmTable = s.created.PnpmTable || !jsonedit.Get(s.manifest, "pnpm").Exists()
	s.created.OverridesTable = s.created.OverridesTable || !jsonedit.Get(s.manifest, "pnpm", "overrides").Exists()
	table := s.manifestTable("pnpm", "overrides")
	var members []jsonedit.Member
	for _, o := range overrides {
		if o.record(ledger, manifestName, kindManifestOverride, table) {
			members = append(members, jsonedit.Member{Key: o.selector, Value: jsonedit.Quote(o.value())})
		}
	}
	s.manifest = jsonedit.SetAll(s.manifest, members, "pnpm", "overrides")
}

// addToTable returns the text of a whole table if doc has none to add to.
func addToTable(ledger *ecosystems.Ledger, doc *document, kind string, overrides []override) string {
	section, table := doc.root.get("overrides"), overridesOf(doc)
	indent := "  "
	if section != nil && section.first != nil {
		indent = strings.Repeat(" ", section.first.indent)
	}
	existing := byKey(section)
	var added strings.Builder
	for _, o := range overrides {
		if !o.record(ledger, doc.name, kind, table) {
			continue
		}
		if n := existing[o.selector]; n != nil {
			doc.setValue(n, o.value())
		} else {
			added.WriteString("\n" + indent + quote(o.selector, "") + ": " + quote(o.value(), ""))
		}
	}
	lines := added.String()
	if section == nil {
		return "overrides:" + lines
	}
	if lines != "" {
		doc.replace(section.end, section.end, lines)
	}
	return ""
}

// record notes the change that a table needs, and reports whether it needs one.
func (o override) record(ledger *ecosystems.Ledger, file, kind string, table map[string]string) bool {
	switch old, present := table[o.selector]; {
	case old == o.value():
		return false
	case present && artifactIn(old) == "":
		record(ledger, o.pin, file, kind, o.selector, old, o.value())
	default:
		record(ledger, o.pin, file, kind, o.selector, nil, o.value())
	}
	return true
}

// removeOverrides takes the undos' overrides out of the settings.
func (s *settings) removeOverrides(undos undos) error {
	found := false
	s.manifest = jsonedit.Change(s.manifest, func(selector string, value gjson.Result) string {
		u := undos.byArtifact(value.Str)
		if u == nil {
			return value.Raw
		}
		found = true
		s.assumeCreated(u)
		if original := u.override(kindManifestOverride, selector); original != "" {
			return jsonedit.Quote(original)
		}
		return ""
	}, "pnpm", "overrides")
	if found && s.created.OverridesTable && len(s.manifestTable("pnpm", "overrides")) == 0 {
		s.manifest, s.created.OverridesTable = jsonedit.Delete(s.manifest, "pnpm", "overrides"), false
	}
	if found && s.created.PnpmTable && len(s.manifestTable("pnpm")) == 0 {
		s.manifest, s.created.PnpmTable = jsonedit.Delete(s.manifest, "pnpm"), false
	}

	for _, value := range overridesOf(s.workspace) {
		if undos.byArtifact(value) != nil { // a formatter may have put ours on one line
			if err := s.unfold(); err != nil {
				return err
			}
			break
		}
	}
	for _, value := range overridesOf(s.workspace) {
		s.assumeCreated(undos.byArtifact(value))
	}
	if removeFromTable(s.workspace, kindWorkspaceOverride, undos, s.created.WorkspaceFile || s.created.WorkspaceOverrides) {
		s.created.WorkspaceOverrides = false
	}
	if err := s.workspace.settle(); err != nil {
		return err
	}
	s.dropScaffold()
	return s.refold()
}

// assumeCreated lets empty containers go when no ledger says whose they are.
func (s *settings) assumeCreated(u *undo) {
	if u != nil && len(u.edits) == 0 {
		s.created = created{OverridesTable: true, PnpmTable: true, WorkspaceFile: true, WorkspaceOverrides: true}
	}
}

// removeFromTable reports whether the table went too, which it may if it is ours.
func removeFromTable(doc *document, kind string, undos undos, ours bool) bool {
	section, first, kept := doc.root.get("overrides"), len(doc.edits), false
	for n := range section.children() {
		u := undos.byArtifact(n.str())
		switch {
		case u == nil:
			kept = true
		case u.override(kind, n.key) != "":
			kept = true
			doc.setValue(n, u.override(kind, n.key))
		default:
			doc.remove(n)
		}
	}
	if kept || !ours || len(doc.edits) == first {
		return false
	}
	doc.edits = doc.edits[:first]
	doc.remove(section)
	return true
}
