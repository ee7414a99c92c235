package berry

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
)

// Examine finds the pins that hold a version back, or that nothing uses.
func Examine(q *lockkit.Inquiry) error {
	m := &manifest{}
	m.setText(q.Manifest)
	q.Leftover(manifestName, func(claim *driver.Claim) bool {
		rules := slices.Concat(slices.Collect(maps.Values(m.rules))...) // an alias has its own name
		return slices.ContainsFunc(rules, func(r rule) bool { return r.vendors(claim.Package) })
	})
	if len(q.PinnedIn(yarnlock.Name)) == 0 {
		return nil
	}
	l, err := load(q.Disk)
	if l == nil {
		return err
	}
	x := examiner{Inquiry: q, manifest: m, answers: l.answers(), catalogs: readCatalogs(q.Disk)}
	for _, b := range l.Blocks {
		x.examine(b)
	}
	return nil
}

type examiner struct {
	*lockkit.Inquiry
	manifest *manifest
	answers  answers
	catalogs lockkit.Catalogs
}

// examine checks what one block asks for. For a workspace it goes by the
// manifest, which may be newer than the lock.
func (x examiner) examine(b yarnlock.Block) {
	parent, locked := b.Get("resolution"), b.Table("dependencies")
	dependent, wanted := parent, locked
	if _, dir, ok := strings.Cut(parent, "@workspace:"); ok {
		if text := lockkit.ManifestIn(x.Disk, dir); text != "" {
			dependent = path.Join(dir, manifestName)
			wanted = lockkit.Dependencies(text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		spec := wanted[name]
		e, found := x.answer(parent, name, spec)
		switch rules := x.manifest.matching(parent, name, spec); {
		case len(rules) > 0:
			x.examineRules(e, rules, dependent, x.catalogs.Resolve(name, spec))
		case !found && locked[name] != "":
			former, _ := x.answer(parent, name, locked[name])
			x.Asked(former, dependent, x.catalogs.Resolve(name, spec))
		}
	}
}

func (x examiner) answer(parent, name, spec string) (ecosystems.Entry, bool) {
	if e, found := x.answers[name][x.manifest.pattern(parent, name, spec)]; found {
		return e, true
	}
	e, found := x.answers[name][name+"@"+withProtocol(x.catalogs.Resolve(name, spec))]
	return e, found
}

// examineRules looks at a dependency that "resolutions" decide. If ours comes
// first, it must give what the dependency would get without it.
func (x examiner) examineRules(e ecosystems.Entry, rules []rule, dependent, spec string) {
	claim := x.RestingOn(e)
	if claim == nil {
		return
	}
	for _, r := range rules {
		switch {
		case r.artifact() == "":
			x.Asked(e, `"`+table+`" in `+manifestName, r.value)
			return
		case lockkit.TookOver(claim, ruleKind, r.key):
			return
		}
	}
	x.Asked(e, dependent, spec)
}
