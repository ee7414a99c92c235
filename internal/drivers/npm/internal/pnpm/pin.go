package pnpm

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// hostedCodes are this format's own.
var hostedCodes = lockkit.Codes{
	NotFound:      codes.RedirectPNPMEntryNotFound,
	MissingSHA512: codes.RedirectPNPMMissingSHA512,
	Local:         codes.RedirectPNPMLinkEntrySkipped,
	Foreign:       codes.RedirectPNPMForeignEntrySkipped,
}

// Pin implements ecosystems.Format.
func (Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	locks, err := load(d)
	if len(locks) == 0 {
		return err
	}
	s, err := loadSettings(d)
	if err != nil {
		return err
	}
	s.created = createdBy(d.Ledger)
	var entries []ecosystems.Entry
	for _, l := range locks {
		entries = l.appendEntries(entries)
		pins = slices.DeleteFunc(slices.Clone(pins), func(pin *ecosystems.Pin) bool {
			problem := l.obstacle(pin.Mode, s)
			if problem != nil {
				pin.Refuse(problem)
			}
			return problem != nil
		})
	}
	selected := lockkit.Select(pins, entries, locks[0].name, hostedCodes)
	for _, l := range locks {
		if err := l.pin(d, s, selected); err != nil {
			return err
		}
	}
	return s.save(d)
}

// obstacle says why the project cannot take pins of a mode, if it cannot.
func (l *lock) obstacle(mode ecosystems.Origin, s *settings) *ecosystems.Problem {
	switch {
	case l.unsupported(mode) != nil:
		return l.unsupported(mode)
	case l.name != lockName && mode == ecosystems.Vendored:
		return diag.New(codes.VendorRushUnsupported, "Rush installs from a copy of %s in another directory, where a vendored path leads nowhere", l.name).
			Fix("use --mode hosted")
	case s.lockPerProject:
		code := lockkit.ByMode(mode, codes.RedirectPNPMWorkspaceLocksUnsupported, codes.VendorWorkspaceLocksUnsupported)
		return diag.New(code, "each project of this workspace has its own %s", lockName).
			Fix("turn sharedWorkspaceLockfile back on, or use --mode agent")
	}
	return nil
}

func (l *lock) pin(d *ecosystems.Draft, s *settings, selected lockkit.Selection) error {
	var moving []*pkg
	hosted, inPlace := false, false
	for i := range l.packages {
		p := &l.packages[i]
		pin := selected.For(p.Package)
		if pin == nil || !lockkit.Pinnable(p.Entry) {
			continue
		}
		caution(pin, p)
		hosted = hosted || pin.Mode == ecosystems.Hosted
		switch {
		case pin.Mode == ecosystems.Hosted && p.renamed:
			pin.Warn(diag.New(codes.RedirectPNPMEntryVendored, "%s is vendored in %s", p.Package, l.name).Fix("run `socket-patch vendor --revert` first"))
		case pin.Mode == ecosystems.Vendored && !l.legacy:
			moving = append(moving, p)
		case !p.pinnedTo(pin):
			l.repoint(d.Ledger, p, pin)
			inPlace = true
		}
	}
	if err := l.vendor(d, s, moving, selected); err != nil {
		return err
	}
	if inPlace {
		l.advise(d)
	}
	if hosted && !l.legacy {
		if err := s.trust(d, l.name != lockName); err != nil {
			return err
		}
	}
	return l.save(d)
}

func (p *pkg) pinnedTo(pin *ecosystems.Pin) bool {
	return p.Location == pin.Location && p.Integrity == pin.Digests.SHA512
}

func caution(pin *ecosystems.Pin, p *pkg) {
	warn := func(w *ecosystems.Problem) {
		if !slices.ContainsFunc(pin.Warnings, func(have *ecosystems.Problem) bool { return have.Code == w.Code }) {
			pin.Warn(w)
		}
	}
	if p.SelfPatched {
		code := lockkit.ByMode(pin.Mode, codes.RedirectPNPMOwnPatchKept, codes.VendorOwnPatchKept)
		warn(diag.New(code, "pnpm applies your own patch for %s on top of this one", p.Package).
			Fix("if the install fails, make yours again with `pnpm patch`"))
	}
	if pin.Mode == ecosystems.Vendored && slices.Contains(pin.Changed, manifestName) {
		warn(diag.New(codes.VendorDepManifestStale, "the patch changes the package.json of %s, and %s keeps the old dependencies", p.Package, p.File).
			Fix("check whether it needs others"))
	}
}

// advise tells what must follow a change that leaves an entry's key as it was.
func (l *lock) advise(d *ecosystems.Draft) {
	installer, err := splice.Read(d.Project.Disk, "node_modules/.modules.yaml")
	if err == nil && (l.legacy || strings.Contains(installer, "pnpm@9.")) {
		d.Warn(diag.New(codes.PNPMReinstallNeeded, "pnpm 9 and older do not notice that an installed package has a new source").
			Fix("delete node_modules before the next install"))
	}
	if state := path.Join(path.Dir(l.name), "repo-state.json"); l.name != lockName && exists(d, state) {
		d.Warn(diag.New(codes.RedirectRushRepoStateStale, "%s may hold a hash of the old lockfile, which fails `rush install`", state).
			Fix("run `rush update`"))
	}
}

// repoint changes the resolution alone.
func (l *lock) repoint(ledger *ecosystems.Ledger, p *pkg, pin *ecosystems.Pin) {
	first, resolution := len(l.edits), l.resolutionFor(p, pin)
	l.setBody(p.resolution, resolution)
	if pin.Mode == ecosystems.Vendored {
		record(ledger, pin, l.name, kindPackage, p.Key, l.lines(p.node), l.lines(p.node, l.edits[first:]...))
		return
	}
	record(ledger, pin, l.name, kindResolution, hostedKey(pin)+p.Key[len(p.id):], l.body(p.resolution), resolution)
}

func (l *lock) resolutionFor(p *pkg, pin *ecosystems.Pin) string {
	tarball := pin.Location
	if pin.Mode == ecosystems.Vendored {
		tarball = "file:" + tarball
	}
	members := []string{"integrity: " + quote(pin.Digests.SHA512, ""), "tarball: " + quote(tarball, "")}
	for key, value := range fields(l.body(p.resolution)) {
		if key != "integrity" && key != "tarball" {
			members = append(members, key+": "+value)
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (l *lock) save(d *ecosystems.Draft) error {
	if len(l.edits) == 0 {
		return nil
	}
	text, err := l.edited()
	if err != nil {
		return err
	}
	return d.WriteFile(l.name, []byte(text))
}
