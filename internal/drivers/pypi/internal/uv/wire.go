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
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
	"github.com/socketpatch/socket-patch/txn"
)

// The ledger's names for the edits beside a package's own section.
const (
	kindSource      = "uv_sources_entry"
	kindListed      = "uv_override" // a constraint too, so that the reference client can revert it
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
func containers() [][]string {
	return [][]string{sources(), overrides(), constraints(), findLinks(), {"tool", "uv"}}
}

// Choose refuses a vendored pin that uv would not keep.
func (l *lock) Choose(_ *ecosystems.Draft, t pinning.Target, sites []pinning.Site) ([]pinning.Site, *diag.Error) {
	name := t.Package.Name
	switch source := l.source(name); {
	case t.Mode == ecosystems.Hosted || len(sites) == 0:
	case l.project == nil:
		return nil, diag.New(codes.PyPIUVLockRootMissing, "%s has no %s beside it", lockfile, locks.Pyproject).
			Fix("run this in the workspace's root")
	case source != nil && !isVendored(source), len(sites) > 1:
		return nil, ownSource(name)
	case l.needsLinks(t) && l.ownSettings:
		return nil, diag.New(codes.PyPIUVLockForkedPackage,
			"%s can be pinned only by find-links in %s, which uv.toml hides", name, locks.Pyproject).
			Fix("move the settings of uv.toml under [tool.uv], or use --mode hosted or --mode agent")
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
	for _, s := range l.Sites {
		if l.isMember(s) {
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
	opts := append(pinning.Secrecy(w.before), txn.InPhase(phase))
	return w.d.WriteFile(locks.Pyproject, []byte(w.project.Text), opts...)
}

// requirements returns the tables below n that require a package. uv applies
// its source to all of them.
func requirements(n *tomledit.Node) (found []*tomledit.Node) {
	if n.Str("name") != "" && n.Raw() != "" {
		return []*tomledit.Node{n}
	}
	for _, item := range n.Items() {
		found = append(found, requirements(item)...)
	}
	return found
}

var requirementsByName = &tomledit.Index{
	List: func(part *tomledit.Doc) (found []*tomledit.Node) {
		for _, list := range manifestLists() {
			found = append(found, requirements(part.Get("manifest", list))...)
		}
		return append(found, requirements(part.Get(pinning.At("metadata")...))...)
	},
	Name: func(n *tomledit.Node) string { return n.Str("name") },
}

func (p part) requirements(name string) []*tomledit.Node { return p.Find(requirementsByName, name) }

// flush makes the edits that were put off, so that no pin costs a parse of its own.
func (w *wiring) flush() {
	w.project.Flush()
	for _, p := range w.parts {
		p.Flush()
	}
}

// edited returns a requirement's text after edit, which finds it under key.
func edited(n *tomledit.Node, edit func(doc *tomledit.Doc, key string)) string {
	const key = "requirement"
	doc := pinning.Open(lockfile, key+" = "+n.Raw()).Doc
	edit(doc, key)
	return doc.Get(key).Raw()
}

func (w *wiring) record(pin *ecosystems.Pin, file, kind, original, changed string) {
	edit := pinning.TextEdit(kind, pin.Package.Name, original, changed)
	edit.File = file
	edits := w.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

func (l *lock) Wire(d *ecosystems.Draft, targets []pinning.Target) error {
	w := l.open(d)
	keep := w.empties()
	users := slices.ContainsFunc(l.project.Get(sources()...).Items(), func(n *tomledit.Node) bool {
		return !isVendored(n)
	})
	var indirect []*ecosystems.Pin
	for _, t := range targets {
		m := memo{DepClass: "direct", Keep: keep}
		m.LockRevision, _ = strconv.Atoi(l.doc.Str("revision"))
		if l.needsLinks(t) {
			w.flush() // so that the tables come in the order of the pins
			w.addLink(t)
			pinning.Describe(d, t.Pin, tool, m)
			continue
		}
		named := w.repoint(t.Pin, &m)
		if !named {
			m.DepClass = "override"
			indirect = append(indirect, t.Pin)
		}
		changed := w.setSource(t.Pin)
		if changed || !named || recall(d.Ledger.Vendored[t.Package]).DepClass == "" {
			m.CreatedSourcesTable = !slices.Contains(keep, "sources") && !users
			pinning.Describe(d, t.Pin, tool, m)
		}
	}
	w.flush()
	w.constrain(indirect)
	return w.close(ecosystems.Before)
}

// empties returns the containers that must outlast the last vendored package.
func (w *wiring) empties() (keep []string) {
	for _, other := range w.d.Ledger.Vendored {
		keep = append(keep, recall(other).Keep...)
	}
	for _, path := range containers() {
		trial := *w.project
		trial.Prune(path...)
		if trial.Text != w.before {
			keep = append(keep, path[len(path)-1])
		}
	}
	slices.Sort(keep)
	return slices.Compact(keep)
}

// repoint gives the workspace's requirements the wheel's path. It reports
// whether there is one, since uv applies a source only to what the project names.
func (w *wiring) repoint(pin *ecosystems.Pin, m *memo) (named bool) {
	for _, p := range w.parts {
		for _, n := range p.requirements(pin.Package.Name) {
			named = true
			if cmp.Or(n.Get("index"), n.Get("url"), n.Get("git")) != nil {
				pin.Err = ownSource(pin.Package.Name) // a member's own
			}
			if n.Str("path") == pin.Location {
				continue
			}
			m.OriginalSpecifier = cmp.Or(m.OriginalSpecifier, n.Str("specifier"))
			pinned := edited(n, func(doc *tomledit.Doc, key string) {
				doc.Set(tomledit.Quote(pin.Location), key, "path")
				doc.Delete(key, "specifier")
			})
			p.SetLater(pinned, n.Path()...)
			w.record(pin, lockfile, kindRequirement, n.Raw(), pinned)
		}
	}
	return named
}

func (w *wiring) setSource(pin *ecosystems.Pin) (changed bool) {
	key := pin.Package.Name
	if n := w.source(key); n.Str("path") == pin.Location {
		return false
	} else if n != nil {
		key = n.Key
	}
	value := "{ path = " + tomledit.Quote(pin.Location) + " }"
	w.project.SetLater(value, sources(key)...)
	w.record(pin, locks.Pyproject, kindSource, "", tomledit.Key(key)+" = "+value)
	return true
}
