package maven

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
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
	for _, round := range b.rounds(pins) {
		if err := b.place(round); err != nil {
			return err
		}
		if err := supply(d, round.going()); err != nil {
			return err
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

// A placement is a pin on its way into the poms.
type placement struct {
	*ecosystems.Pin
	plain, served release
	repo          repository
	// jar is empty for a hosted pin.
	jar []byte
}

// A round has pins of different artifacts. They do not affect each other, so each step edits a pom once for all.
type round []*placement

// going returns those that have not failed.
func (all round) going() round {
	return index.Filter(all, func(pin *placement) bool { return pin.Err == nil })
}

// rounds answers the pins that cannot be written, and divides the others.
func (b *mavenBuild) rounds(pins []*ecosystems.Pin) (rounds []round) {
	versions := map[string]int{} // how many of each artifact have a round
	for _, pin := range index.Filter(pins, b.graph.admits) {
		next := &placement{Pin: pin, plain: releaseOf(pin.Package)}
		next.repo = repository{mode: pin.Mode, uuid: strings.ToLower(pin.UUID), url: vendoredURL(pin.UUID)}
		if pin.Mode == ecosystems.Hosted {
			next.repo.url = pin.Override.IndexURL
			next.served = next.plain.suffixed(pin.UUID)
		} else {
			next.jar, pin.Err = jarToServe(pin.Package, pin.Artifact)
			next.served = next.plain.vendoredAs(pin.UUID, next.jar)
		}
		i := versions[pin.Package.Name]
		versions[pin.Package.Name]++
		if i == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[i] = append(rounds[i], next)
	}
	return rounds
}

// place gives the suffixed version, and its repository, to every module that gets a release.
func (b *mavenBuild) place(pins round) error {
	for _, step := range []func(round) error{b.stripOthers, b.setVersions, b.manageVersions, b.addRepositories} {
		if err := step(pins.going()); err != nil {
			return err
		}
	}
	return nil
}

// stripOthers takes out the versions that other patches, or other jars, gave the releases.
func (b *mavenBuild) stripOthers(pins round) error {
	wanted := map[release]string{}
	for _, pin := range pins {
		wanted[pin.plain] = pin.served.version
	}
	others := choice{
		version:    func(r release, written string) bool { return wanted[r] != "" && wanted[r] != written },
		repository: func(string) bool { return false },
	}
	return b.poms.each(func(p *pom) error { return p.strip(others) })
}

// each edits every pom, up to the first error.
func (poms reactor) each(edit func(*pom) error) error {
	for _, p := range poms {
		if err := edit(p); err != nil {
			return err
		}
	}
	return nil
}

// setVersions rewrites the declarations that ask for the releases.
func (b *mavenBuild) setVersions(pins round) error {
	edits := map[*pom][]splice.Edit{}
	done := map[*element]bool{} // many modules may inherit one
	for _, pin := range pins {
		for _, p := range b.poms {
			for _, d := range p.askingFor(pin.plain, b.graph) {
				more, err := d.pin(pin.plain, pin.served)
				pin.Err = cmp.Or(pin.Err, err)
				if err == nil && !done[d.element] {
					done[d.element] = true
					edits[d.pom] = append(edits[d.pom], more...)
				}
			}
		}
	}
	return b.poms.each(func(p *pom) error { return p.edit(edits[p]...) })
}

// manageVersions adds managed entries for the modules that get a release without declaring it.
func (b *mavenBuild) manageVersions(pins round) error {
	entries := map[*pom][]release{}
	for _, pin := range pins {
		var managers []*pom
		managers, pin.Err = b.managersOf(pin.plain)
		for _, p := range managers {
			entries[p] = append(entries[p], pin.served)
		}
	}
	return b.poms.each(func(p *pom) error { return p.manage(entries[p]...) })
}

// managersOf returns the poms that need a managed entry for a release.
func (b *mavenBuild) managersOf(r release) (managers []*pom, _ error) {
	for _, p := range b.poms {
		if !b.graph.uses(p.path, r) || p.isPinnedTo(r) {
			continue
		}
		inTheWay := func(d declaration) bool { return !d.inProfile && (d.managed || d.version() != "") }
		if all := p.declarationsOf(r); slices.ContainsFunc(all, inTheWay) {
			d := all[slices.IndexFunc(all, inTheWay)]
			return nil, diag.New(codes.VendorLockEntryNotRewritable,
				"%s gets %s, but %s declares it without that version", p.path, r, d.pom.path).
				Fix("write the version into that declaration")
		}
		if !slices.ContainsFunc(p.chain(), func(ancestor *pom) bool { return slices.Contains(managers, ancestor) }) {
			managers = append(managers, b.managerFor(p, r))
		}
	}
	return managers, nil
}

// addRepositories gives each pom that names a pin its repository, through its highest ancestor.
// It refuses a pin that has taken another version from a module.
func (b *mavenBuild) addRepositories(pins round) error {
	repos := map[*pom][]repository{}
	for _, pin := range pins {
		if problem := b.heldBack(pin.plain); problem != nil {
			pin.Err = problem
			continue
		}
		added := map[*pom]bool{}
		for _, p := range b.poms {
			_, has := p.repositoryOf(pin.repo.uuid[:suffixDigits])
			chain := p.chain()
			if top := chain[len(chain)-1]; !has && !added[top] && len(p.digitsOf(pin.plain)) > 0 {
				added[top] = true
				repos[top] = append(repos[top], pin.repo)
			}
		}
	}
	return b.poms.each(func(p *pom) error { return p.addRepositories(repos[p]...) })
}

// supply writes what the pins need outside the poms.
func supply(d *ecosystems.Draft, pins round) error {
	settings := readMavenSettings(d.Project)
	digests := map[string]string{}
	for _, pin := range pins {
		if settings.captures(pin.repo) {
			pin.Warn(diag.New(codes.PinNotInEffect, "a mirror in Maven's settings stands in for the repository of %s, "+
				"so the build will fail", pin.plain).Fix("add `,!%s` to its <mirrorOf>", pin.repo.id()))
		}
		if pin.Mode == ecosystems.Hosted {
			digests[pin.served.path(".jar")] = pin.Digests.SHA256
			digests[pin.served.path(".pom")] = pin.Override.Identifiers[pomDigest]
		} else {
			pin.Err = stockForMaven(d, pin.served, pin.UUID, pin.jar)
		}
	}
	maps.DeleteFunc(digests, func(_, digest string) bool { return digest == "" })
	return trust(d, digests)
}

// digitsOf returns those of each patch of a release that the pom names.
func (p *pom) digitsOf(r release) (all []string) {
	for _, d := range p.mayName(r.artifact) {
		if pinned, digits := d.pinned(); pinned == r && digits != "" {
			all = append(all, digits)
		}
	}
	return all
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

// save writes the poms, and in the given phase the settings that their pins need.
func (poms reactor) save(d *ecosystems.Draft, settings txn.Phase) error {
	hasVendored := false
	for _, p := range poms {
		if err := store(d, p.path, []byte(p.text), txn.Switch); err != nil {
			return err
		}
		for _, repo := range p.index().repositories {
			hasVendored = hasVendored || repo.mode == ecosystems.Vendored
		}
	}
	return configure(d, hasVendored, settings)
}
