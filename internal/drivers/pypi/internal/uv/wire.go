package uv

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
	"github.com/socketpatch/socket-patch/txn"
)

// The ledger's names for the edits beside a package's own section.
const (
	kindSource      = "uv_sources_entry"
	kindOverride    = "uv_override"
	kindRequirement = "uv_lock_requires_dist"
	kindManifest    = "uv_lock_manifest_overrides"
)

// A memo is the "uv" member of a ledger entry.
type memo struct {
	DepClass            string `json:"depClass"`
	OriginalSpecifier   string `json:"originalSpecifier,omitempty"`
	CreatedSourcesTable bool   `json:"createdSourcesTable,omitempty"`
	LockRevision        int    `json:"lockRevision,omitempty"`
	// Keep names what was in pyproject.toml, and empty, before any vendoring.
	Keep []string `json:"keep,omitempty"`
}

func recall(w *ecosystems.Wiring) (m memo) {
	if w != nil {
		_ = json.Unmarshal(w.Extra[tool], &m) // a missing memo is an empty one
	}
	return m
}

// containers are what vendoring may add to pyproject.toml, inner ones first.
func containers() [][]string { return [][]string{sources(), overrides(), {"tool", "uv"}} }

// Choose refuses what one source for the whole workspace cannot express.
func (l *lock) Choose(pin *ecosystems.Pin, sites []pinning.Site) ([]pinning.Site, *ecosystems.Problem) {
	name := pin.Package.Name
	switch source := l.source(name); {
	case pin.Mode == ecosystems.Hosted || len(sites) == 0:
	case l.project == nil:
		return nil, diag.New(codes.PyPIUVLockRootMissing, "%s has no %s beside it", lockfile, pinning.Pyproject).Fix("run this in the workspace's root")
	case len(l.Named(name)) > 1:
		return nil, diag.New(codes.PyPIUVLockForkedPackage, "%s has several entries for %s, and one wheel would replace them all", lockfile, name).
			Fix("use --mode hosted or --mode agent")
	case source != nil && !isVendored(source):
		return nil, ownSource(name)
	}
	return sites, nil
}

func ownSource(name string) *ecosystems.Problem {
	return diag.New(codes.PyPIUVSourceAlreadyExists, "[tool.uv.sources] already says where %s comes from", name).
		Fix("remove that entry, or use --mode hosted or --mode agent")
}

// A wiring is one pass over pyproject.toml and the parts of the lock that
// repeat it: the head with [manifest], and each source tree's section.
type wiring struct {
	*lock
	d      *ecosystems.Draft
	before string // pyproject.toml
	parts  []part
}

type part struct {
	*tomledit.Doc
	start, end int
}

func (l *lock) open(d *ecosystems.Draft) *wiring {
	w := &wiring{lock: l, d: d, before: l.project.Text}
	add := func(start, end int) {
		w.parts = append(w.parts, part{pinning.Open(lockfile, l.doc.Text[start:end]).Doc, start, end})
	}
	end := len(l.doc.Text)
	if len(l.Sites) > 0 {
		end = l.Sites[0].Start
	}
	add(0, len(strings.TrimRight(l.doc.Text[:end], "\r\n")))
	w.parts[0].EOL = l.doc.EOL
	members := l.doc.Get("manifest", "members").Items()
	for _, s := range l.Sites {
		member := slices.ContainsFunc(members, func(n *tomledit.Node) bool { return n.Str() == s.Package.Name })
		if s.Origin == ecosystems.Local && (member || s.Location == ".") {
			add(s.Start, s.Start+len(s.Text))
		}
	}
	return w
}

// close writes pyproject.toml in a phase of its own. It must name the wheel
// whenever the lock does, or `uv sync` would lock the index's release again.
func (w *wiring) close(phase txn.Phase) error {
	err := w.project.Err
	for _, p := range w.parts {
		err = errors.Join(err, p.Err)
		if p.Text != w.doc.Text[p.start:p.end] {
			w.Files[0].Edits = append(w.Files[0].Edits, splice.Edit{Start: p.start, End: p.end, Text: p.Text})
		}
	}
	if err != nil || w.project.Text == w.before {
		return err
	}
	return w.d.WriteFile(pinning.Pyproject, []byte(w.project.Text), append(pinning.Secrecy(w.before), txn.InPhase(phase))...)
}

// requirements returns the tables below n that require a package. uv applies
// its source to all of them.
func requirements(n *tomledit.Node, name string) (found []*tomledit.Node) {
	if n.Str("name") == name && n.Raw() != "" {
		return []*tomledit.Node{n}
	}
	for _, item := range n.Items() {
		found = append(found, requirements(item, name)...)
	}
	return found
}

func (p part) requirements(name string) (found []*tomledit.Node) {
	for _, list := range []string{"constraints", "overrides", "requirements", "dependency-groups"} {
		found = append(found, requirements(p.Get("manifest", list), name)...)
	}
	return append(found, requirements(p.Get(pinning.At("metadata")...), name)...)
}

func (w *wiring) record(pin *ecosystems.Pin, file, kind, original, changed string) {
	edit := pinning.TextEdit(kind, pin.Package.Name, original, changed)
	edit.File = file
	edits := w.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

func (l *lock) Wire(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	w := l.open(d)
	keep := w.empties()
	var indirect []*ecosystems.Pin
	for _, pin := range pins {
		m := memo{DepClass: "direct", Keep: keep}
		m.LockRevision, _ = strconv.Atoi(l.doc.Str("revision"))
		direct := w.repoint(pin, &m)
		if !direct {
			m.DepClass, indirect = "override", append(indirect, pin)
		}
		if w.setSource(pin) || !direct || recall(d.Ledger.Vendored[pin.Package]).DepClass == "" {
			users := func(n *tomledit.Node) bool { return !isVendored(n) }
			m.CreatedSourcesTable = !slices.Contains(keep, "sources") && !slices.ContainsFunc(l.project.Get(sources()...).Items(), users)
			pinning.Describe(d, pin, tool, m)
		}
	}
	w.override(indirect)
	return w.close(ecosystems.Before)
}

// empties returns the containers that must outlast the last vendored package.
func (w *wiring) empties() (keep []string) {
	for _, other := range w.d.Ledger.Vendored {
		keep = append(keep, recall(other).Keep...)
	}
	for _, path := range containers() {
		trial := *w.project
		if trial.Prune(path...); trial.Text != w.before {
			keep = append(keep, path[len(path)-1])
		}
	}
	slices.Sort(keep)
	return slices.Compact(keep)
}

// repoint gives the workspace's requirements the wheel's path. It reports
// whether one of them, and not just a constraint, brings the package in.
func (w *wiring) repoint(pin *ecosystems.Pin, m *memo) (direct bool) {
	for _, p := range w.parts {
		for _, n := range p.requirements(pin.Package.Name) {
			direct = direct || n.Path()[1] != "constraints"
			if cmp.Or(n.Get("index"), n.Get("url"), n.Get("git")) != nil {
				pin.Err = ownSource(pin.Package.Name) // a member's own
			}
			if n.Str("path") == pin.Location {
				continue
			}
			m.OriginalSpecifier = cmp.Or(m.OriginalSpecifier, n.Str("specifier"))
			p.Set(tomledit.Quote(pin.Location), n.Path("path")...)
			p.Delete(n.Path("specifier")...)
			w.record(pin, lockfile, kindRequirement, n.Raw(), p.Get(n.Path()...).Raw())
		}
	}
	return direct
}

func (w *wiring) setSource(pin *ecosystems.Pin) (changed bool) {
	key := pin.Package.Name
	if n := w.source(key); n.Str("path") == pin.Location {
		return false
	} else if n != nil {
		key = n.Key
	}
	value := "{ path = " + tomledit.Quote(pin.Location) + " }"
	w.project.Set(value, sources(key)...)
	w.record(pin, pinning.Pyproject, kindSource, "", tomledit.Key(key)+" = "+value)
	return true
}
