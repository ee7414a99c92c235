package api_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	var sent []string
	var registry, storage *httptest.Server
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent = append(sent, r.Header.Get("Authorization"))
		next := map[string]string{"/1": registry.URL + "/2", "/2": storage.URL + "/3", "/3": registry.URL + "/4"}
		if target := next[r.URL.Path]; target != "" {
			http.Redirect(w, r, target, http.StatusFound)
		}
	})
	registry = httptest.NewServer(handler)
	defer registry.Close()
	storage = httptest.NewServer(handler)
	defer storage.Close()
	configured := api.Login{Header: func(url string) string {
		return map[bool]string{true: "Bearer sesame"}[login.Covers(registry.URL, url)]
	}}
	for _, c := range []struct {
		url    string
		login  api.Login
		header string
	}{
		{url: registry.URL},
		{url: registry.URL, login: configured, header: "Bearer sesame"},
		{url: strings.Replace(registry.URL, "//", "//me:sesame@", 1), header: login.Basic("me", "sesame")},
	} {
		sent = nil
		client := api.New(api.Config{Token: "the service's"})
		if _, err := client.Fetch(t.Context(), c.url+"/1", c.login); err != nil {
			t.Fatal(err)
		}
		if want := []string{c.header, c.header, "", c.header}; !slices.Equal(sent, want) {
			t.Errorf("sent %q, want %q", sent, want)
		}
	}
}

func TestARefusalNamesTheSettingAndNoCredential(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer registry.Close()
	var said strings.Builder
	client := api.New(api.Config{Debug: func(line string) { said.WriteString(line) }})
	l := api.Login{
		Header: func(string) string { return "Bearer sesame" },
		Remedy: func(string) string { return "set the token" },
	}
	for _, user := range []string{"", "sesame@", "me:sesame/more@"} {
		_, err := client.Fetch(t.Context(), strings.Replace(registry.URL, "//", "//"+user, 1), l)
		if err == nil {
			t.Fatal("the download succeeded")
		}
		said.WriteString(err.Error())
	}
	if text := said.String(); strings.Contains(text, "sesame") || !strings.Contains(text, "set the token") {
		t.Error(text)
	}
}
