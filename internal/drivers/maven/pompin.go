package maven

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

func (f pomFormat) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	// The graph is that of the project as it was found: the draft lacks the tool's answer.
	b, err := f.load(d.Project.Disk)
	if b == nil {
		return refuseAll(pins, err)
	}
	b.poms, err = readReactor(d)
	if err != nil {
		return err
	}
	for _, pin := range pins {
		if b.graph.admits(pin) {
			pin.Err = b.pin(d, pin)
		}
	}
	return b.poms.save(d, ecosystems.Before)
}

// refuseAll fails each pin for a build that cannot be read, and returns any other error.
func refuseAll(pins []*ecosystems.Pin, err error) error {
	if unreadable(err) == nil {
		return err
	}
	for _, pin := range pins {
		pin.Err = err
	}
	return nil
}

func (b *mavenBuild) pin(d *ecosystems.Draft, pin *ecosystems.Pin) error {
	r := releaseOf(pin.Package)
	repo := repository{mode: pin.Mode, uuid: strings.ToLower(pin.UUID), url: vendoredURL(pin.UUID)}
	served := r.suffixed(pin.UUID)
	jar, err := jarToServe(pin.Package, pin.Artifact)
	if err != nil {
		return err
	}
	if pin.Mode == ecosystems.Hosted {
		repo.url = pin.Override.IndexURL
	} else {
		served = r.vendoredAs(pin.UUID, jar)
	}
	if err := b.pinVersions(r, served); err != nil {
		return err
	}
	if problem := b.heldBack(r); problem != nil {
		return problem
	}
	for _, p := range b.poms {
		if _, has := p.repositoryOf(repo.uuid); has || len(p.digitsOf(r)) == 0 {
			continue
		}
		chain := p.chain()
		if err := chain[len(chain)-1].addRepository(repo); err != nil {
			return err
		}
	}
	if readMavenSettings(d.Project).captures(repo) {
		pin.Warn(diag.New(codes.PinNotInEffect, "a mirror in Maven's settings stands in for the repository of %s, "+
			"so the build will fail", r).Fix("add `,!%s` to its <mirrorOf>", repo.id()))
	}
	if pin.Mode == ecosystems.Hosted {
		return trust(d, served, pin)
	}
	return stockForMaven(d, served, pin.UUID, jar)
}

// digitsOf returns those of each patch of a release that the pom names.
func (p *pom) digitsOf(r release) (all []string) {
	for _, d := range p.declarations() {
		if pinned, digits := d.pinned(); pinned == r && digits != "" {
			all = append(all, digits)
		}
	}
	return all
}

// pinVersions gives the suffixed version to every module that gets the release.
func (b *mavenBuild) pinVersions(r, served release) error {
	otherPatches := choice{
		version:    func(pinned release, written string) bool { return pinned == r && written != served.version },
		repository: func(string) bool { return false },
	}
	for _, p := range b.poms {
		if err := p.strip(otherPatches); err != nil {
			return err
		}
	}
	for _, p := range b.poms {
		for asking := p.askingFor(r, b.graph); len(asking) > 0; asking = p.askingFor(r, b.graph) {
			if err := asking[0].pin(r, served); err != nil {
				return err
			}
		}
	}
	for _, p := range b.poms {
		if !b.graph.uses(p.path, r) || p.isPinnedTo(r) {
			continue
		}
		inTheWay := func(d declaration) bool { return !d.inProfile && (d.managed || d.version() != "") }
		if all := p.declarationsOf(r); slices.ContainsFunc(all, inTheWay) {
			d := all[slices.IndexFunc(all, inTheWay)]
			return diag.New(codes.VendorLockEntryNotRewritable, "%s gets %s, but %s declares it without that version",
				p.path, r, d.pom.path).Fix("write the version into that declaration")
		}
		if err := b.managerFor(p, r).manage(served); err != nil {
			return err
		}
	}
	return nil
}

// managerFor returns the highest of a module's ancestors that can manage the
// release without forcing it on an heir that gets another version.
func (b *mavenBuild) managerFor(module *pom, r release) *pom {
	others := b.otherVersions(r)
	for ; module.parent != nil; module = module.parent {
		for other := range others {
			if _, decided := other.deciding(r); !decided && slices.Contains(other.chain(), module.parent) {
				return module
			}
		}
	}
	return module
}

// stockForMaven puts the jar and its pom into the patch's repository under the suffixed version.
// The pom stays as it was published: Maven does not check its version, and its dependencies may use that.
func stockForMaven(d *ecosystems.Draft, served release, uuid string, jar []byte) error {
	r, _ := served.plain()
	pom, problem := publishedPom(d.Project, r, uuid)
	if problem != nil {
		return problem
	}
	for extension, data := range map[string][]byte{".jar": jar, ".pom": pom} {
		name := vendored(uuid, served.path(extension))
		err := cmp.Or(store(d, name, data, txn.Add), store(d, name+".sha1", []byte(patch.SHA1(data)), txn.Add))
		if err != nil {
			return err
		}
	}
	return nil
}

// stocked returns the files with an extension that a patch's repository has under a suffixed version.
func stocked(fsys fs.FS, r release, uuid, extension string) []string {
	names, _ := fs.Glob(fsys, vendored(uuid, r.suffixed(uuid).dir())+"*/*"+extension) // coordinates have no wildcard
	return names
}

func (pomFormat) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	poms, err := readReactor(d)
	if poms == nil {
		return refuseAll(pins, err)
	}
	for _, pin := range pins {
		if err := poms.unpin(d, pin); err != nil {
			return err
		}
	}
	return poms.save(d, ecosystems.After)
}

func (poms reactor) unpin(d *ecosystems.Draft, pin *ecosystems.Pin) error {
	r := releaseOf(pin.Package)
	if r.check() != nil || !patch.IsUUID(pin.UUID) {
		return nil // it was never pinned
	}
	patches := []string{strings.ToLower(pin.UUID[:suffixDigits])}
	for _, p := range poms {
		patches = append(patches, p.digitsOf(r)...)
	}
	c := choice{
		version:    func(pinned release, _ string) bool { return pinned == r },
		repository: func(uuid string) bool { return slices.Contains(patches, uuid[:suffixDigits]) },
	}
	// Only the reference client records its edits.
	edits := d.Ledger.Edits(pin)
	*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool {
		ours := strings.HasPrefix(e.Kind, "redirect_maven_dep_") && e.Key == r.group+":"+r.artifact
		c.unmarked = c.unmarked || ours && e.Kind == "redirect_maven_dep_management"
		return ours
	})
	for _, p := range poms {
		if err := p.strip(c); err != nil {
			return err
		}
	}
	for _, digits := range patches {
		if err := distrust(d, r.suffixed(digits)); err != nil {
			return err
		}
	}
	// The reference client's checksums would let Maven cache the patched jar under the plain version.
	checksums := []string{vendored(pin.UUID, r.path(".jar.sha1")), vendored(pin.UUID, r.path(".pom.sha1"))}
	for _, name := range append(checksums, stocked(d, r, pin.UUID, "")...) {
		if err := discard(d, name, txn.Clean); err != nil {
			return err
		}
	}
	return nil
}

// save writes the poms, and in the given phase the settings that their pins need.
func (poms reactor) save(d *ecosystems.Draft, settings txn.Phase) error {
	hasVendored := false
	for _, p := range poms {
		if err := store(d, p.path, []byte(p.text), txn.Switch); err != nil {
			return err
		}
		for _, repo := range p.repositories() {
			hasVendored = hasVendored || repo.mode == ecosystems.Vendored
		}
	}
	return configure(d, hasVendored, settings)
}
