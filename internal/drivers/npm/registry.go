package npm

import (
	"cmp"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	if err := checkCoordinates(e.Package); err != nil {
		return "", err
	}
	registry := p.Getenv("SOCKET_NPM_REGISTRY")
	if registry == "" && e.Origin == ecosystems.Registry && isURL(e.Location) {
		url, _, _ := strings.Cut(e.Location, "#")
		return url, nil
	}
	if registry == "" {
		registry = configuredRegistry(p, e)
	}
	if !isURL(registry) {
		return "", diag.New(codes.VendorFetchFailed, "found no http or https registry to download %s from", e.Package).
			Fix("set SOCKET_NPM_REGISTRY to its address, or install the package first")
	}
	name := e.Package.Name
	return strings.TrimRight(registry, "/") + "/" + name + "/-/" + path.Base(name) + "-" + e.Package.Version + ".tgz", nil
}

func isURL(s string) bool { return strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://") }

// configuredRegistry returns the registry of the package's scope, or else the
// default. Yarn's and Bun's files are read, as Bun has no query and running
// Yarn runs the project's code. Both fall back on what npm says.
func configuredRegistry(p ecosystems.Project, e ecosystems.Entry) string {
	scope := ""
	if strings.HasPrefix(e.Package.Name, "@") {
		scope = path.Dir(e.Package.Name)
	}
	var scoped, general string
	programs := []string{"npm"}
	switch path.Base(e.File) {
	case "yarn.lock":
		scoped, general = yarnRegistries(p, scope)
	case "bun.lock":
		scoped, general = bunRegistries(p, scope)
	case "pnpm-lock.yaml":
		programs = []string{"pnpm", "npm"}
	}
	ask := func(key string) string {
		for _, program := range programs {
			if answer, err := p.Ask(program, "config", "get", key); err == nil && isURL(answer) {
				return answer
			}
		}
		return ""
	}
	if scoped == "" && scope != "" {
		scoped = ask(scope + ":registry")
	}
	if registry := cmp.Or(scoped, general); registry != "" {
		return registry
	}
	return ask("registry")
}

func yarnRegistries(p ecosystems.Project, scope string) (scoped, general string) {
	type server struct {
		URL string `yaml:"npmRegistryServer"`
	}
	var config struct {
		Default server            `yaml:",inline"`
		Scopes  map[string]server `yaml:"npmScopes"`
	}
	for _, dir := range []string{p.Getenv("HOME"), "."} { // the later file wins
		if data, err := p.Disk.ReadFile(path.Join(dir, ".yarnrc.yml")); err == nil {
			_ = yaml.Unmarshal(data, &config) // whatever parses is of use
		}
	}
	return config.Scopes[strings.TrimPrefix(scope, "@")].URL, cmp.Or(p.Getenv("YARN_NPM_REGISTRY_SERVER"), config.Default.URL)
}

func bunRegistries(p ecosystems.Project, scope string) (scoped, general string) {
	general = p.Getenv("BUN_CONFIG_REGISTRY")
	doc, err := tomledit.Read(p.Disk, "bunfig.toml")
	if err != nil {
		return "", general
	}
	// A registry is a string, or a table with its credentials.
	url := func(n *tomledit.Node) string { return cmp.Or(n.Str("url"), n.Str()) }
	scopes := doc.Get("install", "scopes")
	scoped = cmp.Or(url(scopes.Get(scope)), url(scopes.Get(strings.TrimPrefix(scope, "@"))))
	return scoped, cmp.Or(general, url(doc.Get("install", "registry")))
}
