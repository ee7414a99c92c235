package jsr

import (
	"slices"
	"strings"
	"sync"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// firstWithLinks is the first series of Deno that reads "links". Older ones pass over it without a word.
const firstWithLinks = "2.4.0"

// installAll has two steps, as the first passes over what a linked package imports.
const installAll = "run `deno install`, and `deno install --entrypoint` with your main module"

const installAndApply = installAll + "; then run `socket-patch apply`"

type examiner struct {
	*project
	env     ecosystems.Project
	imports *imports
	twins   map[string]bool
	// choices has the lock's, by name.
	choices map[string][]choice
	// installedDeno is the version of the program, or "" if there is none.
	installedDeno func() string
	vendorIgnored func() bool

	doubts []driver.Doubt
}

func examine(env ecosystems.Project, claims []driver.Claim) ([]driver.Doubt, error) {
	if env.Global {
		return nil, nil
	}
	p, err := load(env.Disk)
	if err != nil || p.config.document == nil && p.lock.document == nil {
		return nil, err
	}
	x := examiner{project: p, env: env, twins: p.lock.npmTwins()}
	x.choices = index.By(p.lock.choices(), func(c choice) string { return c.name })
	x.installedDeno = sync.OnceValue(func() string {
		answer, _ := env.Ask("deno", "-V") // then the lock must tell
		return strings.TrimPrefix(answer, "deno ")
	})
	x.vendorIgnored = sync.OnceValue(func() bool {
		_, err := env.Ask("git", "check-ignore", "--quiet", vendorDir+"/")
		return err == nil
	})
	x.imports, err = readImports(env, p)
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		if err := x.examine(claim); err != nil {
			return nil, err
		}
	}
	return x.doubts, nil
}

func (x *examiner) doubt(pkg ecosystems.Package, kind driver.DoubtKind, problem *ecosystems.Problem) {
	x.doubts = append(x.doubts, driver.Doubt{Package: pkg, Kind: kind, Problem: problem})
}

func (x *examiner) examine(claim driver.Claim) error {
	pkg := canonical(claim.Package)
	if twin := npmTwin(pkg); x.twins[twin] {
		x.doubt(pkg, driver.Ignored, diag.New(codes.PinIgnored, "%s also installs %s as npm:%s, which stays unpatched",
			x.lock.name, pkg, twin).Fix("import it as %s%s", scheme, idOf(pkg)))
	}
	if claim.Mode == driver.Vendored {
		x.checkLink(pkg)
	}
	switch {
	case x.isOwn(pkg) || x.lock.document == nil:
		return nil
	case !x.lock.lists(pkg):
		return x.checkUse(pkg, claim.Mode)
	case claim.Mode == driver.Agent && x.config.keepsVendorDir():
		return x.checkVendorDir(pkg)
	}
	return nil
}

func (x *examiner) checkLink(pkg ecosystems.Package) {
	for _, c := range x.choices[pkg.Name] {
		if c.accepts(pkg) && semver.NPM.Compare(c.version, pkg.Version) > 0 {
			x.doubt(pkg, driver.HoldsBack, diag.New(codes.PinHoldsBack,
				"%s has version %s for %s, which a link to %s holds back", x.lock.name, c.version, c.request, pkg))
		}
	}
	if file := x.imports.byAddress[pkg]; file != "" {
		x.doubt(pkg, driver.Ignored, diag.New(codes.PinIgnored, "%s imports %s by its URL, which no link affects",
			file, pkg).Fix("import it as %s%s", scheme, idOf(pkg)))
	}
	switch version := x.installedDeno(); {
	case version != "" && semver.NPM.Compare(version, firstWithLinks) < 0:
		x.doubt(pkg, driver.Ignored, diag.New(codes.PinIgnored, "Deno %s does not follow the link to %s", version, pkg).
			Fix("upgrade to Deno %s or later", firstWithLinks))
	case version == "" && x.lock.document != nil && x.lock.version < newestLock:
		x.doubt(pkg, driver.Unreadable, diag.New(codes.PinIgnored,
			"%s was written by a Deno that does not follow the link to %s", x.lock.name, pkg).
			Fix("put Deno %s or later in PATH", firstWithLinks))
	}
}

// checkUse decides whether a release that the lock no longer lists is gone.
func (x *examiner) checkUse(pkg ecosystems.Package, mode driver.Mode) error {
	im := x.imports
	if err := im.follow(); err != nil || im.reached[pkg] {
		return err
	}
	isLocked := func(e ecosystems.Entry) bool { return x.lock.lists(e.Package) }
	switch {
	case len(im.unlocked) > 0: // any of which may bring the release back
		open := max(0, slices.IndexFunc(im.unlocked, func(r request) bool { return r.name == pkg.Name }))
		remedy := installAll
		if mode == driver.Agent && x.config.keepsVendorDir() {
			remedy = installAndApply
		}
		x.doubt(pkg, driver.Unreadable, diag.New(codes.PackagesUnlisted,
			"%s is imported, and %s has no version for it, so whether %s is still used is not known",
			im.unlocked[open], x.lock.name, pkg).Fix("%s", remedy))
	case !x.isLinked(pkg):
	case len(im.unread) == 0:
		x.doubt(pkg, driver.Leftover, diag.New(codes.PinLeftover, "nothing imports %s any more", pkg))
	case slices.ContainsFunc(im.named[pkg.Name], isLocked): // another version may have taken its place, with the flaw
		x.doubt(pkg, driver.Unreadable, diag.New(codes.PackagesUnlisted,
			"whether anything still imports %s is not known, as %s is not downloaded", pkg, im.unread[0]).
			Fix(installAll))
	}
	return nil
}

// checkVendorDir finds the ways in which Deno, which installs as it runs, would download the release anew.
func (x *examiner) checkVendorDir(pkg ecosystems.Package) error {
	if x.vendorIgnored() {
		x.doubt(pkg, driver.Ignored, diag.New(codes.PinIgnored,
			"git ignores %s/, so a fresh checkout downloads %s unpatched", vendorDir, pkg).
			Fix("commit that directory, or run `socket-patch vendor`"))
	}
	isInstalled := func(s store) bool {
		_, err := x.env.Disk.Stat(s.dirOf(pkg))
		return err == nil
	}
	if slices.ContainsFunc(vendorStores(x.env), isInstalled) {
		return nil
	}
	if err := x.imports.follow(); err != nil || !x.imports.reached[pkg] && len(x.imports.unread) == 0 {
		return err
	}
	x.doubt(pkg, driver.Ignored, diag.New(codes.PackageNotInstalled,
		"%s is not in %s/, so the next run downloads it unpatched", pkg, vendorDir).
		Fix(installAndApply))
	return nil
}
