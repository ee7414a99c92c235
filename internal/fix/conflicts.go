package fix

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// MergeConflicts settles git's conflict markers in our own files, so that the
// project can be observed. It returns the files that it has staged.
func MergeConflicts(p *survey.Project, tx *txn.Tx) (merged []string, err error) {
	for _, d := range p.Drivers {
		if d.MergeConflicts == nil || !p.Selected(d.Type()) {
			continue
		}
		files, err := d.MergeConflicts(tx)
		if err != nil {
			return nil, err
		}
		merged = append(merged, files...)
	}
	p.Merged = slices.Clone(merged)
	labels, err := fs.Glob(tx, patch.VendorRoot+"/*/*/"+ledger.LabelName)
	if err != nil {
		return nil, err
	}
	m := &merger{Project: p, tx: tx}
	for _, name := range append(labels, p.ManifestPath, ledger.VendoredPath, ledger.HostedPath, ledger.NativePath) {
		_, err := splice.Read(tx, name)
		conflicted, ok := errors.AsType[*conflict.Error](err)
		if !ok {
			continue // whoever needs the file reports any other error
		}
		if err := m.mergeFile(name, conflicted.Text); err != nil {
			return nil, err
		}
		merged = append(merged, name)
	}
	return merged, nil
}

// A merger joins two branches' versions of a stored file, patch by patch.
type merger struct {
	*survey.Project
	tx *txn.Tx
}

// versions are one JSON value in the two branches and in their ancestor.
type versions struct{ ours, theirs, base gjson.Result }

func (v versions) get(path ...string) versions {
	get := func(r gjson.Result) gjson.Result { return jsonedit.Get(r.Raw, path...) }
	return versions{ours: get(v.ours), theirs: get(v.theirs), base: get(v.base)}
}

func (m *merger) mergeFile(name, text string) error {
	ours, theirs, ok := conflict.Sides(text)
	if !ok || jsonedit.Unmarshal(name, ours, new(any)) != nil || jsonedit.Unmarshal(name, theirs, new(any)) != nil {
		return diag.New(codes.MergeConflict, "the conflict in %s does not leave two whole versions of it", name).
			Fix("bring it back with `git checkout --merge %s`, and run this again", name)
	}
	// Only the ancestor tells a deleted patch from an added one. Without it, both are kept.
	base, _ := m.Env.Ask("git", "show", ":1:./"+name)
	file := versions{ours: jsonedit.Get(ours), theirs: jsonedit.Get(theirs), base: jsonedit.Get(base)}
	if file.get("version").theirs.Int() > file.get("version").ours.Int() {
		ours = jsonedit.Set(ours, file.get("version").theirs.Raw, "version")
	}
	for _, key := range []string{"patches", "entries", "records"} {
		members, err := m.mergeMembers(name, file.get(key))
		if err == nil && members != nil {
			ours, err = jsonedit.Put(ours, key, members, "")
		}
		if err != nil {
			return err
		}
	}
	for _, path := range [][]string{{"edits"}, {"setup", "exclude"}, {"setup", "manual"}} {
		if list := mergeList(file.get(path...)); list != "" {
			ours = jsonedit.Set(ours, list, path...)
		}
	}
	return m.tx.WriteFile(name, []byte(ours), txn.InPhase(txn.Add))
}

// mergeMembers joins two objects whose keys are purls. It returns nil if neither branch has the object.
func (m *merger) mergeMembers(name string, object versions) (map[string]json.RawMessage, error) {
	if !object.ours.Exists() && !object.theirs.Exists() {
		return nil, nil
	}
	ours, theirs, base := object.ours.Map(), object.theirs.Map(), object.base.Map()
	merged := map[string]json.RawMessage{}
	for _, purl := range slices.Concat(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs))) {
		value, err := m.choose(name, purl, versions{ours: ours[purl], theirs: theirs[purl], base: base[purl]})
		if err != nil {
			return nil, err
		}
		if value.Exists() {
			merged[purl] = json.RawMessage(value.Raw)
		}
	}
	return merged, nil
}

// choose returns one release's record or ledger entry, or nothing if a branch deleted it.
func (m *merger) choose(name, purl string, v versions) (gjson.Result, error) {
	switch {
	case jsonedit.Equal(v.ours, v.base):
		return v.theirs, nil
	case jsonedit.Equal(v.theirs, v.base), !v.theirs.Exists():
		return v.ours, nil
	case !v.ours.Exists():
		return v.theirs, nil
	case v.ours.Get("uuid").Str == v.theirs.Get("uuid").Str:
		return v.ours, nil
	}
	// Each branch gave the release another patch.
	var ours, theirs patch.Record
	err := errors.Join(json.Unmarshal([]byte(v.ours.Raw), &ours), json.Unmarshal([]byte(v.theirs.Raw), &theirs))
	if err != nil {
		return gjson.Result{}, diag.New(codes.MergeConflict, "%s: %w", name, err).Fix("settle that conflict by hand")
	}
	switch {
	case ours.Tier == patch.Local || theirs.Tier == patch.Local:
		return gjson.Result{}, diag.New(codes.MergeConflict,
			"the two branches patch %s differently in %s, and one of the patches is your own", purl, name).
			Fix("keep one in that file, run this again, and add the other's change with `socket-patch create`")
	case m.pins(purl, ours.UUID):
		return v.ours, nil
	case m.pins(purl, theirs.UUID), patch.Compare(theirs, ours) < 0:
		return v.theirs, nil
	}
	return v.ours, nil
}

// pins reports whether a lock pins a patch. A lock that cannot be read, as
// when it has a conflict too, pins nothing.
func (m *merger) pins(purl, uuid string) bool {
	pkg := survey.PackageOf(purl)
	d := m.Drivers.Of(pkg.Type)
	if d == nil {
		return false
	}
	eco, _ := (&survey.Ecosystem{Driver: d, Env: m.Env}).Through(m.tx)
	return slices.ContainsFunc(eco.EntriesOf(pkg), func(e ecosystems.Entry) bool { return e.UUID == uuid })
}

// mergeList returns our items and then theirs, less those that a branch
// deleted. It returns "" if neither branch has the list.
func mergeList(list versions) string {
	if !list.ours.Exists() && !list.theirs.Exists() {
		return ""
	}
	in := func(side gjson.Result) map[string]bool {
		items := map[string]bool{}
		for _, item := range side.Array() {
			items[item.Get("@ugly").Raw] = true
		}
		return items
	}
	ours, theirs, base := in(list.ours), in(list.theirs), in(list.base)
	var kept []string
	for _, item := range list.ours.Array() {
		if text := item.Get("@ugly").Raw; theirs[text] || !base[text] {
			kept = append(kept, text)
		}
	}
	for _, item := range list.theirs.Array() {
		if text := item.Get("@ugly").Raw; !ours[text] && !base[text] {
			kept = append(kept, text)
		}
	}
	return "[" + strings.Join(kept, ",") + "]"
}
