package golang

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
)

// firstProxy returns the first entry of GOPROXY, which may have user info.
func firstProxy(p ecosystems.Project) string {
	proxy := p.Getenv("SOCKET_GOPROXY")
	if proxy == "" {
		proxy = goEnv(p, "GOPROXY")
	}
	if i := strings.IndexAny(proxy, ",|"); i >= 0 {
		proxy = proxy[:i]
	}
	return strings.TrimSuffix(proxy, "/")
}

// withoutUser keeps a password out of the addresses that messages name.
func withoutUser(proxy string) string {
	u, err := url.Parse(proxy)
	if err != nil {
		return ""
	}
	u.User = nil
	return u.String()
}

// credentials returns those in GOPROXY for that proxy, and those in .netrc for
// their machine. As with the go command, none crosses a network in the clear.
func credentials(p ecosystems.Project, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) {
		return ""
	}
	if proxy := firstProxy(p); login.SameOrigin(proxy, address) && login.InURL(proxy) != "" {
		return login.InURL(proxy)
	}
	for method := range strings.SplitSeq(cmp.Or(goSetting(p, "GOAUTH"), "netrc"), ";") {
		if strings.TrimSpace(method) == "netrc" {
			return login.Netrc(p, address)
		}
	}
	return ""
}

func credentialsRemedy(ecosystems.Project, string) string {
	return "put the proxy's login in .netrc, or run `go mod download` first"
}
