package registry

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
)

const yarnrc = ".yarnrc.yml"

type yarnServer struct {
	URL   string `yaml:"npmRegistryServer"`
	Token string `yaml:"npmAuthToken"`
	Ident string `yaml:"npmAuthIdent"`
}

type yarnSettings struct {
	Default    yarnServer            `yaml:",inline"`
	Scopes     map[string]yarnServer `yaml:"npmScopes"`
	Registries map[string]yarnServer `yaml:"npmRegistries"`
}

func yarnAdvice(*url.URL) string { return "set `npmAuthToken` in " + yarnrc }

func (s yarnSettings) scope(scope string) yarnServer { return s.Scopes[strings.TrimPrefix(scope, "@")] }

// readYarn merges the environment, the project's file, those above it and the
// user's, field by field and in that order.
func readYarn(p ecosystems.Project) yarnSettings {
	all := yarnSettings{
		Default: yarnServer{
			URL:   p.Getenv("YARN_NPM_REGISTRY_SERVER"),
			Token: p.Getenv("YARN_NPM_AUTH_TOKEN"),
			Ident: p.Getenv("YARN_NPM_AUTH_IDENT"),
		},
		Scopes:     map[string]yarnServer{},
		Registries: map[string]yarnServer{},
	}
	names := []string{yarnrc}
	for dir := p.Root; path.Dir(dir) != dir && strings.Contains(dir, "/"); dir = path.Dir(dir) {
		names = append(names, path.Join(path.Dir(dir), yarnrc))
	}
	for _, name := range append(names, login.Home(p, yarnrc)) {
		var file yarnSettings
		data, _ := p.Disk.ReadFile(name) // most of them do not exist
		_ = yaml.Unmarshal(data, &file)  // whatever parses is of use
		all.Default = all.Default.over(p, file.Default)
		for scope, server := range file.Scopes {
			all.Scopes[scope] = all.Scopes[scope].over(p, server)
		}
		for address, server := range file.Registries {
			address = strings.TrimRight(npmrc.Expand(p, address), "/")
			all.Registries[address] = all.Registries[address].over(p, server)
		}
	}
	return all
}

func (s yarnServer) over(p ecosystems.Project, below yarnServer) yarnServer {
	return yarnServer{
		URL:   cmp.Or(s.URL, npmrc.Expand(p, below.URL)),
		Token: cmp.Or(s.Token, npmrc.Expand(p, below.Token)),
		Ident: cmp.Or(s.Ident, npmrc.Expand(p, below.Ident)),
	}
}

// credential names its setting as lying under a section of the file.
func (s yarnServer) credential(section string) credential {
	user, password, plain := strings.Cut(s.Ident, ":")
	ident := "`" + section + "npmAuthIdent` in " + yarnrc
	switch {
	case s.Token != "":
		return credential{header: bearer(s.Token), setting: "`" + section + "npmAuthToken` in " + yarnrc}
	case plain:
		return credential{header: login.Basic(user, password), setting: ident}
	case s.Ident != "":
		return credential{header: "Basic " + s.Ident, setting: ident}
	}
	return credential{}
}

func yarnCredential(p ecosystems.Project, address *url.URL) credential {
	settings := readYarn(p)
	scope := scopeIn(address.Path)
	own := cmp.Or(settings.scope(scope).URL, settings.Default.URL)
	if changesScheme(address, own) {
		return credential{}
	}
	listed := settings.listed(address.String())
	// With no server named, the credentials are for the public registry. That
	// is where npm goes too, unless its own settings name another.
	if own == "" && npmrc.Lookup(p, "registry").Value == "" {
		own = ask(p, []string{"npm"}, "registry")
	}
	if !login.SameOrigin(own, address.String()) {
		return listed
	}
	scoped := settings.scope(scope).credential("npmScopes." + strings.TrimPrefix(scope, "@") + ".")
	return cmp.Or(scoped, listed, settings.listed(own), settings.Default.credential(""))
}

// listed returns the credential of the closest registry that npmRegistries has above an address.
func (s yarnSettings) listed(address string) credential {
	scheme, _, _ := strings.Cut(address, "//")
	var covering []string
	for key := range s.Registries {
		if login.Covers(key, address) || login.Covers(scheme+key, address) {
			covering = append(covering, key)
		}
	}
	if len(covering) == 0 {
		return credential{}
	}
	closest := slices.MaxFunc(covering, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), len(a)-len(b))
	})
	return s.Registries[closest].credential("npmRegistries.*.")
}
