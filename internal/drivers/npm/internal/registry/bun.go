package registry

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const bunfig = "bunfig.toml"

type server struct {
	url string
	credential
}

func bunAdvice(*url.URL) string { return "set the registry's `token` in " + bunfig }

func bunCredential(p ecosystems.Project, address *url.URL) credential {
	own := bunServer(p, "")
	if scope := scopeIn(address.Path); scope != "" {
		own = cmp.Or(bunServer(p, scope), own)
	}
	if own.header != "" && own.url == "" {
		own.url = ask(p, []string{"npm"}, "registry")
	}
	if !login.SameOrigin(own.url, address.String()) {
		return credential{}
	}
	return own.credential
}

// bunServer returns a scope's registry or, for "", the default one.
func bunServer(p ecosystems.Project, scope string) server {
	names := []string{bunfig, login.Home(p, "."+bunfig)}
	if dir := p.Getenv("XDG_CONFIG_HOME"); dir != "" {
		names[1] = path.Join(filepath.ToSlash(dir), "."+bunfig)
	}
	var found server
	for _, name := range names {
		doc, err := tomledit.Read(p.Disk, name)
		if err != nil {
			continue
		}
		node := doc.Get("install", "registry")
		if scopes := doc.Get("install", "scopes"); scope != "" {
			node = cmp.Or(scopes.Get(scope), scopes.Get(scope[1:]))
		}
		if node != nil {
			found = cmp.Or(found, newBunServer(p, node, name))
		}
	}
	if scope != "" {
		return found
	}
	if address := p.Getenv("BUN_CONFIG_REGISTRY"); address != "" && !login.SameOrigin(address, found.url) {
		found = server{url: address}
	} else if address != "" {
		found.url = address
	}
	for _, name := range []string{"NPM_CONFIG_TOKEN", "BUN_CONFIG_TOKEN"} {
		if token := p.Getenv(name); token != "" {
			found.credential = credential{header: bearer(token), setting: "the environment variable " + name}
		}
	}
	return found
}

// newBunServer reads a registry, which is an address or a table.
func newBunServer(p ecosystems.Project, node *tomledit.Node, file string) server {
	value := func(text string) string {
		if strings.HasPrefix(text, "$") { // only a whole value may be a variable
			return os.Expand(text, p.Getenv)
		}
		return text
	}
	s := server{url: value(cmp.Or(node.Str("url"), node.Str()))}
	s.setting = "the registry's credentials in " + file
	s.header = cmp.Or(bearer(value(node.Str("token"))), login.InURL(s.url))
	if user := value(node.Str("username")); user != "" && s.header == "" {
		s.header = login.Basic(user, value(node.Str("password")))
	}
	return s
}
