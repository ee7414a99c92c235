package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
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
	b := Brief{UUID: p.UUID, PURL: p.PURL, Tier: p.Tier, CVEIDs: []string{}, GHSAIDs: []string{}}
	for _, id := range slices.Sorted(maps.Keys(p.Vulnerabilities)) {
		if !strings.HasPrefix(id, "CVE-") {
			b.GHSAIDs = append(b.GHSAIDs, id)
		}
		b.CVEIDs = append(b.CVEIDs, p.Vulnerabilities[id].CVEs...)
		b.Title = cmp.Or(b.Title, p.Vulnerabilities[id].Summary)
	}
	b.Title = cmp.Or(b.Title, p.Description)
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
	e := c.catalogue(ctx)
	found, paid, err = c.search(ctx, e, by, id)
	if e.auth && errors.Is(err, ErrForbidden) {
		c.demote(err)
		return c.Search(ctx, by, id)
	}
	if err != nil {
		return nil, false, err
	}
	return found, paid, c.confirm(ctx, e)
}

// search takes a 404 for "none found", which holds only once confirm agrees.
func (c *Client) search(ctx context.Context, e endpoint, by By, id string) (found []patch.Patch, paid bool, err error) {
	var answer struct {
		Patches              []summary
		CanAccessPaidPatches bool
	}
	err = c.ask(ctx, e.get("/"+string(by)+"/"+escape(id)), "patches", &answer)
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

// noneFound reports whether err may be the service's way to say so. Under a
// guessed organization a 404 more likely means that the guess was wrong.
func (c *Client) noneFound(e endpoint, err error) bool {
	return errors.Is(err, ErrNotFound) && (!e.auth || !c.orgGuessed)
}

// ask is query for a search, and notes that there is a service to answer it.
func (c *Client) ask(ctx context.Context, r request, member string, answer any) error {
	err := c.query(ctx, r, member, answer)
	if err == nil {
		c.answered.Store(true)
	}
	return err
}

// Confirm returns an error unless there is a patch service at the address.
// Only then does a 404 say anything about a patch.
func (c *Client) Confirm(ctx context.Context) error { return c.confirm(ctx, c.catalogue(ctx)) }

func (c *Client) confirm(ctx context.Context, e endpoint) error {
	if c.answered.Load() {
		return nil
	}
	_, err := c.askBatch(ctx, e, nil)
	if !errors.Is(err, ErrNotFound) {
		if batchUnsupported(err) { // only a service objects to an empty batch
			return nil
		}
		return err
	}
	remedy := "check --proxy-url and SOCKET_PROXY_URL"
	if e.auth {
		remedy = "check --org and --api-url"
	}
	return diag.New(codes.NoService, "%s answers 404 to everything, so there is no patch service there",
		display(e.base+e.prefix)).Fix("%s", remedy)
}
