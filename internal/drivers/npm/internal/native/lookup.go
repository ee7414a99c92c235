package native

import (
	"net/url"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/pnpm"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// This file finds a patch's settings without reading all of them for each patch.

// uuidsIn returns what stands where a diff's name has its uuid, for each diff that a text may name.
func uuidsIn(text string) (uuids []string) {
	const uuidLength = 36
	parts := strings.Split(text, diffSuffix)
	for _, part := range parts[:len(parts)-1] {
		uuids = append(uuids, part[max(0, len(part)-uuidLength):])
	}
	return uuids
}

// diffs has patches by their uuid.
type diffs map[string]*driver.NativePatch

func diffsOf(patches []*driver.NativePatch) diffs {
	all := diffs{}
	for _, p := range patches {
		if p.Diff != "" {
			all[p.UUID] = p
		}
	}
	return all
}

// namedIn is names for any of the patches.
func (all diffs) namedIn(text string) bool {
	return slices.ContainsFunc(uuidsIn(text), func(uuid string) bool { return all[uuid] != nil })
}

// parsed is the settings of one text of each file.
type parsed struct {
	manifest, workspace string
	settings            []setting
	// places has the indexes of the settings that mention a package's name or a diff's uuid.
	places map[string][]int
}

func (t *tables) parse() *parsed {
	if t.parsed != nil && t.parsed.manifest == t.manifest && t.parsed.workspace == t.workspace {
		return t.parsed
	}
	t.parsed = &parsed{manifest: t.manifest, workspace: t.workspace, places: map[string][]int{}}
	for _, table := range everyTable() {
		if table == workspaceTable {
			for key, value := range pnpm.Patches(t.workspace) {
				t.parsed.add(setting{table: table, key: key, value: value})
			}
			continue
		}
		for key, value := range jsonedit.Members(jsonedit.Get(t.manifest, table.path()...).Raw) {
			t.parsed.add(setting{table: table, key: key, value: value.Str})
		}
	}
	return t.parsed
}

func (p *parsed) add(s setting) {
	inKey, _ := lockkit.Split(s.key)
	plain, _ := url.PathUnescape(s.value) // then it is no patch of Yarn's
	inValue, _ := lockkit.Split(strings.TrimPrefix(plain, "patch:"))
	for _, word := range append(uuidsIn(s.value), inKey, selected(s.key), inValue) {
		p.places[word] = append(p.places[word], len(p.settings))
	}
	p.settings = append(p.settings, s)
}

func (t *tables) members(of ...table) []setting {
	return index.Filter(t.parse().settings, func(s setting) bool { return slices.Contains(of, s.table) })
}

// about is members, less those that mention neither the patch nor one of these packages.
func (t *tables) about(p *driver.NativePatch, packages []string, of ...table) (found []setting) {
	all := t.parse()
	places := slices.Clone(all.places[p.UUID])
	for _, name := range packages {
		places = append(places, all.places[name]...)
	}
	slices.Sort(places)
	for _, i := range slices.Compact(places) {
		if slices.Contains(of, all.settings[i].table) {
			found = append(found, all.settings[i])
		}
	}
	return found
}

// ours returns the settings that name a patch's diff.
func (t *tables) ours(p *driver.NativePatch) []setting {
	return index.Filter(t.about(p, nil, everyTable()...), func(s setting) bool { return names(s.value, p) })
}
