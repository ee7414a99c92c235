package api

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

const maxRedirects = 10

var errBadRedirect = errors.New("refusing a redirect that loops or leaves https")

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     lazyTLS{plain: newTransport(nil), secure: sync.OnceValues(secureTransport)},
		CheckRedirect: checkRedirect,
	}
}

// lazyTLS puts off loading certificates, which is slow, until they are needed.
type lazyTLS struct {
	plain  *http.Transport
	secure func() (*http.Transport, error)
}

func (t lazyTLS) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" {
		return t.plain.RoundTrip(req)
	}
	secure, err := t.secure()
	if err != nil {
		return nil, err
	}
	return secure.RoundTrip(req)
}

func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		ForceAttemptHTTP2:   true,
		MaxConnsPerHost:     maxInFlight,
		MaxIdleConnsPerHost: maxInFlight,
		TLSHandshakeTimeout: maxSilence,
	}
}

// secureTransport trusts the system's authorities and those that the user has
// already given to their package managers.
func secureTransport() (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, diag.New(codes.TLSError, "load the system's certificates: %w", err)
	}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		name := os.Getenv(variable)
		if name == "" {
			continue
		}
		pem, err := os.ReadFile(name)
		if err == nil && !roots.AppendCertsFromPEM(pem) {
			err = errors.New(name + " holds no PEM certificate")
		}
		if err != nil {
			return nil, diag.New(codes.TLSError, "%s: %w", variable, err).Fix("correct or unset %s", variable)
		}
	}
	return newTransport(roots), nil
}

// checkRedirect is stricter than net/http, which passes credentials on to
// subdomains and other ports, and a download's secret path on as the Referer.
func checkRedirect(req *http.Request, via []*http.Request) error {
	downgrade := via[len(via)-1].URL.Scheme == "https" && req.URL.Scheme != "https"
	if downgrade || len(via) >= maxRedirects {
		return errBadRedirect
	}
	req.Header.Del("Referer")
	if origin(req.URL.String()) != origin(via[0].URL.String()) {
		req.Header.Del("Authorization")
	}
	return nil
}

// origin returns an http or https URL's scheme, host and port, or else "".
func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}
