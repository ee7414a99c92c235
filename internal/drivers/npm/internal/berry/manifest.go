package berry

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	manifestName = "package.json"
	table        = "resolutions"
)

// A manifest is the root package.json.
type manifest struct {
	text  string
	rules map[string][]rule // by name, in order: the first that matches counts
	// changed has the keys that set has given a value which text does not show yet.
	changed []string
	// values has the value of each key.
	values map[string]gjson.Result
}

// A rule is a member of "resolutions", keyed [PARENT[@VERSION]/]NAME[@RANGE].
type rule struct {
	key, value         string
	parent, name, spec string
}

func readManifest(fsys fs.FS) (*manifest, error) {
	text, err := jsonedit.Read(fsys, manifestName)
	m := &manifest{}
	m.setText(text)
	return m, err
}

func (m *manifest) setText(text string) {
	m.text = text
	m.rules = map[string][]rule{}
	m.values = map[string]gjson.Result{}
	for key, value := range jsonedit.Members(jsonedit.Get(text, table).Raw) {
		m.values[key] = value
		if !strings.HasPrefix(key, "*") { // berry passes over classic's globs
			r := newRule(key, value.Str)
			m.rules[r.name] = append(m.rules[r.name], r)
		}
	}
}

func newRule(key, value string) rule {
	parent, target := path.Split(key)
	if scope := path.Base(parent); strings.HasPrefix(scope, "@") {
		parent, target = strings.TrimSuffix(parent, scope+"/"), scope+"/"+target
	}
	r := rule{key: key, value: value, parent: strings.TrimSuffix(parent, "/")}
	r.name, r.spec = lockkit.Split(target)
	return r
}

func (m *manifest) set(key, value string) {
	m.changed = append(m.changed, key)
	m.values[key] = gjson.Parse(jsonedit.Quote(value))
	r := newRule(key, value)
	rules := slices.Clone(m.rules[r.name])
	if i := slices.IndexFunc(rules, func(other rule) bool { return other.key == key }); i >= 0 {
		rules[i] = r
	} else {
		rules = append(rules, r)
	}
	m.rules[r.name] = rules
}

func (m *manifest) save(d *ecosystems.Draft, phase txn.Phase) error {
	var members []jsonedit.Member
	listed := map[string]bool{}
	for _, key := range m.changed {
		if !listed[key] {
			listed[key] = true
			members = append(members, jsonedit.Member{Key: key, Value: m.values[key].Raw})
		}
	}
	return d.WriteFile(manifestName, []byte(jsonedit.SetAll(m.text, members, table)), txn.InPhase(phase))
}

// artifact returns the vendored file that the rule leads to, or "".
func (r rule) artifact() string { return lockkit.Artifact(".", r.value) }

// vendors reports whether the rule leads to any revision of a patch for pkg.
func (r rule) vendors(pkg ecosystems.Package) bool {
	return strings.Contains(r.value, pkg.Name) && lockkit.Holds(r.artifact(), pkg)
}

func (m *manifest) leadsTo(name, artifact string) bool {
	for _, r := range m.rules[name] {
		if r.artifact() == artifact {
			return true
		}
	}
	return false
}

// pattern returns what Yarn looks up in the lock when the package with the
// resolution parent depends on name and spec.
func (m *manifest) pattern(parent, name, spec string) string {
	if rules := m.matching(parent, name, spec); len(rules) > 0 {
		spec = rules[0].value
	}
	return name + "@" + withProtocol(spec)
}

// matching returns the rules for a dependency. Yarn follows the first.
func (m *manifest) matching(parent, name, spec string) (rules []rule) {
	for _, r := range m.rules[name] {
		if (r.spec == "" || withProtocol(r.spec) == withProtocol(spec)) && r.appliesUnder(parent) {
			rules = append(rules, r)
		}
	}
	return rules
}

func (r rule) appliesUnder(parent string) bool {
	wantName, wantReference := lockkit.Split(r.parent)
	name, reference := lockkit.Split(parent)
	reference, _, _ = strings.Cut(reference, "::")
	return r.parent == "" || wantName == name && (wantReference == "" || withProtocol(wantReference) == reference)
}

func withProtocol(spec string) string {
	if strings.Contains(spec, ":") {
		return spec
	}
	return "npm:" + spec
}

// A dependency is one block's request for a name.
type dependency struct{ parent, spec string }

// dependencies lists by name what the blocks ask for. A lock does not show what
// packageExtensions add, nor which range a catalog stands for.
func dependencies(blocks []yarnlock.Block) map[string][]dependency {
	byName := map[string][]dependency{}
	for _, b := range blocks {
		parent := b.Get("resolution")
		for name, spec := range b.Table("dependencies") {
			byName[name] = append(byName[name], dependency{parent, spec})
		}
	}
	return byName
}

// listed returns the patterns that the visible requests for a name come to.
func (m *manifest) listed(name string, requests []dependency, catalogs lockkit.Catalogs) []string {
	var patterns []string
	for _, r := range requests {
		patterns = append(patterns, m.pattern(r.parent, name, catalogs.Resolve(name, r.spec)))
	}
	return patterns
}
