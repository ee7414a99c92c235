package feed_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/feed"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// The tests of package api take each route through the real client.

const org = "/v0/orgs/any/patches"

func offer(t *testing.T, opts feed.Options, tier string) (*feed.Feed, *testkit.Patch) {
	fix := testkit.MakePatch(t, "pkg:npm/x@1.0.0", testkit.Files{"a.js": "old"}, testkit.Files{"a.js": "new"})
	fix.Tier, fix.Diff = tier, []byte("deltas")
	f := feed.New(opts)
	f.Add(fix.Entry)
	return f, fix
}

func ask(f *feed.Feed, method, target, token, body string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	f.ServeHTTP(w, r)
	return w
}

func reference(f *feed.Feed, prefix, token, uuid string) gjson.Result {
	return gjson.Get(ask(f, "POST", prefix+"/package", token, `{"uuids": ["`+uuid+`"]}`).Body.String(), "results."+uuid)
}

func contentRoutes(fix *testkit.Patch) []string {
	return []string{"/view/" + fix.UUID, "/diff/" + fix.UUID, "/blob/" + patch.Hash([]byte("new"))}
}

func TestTokenGuardsEverything(t *testing.T) {
	f, fix := offer(t, feed.Options{Token: "secret", URL: "https://patches.example/"}, "free")
	for _, prefix := range []string{"/patch", org} {
		for _, route := range append(contentRoutes(fix), "/by-cve/"+fix.CVE) {
			for token, want := range map[string]int{"": 401, "wrong": 401, "secret": 200} {
				if got := ask(f, "GET", prefix+route, token, "").Code; got != want {
					t.Errorf("%s with %q: %d, want %d", prefix+route, token, got, want)
				}
			}
		}
	}
	url := reference(f, org, "secret", fix.UUID).Get("url").String()
	if !strings.HasPrefix(url, "https://patches.example/patch/npm/x/1.0.0/") || patch.HostedUUID(url) != fix.UUID {
		t.Fatalf("url = %q", url)
	}
	restarted, _ := offer(t, feed.Options{Token: "secret"}, "free")
	if got := ask(restarted, "GET", url, "", "").Body.String(); got != string(fix.Archive.Data) {
		t.Errorf("download after a restart = %q", got)
	}
	guess := feed.New(feed.Options{}).ArchiveURL("", &fix.Entry)
	if got := ask(f, "GET", guess, "", "").Code; got != http.StatusNotFound {
		t.Errorf("download without the grant: %d", got)
	}
}

func TestPaidPatchesNeedTheOrganizationRoutes(t *testing.T) {
	f, fix := offer(t, feed.Options{}, patch.Paid)
	for _, route := range contentRoutes(fix) {
		if public, paid := ask(f, "GET", "/patch"+route, "", "").Code, ask(f, "GET", org+route, "any", "").Code; public == 200 || paid != 200 {
			t.Errorf("%s: %d in public, %d with a token", route, public, paid)
		}
	}
	if got := reference(f, "/patch", "", fix.UUID); got.Raw != `{"status":"forbidden"}` {
		t.Errorf("reference = %s", got)
	}
}

func TestBadRequests(t *testing.T) {
	f, fix := offer(t, feed.Options{}, "free")
	for _, c := range []struct {
		method, target, body string
		want                 int
	}{
		{"PUT", "/patch/view/" + fix.UUID, "", 405},
		{"GET", "/patch/view/nothing", "", 404},
		{"GET", "/patch/", "", 404},
		{"GET", "/.socket/manifest.json", "", 404},
		{"POST", "/patch/batch", "{", 400},
		{"POST", "/patch/batch", `{"components": [{}` + strings.Repeat(",{}", 500) + "]}", 400},
		{"POST", "/patch/package", strings.Repeat(" ", 2<<20) + "{}", 400},
	} {
		if got := ask(f, c.method, c.target, "", c.body).Code; got != c.want {
			t.Errorf("%s %s: %d, want %d", c.method, c.target, got, c.want)
		}
	}
}
