package jsr

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	stateDir = ".socket"
	// exclusion keeps `deno fmt` from rewriting the artifacts, and `deno test` from running their tests.
	exclusion = "./" + stateDir + "/"
	// linkEdit is the kind of a pin's one edit. Its Original lists the settings
	// that the project had before any link, which stay when the last one goes.
	linkEdit = "deno_link"
)

func (format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	p, err := load(d)
	if err != nil {
		return err
	}
	had := p.settingsBefore(d.Ledger)
	// A plan takes a link out to put another in, and the lock may have had nothing else of the release.
	before := sync.OnceValues(func() (*project, error) { return load(d.Project.Disk) })
	var accepted []*ecosystems.Pin
	var items []string
	entries := map[string]any{}
	for _, pin := range pins {
		if problem := p.refusal(pin, before); problem != nil {
			pin.Refuse(problem)
			continue
		}
		accepted = append(accepted, pin)
		item := "./" + pin.Location
		if !p.isLinked(canonical(pin.Package)) {
			items = append(items, item)
		}
		entries[scheme+idOf(pin.Package)] = lockedLink{Dependencies: declaredNeeds(pin.Artifact)}
		if edits := d.Ledger.Edits(pin); len(*edits) == 0 {
			*edits = append(*edits, ecosystems.Edit{
				File: p.config.name, Kind: linkEdit, Action: "added", Key: idOf(pin.Package),
				Original: had, New: json.RawMessage(jsonedit.Quote(item)),
			})
		}
	}
	if accepted == nil {
		return nil
	}
	p.config.add(items, p.config.linksKey())
	p.config.excludeState()
	if p.lock.document != nil {
		p.lock.addMembers(entries, lockedLinks...)
	}
	if err := p.editError(); err != nil {
		for _, pin := range accepted {
			pin.Err = err
		}
		return nil
	}
	return p.save(d)
}

func (p *project) editError() error {
	for _, doc := range []*document{p.config.document, p.lock.document} {
		if doc != nil && doc.err != nil {
			return diag.New(codes.VendorLockEntryNotRewritable, "%w", doc.err)
		}
	}
	return nil
}

func (p *project) refusal(pin *ecosystems.Pin, before func() (*project, error)) *ecosystems.Problem {
	pkg := canonical(pin.Package)
	wasLinked := func() bool {
		old, err := before()
		return err == nil && old.isLinked(pkg)
	}
	rewritten := slices.IndexFunc(pin.Changed, isRewritten)
	switch {
	case pin.Mode == ecosystems.Hosted:
		return noHosting(pin.Package)
	case p.lock.tooNew() != nil:
		return p.lock.tooNew()
	case p.isOwn(pkg):
		return diag.New(codes.VendorWorkspaceMember, "%s is your own source", pkg).Fix("fix it there")
	case !p.lock.lists(pkg) && !p.isLinked(pkg) && !wasLinked():
		return diag.New(codes.VendorLockEntryNotFound, "%s does not list %s", defaultLock, pkg).
			Fix("run `deno install`, and then this again")
	case p.config.document == nil:
		return diag.New(codes.VendorLockEntryUnsupported, "there is no deno.json in which to link %s", pkg).
			Fix("create one that holds {}")
	case p.lock.document != nil && !patch.IsLocal(p.lock.name):
		return diag.New(codes.VendorLockEntryUnsupported, "%s lies outside the project", p.lock.name).
			Fix("keep the lock beside %s", p.config.name)
	case rewritten >= 0:
		return diag.New(codes.VendorLockEntryUnsupported, "the patch for %s changes %s, which a link cannot keep",
			pkg, pin.Changed[rewritten]).Fix(`set "vendor": true in %s, and use --mode agent`, p.config.name)
	}
	return nil
}

func (c config) excludeState() {
	if !slices.ContainsFunc(c.names("exclude"), func(name string) bool { return path.Clean(name) == stateDir }) {
		c.add([]string{exclusion}, "exclude")
	}
}

// A setting is an object or a list that a link may have brought with it.
type setting struct {
	doc  *document
	path []string
}

func (s setting) String() string { return strings.Join(s.path, ".") }

// settings has the inner ones first.
func (p *project) settings() []setting {
	return []setting{
		{p.config.document, []string{p.config.linksKey()}},
		{p.config.document, []string{"exclude"}},
		{p.lock.document, lockedLinks},
		{p.lock.document, lockedLinks[:1]},
	}
}

// settingsBefore returns the Original of a new edit. All pins have the same, as any may be the last to go.
func (p *project) settingsBefore(ledger *ecosystems.Ledger) json.RawMessage {
	had := []string{}
	if len(p.links) > 0 {
		for pkg, wiring := range ledger.Vendored {
			if p.isLinked(canonical(pkg)) {
				had = append(had, recordedSettings(wiring)...)
			}
		}
	} else {
		for _, s := range p.settings() {
			if s.doc.get(s.path...).Exists() {
				had = append(had, s.String())
			}
		}
		if slices.Contains(p.config.names("exclude"), exclusion) {
			had = append(had, exclusion)
		}
	}
	slices.Sort(had)
	encoded, _ := json.Marshal(slices.Compact(had)) // strings always encode
	return encoded
}

func recordedSettings(wiring *ecosystems.Wiring) (had []string) {
	for _, e := range wiring.Edits {
		if e.Kind == linkEdit {
			_ = json.Unmarshal(e.Original, &had) // without them, only what is empty goes
		}
	}
	return had
}

func (format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	p, err := load(d)
	if err != nil {
		return err
	}
	var had []string
	leaving, keys := map[ecosystems.Package]bool{}, map[string]bool{}
	for _, pin := range pins {
		if pin.Mode != ecosystems.Vendored {
			continue
		}
		if wiring := d.Ledger.Vendored[pin.Package]; wiring != nil {
			had = append(had, recordedSettings(wiring)...)
			wiring.Edits = nil
		}
		pkg := canonical(pin.Package)
		leaving[pkg] = true
		keys[scheme+idOf(pkg)] = !p.isOwn(pkg)
		if p.lock.listsLink(pkg) && !p.isOwn(pkg) && !p.lock.lists(pkg) {
			pin.Warn(diag.New(ecosystems.OriginalUnknown, "Deno dropped %s from %s while it was linked",
				pkg, p.lock.name).Fix("%s; that locks a version anew if one is needed", installAll))
		}
	}
	p.lock.remove(keys, lockedLinks...)
	if len(p.links) > 0 {
		p.unlink(leaving, setOf(had...))
	}
	return p.save(d)
}

// unlink takes links out of the config, and with the last one the settings that came with the first.
func (p *project) unlink(leaving map[ecosystems.Package]bool, had map[string]bool) {
	items := map[string]bool{}
	for _, l := range p.links {
		items[l.text] = leaving[l.pkg]
	}
	p.config.remove(items, p.config.linksKey())
	if left, _ := p.config.links(); len(left) == 0 && !had[exclusion] {
		p.config.remove(setOf(exclusion), "exclude")
	}
	for _, s := range p.settings() {
		if !had[s.String()] {
			s.doc.prune(s.path...)
		}
	}
}

// save switches the config first. With the old lock, a frozen run then fails and
// a plain one is patched; the other way round, a plain one would not be.
func (p *project) save(d *ecosystems.Draft) error {
	if err := p.config.stage(d.Tx, ecosystems.Before); err != nil {
		return err
	}
	return p.lock.stage(d.Tx, txn.Switch)
}

// stage writes a document that has changed.
func (d *document) stage(tx *txn.Tx, phase txn.Phase) error {
	if d == nil {
		return nil
	}
	if d.err != nil {
		return d.err
	}
	old, err := tx.ReadFile(d.name)
	if err != nil || string(old) == d.text {
		return err
	}
	return tx.WriteFile(d.name, []byte(d.text), append(pinning.Secrecy(d.text), txn.InPhase(phase))...)
}
