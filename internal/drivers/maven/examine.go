package maven

import (
	"cmp"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// An examiner holds claims against a project's builds, of which there may be one for each tool.
type examiner struct {
	caches
	reactor *mavenBuild
	graphs  []graph
}

func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	if p.Global {
		return nil, nil
	}
	maven, mavenErr := pomFormat{graphPath: mavenGraph}.load(p.Disk)
	gradle, gradleErr := loadGradle(p.Disk)
	x := examiner{caches: cachesOf(p), reactor: maven}
	if err := cmp.Or(mavenErr, gradleErr); unreadable(err) != nil {
		x.graphs = append(x.graphs, graph{unknown: unreadable(err)})
	} else if err != nil {
		return nil, err
	}
	if maven != nil {
		x.graphs = append(x.graphs, maven.graph)
	}
	if gradle != nil {
		x.graphs = append(x.graphs, gradle.graph)
	}
	for _, claim := range claims {
		if kind, problem := x.doubt(claim); problem != nil {
			doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: kind, Problem: problem})
		}
	}
	return doubts, nil
}

func (x examiner) doubt(claim driver.Claim) (driver.DoubtKind, *ecosystems.Problem) {
	r := releaseOf(claim.Package)
	for _, g := range x.graphs {
		if g.unknown != nil {
			return driver.Unreadable, g.unknown
		}
		if problem := g.obstacleTo(r); problem != nil {
			return driver.Ignored, problem
		}
	}
	if len(claim.Entries) == 0 {
		return 0, nil
	}
	if x.reactor != nil {
		if problem := x.reactor.heldBack(r); problem != nil {
			return driver.HoldsBack, problem
		}
	}
	if !slices.ContainsFunc(x.graphs, func(g graph) bool { return g.has(r) }) {
		return driver.Leftover, diag.New(codes.PinLeftover, "the build no longer resolves %s", r)
	}
	if claim.Mode == driver.Agent {
		return driver.Ignored, sharedCache(claim.Package).
			Fix("run `socket-patch vendor`, or scan with --mode vendored or --mode hosted")
	}
	for _, e := range index.Filter(claim.Entries, isPin) {
		if name := x.otherBytes(e); name != "" && e.Stale == "" {
			return driver.Ignored, diag.New(codes.HashMismatch, "the cached %s is not the pinned file", name).
				Fix("delete %s, and build again", path.Dir(name))
		}
	}
	return 0, nil
}

// otherBytes returns a cached file of a pin that is not the pinned one, or "". A tool never fetches a release twice.
func (x examiner) otherBytes(e ecosystems.Entry) string {
	served := servedBy(e)
	for _, extension := range []string{".jar", ".pom"} {
		want := x.pinnedDigest(e, served, extension)
		if want == "" {
			continue
		}
		for _, name := range x.of(e, served, extension) {
			if data, err := x.disk.ReadFile(name); err != nil || "sha256:"+patch.SHA256(data) != want {
				return name
			}
		}
	}
	return ""
}

// pinnedDigest returns "" if any content will do.
func (x examiner) pinnedDigest(e ecosystems.Entry, served release, extension string) string {
	switch {
	case e.Origin == ecosystems.Hosted && extension == ".jar":
		return e.Integrity
	case !isMavens(e) || x.reactor == nil:
	case e.Origin == ecosystems.Hosted:
		if digest := x.reactor.checksums[served.path(extension)]; digest != "" {
			return "sha256:" + digest
		}
	default:
		if data, err := x.disk.ReadFile(vendored(e.UUID, served.path(extension))); err == nil {
			return "sha256:" + patch.SHA256(data)
		}
	}
	return ""
}
