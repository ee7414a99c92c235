package jsr

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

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
	for _, pin := range pins {
		if problem := p.refusal(d, pin); problem != nil {
			pin.Refuse(problem)
			continue
		}
		item := "./" + pin.Location
		if !p.isLinked(canonical(pin.Package)) {
			p.config.add(item, p.config.linksKey())
		}
		p.config.excludeState()
		if p.lock.document != nil {
			p.lock.addLink(pin.Package, declaredNeeds(pin.Artifact))
		}
		if err := p.editError(); err != nil {
			pin.Err = err
			continue
		}
		if edits := d.Ledger.Edits(pin); len(*edits) == 0 {
			*edits = append(*edits, ecosystems.Edit{
				File: p.config.name, Kind: linkEdit, Action: "added", Key: idOf(pin.Package),
				Original: had, New: json.RawMessage(jsonedit.Quote(item)),
			})
		}
	}
	if p.editError() != nil {
		return nil // its pin is refused, so the plan is made again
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

func (p *project) refusal(d *ecosystems.Draft, pin *ecosystems.Pin) *ecosystems.Problem {
	pkg := canonical(pin.Package)
	rewritten := slices.IndexFunc(pin.Changed, isRewritten)
	switch {
	case pin.Mode == ecosystems.Hosted:
		return noHosting(pin.Package)
	case p.lock.tooNew() != nil:
		return p.lock.tooNew()
	case p.isOwn(pkg):
		return diag.New(codes.VendorWorkspaceMember, "%s is your own source", pkg).Fix("fix it there")
	case !p.lock.lists(pkg) && !p.isLinked(pkg) && !wasLinked(d, pkg):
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

// wasLinked reports whether this very plan has taken a release's link out. The lock may have had nothing else of it.
func wasLinked(d *ecosystems.Draft, pkg ecosystems.Package) bool {
	before, err := load(d.Project.Disk)
	return err == nil && before.isLinked(pkg)
}

func (c config) excludeState() {
	if !slices.ContainsFunc(c.names("exclude"), func(name string) bool { return path.Clean(name) == stateDir }) {
		c.add(exclusion, "exclude")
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
	wasPinned := len(p.links) > 0
	for _, pin := range pins {
		if pin.Mode != ecosystems.Vendored {
			continue
		}
		if wiring := d.Ledger.Vendored[pin.Package]; wiring != nil {
			had = append(had, recordedSettings(wiring)...)
			wiring.Edits = nil
		}
		p.unlink(pin)
	}
	if wasPinned && len(p.links) == 0 && !slices.Contains(had, exclusion) {
		p.config.remove(exclusion, "exclude")
	}
	for _, s := range p.settings() {
		if wasPinned && !slices.Contains(had, s.String()) {
			s.doc.prune(s.path...)
		}
	}
	return p.save(d)
}

func (p *project) unlink(pin *ecosystems.Pin) {
	pkg := canonical(pin.Package)
	for _, l := range p.links {
		if l.pkg == pkg {
			p.config.remove(l.text, p.config.linksKey())
		}
	}
	p.links = slices.DeleteFunc(p.links, func(l link) bool { return l.pkg == pkg })
	if !p.lock.listsLink(pkg) || p.isOwn(pkg) {
		return
	}
	p.lock.remove(scheme+idOf(pkg), lockedLinks...)
	if !p.lock.lists(pkg) {
		pin.Warn(diag.New(ecosystems.OriginalUnknown, "Deno dropped %s from %s while it was linked", pkg, p.lock.name).
			Fix("run `deno install`, which locks a version anew if one is needed"))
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
