package pinning

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Pin implements ecosystems.Format.
func (f Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	editor, err := f.load(d, d.Project.Root)
	if editor == nil {
		return err
	}
	var vendored []*ecosystems.Pin
	for _, pin := range pins {
		sites, problem := f.choose(editor, pin)
		if problem != nil {
			pin.Refuse(problem)
			continue
		}
		code := "redirect_" + f.Tool + "_platform_locked"
		if pin.Mode == ecosystems.Vendored {
			code, vendored = codes.VendorPlatformLocked, append(vendored, pin)
		}
		if pep.IsWheel(pin.Location) && !pep.IsPortable(pin.Location) {
			pin.Warn(diag.New(code, "%s is pinned to %s, so installs on other platforms will fail", pin.Package, pep.Filename(pin.Location)).
				Fix("if you need those, use --mode agent"))
		}
		if err := f.pinSites(d, editor, pin, sites); err != nil {
			return err
		}
	}
	if w, ok := editor.(Wirer); ok && len(vendored) > 0 {
		if err := w.Wire(d, vendored); err != nil {
			return err
		}
	}
	return editor.Parsed().save(d)
}

func (f Format) pinSites(d *ecosystems.Draft, editor Editor, pin *ecosystems.Pin, sites []Site) error {
	edits := d.Ledger.Edits(pin)
	if !slices.ContainsFunc(sites, Site.Ours) {
		f.forget(edits, pin.UUID) // the tool has locked the package again
	}
	for _, s := range sites {
		if s.Origin == pin.Mode && s.Location == pin.Location && s.Stale == "" && s.Integrity == Digest(pin) {
			continue
		}
		text, edit, err := editor.Pinned(s, pin)
		if err != nil {
			return err
		}
		if text != s.Text {
			s.replace(text)
			edit.File = s.File
			*edits = append(*edits, edit)
		}
	}
	return nil
}

// choose returns the sites that take the pin, or why there are none.
func (f Format) choose(editor Editor, pin *ecosystems.Pin) (sites []Site, problem *ecosystems.Problem) {
	if problem = editor.Parsed().Unsupported; problem != nil {
		return nil, problem
	}
	var own *ecosystems.Problem
	for _, s := range editor.Parsed().Named(pin.Package.Name) {
		switch same := pep.Same(s.Package, pin.Package); {
		case same && (s.Origin == ecosystems.Registry || s.Ours()):
			sites = append(sites, s)
		case same || s.Package.Version == "" && s.Origin != ecosystems.Registry:
			own = diag.New(f.code(pin, "source_already_exists", "entry_not_found"),
				"%s takes %s from a repository, URL or path of your choice, which stays unpatched", s.File, s.Package.Name).
				Fix("fix it there, or depend on the index's release")
		}
	}
	if own != nil && len(sites) == 0 {
		return nil, own
	} else if own != nil {
		pin.Warn(own)
	}
	if c, ok := editor.(Chooser); ok {
		if sites, problem = c.Choose(pin, sites); problem != nil {
			return nil, problem
		}
	}
	if len(sites) == 0 {
		return nil, diag.New(f.code(pin, "lock_package_missing", "entry_not_found"), "%s does not pin %s", f.File, pin.Package).
			Fix("if it should, add that version and run this again")
	}
	return sites, f.check(pin)
}

// check refuses what would be more than one archive's address in a lock: pip
// takes options after a blank, and expands variables.
func (f Format) check(pin *ecosystems.Pin) *ecosystems.Problem {
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\$;#[]`, r) }
	named, ok := pep.Archive(pin.Location)
	switch {
	case !ok || !pep.Same(named, pin.Package) || strings.ContainsFunc(pin.Location, unsafe):
		return diag.New(f.code(pin, "invalid_artifact", codes.InvalidURL), "%q is not the address of an archive of %s", pin.Location, pin.Package).
			Fix("use --mode vendored --vendor-source build")
	case !patch.IsHash(pin.Digests.SHA256):
		return diag.New(f.code(pin, "missing_sha256", "missing_sha256"), "the patch service gave no sha256 for %s", pin.Package).
			Fix("use --mode vendored")
	}
	return nil
}

func (f Format) code(pin *ecosystems.Pin, vendored, hosted string) string {
	if pin.Mode == ecosystems.Hosted {
		return "redirect_" + f.Tool + "_" + hosted
	}
	return "pypi_" + f.Tool + "_" + vendored
}

// Unsupported describes a lock version that is not known.
func Unsupported(code, file, version, known string) *ecosystems.Problem {
	return diag.New(code, "%s has lock version %q, and only %s can be changed", file, version, known).
		Fix("write the lock with a release of the tool that uses such a version, or use --mode agent")
}
