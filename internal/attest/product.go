package attest

import (
	"net/url"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// Product identifies a project by its git origin, or else by the package that
// it declares. It returns "" if there is neither.
func Product(p ecosystems.Project, drivers driver.Set) string {
	if InRepository(p) {
		if origin, err := p.Ask("git", "config", "--local", "--get", "remote.origin.url"); err == nil && origin != "" {
			return repository(origin)
		}
	}
	for _, d := range drivers {
		if pkg, ok := d.Self(p.Disk); ok {
			return pkg.String()
		}
	}
	return ""
}

// InRepository reports whether the project is in a git work tree.
func InRepository(p ecosystems.Project) bool {
	for dir := p.Root; ; dir = path.Dir(dir) {
		if _, err := p.Disk.Lstat(path.Join(dir, ".git")); err == nil {
			return true
		}
		if dir == path.Dir(dir) {
			return false
		}
	}
}

// repository leaves out credentials, which CI checkouts put in the origin.
func repository(origin string) string {
	address := origin
	if !strings.Contains(origin, "://") {
		address = "ssh://" + strings.Replace(origin, ":", "/", 1)
	}
	u, err := url.Parse(address)
	if err != nil {
		return origin[strings.LastIndexByte(origin, '@')+1:]
	}
	forge := map[string]string{"github.com": "github", "gitlab.com": "gitlab", "bitbucket.org": "bitbucket"}[u.Hostname()]
	if name := strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"); forge != "" && strings.Contains(name, "/") {
		return "pkg:" + forge + "/" + name
	}
	if strings.HasPrefix(origin, "http") {
		u.User = nil
		return u.String()
	}
	return origin
}
