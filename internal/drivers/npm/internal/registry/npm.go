package registry

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
)

func npmAdvice(address *url.URL) string {
	return "set `//" + login.Host(address) + "/:_authToken` in " + npmrc.Name
}

func npmCredential(p ecosystems.Project, address *url.URL) credential {
	general := npmrc.Lookup(p, "registry").Value
	own := general
	if scope := scopeIn(address.Path); scope != "" {
		own = cmp.Or(npmrc.Lookup(p, scope+":registry").Value, general)
	}
	if changesScheme(address, own) {
		return credential{}
	}
	if found := byPath(p, address); found.header != "" {
		return found
	}
	// A registry may keep its archives beside its own path.
	if base, err := url.Parse(own); err == nil && login.SameOrigin(own, address.String()) {
		inURL := credential{header: login.InURL(own), setting: "the registry's address in " + npmrc.Name}
		if found := cmp.Or(byPath(p, base), inURL); found.header != "" {
			return found
		}
	}
	// Keys that name no registry are an older form, for the default one.
	found := withPrefix(p, "")
	if found.header != "" && login.SameOrigin(ask(p, []string{"npm"}, "registry"), address.String()) {
		return found
	}
	return credential{}
}

// changesScheme reports whether an address is at a registry's host by another
// scheme. The keys name none, so only the registry's says what they were given for.
func changesScheme(address *url.URL, registry string) bool {
	base, err := url.Parse(registry)
	return err == nil && login.Host(base) == login.Host(address) && base.Scheme != address.Scheme
}

// byPath returns the credential whose key has the longest part of the address.
func byPath(p ecosystems.Project, address *url.URL) credential {
	for dir := path.Clean("/" + address.EscapedPath()); ; dir = path.Dir(dir) {
		for _, host := range []string{login.Host(address), address.Host} {
			key := "//" + host + strings.TrimSuffix(dir, "/")
			if found := cmp.Or(withPrefix(p, key+"/:"), withPrefix(p, key+":")); found.header != "" {
				return found
			}
		}
		if dir == "/" {
			return credential{}
		}
	}
}

func withPrefix(p ecosystems.Project, prefix string) credential {
	named := func(key string, s npmrc.Setting) string { return "`" + prefix + key + "` in " + s.Where }
	if token := npmrc.Lookup(p, prefix+"_authToken"); token.Value != "" {
		return credential{header: bearer(token.Value), setting: named("_authToken", token)}
	}
	if pair := npmrc.Lookup(p, prefix+"_auth"); pair.Value != "" {
		return credential{header: "Basic " + pair.Value, setting: named("_auth", pair)}
	}
	encoded := npmrc.Lookup(p, prefix+"_password")
	password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded.Value, "="))
	if err != nil || encoded.Value == "" {
		return credential{}
	}
	user := npmrc.Lookup(p, prefix+"username").Value
	return credential{header: login.Basic(user, string(password)), setting: named("_password", encoded)}
}
