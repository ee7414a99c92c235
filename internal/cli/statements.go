package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// document builds the statements of this project or, with --recursive, of all below it too.
func (a *app) document(ctx context.Context, f vexFlags, r *report.Envelope) (doc attest.Document, err error) {
	if err := a.locate(ctx); err != nil {
		return doc, err
	}
	stamp, err := attest.NewStamp(a.Getenv, time.Now())
	if err != nil {
		return doc, err
	}
	own, hasManifest := a.gather(ctx, f, ".", a.openToRead)
	if own.Err != nil {
		return doc, own.Err
	}
	products, about := a.products(f, r)
	others, unlisted := a.others(ctx, about == wholeRepository)
	r.Warn(unlisted...)
	a.unread = nil // the command that was given --vex has named some of them

	all := []attest.Evidence{own}
	subjects := map[report.Place]attest.Evidence{{}: own}
	for _, found := range others {
		there := a.in(ctx, found)
		if a.recursive && found.IsBelow() {
			evidence, _ := there.gather(ctx, f, found.Name, there.openToRead)
			all = append(all, evidence)
			subjects[placeOf(found)] = evidence
			continue
		}
		a.unread = append(a.unread, found.Name)
		if about != onePackage && (len(own.Verdicts) > 0 || a.recursive) {
			evidence, _ := there.gather(ctx, f, found.Name, there.openToAudit)
			all = append(all, evidence)
		}
	}

	var attested []survey.Known
	patches := 0
	for _, at := range slices.SortedFunc(maps.Keys(subjects), byName) {
		part := report.NewEnvelope("vex", a.dryRun)
		attested = append(attested, part.AddAttested(subjects[at], all)...)
		r.Absorb(at, part, subjects[at].Err)
		patches += len(subjects[at].Verdicts)
	}
	switch {
	case patches == 0 && !hasManifest && !a.recursive:
		return doc, noManifest(a.project.ManifestPath)
	case patches == 0:
		return doc, diag.New(codes.NoPatches, "the project has no patch to attest").Fix("run `socket-patch scan`")
	case len(products) == 0 && !f.forScanner:
		return doc, diag.New(codes.ProductUndetected, "the project has no git origin and declares no name and version").
			Fix("name the product with --product")
	}
	doc = attest.Build(attested, attest.Heading{
		Products:   products,
		ForScanner: f.forScanner,
		Author:     strings.TrimSpace(f.author),
		Tooling:    "socket-patch " + Version,
		Time:       stamp.Time,
		Spellings:  attest.Spellings(all),
	})
	if len(doc.Statements) == 0 {
		why := cmp.Or(r.FirstReason(), "none names a vulnerability; see `socket-patch list`")
		return doc, diag.New(codes.NoApplicablePatches, "no patch can be attested: %s", why)
	}
	id, err := stamp.ID(doc)
	doc.ID = cmp.Or(strings.TrimSpace(f.docID), id)
	return doc, err
}

func byName(a, b report.Place) int { return strings.Compare(a.Name, b.Name) }

// gather reads one project's evidence, and says whether it has a manifest.
func (a *app) gather(ctx context.Context, f vexFlags, name string, open opener) (e attest.Evidence, hasManifest bool) {
	policy := attest.Policy{
		NoVerify: f.noVerify,
		JustPinned: func(k survey.Known) bool {
			return a.justPinned[pinnedIn{root: a.project.Env.Root, uuid: k.UUID}]
		},
	}
	err := a.inspect(ctx, open, survey.Everything, func(s *survey.State) error {
		known := s.Known()
		if !a.offline {
			s.Complete(ctx, known) // a patch whose record cannot be had is left out
		}
		e = attest.Gather(name, s, known, policy)
		hasManifest = s.Manifest.Exists()
		return nil
	})
	if err != nil {
		return attest.Evidence{Project: name, Err: explain(err)}, false
	}
	return e, hasManifest
}

// A reach is how much of a repository a product stands for.
type reach int

const (
	// onePackage is a package of some ecosystem, which one project builds.
	onePackage reach = iota
	// everythingBelow is a name such as an image's, which may hold any project below.
	everythingBelow
	wholeRepository
)

// products returns what the statements are about, if anything says, and the
// widest reach among them.
func (a *app) products(f vexFlags, r *report.Envelope) (products []string, widest reach) {
	for _, product := range f.products {
		product = strings.TrimSpace(product)
		if product == "" || slices.Contains(products, product) {
			continue
		}
		products = append(products, product)
		if !attest.IsProduct(product) {
			r.Warn(diag.New(codes.ProductNotIRI, "the product %q is not an IRI", product).
				Fix("use a purl, such as pkg:generic/app@1.0.0, or an image with its tag"))
		}
	}
	if products == nil {
		if product := attest.Product(a.project.Env, a.drivers); product != "" {
			products = []string{product}
		}
	}
	if f.forScanner || products == nil { // a scan of the directory takes in the projects below
		widest = everythingBelow
	}
	for _, product := range products {
		widest = max(widest, a.reachOf(product))
	}
	return products, widest
}

func (a *app) reachOf(product string) reach {
	origin := attest.Product(a.project.Env, nil)
	if origin != "" && (product == origin || strings.HasPrefix(product, origin+"@")) {
		return wholeRepository
	}
	if pkg, err := ecosystems.ParsePURL(product); err == nil && a.project.Supports(pkg.Type) {
		return onePackage
	}
	return everythingBelow
}
