package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// A build is another platform's archive, which a job pins beside its target.
type build struct {
	pin   *ecosystems.Pin
	patch patch.Patch
}

// targets returns all that the locks should name.
func (j *job) targets() []*ecosystems.Pin {
	all := []*ecosystems.Pin{j.target}
	for _, b := range j.builds {
		all = append(all, b.pin)
	}
	return all
}

// addBuilds keeps a pin to one platform's archive from breaking the others.
func (p *planner) addBuilds(ctx context.Context) error {
	jobs := index.Filter(p.jobs, func(j *job) bool {
		return j.active() && j.target != nil && j.eco.Builds != nil && j.eco.Builds.Specific(j.target.Location)
	})
	var uncovered []*job
	for _, j := range jobs {
		if !p.keepBuilds(ctx, j) {
			uncovered = append(uncovered, j)
		}
	}
	locked := map[*job][]driver.Build{}
	several := map[*job]bool{}
	err := p.asUnpinned(uncovered, func(now, unpinned *survey.Ecosystem) error {
		archivesOf := now.Builds.Locked(unpinned.Env)
		for _, j := range byEcosystem(uncovered)[now] {
			locked[j], several[j] = archivesOf(j.pkg)
		}
		return nil
	})
	if err != nil {
		return err
	}
	survey.Each(len(uncovered), func(i int) {
		j := uncovered[i]
		j.alreadyStored = false
		if err := p.cover(ctx, j, locked[j], several[j]); err != nil {
			j.builds = nil
			p.refuseOnePlatform(j, err)
		}
	})
	for _, j := range jobs {
		inOtherLedger := p.PURLs(j.pkg).Hosted
		if j.Pin == PinHosted {
			inOtherLedger = p.PURLs(j.pkg).Vendored
		}
		j.alreadyPinned = p.isPinned(j) && inOtherLedger == ""
		j.warnOfLesserBuilds()
	}
	return nil
}

// warnOfLesserBuilds names each advisory that stays open on another platform.
func (j *job) warnOfLesserBuilds() {
	for _, b := range j.builds {
		for _, id := range slices.Sorted(maps.Keys(j.Patch.Vulnerabilities)) {
			if _, mended := b.patch.Vulnerabilities[id]; !mended {
				j.warn(diag.New(codes.SeveralPlatforms, "the patch for %s does not name %s", b.patch.PURL, id).
					Fix("check whether that platform has the flaw"))
			}
		}
	}
}

func (p *planner) refuseOnePlatform(j *job, cause error) {
	if driver.OnePlatform().On(j.eco.Env) {
		return
	}
	refusal := diag.New(codes.SeveralPlatforms, "a pin of %s to %s would break other platforms: %s",
		j.pkg, path.Base(j.target.Location), diag.Cause(cause)).
		Fix("use --mode agent, or accept that one with --%s", driver.OnePlatform().Name)
	if j.Pin == PinHosted {
		j.skip(refusal)
	} else {
		j.fail(refusal)
	}
}

// keepBuilds takes the archives that the patch was pinned with before, however
// few, and reports whether they are all to be had.
func (p *planner) keepBuilds(ctx context.Context, j *job) bool {
	if j.Was.Mode != j.mode() || j.Was.UUID != j.Patch.UUID {
		return false
	}
	if j.Pin == PinHosted {
		builds, err := p.hostedBuilds(ctx, j, p.Companions(j.Patch))
		j.builds = builds
		return err == nil
	}
	stored, err := p.Builds(j.Patch)
	for _, b := range stored {
		j.builds = append(j.builds, j.vendoredBuild(b.Patch, b.Artifact))
	}
	return err == nil
}

// cover gives the job a patched archive in place of each locked one.
func (p *planner) cover(ctx context.Context, j *job, locked []driver.Build, several bool) (err error) {
	others := index.Filter(locked, func(b driver.Build) bool { return b.Name != path.Base(j.target.Location) })
	unnamed := slices.Contains(locked, driver.Build{})
	switch {
	case len(others) == 0, unnamed && len(locked) == 1 && p.Suits(j.Patch) != driver.Foreign:
		return nil
	case !several:
		return errors.New("the lockfile can pin only one")
	}
	variants := p.variantsOf(j)
	portable := slices.IndexFunc(variants, func(v patch.Patch) bool { return p.Suits(v) == driver.Portable })
	var chosen []patch.Patch
	var toBuild []driver.Build
	for _, b := range others {
		i := slices.IndexFunc(variants, func(v patch.Patch) bool {
			return j.eco.Builds.Names(survey.Variant(v.PURL), b.Name)
		})
		switch {
		case unnamed:
			chosen = variants
		case i >= 0:
		case survey.Variant(j.Patch.PURL) == "" && j.Pin == PinVendored && b.Location != "":
			toBuild = append(toBuild, b)
		case portable < 0:
			return fmt.Errorf("there is no patched %s", b.Name)
		default:
			i = portable
		}
		if i >= 0 && !slices.ContainsFunc(chosen, func(v patch.Patch) bool { return v.UUID == variants[i].UUID }) {
			chosen = append(chosen, variants[i])
		}
	}
	here := func(v patch.Patch) bool { return p.Suits(v) >= driver.Installable }
	tooFew := len(chosen)+1 < len(locked) || !here(j.Patch) && !slices.ContainsFunc(chosen, here)
	if unnamed && portable < 0 && tooFew {
		return errors.New("the patch service does not have a patch for each")
	}
	if j.Pin == PinHosted {
		j.builds, err = p.hostedBuilds(ctx, j, chosen)
		return err
	}
	return p.vendorBuilds(ctx, j, chosen, toBuild, locked)
}

// variantsOf returns a patch for each other archive of the job's release that has one.
func (p *planner) variantsOf(j *job) (variants []patch.Patch) {
	for _, v := range slices.Concat(p.Offered, p.SavedFor(j.pkg), p.Companions(j.Was.Patch)) {
		taken := slices.ContainsFunc(variants, func(other patch.Patch) bool { return other.PURL == v.PURL })
		if taken || !p.Same(survey.PackageOf(v.PURL), j.pkg) || !survey.Accompanies(v, j.Patch) {
			continue
		}
		if survey.Variant(v.PURL) != "" && p.Suits(v) != driver.Unpackaged {
			variants = append(variants, v)
		}
	}
	return variants
}

func (p *planner) referencesOf(ctx context.Context, variants []patch.Patch) (map[string]api.Reference, error) {
	if len(variants) == 0 {
		return nil, nil
	}
	var uuids []string
	for _, v := range variants {
		uuids = append(uuids, v.UUID)
	}
	return p.Service.References(ctx, uuids)
}

func (p *planner) hostedBuilds(ctx context.Context, j *job, variants []patch.Patch) (builds []build, err error) {
	references, err := p.referencesOf(ctx, variants)
	if err != nil {
		return nil, err
	}
	for _, v := range variants {
		ref := references[v.UUID]
		if !ref.Usable() || ref.URL == "" {
			return nil, fmt.Errorf("the patch server does not serve %s", v.PURL)
		}
		pin := j.newPin(ecosystems.Hosted, ref.URL)
		pin.UUID = v.UUID
		pin.Digests = ref.Digests
		builds = append(builds, build{pin: pin, patch: v})
	}
	return builds, nil
}

// vendorBuilds obtains the variants' archives, and makes those of toBuild with
// the job's own patch.
func (p *planner) vendorBuilds(
	ctx context.Context, j *job, variants []patch.Patch, toBuild, locked []driver.Build,
) error {
	// The plan's one request for references did not name the variants.
	side := &planner{State: p.State, Options: p.Options, tx: p.tx}
	side.references = sync.OnceValues(func() (map[string]api.Reference, error) { return p.referencesOf(ctx, variants) })
	for _, v := range variants {
		sibling := newJob(p.State, Goal{Patch: v})
		artifact, err := side.obtain(ctx, sibling, func() (ecosystems.Artifact, error) {
			return p.buildFrom(ctx, sibling, sibling.ownBuild(locked))
		})
		if err != nil {
			return err
		}
		j.builds = append(j.builds, j.vendoredBuild(v, artifact))
	}
	for _, b := range toBuild {
		artifact, err := p.buildFrom(ctx, j, b)
		if err != nil {
			return err
		}
		j.builds = append(j.builds, j.vendoredBuild(j.Patch, artifact))
	}
	// An archive that was packed here may be named apart from the one that it stands for.
	seen := map[string]bool{j.target.Location: true}
	j.builds = index.Filter(j.builds, func(b build) bool {
		defer func() { seen[b.pin.Location] = true }()
		return !seen[b.pin.Location]
	})
	return nil
}

// ownBuild returns the locked archive that the job's patch is for, or an empty one.
func (j *job) ownBuild(locked []driver.Build) driver.Build {
	variant := survey.Variant(j.Patch.PURL)
	for _, b := range locked {
		if variant == "" || j.eco.Builds.Names(variant, b.Name) {
			return b
		}
	}
	return driver.Build{}
}

// buildFrom patches a published archive, which must have the very files that the patch replaces.
func (p *planner) buildFrom(ctx context.Context, j *job, b driver.Build) (ecosystems.Artifact, error) {
	if b.Location == "" || b.Integrity == "" {
		return ecosystems.Artifact{}, fmt.Errorf("no lock has the address and the digest of %s", j.Patch.PURL)
	}
	entry := ecosystems.Entry{Package: j.pkg, File: "the lockfile", Location: b.Location, Integrity: b.Integrity}
	files, err := p.Published(ctx, entry)
	if err != nil {
		return ecosystems.Artifact{}, err
	}
	for _, f := range j.Patch.List() {
		if _, hash := hashIn(files, f.Name); hash != f.Before {
			return ecosystems.Artifact{}, fmt.Errorf("%s has another %s than the patch is for", b.Name, f.Name)
		}
	}
	if err := p.patchTree(ctx, j, files, revisions{}); err != nil {
		return ecosystems.Artifact{}, err
	}
	return j.eco.Pack(j.pkg, files, nil)
}

func (j *job) vendoredBuild(holds patch.Patch, a ecosystems.Artifact) build {
	pin := j.newPin(ecosystems.Vendored, path.Join(path.Dir(j.target.Location), path.Base(a.Name)))
	pin.Digests.SHA256 = patch.SHA256(a.Archive)
	pin.Artifact = ecosystems.Artifact{Name: path.Base(a.Name), Archive: a.Archive, PlatformLocked: a.PlatformLocked}
	return build{pin: pin, patch: holds}
}

func (j *job) ledgerBuilds() (builds []ledger.Build) {
	for _, b := range j.builds {
		recorded := ledger.Build{Artifact: ledger.Fingerprint(b.pin.Location, b.pin.Artifact)}
		if b.patch.UUID != j.Patch.UUID {
			recorded.PURL = b.patch.PURL
			recorded.Record = &b.patch.Record
		}
		builds = append(builds, recorded)
	}
	slices.SortFunc(builds, func(a, b ledger.Build) int { return strings.Compare(a.Path, b.Path) })
	return builds
}
