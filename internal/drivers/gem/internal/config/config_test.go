package config

import (
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
)

type linkless struct{ fstest.MapFS }

func (linkless) RealPath(name string) (string, error) { return name, nil }

func settings(local, user string, env map[string]string) Settings {
	env["HOME"] = "home"
	files := fstest.MapFS{".bundle/config": {Data: []byte(local)}, "home/.bundle/config": {Data: []byte(user)}}
	getenv := func(variable string) string { return env[variable] }
	return Read(ecosystems.Project{Disk: linkless{files}, Root: "/app", Getenv: getenv})
}

func TestPath(t *testing.T) {
	for _, c := range []struct{ local, env, user, want string }{
		{},
		{local: "\ufeff---\r\nBUNDLE_PATH: \"a b\"\r\n", env: "env", want: "a b"},
		{env: "~/gems", user: "BUNDLE_PATH: user\n", want: "home/gems"},
		{user: "BUNDLE_PATH: ../up # why\n", want: "/up"},
		{local: "BUNDLE_PATH__SYSTEM: \"true\"\n", env: "env"},
		{user: "BUNDLE_DEPLOYMENT: 'true'\n", want: DeploymentPath},
	} {
		if got := settings(c.local, c.user, map[string]string{"BUNDLE_PATH": c.env}).Path(); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func TestALoginGoesOnlyToItsRegistry(t *testing.T) {
	s := settings(`BUNDLE_HTTPS://REGISTRY__EXAMPLE/TEAM/: "team:a%40b"
BUNDLE_MIRROR__HTTPS://PUBLIC__EXAMPLE/: "https://my-mirror.example"
`, "BUNDLE_REGISTRY__EXAMPLE: token\n", map[string]string{"BUNDLE_MY___MIRROR__EXAMPLE": "me:secret"})
	remotes := []string{"https://registry.example/team/", "https://public.example/", "https://u:p@inline.example"}
	for address, want := range map[string]string{
		"https://registry.example/team/gems/a.gem": login.Basic("team", "a@b"),
		"https://registry.example/files/a.gem":     login.Basic("token", ""),
		"https://my-mirror.example/gems/a.gem":     login.Basic("me", "secret"),
		"https://inline.example/info/a":            login.Basic("u", "p"),
		"http://registry.example/team/gems/a.gem":  "",
		"https://files.example/a.gem":              "",
	} {
		if got := s.Authorization(remotes, address); got != want {
			t.Errorf("%s gets %q, not %q", address, got, want)
		}
	}
}
