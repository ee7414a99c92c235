package testkit

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/socketpatch/socket-patch/internal/service/feed"
)

// A Feed is a patch service on loopback that lasts as long as the test. Its
// /v0 routes take any token.
type Feed struct {
	URL string
	// Mux takes further routes, such as a registry's.
	Mux *http.ServeMux

	feed     *feed.Feed
	mu       sync.Mutex
	requests []Request
	faults   []*fault
}

// A Request is one that the feed received.
type Request struct {
	Method, Path string
	Header       http.Header
}

type fault struct {
	match  string
	left   int
	handle http.HandlerFunc
}

// NewFeed starts a feed.
func NewFeed(t testing.TB, patches ...*Patch) *Feed {
	f := &Feed{Mux: http.NewServeMux(), feed: feed.New(feed.Options{})}
	f.Mux.Handle("/", f.feed)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.receive(r).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.URL = server.URL
	f.Add(patches...)
	return f
}

// Add offers patches as they are now. Add one again after changing it.
func (f *Feed) Add(patches ...*Patch) {
	for _, p := range patches {
		f.feed.Add(p.Entry)
	}
}

// ArchiveURL returns the address that hosted mode pins for a patch.
func (f *Feed) ArchiveURL(p *Patch) string { return f.feed.ArchiveURL(f.URL, &p.Entry) }

func (f *Feed) receive(r *http.Request) http.Handler {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, Request{r.Method, r.URL.Path, r.Header.Clone()})
	for _, fault := range f.faults {
		if fault.left != 0 && strings.Contains(r.URL.Path, fault.match) {
			fault.left--
			return fault.handle
		}
	}
	return f.Mux
}

// Requests returns those received so far whose path contains match.
func (f *Feed) Requests(match string) []Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	var found []Request
	for _, r := range f.requests {
		if strings.Contains(r.Path, match) {
			found = append(found, r)
		}
	}
	return found
}

// Always is the count for a fault that does not pass.
const Always = -1

// Intercept gives handle the next requests whose path contains match.
func (f *Feed) Intercept(match string, times int, handle http.HandlerFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = append(f.faults, &fault{match, times, handle})
}

// Fault gives the next requests whose path contains match a fixed answer.
func (f *Feed) Fault(match string, times, status int, body string) {
	f.Intercept(match, times, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	})
}

// Reset forgets requests and faults.
func (f *Feed) Reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests, f.faults = nil, nil
}
