package cargo

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// rootFS also takes absolute names.
type rootFS struct{ memFS }

func (r rootFS) Stat(name string) (fs.FileInfo, error) {
	return r.memFS.Stat(strings.TrimPrefix(name, "/"))
}

func (r rootFS) ReadFile(name string) ([]byte, error) {
	return r.memFS.ReadFile(strings.TrimPrefix(name, "/"))
}

func TestTokenGoesOnlyToItsRegistry(t *testing.T) {
	const (
		index    = "'sparse+https://registry.example/index/'\n"
		registry = "[registries.our-own]\nindex = " + index
	)
	for _, config := range []string{
		registry + "[source.crates-io]\nreplace-with = 'our-own'\n",
		registry + "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = " + index,
	} {
		env := map[string]string{"CARGO_HOME": "/home"}
		p := ecosystems.Project{Root: "/", Getenv: func(name string) string { return env[name] }}
		p.Disk = rootFS{newFS(map[string]string{
			".cargo/config.toml": config, "home/credentials.toml": "[registries.our-own]\ntoken = 'stored'\n",
		})}
		for url, want := range map[string]string{
			"https://registry.example/dl/leaf": "stored", "http://registry.example/dl/leaf": "",
			"https://registry.example:444/dl": "", "https://files.registry.example/dl": "",
		} {
			if got := credentials(p, url); got != want {
				t.Errorf("%s got %q, want %q", url, got, want)
			}
		}
		env["CARGO_REGISTRIES_OUR_OWN_TOKEN"] = "given"
		if got := credentials(p, "https://registry.example/dl"); got != "given" {
			t.Errorf("got %q, want the variable's token", got)
		}
	}
}
