package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
)

// Batch returns the patches for each purl that has any, and says whether the
// caller may have paid ones. A client asks about each purl once.
func (c *Client) Batch(ctx context.Context, purls []string) (found map[string][]Brief, paid bool, err error) {
	found = map[string][]Brief{}
	if len(purls) == 0 {
		return found, false, nil
	}
	e := c.catalogue(ctx)
	known := &c.public
	if e.auth {
		known = &c.private
	}
	err = c.lookUp(ctx, e, known.missing(purls), known)
	if e.auth && errors.Is(err, ErrForbidden) {
		c.demote(err)
		return c.Batch(ctx, purls)
	}
	if err != nil {
		return nil, false, err
	}
	known.Lock()
	defer known.Unlock()
	for _, purl := range purls {
		if briefs := known.briefs[purl]; len(briefs) > 0 {
			found[purl] = slices.Clone(briefs)
		}
	}
	return found, known.paid, nil
}

// findings are what one endpoint has answered, by the purl that was asked about.
type findings struct {
	sync.Mutex
	briefs map[string][]Brief
	paid   bool
}

// missing returns the purls that have no answer yet, sorted and each once.
func (f *findings) missing(purls []string) []string {
	f.Lock()
	defer f.Unlock()
	missing := index.Filter(purls, func(purl string) bool {
		_, answered := f.briefs[purl]
		return !answered
	})
	return slices.Compact(slices.Sorted(slices.Values(missing)))
}

func (f *findings) add(purl string, briefs []Brief, paid bool) {
	f.Lock()
	defer f.Unlock()
	if f.briefs == nil {
		f.briefs = map[string][]Brief{}
	}
	for i := range briefs { // JSON has empty lists, never null
		briefs[i].CVEIDs = append([]string{}, briefs[i].CVEIDs...)
		briefs[i].GHSAIDs = append([]string{}, briefs[i].GHSAIDs...)
	}
	f.briefs[purl] = briefs
	f.paid = f.paid || paid
}

// lookUp adds to known an answer for every purl, or for none.
func (c *Client) lookUp(ctx context.Context, e endpoint, purls []string, known *findings) error {
	if len(purls) == 0 {
		return nil
	}
	fresh := &findings{}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	for chunk := range slices.Chunk(purls, c.cfg.BatchSize) {
		group.Go(func() error { return c.batch(groupCtx, e, chunk, fresh) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.confirm(ctx, e); err != nil {
		return err
	}
	for purl, briefs := range fresh.briefs {
		known.add(purl, briefs, fresh.paid)
	}
	return nil
}

type batchAnswer struct {
	Packages []struct {
		PURL    string
		Patches []Brief
	}
	CanAccessPaidPatches bool
}

func (c *Client) askBatch(ctx context.Context, e endpoint, purls []string) (answer batchAnswer, err error) {
	components := []map[string]string{}
	for _, purl := range purls {
		components = append(components, map[string]string{"purl": purl})
	}
	err = c.ask(ctx, e.post("/batch", map[string]any{"components": components}), "packages", &answer)
	return answer, err
}

func (c *Client) batch(ctx context.Context, e endpoint, purls []string, all *findings) error {
	answer, err := c.askBatch(ctx, e, purls)
	// A 404 may mean that there is no patch, no such route or no such service.
	if errors.Is(err, ErrNotFound) || !e.auth && batchUnsupported(err) {
		return c.oneByOne(ctx, e, purls, all)
	}
	if err != nil {
		return about(err, "cannot look up patches for a batch of %d starting at %s", len(purls), purls[0])
	}
	listed := map[string][]Brief{}
	for _, p := range answer.Packages {
		key := c.keyOf(p.PURL)
		listed[key] = append(listed[key], p.Patches...)
	}
	for _, purl := range purls {
		all.add(purl, slices.Clone(listed[c.keyOf(purl)]), answer.CanAccessPaidPatches)
	}
	return nil
}

// keyOf is the same for all spellings of a release.
func (c *Client) keyOf(purl string) string {
	pkg, err := ecosystems.ParsePURL(purl)
	if err != nil {
		return purl
	}
	return c.cfg.Drivers.Key(pkg).String()
}

func batchUnsupported(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && (e.unconfigured() || e.status == http.StatusBadRequest || e.status == http.StatusMethodNotAllowed)
}

// oneByOne passes over a purl that the service rejects, with a warning, unless
// it rejects them all.
func (c *Client) oneByOne(ctx context.Context, e endpoint, purls []string, all *findings) error {
	rejections := make([]error, len(purls))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	for i, purl := range purls {
		group.Go(func() error {
			patches, paid, err := c.search(ctx, e, ByPackage, purl)
			var briefs []Brief
			for _, p := range patches {
				briefs = append(briefs, BriefOf(p))
			}
			all.add(purl, briefs, paid)
			if answer, ok := errors.AsType[*statusError](err); ok && answer.status == http.StatusBadRequest {
				rejections[i] = err
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rejections = index.Filter(rejections, func(err error) bool { return err != nil })
	if len(rejections) > 0 && !c.answered.Load() {
		return rejections[0]
	}
	for _, err := range rejections {
		c.log(c.cfg.Warn, "a package was not scanned: %v", err)
	}
	return nil
}
