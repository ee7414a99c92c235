package berry

import (
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const ruleKind = "yarn_berry_resolution"

// vendoring is the work of one call of Pin. It reads nothing until it is needed.
type vendoring struct {
	d *ecosystems.Draft
	*lock
	manifest *manifest
	before   manifest
	requests map[string][]dependency
	answers  answers
	catalogs lockkit.Catalogs
	// hadEmptyTable is set if "resolutions" was there, and empty, before any vendoring.
	hadEmptyTable bool
}

func (v *vendoring) prepare() error {
	if v.manifest != nil {
		return nil
	}
	if v.root == "" {
		return diag.New(codes.VendorLockEntryUnsupported, "%s does not list the project itself", yarnlock.Name).Fix("run yarn install")
	}
	m, err := readManifest(v.d)
	if err != nil {
		return diag.New(codes.VendorYarnBerryManifestUnreadable, "%w", err)
	}
	v.manifest = m
	v.before.setText(m.text)
	v.requests = dependencies(v.Blocks)
	v.answers = v.lock.answers()
	v.catalogs = readCatalogs(v.d)
	v.hadEmptyTable = jsonedit.Get(m.text, table).IsObject() && len(m.values) == 0
	for _, wiring := range v.d.Ledger.Vendored {
		v.hadEmptyTable = v.hadEmptyTable || notesOf(wiring).HadEmptyTable
	}
	return nil
}

// vendor returns what takes the place of block i: a block for each name that
// the package is asked for by, since Yarn packs a file under that name.
func (v *vendoring) vendor(i int, pin *ecosystems.Pin) (blocks []yarnlock.Block, err error) {
	if err := v.prepare(); err != nil {
		return nil, err
	}
	byName := map[string][]string{}
	for _, pattern := range v.Blocks[i].Patterns() {
		name, _ := lockkit.Split(pattern)
		byName[name] = append(byName[name], pattern)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		was := withPatterns(v.Blocks[i], byName[name])
		if v.entries[i].Origin != ecosystems.Vendored {
			if err := v.addRules(pin, name, byName[name]); err != nil {
				return nil, err
			}
		}
		is, err := v.block(was, pin, name)
		if err != nil {
			return nil, err
		}
		if is != was {
			v.Record(v.d, pin, kinds, i, was, is)
			warnOfDependencies(is, pin)
		}
		blocks = append(blocks, is)
	}
	return blocks, nil
}

// addRules sends the patterns of one name to the artifact. It takes over the
// user's rules that lead to this release, and refuses any other that is in the way.
func (v *vendoring) addRules(pin *ecosystems.Pin, name string, patterns []string) error {
	v.remember(pin, name, patterns)
	covered := false
	for _, r := range v.manifest.rules[name] {
		target, locked := v.answers[name][name+"@"+withProtocol(r.value)]
		exact := name == pin.Package.Name && withProtocol(r.value) == "npm:"+pin.Package.Version
		switch {
		case r.vendors(pin.Package), exact, locked && takes(pin, target):
			v.setRule(pin, r.key)
			covered = covered || r.key == name
		case slices.Contains(patterns, r.key), r.artifact() == "" && !locked && v.inForce(r, pin):
			return diag.New(codes.VendorOverrideConflict, "%s already resolves %s to %q", manifestName, r.key, r.value).
				Fix("run yarn install, or take that member out of %q, or use --mode hosted", table)
		}
	}
	if covered {
		return nil
	}
	keys, err := v.ruleKeys(pin, name, patterns)
	for _, key := range keys {
		v.setRule(pin, key)
	}
	return err
}

// inForce reports whether a rule that the lock does not answer may yet replace
// the pin's release. One for a range that nothing asks for is idle.
func (v *vendoring) inForce(r rule, pin *ecosystems.Pin) bool {
	return r.spec == "" || takes(pin, v.answers[r.name][r.name+"@"+withProtocol(r.spec)])
}

func takes(pin *ecosystems.Pin, e ecosystems.Entry) bool {
	return lockkit.Same(e.Package, pin.Package) && lockkit.Pinnable(e)
}

// ruleKeys returns a key for each range that now comes to the pin's release, so
// that any other range is resolved afresh. Where a key cannot spell one, the
// bare name has to do, and Examine watches what it holds back.
func (v *vendoring) ruleKeys(pin *ecosystems.Pin, name string, patterns []string) ([]string, error) {
	keys := slices.Clone(patterns)
	spelled := !slices.ContainsFunc(patterns, func(p string) bool { return strings.Contains(p[len(name):], "/") })
	for _, r := range v.requests[name] {
		if !strings.HasPrefix(r.spec, "catalog:") {
			continue
		}
		// Rules come before catalogs, so they see the catalog's name and not its range.
		spec := v.catalogs.Resolve(name, r.spec)
		spelled = spelled && spec != r.spec
		if key := name + "@" + r.spec; slices.Contains(patterns, name+"@"+withProtocol(spec)) {
			keys = append(keys, key)
		}
	}
	if spelled {
		return keys, nil
	}
	for _, e := range v.answers[name] {
		if !takes(pin, e) {
			return nil, diag.New(codes.VendorLockEntryUnsupported,
				"%s locks %s more than once, and %q cannot single out a scoped alias or an unknown catalog",
				yarnlock.Name, name, table).Fix("use --mode hosted")
		}
	}
	return []string{name}, nil
}

func (v *vendoring) setRule(pin *ecosystems.Pin, key string) {
	value, old := "file:./"+pin.Location, v.manifest.values[key]
	if old.Str == value {
		return
	}
	e := ecosystems.Edit{File: manifestName, Kind: ruleKind, Action: "added", Key: key, New: json.RawMessage(jsonedit.Quote(value))}
	if old.Exists() && newRule(key, old.Str).artifact() == "" {
		e.Action, e.Original = "rewritten", json.RawMessage(old.Raw)
	}
	edits := v.d.Ledger.Edits(pin)
	*edits = append(*edits, e)
	v.manifest.set(key, value)
}

// remember notes what the way back cannot tell from the files.
func (v *vendoring) remember(pin *ecosystems.Pin, name string, patterns []string) {
	n := notesOf(v.d.Ledger.Vendored[pin.Package])
	listed := v.before.listed(name, v.requests[name], v.catalogs)
	for _, pattern := range patterns {
		if !slices.Contains(listed, pattern) {
			n.Unlisted = append(n.Unlisted, pattern)
		}
	}
	n.HadEmptyTable = v.hadEmptyTable
	n.store(v.d.Ledger, pin)
}

// block returns b as Yarn would lock the artifact under name.
func (v *vendoring) block(b yarnlock.Block, pin *ecosystems.Pin, name string) (yarnlock.Block, error) {
	if hasChecksum(b) {
		sum, err := Checksum(pin.Artifact.Archive, name)
		if err != nil {
			return "", diag.New(codes.VendorLockEntryUnsupported, "cannot tell Yarn's checksum for %s: %w", pin.Package, err).Fix("use --mode hosted or --mode agent")
		}
		b = v.withChecksum(b, sum)
	}
	file, locator, digest := "./"+pin.Location, "locator="+encode(v.root), sha512.Sum512(pin.Artifact.Archive)
	b = withField(b, "resolution", fmt.Sprintf("%s@file:%s#%s::hash=%x&%s", name, file, file, digest[:3], locator))
	b = withPatterns(b, []string{name + "@file:" + file + "::" + locator})
	// Yarn takes a file's version as its package.json spells it.
	stated := jsonedit.Get(string(pin.Artifact.Files[manifestName].Data), "version").Str
	if stated != b.Get("version") && lockkit.Same(lockkit.Package(pin.Package.Name, stated), pin.Package) {
		b = withField(b, "version", stated)
	}
	return withBinaries(b, pin), nil
}

// withBinaries respells the paths in "bin". Yarn reads a file's package.json
// on every install, and a registry tidies them in its own copy.
func withBinaries(b yarnlock.Block, pin *ecosystems.Pin) yarnlock.Block {
	bin := jsonedit.Get(string(pin.Artifact.Files[manifestName].Data), "bin")
	want := map[string]string{}
	for name, file := range bin.ForEach {
		if !bin.IsObject() {
			name.Str = pin.Package.Name
		}
		if strings.TrimSpace(file.Str) != "" {
			want[path.Base(name.Str)] = strings.ReplaceAll(file.Str, `\`, "/")
		}
	}
	if maps.Equal(want, b.Table("bin")) {
		return b
	}
	var rows []string
	for _, name := range slices.Sorted(maps.Keys(want)) {
		rows = append(rows, quote(name)+": "+quote(want[name]))
	}
	return b.WithTable("bin", rows)
}

// warnOfDependencies says when Yarn will want to lock other packages: the patch
// may change them, and only a registry's native addon is given node-gyp.
func warnOfDependencies(b yarnlock.Block, pin *ecosystems.Pin) {
	want := map[string]string{}
	for _, field := range []string{"dependencies", "optionalDependencies"} {
		for name, spec := range jsonedit.Get(string(pin.Artifact.Files[manifestName].Data), field).Map() {
			want[name] = spec.Str
		}
	}
	if !maps.EqualFunc(want, b.Table("dependencies"), func(a, b string) bool { return withProtocol(a) == withProtocol(b) }) {
		pin.Warn(diag.New(codes.VendorDepManifestStale, "the vendored %s has other dependencies than %s lists, so an immutable install will fail", pin.Package, yarnlock.Name).
			Fix("run yarn install once and commit the lock"))
	}
}
