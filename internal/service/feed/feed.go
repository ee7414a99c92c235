// Package feed serves a set of patches, and their packages, over the API that
// package api speaks. It is read-only and answers from memory, so no request
// can name a file.
package feed

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Org is the one organization that a feed reports. It answers under any.
const Org = "local"

// An Entry is a patch on offer.
type Entry struct {
	patch.Patch
	// Archive is the patched package, for hosted and vendored modes.
	Archive *Archive
	// Status replaces the status of the package reference, if set.
	Status string
	// Diff is the patch's archive of deltas, if it has one.
	Diff []byte
}

// An Archive is an installable package.
type Archive struct {
	Name     string
	Data     []byte
	Digests  ecosystems.Digests
	Override *ecosystems.Override
	// Registry and Setting are a driver.Hosting's, and take the place of Override.
	Registry func(address string) (ecosystems.Override, map[string][]byte)
	Setting  string
}

// NewArchive fills in the digests that every archive has.
func NewArchive(name string, data []byte) *Archive {
	digests := ecosystems.Digests{SHA512: patch.SRI(data), SHA256: patch.SHA256(data), SHA1: patch.SHA1(data)}
	return &Archive{Name: name, Data: data, Digests: digests}
}

// Options are a Feed's settings.
type Options struct {
	// Token, if set, must come with every request but an archive's download.
	// Package managers do not send it; those URLs hold a secret made from it.
	Token string
	// URL is the feed's address as clients see it. The default is the one in
	// each request.
	URL string
	// Drivers tell which spellings name one release.
	Drivers driver.Set
}

// A Feed is an http.Handler. Paid patches need the /v0 prefix.
type Feed struct {
	opts Options
	mux  *http.ServeMux

	mu      sync.RWMutex
	entries []*Entry // replaced, never changed
}

// New returns a feed with no patches.
func New(opts Options) *Feed {
	f := &Feed{opts: opts, mux: http.NewServeMux()}
	for _, prefix := range []string{"/patch", "/v0/orgs/{org}/patches"} {
		f.route("POST "+prefix+"/batch", f.batch)
		f.route("GET "+prefix+"/by-package/{id}", f.search(f.isFor))
		f.route("GET "+prefix+"/by-cve/{id}", f.search(fixes))
		f.route("GET "+prefix+"/by-ghsa/{id}", f.search(fixes))
		f.route("GET "+prefix+"/view/{uuid}", f.view)
		f.route("GET "+prefix+"/blob/{hash}", f.blob)
		f.route("GET "+prefix+"/diff/{uuid}", f.diff)
		f.route("POST "+prefix+"/package", f.references)
	}
	f.route("GET /v0/organizations", organizations)
	f.mux.HandleFunc("GET /patch/", f.download)
	f.mux.HandleFunc("GET "+registryRoot+"/", f.registry)
	f.mux.HandleFunc("GET /healthz", health)
	f.mux.HandleFunc("GET /health", health)
	return f
}

// Add offers an entry, in place of any with the same uuid.
func (f *Feed) Add(e Entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(f.entries), func(old *Entry) bool { return old.UUID == e.UUID })
	f.entries = append(others, &e)
}

func (f *Feed) all() []*Entry {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.entries
}

func (f *Feed) find(uuid string) *Entry {
	for _, e := range f.all() {
		if strings.EqualFold(e.UUID, uuid) {
			return e
		}
	}
	return nil
}

func (f *Feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	f.mux.ServeHTTP(w, r)
}

// A failure is an answer that is only a status.
type failure int

// route registers a handler that returns a failure, bytes or a JSON value.
func (f *Feed) route(pattern string, handle func(*http.Request) any) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if !f.admits(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this feed needs its bearer token", http.StatusUnauthorized)
			return
		}
		// A failed write means that the client has gone.
		switch answer := handle(r).(type) {
		case failure:
			http.Error(w, http.StatusText(int(answer)), int(answer))
		case []byte:
			w.Header().Set("Content-Type", "application/octet-stream")
			_, _ = w.Write(answer)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer)
		}
	})
}

func (f *Feed) admits(r *http.Request) bool {
	token, sent := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if f.opts.Token == "" {
		return sent || !subscribed(r)
	}
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(f.opts.Token))
	return sent && hmac.Equal(got[:], want[:])
}

// health needs no token, as a load balancer has none, and tells nothing of the patches.
func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"status":"ok"}` + "\n"))
}

func subscribed(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/v0/") }

func (e *Entry) openTo(r *http.Request) bool { return e.Tier != patch.Paid || subscribed(r) }

const maxRequest = 1 << 20

func decode(r *http.Request, body any) bool {
	return json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxRequest)).Decode(body) == nil
}
