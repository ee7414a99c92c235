package api_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	token  = "sktsec_secret_api"
	scoped = "pkg:npm/@scope/x@1.0.0+b"
)

// A service is a feed with one patch, and a client of it.
type service struct {
	*testkit.Feed
	client   *api.Client
	fix      *testkit.Patch
	warnings []string
	debug    []string
}

func start(t *testing.T, cfg api.Config) *service {
	t.Parallel()
	fix := testkit.MakePatch(t, "pkg:npm/%40scope/x@1.0.0%2Bb",
		testkit.Files{"index.js": "old"}, testkit.Files{"index.js": "new", "empty.js": ""})
	s := &service{Feed: testkit.NewFeed(t, fix), fix: fix}
	cfg.APIURL, cfg.ProxyURL, cfg.Version = s.URL, s.URL+"/", "1.2.3"
	cfg.Warn = func(text string) { s.warnings = append(s.warnings, text) }
	cfg.Debug = func(text string) { s.debug = append(s.debug, text) }
	s.client = api.New(cfg)
	return s
}

func (s *service) reference(t *testing.T) api.Reference {
	t.Helper()
	refs, err := s.client.References(t.Context(), []string{s.fix.UUID})
	if err != nil || !refs[s.fix.UUID].Usable() {
		t.Fatalf("References = %v, %v", refs, err)
	}
	return refs[s.fix.UUID]
}

func wantError(t *testing.T, err error, code, text string) {
	t.Helper()
	e, ok := errors.AsType[*diag.Error](err)
	if !ok || e.Code != code || e.Remedy == "" || !strings.Contains(e.Error(), text) {
		t.Fatalf("got %s: %v\nwant %s with %q and a remedy", diag.Code(err, "no code"), err, code, text)
	}
}

func TestEveryRoute(t *testing.T) {
	for name, cfg := range map[string]api.Config{"public": {}, "authenticated": {Token: token}} {
		t.Run(name, func(t *testing.T) {
			s, ctx := start(t, cfg), t.Context()
			found, paid, err := s.client.Batch(ctx, []string{scoped, "pkg:npm/other@1.0.0"})
			want := map[string][]api.Brief{scoped: {api.BriefOf(s.fix.Patch)}}
			if err != nil || paid != (cfg.Token != "") || !reflect.DeepEqual(found, want) {
				t.Fatalf("Batch = %v, %v, %v", found, paid, err)
			}
			for by, id := range map[api.By]string{api.ByPackage: scoped, api.ByCVE: s.fix.CVE, api.ByGHSA: s.fix.GHSA} {
				if list, _, err := s.client.Search(ctx, by, id); err != nil || len(list) != 1 ||
					list[0].UUID != s.fix.UUID {
					t.Errorf("Search %s = %v, %v", by, list, err)
				}
			}
			if p, err := s.client.View(ctx, s.fix.UUID); err != nil || !reflect.DeepEqual(*p, s.fix.Patch) {
				t.Errorf("View = %+v, %v", p, err)
			}
			if data, err := s.client.Blob(ctx, patch.Hash([]byte("old"))); string(data) != "old" {
				t.Errorf("Blob = %q, %v", data, err)
			}
			if _, err := s.client.Diff(ctx, s.fix.UUID); !errors.Is(err, api.ErrNotFound) {
				t.Errorf("Diff: %v", err)
			}
			name, data, err := s.client.Download(ctx, s.reference(t))
			if name != "x-1.0.0+b.tgz" || !bytes.Equal(data, s.fix.Archive.Data) {
				t.Errorf("Download = %q, %v", name, err)
			}
			for _, r := range s.Requests("") {
				if sent := r.Header.Get("Authorization") != ""; sent != strings.HasPrefix(r.Path, "/v0/") {
					t.Errorf("%s: token sent = %v", r.Path, sent)
				}
				if agent := r.Header.Get("User-Agent"); agent != "SocketPatchCLI/1.2.3" {
					t.Errorf("User-Agent = %q", agent)
				}
			}
			if n := len(s.Requests("/organizations")); n > 1 || len(s.warnings) > 0 {
				t.Errorf("%d organization lookups, warnings %q", n, s.warnings)
			}
		})
	}
}

func TestOneFailedBatchFailsAll(t *testing.T) {
	s := start(t, api.Config{BatchSize: 1})
	s.Fault("/batch", 1, http.StatusTeapot, "no")
	found, _, err := s.client.Batch(t.Context(), []string{scoped, "pkg:npm/a@1.0.0", "pkg:npm/b@1.0.0"})
	wantError(t, err, "api_error", "starting at pkg:npm/")
	if found != nil {
		t.Errorf("partial result %v", found)
	}
}

func TestUnreadableBatchIsNotEmpty(t *testing.T) {
	s := start(t, api.Config{})
	for _, body := range []string{"", "{}", "null", "<html>Sign in</html>", `{"packages": [`, `{"packages": 3}`} {
		s.Fault("/batch", 1, http.StatusOK, body)
		_, _, err := s.client.Batch(t.Context(), []string{scoped})
		wantError(t, err, "bad_response", "/patch/batch")
	}
}

func TestProxyWithoutBatch(t *testing.T) {
	s := start(t, api.Config{})
	for _, status := range []int{400, 404, 405, 503} {
		s.Reset()
		s.Fault("/batch", testkit.Always, status, "Patch API is not configured")
		client := api.New(api.Config{ProxyURL: s.URL}) // one that has asked already would not ask again
		found, _, err := client.Batch(t.Context(), []string{scoped, "pkg:npm/a@1.0.0"})
		if err != nil || len(found) != 1 || found[scoped][0].CVEIDs[0] != s.fix.CVE || len(s.Requests("/batch")) != 1 {
			t.Errorf("after %d: %v, %v", status, found, err)
		}
	}
	s.Fault("/a@1.0.0", 1, http.StatusTeapot, "")
	_, _, err := s.client.Batch(t.Context(), []string{scoped, "pkg:npm/a@1.0.0"})
	wantError(t, err, "api_error", "pkg:npm/a@1.0.0")
}

func TestRefusedTokenIsDroppedForGood(t *testing.T) {
	first := map[string]func(*testing.T, *service) error{
		"batch": func(t *testing.T, s *service) error {
			_, _, err := s.client.Batch(t.Context(), []string{scoped})
			return err
		},
		"view": func(t *testing.T, s *service) error {
			_, err := s.client.View(t.Context(), s.fix.UUID)
			return err
		},
	}
	for name, call := range first {
		t.Run(name, func(t *testing.T) {
			s := start(t, api.Config{Token: token, Org: "acme"})
			s.Fault("/v0/", testkit.Always, http.StatusUnauthorized, "bad token "+token)
			if err := call(t, s); err != nil {
				t.Fatal(err)
			}
			s.reference(t)
			if len(s.Requests("/v0/")) != 1 || len(s.warnings) != 1 ||
				strings.Contains(fmt.Sprint(s.warnings, s.debug), token) {
				t.Errorf("warnings %q, log %q", s.warnings, s.debug)
			}
		})
	}
}

func TestPaidPatchDoesNotDropTheToken(t *testing.T) {
	s := start(t, api.Config{Token: token, Org: "acme"})
	s.Fault("/view/", 2, http.StatusForbidden, "")
	if _, err := s.client.View(t.Context(), s.fix.UUID); !errors.Is(err, api.ErrForbidden) {
		t.Fatal(err)
	}
	if _, paid, err := s.client.Batch(t.Context(), []string{scoped}); !paid {
		t.Errorf("no paid access any more: %v", err)
	}
}

func TestOrganization(t *testing.T) {
	t.Run("lowest of several", func(t *testing.T) {
		s := start(t, api.Config{Token: token})
		s.Fault("/organizations", 1, http.StatusOK, `{"organizations": {"1": {"slug": "b"}, "2": {"slug": "a"}}}`)
		s.reference(t)
		if len(s.Requests("/orgs/a/")) != 1 || len(s.warnings) != 1 {
			t.Errorf("warnings %q, log %q", s.warnings, s.debug)
		}
	})
	t.Run("a wrong guess is not an empty result", func(t *testing.T) {
		s := start(t, api.Config{Token: token})
		s.Fault("/v0/", testkit.Always, http.StatusNotFound, "")
		_, _, err := s.client.Batch(t.Context(), []string{scoped})
		wantError(t, err, "not_found", "/orgs/default/")
		s.reference(t)
	})
}

func TestViewRefusesWhatIsNotThePatch(t *testing.T) {
	s := start(t, api.Config{})
	hash, other := patch.Hash([]byte("new")), "11111111-1111-4111-8111-111111111111"
	for _, c := range []struct{ uuid, purl, key, after, content, code string }{
		{other, scoped, "a.js", hash, "bmV3", "bad_response"},
		{s.fix.UUID, "x", "a.js", hash, "bmV3", "bad_response"},
		{s.fix.UUID, scoped, "package/../a.js", hash, "bmV3", "bad_response"},
		{s.fix.UUID, scoped, "a.js", "../x", "", "bad_response"},
		{s.fix.UUID, scoped, "a.js", hash, "b2xk", "integrity_mismatch"},
		{s.fix.UUID, scoped, "a.js", hash, "!", "bad_response"},
	} {
		const body = `{"uuid": %q, "purl": %q, "files": {%q: {"afterHash": %q, "blobContent": %q}}}`
		s.Fault("/view/", 1, http.StatusOK, fmt.Sprintf(body, c.uuid, c.purl, c.key, c.after, c.content))
		_, err := s.client.View(t.Context(), s.fix.UUID)
		wantError(t, err, c.code, s.fix.UUID)
	}
}

func TestDownloadFailures(t *testing.T) {
	s := start(t, api.Config{})
	ref := s.reference(t)
	for status, want := range map[int]error{
		200: api.ErrIntegrity, 404: api.ErrNotFound, 410: api.ErrNotFound, 408: api.ErrPending,
	} {
		s.Fault(".tgz", 1, status, "other bytes")
		if _, data, err := s.client.Download(t.Context(), ref); data != nil || !errors.Is(err, want) {
			t.Errorf("%d: got %v, want %v", status, err, want)
		}
	}
	s.Fault("/blob/", 1, http.StatusOK, "other bytes")
	if _, err := s.client.Blob(t.Context(), patch.Hash([]byte("new"))); !errors.Is(err, api.ErrIntegrity) {
		t.Errorf("Blob: %v", err)
	}
	ref.Digests.SHA512 = ""
	_, _, err := s.client.Download(t.Context(), ref)
	wantError(t, err, "bad_response", "SHA-512")
}

func TestReferencesAreSafeInLockfiles(t *testing.T) {
	s := start(t, api.Config{})
	ask := func(members string) (api.Reference, error) {
		s.Fault("/package", 1, http.StatusOK,
			fmt.Sprintf(`{"results": {%q: {"status": "reused", %s}}}`, s.fix.UUID, members))
		refs, err := s.client.References(t.Context(), []string{s.fix.UUID})
		return refs[s.fix.UUID], err
	}
	const good = `"url": "https://patches.example/a.tgz"`
	for _, members := range []string{
		`"url": null`, `"url": "file:///a.tgz"`, `"url": "https://patches.example/a b"`,
		`"url": "https://patches.example/\"x"`,
		`"url": "https://patches.example/'"`, `"url": "https://patches.example/${TOKEN}"`,
		`"url": "https://patches.example/a\nb"`,
		good + `, "artifacts": [{"kind": "tarball", "integrity": {"sha1": "a\nb"}}]`,
		good + `, "registryOverride": {"indexUrl": "sparse+file:///x"}`,
		good + `, "registryOverride": {"identifiers": {"goModulePath": "a => b"}}`,
	} {
		_, err := ask(members)
		wantError(t, err, "bad_response", s.fix.UUID)
	}
	ref, err := ask(good + `, "artifacts": [{"kind": "yarn-berry-zip", "integrity": {"yarnBerry10c0": "10c0/ab"}},
		{"kind": "tarball", "url": null, "integrity": {"sha512": "AA=="}}]`)
	if err != nil || ref.ArchiveURL != ref.URL ||
		ref.Digests != (ecosystems.Digests{SHA512: "sha512-AA==", YarnBerry10c0: "10c0/ab"}) {
		t.Errorf("got %+v, %v", ref, err)
	}
}

func TestOtherServers(t *testing.T) {
	s := start(t, api.Config{})
	builder, mirror := testkit.NewFeed(t, s.fix), testkit.NewFeed(t, s.fix)
	s.client = api.New(api.Config{
		APIURL: s.URL, ProxyURL: s.URL, Token: token, Org: "acme", VendorURL: builder.URL, PatchServerURL: mirror.URL,
	})
	if _, _, err := s.client.Download(t.Context(), s.reference(t)); err != nil {
		t.Fatal(err)
	}
	asked := builder.Requests("")
	if len(asked) != 1 || asked[0].Header.Get("Authorization") != "" || len(mirror.Requests(".tgz")) != 1 {
		t.Errorf("builder got %v, mirror got %v", asked, mirror.Requests(""))
	}
}

func TestOfflineSendsNothing(t *testing.T) {
	s := start(t, api.Config{Token: token, Offline: true})
	_, _, batchErr := s.client.Batch(t.Context(), []string{scoped})
	_, fetchErr := s.client.Fetch(t.Context(), s.URL, api.Login{})
	if !errors.Is(batchErr, api.ErrOffline) || !errors.Is(fetchErr, api.ErrOffline) ||
		len(s.Requests(""))+len(s.warnings) > 0 {
		t.Errorf("got %v, %v, %v", batchErr, fetchErr, s.Requests(""))
	}
}
