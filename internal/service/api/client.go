// Package api is the client of the patch service.
//
// Nothing it returns is unchecked: contents match their hash, and what goes
// into a path, a URL or a lockfile is safe there. A request that fails is an
// error, never an empty result. The token is sent to the API's origin alone.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/socketpatch/socket-patch/internal/driver"
)

const (
	defaultAPIURL    = "https://api.socket.dev"
	defaultProxyURL  = "https://patches-api.socket.dev"
	defaultBatchSize = 100
	maxBatchSize     = 500
	maxInFlight      = 16
)

// Config holds a Client's settings. The zero value asks the public proxy.
type Config struct {
	APIURL, ProxyURL string
	Token, Org       string
	// VendorURL replaces the base of the request for package references.
	VendorURL string
	// PatchServerURL replaces the scheme, host and port of their downloads.
	PatchServerURL string
	Version        string
	BatchSize      int
	Offline        bool
	// Drivers tell when an answer spells a release in another way than the question.
	Drivers driver.Set
	// Remember keeps answers, for a run in which several projects ask the same.
	Remember bool
	// Warn and Debug may be nil. They are never called concurrently.
	Warn  func(string)
	Debug func(string)
}

// A Client is safe for concurrent use.
type Client struct {
	cfg     Config
	http    *http.Client
	slots   chan struct{}
	silence time.Duration
	logging sync.Mutex

	findOrg    sync.Once
	org        string
	orgGuessed bool
	// demoted is set once the API has refused the token.
	demoted atomic.Bool
	// answered is set once a search has had a proper answer.
	answered atomic.Bool

	// public and private are what the proxy and the API have listed.
	public, private findings
	memory          memory
}

// New does no I/O.
func New(cfg Config) *Client {
	cfg.APIURL = strings.TrimRight(cmp.Or(cfg.APIURL, defaultAPIURL), "/")
	cfg.ProxyURL = strings.TrimRight(cmp.Or(cfg.ProxyURL, defaultProxyURL), "/")
	cfg.VendorURL = strings.TrimRight(cfg.VendorURL, "/")
	cfg.Token = strings.TrimSpace(cfg.Token)
	if cfg.BatchSize <= 0 {
		cfg.BatchSize = defaultBatchSize
	}
	cfg.BatchSize = min(cfg.BatchSize, maxBatchSize)
	return &Client{cfg: cfg, http: newHTTPClient(), slots: make(chan struct{}, maxInFlight), silence: maxSilence}
}

// An endpoint is the public proxy or one organization's part of the API.
type endpoint struct {
	base, prefix string
	auth         bool
}

func (e endpoint) get(path string) request {
	return request{url: e.base + e.prefix + path, auth: e.auth}
}

func (e endpoint) post(path string, body any) request {
	r := e.get(path)
	r.body = body
	return r
}

func (c *Client) proxy() endpoint { return endpoint{base: c.cfg.ProxyURL, prefix: "/patch"} }

// catalogue returns where to search for patches.
func (c *Client) catalogue(ctx context.Context) endpoint {
	if c.cfg.Token == "" || c.cfg.Offline || c.demoted.Load() {
		return c.proxy()
	}
	c.findOrg.Do(func() {
		c.org = c.cfg.Org
		if c.org != "" {
			return
		}
		var err error
		c.org, err = c.lookUpOrg(ctx)
		if err != nil {
			c.org = "default"
			c.orgGuessed = true
			c.log(c.cfg.Warn, "cannot find the token's organization, so trying %q: %v", c.org, err)
		}
	})
	return endpoint{base: c.cfg.APIURL, prefix: "/v0/orgs/" + escape(c.org) + "/patches", auth: true}
}

// contents returns where to download from, which takes a known organization.
func (c *Client) contents(ctx context.Context) endpoint {
	if e := c.catalogue(ctx); e.auth && !c.orgGuessed {
		return e
	}
	return c.proxy()
}

func (c *Client) lookUpOrg(ctx context.Context) (string, error) {
	var answer struct {
		Organizations map[string]struct{ Slug string }
	}
	r := request{url: c.cfg.APIURL + "/v0/organizations", auth: true}
	if err := c.query(ctx, r, "organizations", &answer); err != nil {
		return "", err
	}
	var slugs []string
	for _, org := range answer.Organizations {
		slugs = append(slugs, org.Slug)
	}
	slices.Sort(slugs)
	switch {
	case len(slugs) == 0:
		return "", errors.New("it belongs to none")
	case len(slugs) > 1:
		c.log(c.cfg.Warn, "the token belongs to the organizations %q; using %q, or choose with --org", slugs, slugs[0])
	}
	return slugs[0], nil
}

// demote sends every later request to the public proxy.
func (c *Client) demote(refusal error) {
	if !c.demoted.Swap(true) {
		c.log(c.cfg.Warn, "falling back to the public proxy, which has free patches only: %v", refusal)
	}
}

func (c *Client) log(to func(string), format string, args ...any) {
	if to == nil {
		return
	}
	c.logging.Lock()
	defer c.logging.Unlock()
	to(fmt.Sprintf(format, args...))
}

// scrub hides the token, which a server may echo.
func (c *Client) scrub(text string) string {
	if c.cfg.Token == "" {
		return text
	}
	return strings.ReplaceAll(text, c.cfg.Token, "***")
}

// escape encodes every byte outside A-Za-z0-9-_.~.
func escape(segment string) string {
	return strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
}
