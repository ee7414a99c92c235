package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Brief is a patch as a batch lists it.
type Brief struct {
	UUID     string   `json:"uuid"`
	PURL     string   `json:"purl"`
	Tier     string   `json:"tier"`
	CVEIDs   []string `json:"cveIds"`
	GHSAIDs  []string `json:"ghsaIds"`
	Severity *string  `json:"severity"`
	Title    string   `json:"title"`
}

// BriefOf summarises a patch.
func BriefOf(p patch.Patch) Brief {
	b := Brief{UUID: p.UUID, PURL: p.PURL, Tier: p.Tier, Title: p.Description, CVEIDs: []string{}, GHSAIDs: []string{}}
	for _, id := range slices.Sorted(maps.Keys(p.Vulnerabilities)) {
		if !strings.HasPrefix(id, "CVE-") {
			b.GHSAIDs = append(b.GHSAIDs, id)
		}
		b.CVEIDs = append(b.CVEIDs, p.Vulnerabilities[id].CVEs...)
	}
	slices.Sort(b.CVEIDs)
	b.CVEIDs = slices.Compact(b.CVEIDs)
	if severity := p.Severity(); severity != "" {
		b.Severity = &severity
	}
	return b
}

// By is a kind of search.
type By string

// The kinds of search.
const (
	ByPackage By = "by-package"
	ByCVE     By = "by-cve"
	ByGHSA    By = "by-ghsa"
)

// Search lists patches without their files, and says whether the caller may
// have paid ones.
func (c *Client) Search(ctx context.Context, by By, id string) (found []patch.Patch, paid bool, err error) {
	var answer struct {
		Patches              []summary
		CanAccessPaidPatches bool
	}
	e := c.catalogue(ctx)
	err = c.query(ctx, e.get("/"+string(by)+"/"+escape(id)), "patches", &answer)
	if err != nil && !c.noneFound(e, err) {
		return nil, false, about(err, "cannot search for patches for %s", id)
	}
	for _, s := range answer.Patches {
		if !patch.IsUUID(s.UUID) {
			return nil, false, badAnswer("the search for %s lists %q, which is not a patch uuid", id, s.UUID)
		}
		found = append(found, s.patch())
	}
	return found, answer.CanAccessPaidPatches, nil
}

// noneFound reports whether err is the service's way to say so. Under a
// guessed organization a 404 more likely means that the guess was wrong.
func (c *Client) noneFound(e endpoint, err error) bool {
	return errors.Is(err, ErrNotFound) && (!e.auth || !c.orgGuessed)
}

// Batch returns the patches for each purl that has any, and says whether the
// caller may have paid ones.
func (c *Client) Batch(ctx context.Context, purls []string) (found map[string][]Brief, paid bool, err error) {
	if len(purls) == 0 {
		return map[string][]Brief{}, false, nil
	}
	e := c.catalogue(ctx)
	all := &findings{briefs: map[string][]Brief{}}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(purls))), c.cfg.BatchSize) {
		group.Go(func() error { return c.batch(groupCtx, e, chunk, all) })
	}
	err = group.Wait()
	switch {
	case e.auth && errors.Is(err, ErrForbidden):
		c.demote(err)
		return c.Batch(ctx, purls)
	case err != nil:
		return nil, false, err
	}
	return all.briefs, all.paid, nil
}

type findings struct {
	sync.Mutex
	briefs map[string][]Brief
	paid   bool
}

func (f *findings) add(purl string, briefs []Brief, paid bool) {
	f.Lock()
	defer f.Unlock()
	f.paid = f.paid || paid
	for _, b := range briefs {
		b.CVEIDs, b.GHSAIDs = append([]string{}, b.CVEIDs...), append([]string{}, b.GHSAIDs...)
		f.briefs[purl] = append(f.briefs[purl], b)
	}
}

func (c *Client) batch(ctx context.Context, e endpoint, purls []string, all *findings) error {
	var components []map[string]string
	for _, purl := range purls {
		components = append(components, map[string]string{"purl": purl})
	}
	var answer struct {
		Packages []struct {
			PURL    string
			Patches []Brief
		}
		CanAccessPaidPatches bool
	}
	err := c.query(ctx, e.post("/batch", map[string]any{"components": components}), "packages", &answer)
	switch {
	case !e.auth && batchUnsupported(err):
		return c.oneByOne(ctx, purls, all)
	case err != nil && !c.noneFound(e, err):
		return about(err, "cannot look up patches for a batch of %d starting at %s", len(purls), purls[0])
	}
	listed := map[string][]Brief{}
	for _, p := range answer.Packages {
		key := canonical(p.PURL)
		listed[key] = append(listed[key], p.Patches...)
	}
	for _, purl := range purls {
		all.add(purl, listed[canonical(purl)], answer.CanAccessPaidPatches)
	}
	return nil
}

// canonical gives the spellings of a release one form.
func canonical(purl string) string {
	if pkg, err := ecosystems.ParsePURL(purl); err == nil {
		return pkg.String()
	}
	return purl
}

func batchUnsupported(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && (e.unconfigured() ||
		e.status == http.StatusBadRequest || e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed)
}

func (c *Client) oneByOne(ctx context.Context, purls []string, all *findings) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	for _, purl := range purls {
		group.Go(func() error {
			patches, paid, err := c.Search(ctx, ByPackage, purl)
			var briefs []Brief
			for _, p := range patches {
				briefs = append(briefs, BriefOf(p))
			}
			all.add(purl, briefs, paid)
			return err
		})
	}
	return group.Wait()
}
