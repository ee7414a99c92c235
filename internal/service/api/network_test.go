package api_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func answer(status int, header, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		w.WriteHeader(status)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestFailuresThatMayPassAreRetried(t *testing.T) {
	for name, c := range map[string]struct {
		handle     http.HandlerFunc
		code, text string
	}{
		"server error": {answer(502, "Retry-After", "soon"), "api_error", "502 Bad Gateway"},
		"rate limit":   {answer(429, "Retry-After", "0"), "rate_limited", "429"},
		"truncated":    {answer(200, "Content-Length", "10"), "network_error", "cut short"},
		"dropped": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "network_error",
			"/view/"},
		"silent": {hang, "network_error", "timed out"},
		"stalled": {func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			hang(w, r)
		}, "network_error", "timed out"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, api.Config{})
			s.Intercept("/view/", 1, c.handle)
			if c.text == "timed out" {
				s.client.SetSilence(300 * time.Millisecond)
			}
			if _, err := s.client.View(t.Context(), s.fix.UUID); err != nil {
				t.Fatalf("one failure was fatal: %v", err)
			}
			s.Intercept("/view/", testkit.Always, c.handle)
			_, err := s.client.View(t.Context(), s.fix.UUID)
			wantError(t, err, c.code, c.text)
		})
	}
}

func TestRefusedConnection(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	server.Close()
	var log []string
	client := api.New(api.Config{Debug: func(line string) { log = append(log, line) }})
	address := strings.Replace(server.URL, "//", "//me:secret@", 1) + "/a.tgz?key=secret"
	_, err := client.Fetch(t.Context(), address, api.Login{})
	wantError(t, err, "network_error", server.URL+"/a.tgz")
	if len(log) != 4 || strings.Contains(fmt.Sprint(err, log), "secret") {
		t.Errorf("error %q, attempts %q", err, log)
	}
}

func TestRetryAfter(t *testing.T) {
	s := start(t, api.Config{})
	s.Intercept("/package", 1, answer(429, "Retry-After", "1"))
	began := time.Now()
	s.reference(t)
	if time.Since(began) < time.Second {
		t.Error("retried before the time was up")
	}
	for _, later := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		s.Intercept("/view/", 1, answer(503, "Retry-After", later))
		_, err := s.client.View(t.Context(), s.fix.UUID)
		wantError(t, err, "api_error", "try again in")
	}
}

func TestOversizedAnswers(t *testing.T) {
	s := start(t, api.Config{})
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}
	for _, handle := range []http.HandlerFunc{answer(200, "Content-Length", "99999999999"), endless} {
		s.Intercept("/diff/", 1, handle)
		_, err := s.client.Diff(t.Context(), s.fix.UUID)
		wantError(t, err, "bad_response", "64 MiB")
	}
}

func TestCancel(t *testing.T) {
	s := start(t, api.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	s.Intercept("/view/", 1, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		hang(w, r)
	})
	if _, err := s.client.View(ctx, s.fix.UUID); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestTokenStaysAtItsOrigin(t *testing.T) {
	s := start(t, api.Config{Token: token, Org: "acme"})
	otherPort, view := testkit.NewFeed(t, s.fix), "/patch/view/"+s.fix.UUID
	for feed, want := range map[*testkit.Feed]string{s.Feed: "Bearer " + token, otherPort: ""} {
		s.Intercept("/v0/", 1, answer(307, "Location", feed.URL+view))
		if _, err := s.client.View(t.Context(), s.fix.UUID); err != nil {
			t.Fatal(err)
		}
		if h := feed.Requests(view)[0].Header; h.Get("Authorization") != want || h.Get("Referer") != "" {
			t.Errorf("%s got %v", feed.URL, h)
		}
	}
	s.Intercept("/v0/", testkit.Always, answer(302, "Location", "/v0/again"))
	_, err := s.client.View(t.Context(), s.fix.UUID)
	wantError(t, err, "network_error", "loops")
}

func TestConnectionsAreBoundedAndReused(t *testing.T) {
	s := start(t, api.Config{})
	var mu sync.Mutex
	peers, full := map[string]bool{}, make(chan struct{})
	s.Intercept("/batch", testkit.Always, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if !peers[r.RemoteAddr] && len(peers) == 15 {
			close(full)
		}
		peers[r.RemoteAddr] = true
		mu.Unlock()
		<-full
		s.Mux.ServeHTTP(w, r)
	})
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() {
			if _, _, err := s.client.Batch(t.Context(), []string{scoped}); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if len(peers) != 16 {
		t.Errorf("%d connections, want 16", len(peers))
	}
}

func TestCertificateAuthorities(t *testing.T) {
	plain := testkit.NewFeed(t)
	routes := http.NewServeMux()
	routes.Handle("/ok", answer(200, "X", ""))
	routes.Handle("/downgrade", answer(302, "Location", plain.URL))
	server := httptest.NewUnstartedServer(routes)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	p := testkit.NewProject(t, nil)
	p.Write(testkit.Files{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	})
	fetch := func(t *testing.T, path string) error {
		_, err := api.New(api.Config{}).Fetch(t.Context(), server.URL+path, api.Login{})
		return err
	}

	wantError(t, fetch(t, "/ok"), "tls_error", "SSL_CERT_FILE")
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, p.Path("ca.pem"))
			if err := fetch(t, "/ok"); err != nil {
				t.Fatal(err)
			}
			wantError(t, fetch(t, "/downgrade"), "network_error", "leaves https")
			t.Setenv(variable, p.Path("missing.pem"))
			wantError(t, fetch(t, "/ok"), "tls_error", variable)
		})
	}
}

// net/http reads the proxy variables once, so the request needs a new process.
func TestProxyVariable(t *testing.T) {
	if url := os.Getenv("TEST_FETCH"); url != "" {
		if data, err := api.New(api.Config{}).Fetch(t.Context(), url, api.Login{}); string(data) != "proxied" {
			t.Fatalf("got %q, %v", data, err)
		}
		return
	}
	t.Parallel()
	origin, proxy := testkit.NewFeed(t), testkit.NewFeed(t)
	proxy.Fault("/a.tgz", 1, http.StatusOK, "proxied")
	child := exec.Command(os.Args[0], "-test.run=^TestProxyVariable$")
	// 127.0.0.1 and localhost are never proxied; this other name for them is.
	child.Env = []string{
		"HTTP_PROXY=" + proxy.URL, "TEST_FETCH=" + strings.Replace(origin.URL, "127.0.0.1", "feed.localhost", 1) +
			"/a.tgz",
	}
	if out, err := child.CombinedOutput(); err != nil || len(proxy.Requests("")) != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
}
