package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/socketpatch/socket-patch/internal/driver/login"
)

// A Login is how a download from a registry is authorized. The zero value
// sends only the user info of the address itself.
type Login struct {
	// Header returns the Authorization header for an address, or "". It is
	// asked again at each redirect.
	Header func(url string) string
	// Remedy names the setting to mend when an address is refused.
	Remedy func(url string) string
}

// Fetch returns a registry's archive, which the caller must verify. The patch
// service's token is never sent.
func (c *Client) Fetch(ctx context.Context, url string, l Login) ([]byte, error) {
	return c.download(ctx, request{url: url, login: &l}, maxArchive)
}

// authorize gives a request the credentials for its own address, and no others.
// first is the address at which the download began.
func (l *Login) authorize(req *http.Request, first string) {
	address := *req.URL
	address.User = nil
	var configured, inURL string
	if l.Header != nil {
		configured = l.Header(address.String())
	}
	if login.SameOrigin(first, address.String()) {
		inURL = login.InURL(first)
	}
	header := cmp.Or(configured, inURL)
	if _, complete := req.URL.User.Password(); complete {
		header = login.InURL(req.URL.String())
	}
	req.Header.Del("Authorization")
	if header != "" {
		req.Header.Set("Authorization", header)
	}
}

// send makes one request, and follows its redirects.
func (c *Client) send(req *http.Request, r request) (*http.Response, error) {
	if r.login == nil {
		return c.http.Do(req)
	}
	r.login.authorize(req, r.url)
	client := *c.http
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		err := checkRedirect(next, via)
		r.login.authorize(next, r.url)
		return err
	}
	return client.Do(req)
}

func (l *Login) remedy(url string) string {
	if l.Remedy == nil {
		return "give your package manager credentials for that registry"
	}
	return l.Remedy(url)
}
