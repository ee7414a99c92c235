package shipping

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// The settings that let the package manager install also let us download.
func TestAPrivateRegistry(t *testing.T) {
	const token = "open-sesame"
	for m, files := range map[tool]testkit.Files{
		npm11: {".npmrc": "//HOST/:_authToken=${TOKEN}\n"},
		yarn4: {".yarnrc.yml": "nodeLinker: node-modules\nnpmAlwaysAuth: true\nnpmAuthToken: ${TOKEN-}\n"},
		bun: {
			"bunfig.toml": "[install]\nregistry = { url = 'http://HOST', token = '$TOKEN' }\n",
		},
	} {
		t.Run(m.name, func(t *testing.T) {
			testkit.Slow(t)
			l := newLab(t, m)
			l.authorization = "Bearer " + token
			l.Env = append(l.Env, "TOKEN="+token)
			for name, text := range files {
				text = strings.ReplaceAll(text, "HOST", strings.TrimPrefix(l.registry.URL, "http://"))
				l.Write(testkit.Files{name: l.sources()[name] + text})
			}
			l.install()
			l.Write(testkit.Files{"own.diff": ownDiff})
			create := []string{"create", "leaf", "--from", "own.diff", "--yes", "--debug"}
			refused := l.With("TOKEN=wrong-" + token).Try(create...)
			for name := range files {
				if refused.Code == 0 || !strings.Contains(refused.Stderr, " in "+name) {
					t.Errorf("a refusal does not name %s:\n%s", name, refused.Output())
				}
			}
			said := refused.Output() + l.Run(create...).Output()
			kept := l.ReadTree(".socket")
			kept["the output"] = said
			for name, text := range kept {
				if strings.Contains(text, token) {
					t.Errorf("%s has the token", name)
				}
			}
		})
	}
}
