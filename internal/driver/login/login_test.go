package login

import (
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
)

type linkless struct{ fstest.MapFS }

func (linkless) RealPath(name string) (string, error) { return name, nil }

func TestCovers(t *testing.T) {
	for address, want := range map[string]bool{
		"https://registry.example/team/a.tgz":         true,
		"https://me@REGISTRY.example:443/team":        true,
		"https://registry.example/teammate/a.tgz":     false,
		"https://registry.example/team/../a.tgz":      false,
		"http://registry.example/team/a.tgz":          false,
		"https://registry.example:8443/team/a.tgz":    false,
		"https://files.registry.example/team/a.tgz":   false,
		"https://registry.example@other.example/team": false,
	} {
		if got := Covers("https://registry.example/team/", address); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}

func TestNetrc(t *testing.T) {
	const text = "# machine none.example login no password no\r\n" +
		"macdef greet\r\nmachine macro.example login no password no\r\n\r\n" +
		"machine Registry.example login me password \"two \\\"words\"\r\n" +
		"machine registry.example login late password late\r\n" +
		"machine registry.example:8443\n\tlogin port\n\tpassword a#b\n" +
		"default login anyone password anything\nmachine"
	p := ecosystems.Project{
		Disk:   linkless{fstest.MapFS{"home/.netrc": {Data: []byte(text)}}},
		Getenv: func(name string) string { return map[string]string{"HOME": "home"}[name] },
	}
	for address, want := range map[string]string{
		"https://registry.example/a":      Basic("me", `two "words`),
		"https://registry.example:8443/a": Basic("port", "a#b"),
		"https://none.example/a":          "",
		"https://macro.example/a":         "",
	} {
		if got := Netrc(p, address); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
