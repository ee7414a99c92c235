package api

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Reference says where a patch server has a patch's package. Every address,
// digest and identifier in it can go into any lockfile without escaping.
type Reference struct {
	Status, PURL string
	// URL is what hosted mode pins; ArchiveURL is what Download fetches.
	URL, ArchiveURL string
	Digests         ecosystems.Digests
	Override        *ecosystems.Override
}

// Usable reports whether the package is built and the caller may have it.
func (r Reference) Usable() bool { return r.Status == "granted" || r.Status == "reused" }

type wireReference struct {
	Status, PURL, URL string
	Artifacts         []struct {
		Kind, URL string
		Integrity ecosystems.Digests
	}
	RegistryOverride *struct {
		Kind, IndexURL string
		Identifiers    map[string]any
	}
}

// References returns a value for every uuid: one that the service leaves out
// has the status not_found.
func (c *Client) References(ctx context.Context, uuids []string) (map[string]Reference, error) {
	refs := make(map[string]Reference, len(uuids))
	if len(uuids) == 0 {
		return refs, nil
	}
	e := c.builder(ctx)
	body := map[string]any{"uuids": uuids}
	if !e.auth {
		body["freeOnly"] = true
	}
	var answer struct{ Results map[string]wireReference }
	if err := c.query(ctx, e.post("/package", body), "results", &answer); err != nil && !c.noneFound(e, err) {
		return nil, about(err, "cannot look up the patched packages")
	}
	for _, uuid := range uuids {
		ref := answer.Results[uuid].flatten()
		if err := ref.check(); err != nil {
			return nil, badAnswer("the package reference of patch %s has %w", uuid, err)
		}
		refs[uuid] = ref
	}
	return refs, nil
}

// builder returns where to ask for references.
func (c *Client) builder(ctx context.Context) endpoint {
	e := c.contents(ctx)
	if e.auth && c.cfg.VendorURL != "" && origin(c.cfg.VendorURL) != origin(e.base) {
		c.log(c.cfg.Warn, "--vendor-url is not at the API's origin, so it gets no token and offers free patches only")
		e = c.proxy()
	}
	e.base = cmp.Or(c.cfg.VendorURL, e.base)
	return e
}

func (w wireReference) flatten() Reference {
	r := Reference{Status: cmp.Or(w.Status, "not_found"), PURL: w.PURL}
	if !r.Usable() {
		return r
	}
	for _, a := range w.Artifacts {
		if a.Kind == "tarball" {
			r.ArchiveURL = a.URL
			r.Digests = a.Integrity
		}
	}
	r.URL = cmp.Or(w.URL, r.ArchiveURL)
	r.ArchiveURL = cmp.Or(r.ArchiveURL, w.URL)
	//rules:allow-name the patch API has this kind of artifact, for its digest alone
	for _, a := range w.Artifacts {
		if a.Kind == "yarn-berry-zip" {
			r.Digests.YarnBerry10c0 = cmp.Or(a.Integrity.YarnBerry10c0, r.Digests.YarnBerry10c0)
		}
	}
	if r.Digests.SHA512 != "" {
		r.Digests.SHA512 = "sha512-" + strings.TrimPrefix(r.Digests.SHA512, "sha512-")
	}
	if o := w.RegistryOverride; o != nil {
		r.Override = &ecosystems.Override{Kind: o.Kind, IndexURL: o.IndexURL, Identifiers: map[string]string{}}
		for name, value := range o.Identifiers {
			if text, ok := value.(string); ok {
				r.Override.Identifiers[name] = text
			}
		}
	}
	return r
}

const (
	digestBytes = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=:-_"
	urlBytes    = digestBytes + ".~?#[]@!&()*,;%"
)

func (r Reference) check() error {
	d := r.Digests
	//rules:allow-name these are the patch API's digests
	for _, digest := range []string{d.SHA512, d.SHA256, d.SHA1, d.DirhashH1, d.GoModH1, d.YarnBerry10c0} {
		if strings.Trim(digest, digestBytes) != "" {
			return fmt.Errorf("the malformed digest %q", digest)
		}
	}
	addresses := []string{r.URL, r.ArchiveURL}
	if r.Override != nil {
		addresses = append(addresses, strings.TrimPrefix(r.Override.IndexURL, "sparse+"))
		for name, value := range r.Override.Identifiers {
			if strings.Trim(value, urlBytes) != "" {
				return fmt.Errorf("the unsafe value %q for %q", value, name)
			}
		}
	} else if r.Usable() && r.URL == "" {
		return fmt.Errorf("the status %s and no URL", r.Status)
	}
	for _, address := range addresses {
		if address != "" && (origin(address) == "" || strings.Trim(address, urlBytes) != "") {
			return fmt.Errorf("the unsafe URL %q", address)
		}
	}
	return nil
}

// Download returns a reference's archive, verified, and its file name.
func (c *Client) Download(ctx context.Context, r Reference) (name string, data []byte, err error) {
	u, err := url.Parse(r.ArchiveURL)
	if err != nil || r.Digests.SHA512 == "" || !patch.IsLocal(path.Base(u.Path)) {
		return "", nil, diag.New(codes.BadResponse, "the patch service names no archive with a SHA-512 digest for %s",
			r.PURL).Fix("build it locally with --vendor-source auto")
	}
	address := r.ArchiveURL
	if server := c.cfg.PatchServerURL; server != "" {
		address = cmp.Or(origin(server), server) + u.RequestURI()
	}
	data, err = c.download(ctx, request{url: address, building: true}, maxArchive)
	if err != nil {
		return "", nil, err
	}
	if patch.SRI(data) != r.Digests.SHA512 {
		return "", nil, corrupt("the archive at " + display(address))
	}
	return path.Base(u.Path), data, nil
}
