package registry

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
)

type linkless struct{ fstest.MapFS }

func (linkless) RealPath(name string) (string, error) { return name, nil }

// settings holds files and, under names that begin with $, variables.
type settings map[string]string

func (s settings) project() ecosystems.Project {
	files := fstest.MapFS{}
	for name, text := range s {
		files[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "HOST", "registry.example"))}
	}
	return ecosystems.Project{
		Disk: linkless{files},
		Getenv: func(name string) string {
			return map[bool]string{true: "home", false: s["$"+name]}[name == "HOME"]
		},
		Ask: func(string, ...string) (string, error) { return "https://registry.example/", nil },
	}
}

func TestCredentialsGoWhereTheyWereGivenFor(t *testing.T) {
	const (
		archive = "https://registry.example/team/@s/a/-/a-1.tgz"
		token   = "Bearer t"
		server  = "npmRegistryServer: https://HOST/team\n"
		npmrc   = "registry=https://HOST/team/\n"
	)
	basic := login.Basic("me", "pw")
	for _, c := range []struct {
		settings settings
		want     string
	}{
		{settings{".npmrc": npmrc + "//HOST/:_authToken=t"}, token},
		{settings{".npmrc": "\ufeff//HOST/team/:_authToken = \"t;#$x\"\r\n" + npmrc}, "Bearer t;#$x"},
		{settings{".npmrc": npmrc + "//HOST/:_authToken=wide\n//HOST/team:_authToken=${T}", "$T": "t"}, token},
		{settings{".npmrc": npmrc + "//${H}/:_authToken=t", "$H": "registry.example"}, token},
		{settings{".npmrc": npmrc + "//HOST/teammate/:_authToken=t"}, ""},
		{settings{".npmrc": "@s:registry=https://HOST/api/\n//HOST/api/:_authToken=t"}, token},
		{settings{".npmrc": npmrc, "home/.npmrc": "//HOST/:_auth=bWU6cHc="}, basic},
		{settings{".npmrc": npmrc + "//HOST/:username=me\n//HOST/:_password=cHc="}, basic},
		{settings{".npmrc": npmrc, "$npm_config_//registry.example/:_authToken": "t"}, token},
		{settings{".npmrc": npmrc + "_auth=bWU6cHc="}, basic},
		{settings{".npmrc": "registry=https://me:pw@HOST/"}, basic},
		{settings{yarnrc: server + "npmAuthToken: ${T:-t}"}, token},
		{settings{yarnrc: "npmAuthToken: t"}, token},
		{settings{yarnrc: "npmAuthToken: t", ".npmrc": npmrc}, ""},
		{settings{yarnrc: server, "home/" + yarnrc: "npmAuthIdent: me:pw"}, basic},
		{settings{yarnrc: server, "$YARN_NPM_AUTH_TOKEN": "t"}, token},
		{settings{yarnrc: server + "npmAuthToken: wide\nnpmRegistries: {//HOST/team/: {npmAuthToken: t}}"}, token},
		{settings{yarnrc: "npmRegistries: {'https://HOST': {npmAuthIdent: bWU6cHc=}}"}, basic},
		{settings{
			yarnrc:           "npmScopes:\n  s:\n    " + server,
			"home/" + yarnrc: "npmScopes: {s: {npmAuthToken: t}, other: {npmAuthToken: no}}",
		}, token},
		{settings{bunfig: "[install]\nregistry = { url = 'https://HOST', token = '$T' }", "$T": "t"}, token},
		{settings{bunfig: "[install]\nregistry = 'https://me:pw@HOST'"}, basic},
		{settings{bunfig: "[install.scopes]\ns = { url = 'https://HOST', username = 'me', password = 'pw' }"}, basic},
		{settings{"bun.lock": "", "home/.bunfig.toml": "[install.registry]\ntoken = 't'"}, token},
		{settings{"bun.lock": "", ".npmrc": npmrc + "//HOST/:_authToken=t"}, token},
	} {
		p := c.settings.project()
		if got := Credentials(p, archive); got != c.want {
			t.Errorf("%v gives %q, want %q", c.settings, got, c.want)
		}
		for old, other := range map[string]string{"https": "http", "example": "example:8443", "//": "//files."} {
			address := strings.Replace(archive, old, other, 1)
			if got := Credentials(p, address); got != "" {
				t.Errorf("%v sends %q to %s", c.settings, got, address)
			}
		}
	}
}

func TestTheRemedyNamesTheSetting(t *testing.T) {
	for want, s := range map[string]settings{
		"set `//registry.example/:_authToken` in .npmrc":   {},
		"check `//registry.example/:_auth` in home/.npmrc": {"home/.npmrc": "//HOST/:_auth=sesame"},
		"set `npmAuthToken` in .yarnrc.yml":                {yarnrc: ""},
		"set the registry's `token` in bunfig.toml":        {"bun.lock": ""},
	} {
		if got := Remedy(s.project(), "https://registry.example/a/-/a-1.tgz"); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
