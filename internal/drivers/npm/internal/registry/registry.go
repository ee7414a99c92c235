// Package registry finds the registry of a JavaScript package, and the
// credentials that the project's package manager would send there.
//
// Settings are read from their files, since no tool will print a credential and
// running Yarn runs the project's code.
package registry

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
)

// IsURL reports whether an address can be downloaded from.
func IsURL(s string) bool { return strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://") }

// Address returns the registry of a package's scope, or else the default one.
// The name of the lockfile tells whose settings come before npm's.
func Address(p ecosystems.Project, lock, name string) string {
	scope := scopeIn(name)
	var scoped, general string
	programs := []string{"npm"}
	switch lock {
	case "yarn.lock":
		settings := readYarn(p)
		scoped = settings.scope(scope).URL
		general = settings.Default.URL
	case "bun.lock":
		scoped = bunServer(p, scope).url
		general = bunServer(p, "").url
	case "pnpm-lock.yaml":
		programs = []string{"pnpm", "npm"}
	}
	if scoped == "" && scope != "" {
		scoped = ask(p, programs, scope+":registry")
	}
	if address := cmp.Or(scoped, general); address != "" {
		return address
	}
	return ask(p, programs, "registry")
}

// ask falls back on the files, as npm will not print an address with a password.
func ask(p ecosystems.Project, programs []string, key string) string {
	for _, program := range programs {
		if answer, err := p.Ask(program, "config", "get", key); err == nil && IsURL(answer) {
			return answer
		}
	}
	return npmrc.Lookup(p, key).Value
}

// scopeIn returns the scope that a package's name or an archive's path has, or "".
func scopeIn(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(part, "@") {
			return part
		}
	}
	return ""
}

// A credential is an Authorization header, and the setting that gives it.
type credential struct{ header, setting string }

// A source is one package manager's settings.
type source struct {
	find func(p ecosystems.Project, address *url.URL) credential
	// advice says where a credential would go.
	advice func(address *url.URL) string
}

// sources returns the settings that the project's package manager reads, in order.
func sources(p ecosystems.Project) []source {
	has := func(name string) bool {
		_, err := p.Disk.Stat(name)
		return err == nil
	}
	npm := source{find: npmCredential, advice: npmAdvice}
	yarn := source{find: yarnCredential, advice: yarnAdvice}
	switch {
	case has("bun.lock") || has("bun.lockb") || has(bunfig):
		return []source{{find: bunCredential, advice: bunAdvice}, npm}
	case has(yarnrc):
		return []source{yarn, npm}
	case has("yarn.lock"):
		return []source{npm, yarn}
	}
	return []source{npm}
}

func find(p ecosystems.Project, address string) credential {
	u, err := url.Parse(address)
	if err != nil {
		return credential{}
	}
	for _, s := range sources(p) {
		if found := s.find(p, u); found.header != "" {
			return found
		}
	}
	return credential{}
}

// Credentials is the driver's.
func Credentials(p ecosystems.Project, address string) string { return find(p, address).header }

// Remedy is the driver's CredentialsRemedy.
func Remedy(p ecosystems.Project, address string) string {
	if sent := find(p, address); sent.header != "" {
		return "check " + sent.setting + ", which was sent"
	}
	u, err := url.Parse(address)
	if err != nil || login.InURL(address) != "" {
		return "check the user and the password in the registry's address"
	}
	return sources(p)[0].advice(u) + ", and any variable that it names"
}

func bearer(token string) string {
	if token == "" {
		return ""
	}
	return "Bearer " + token
}
