package attest

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/gcfg"
	"github.com/package-url/packageurl-go"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// PURL returns the purl that scanners give a release: encoded, and with no qualifier.
func PURL(pkg ecosystems.Package) string {
	namespace, name := path.Split(pkg.Name)
	return packageurl.NewPackageURL(pkg.Type, strings.TrimSuffix(namespace, "/"), name, pkg.Version, nil, "").ToString()
}

// Product identifies a project by its git origin, or else by the package that
// it declares. It returns "" if there is neither.
func Product(p ecosystems.Project, drivers driver.Set) string {
	if product := repository(origin(p)); product != "" {
		return product
	}
	for _, d := range drivers {
		if pkg, ok := d.Self(p.Disk); ok {
			return PURL(pkg)
		}
	}
	return ""
}

// InRepository reports whether the project is in a git work tree.
func InRepository(p ecosystems.Project) bool { return dotGit(p) != "" }

// dotGit returns the path of the work tree's .git, or "".
func dotGit(p ecosystems.Project) string {
	for dir := p.Root; ; dir = path.Dir(dir) {
		if _, err := p.Disk.Lstat(path.Join(dir, ".git")); err == nil {
			return path.Join(dir, ".git")
		}
		if dir == path.Dir(dir) {
			return ""
		}
	}
}

// origin reads the remote's address from git's files. Asking git would give
// another product in an image that lacks it.
func origin(p ecosystems.Project) (address string) {
	dir := dotGit(p)
	if dir == "" {
		return ""
	}
	// In a submodule or a second work tree, a file says where to look next.
	follow := func(file, prefix string) {
		if text, err := p.Disk.ReadFile(file); err == nil {
			dir = filepath.ToSlash(strings.TrimSpace(strings.TrimPrefix(string(text), prefix)))
			if !filepath.IsAbs(dir) {
				dir = path.Join(path.Dir(file), dir)
			}
		}
	}
	follow(dir, "gitdir:")
	follow(dir+"/commondir", "")
	config, _ := splice.Read(p.Disk, dir+"/config") // then there is no remote
	// What precedes a line that does not parse is still of use.
	_ = gcfg.ReadWithCallback(strings.NewReader(strings.TrimPrefix(config, splice.BOM)),
		func(section, remote, key, value string, _ bool) error {
			if strings.EqualFold(section, "remote") && remote == "origin" && strings.EqualFold(key, "url") {
				address = value
			}
			return nil
		})
	return address
}

// repository makes an IRI of a remote's address, or returns "" for a path. It
// leaves out credentials, which CI checkouts put there.
func repository(address string) string {
	if host, name, ok := strings.Cut(address, ":"); ok && len(host) > 1 && !strings.HasPrefix(name, "//") {
		address = "ssh://" + host + "/" + strings.TrimPrefix(name, "/")
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	forges := map[string]string{"github.com": "github", "gitlab.com": "gitlab", "bitbucket.org": "bitbucket"}
	name := strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
	if forge := forges[u.Hostname()]; forge != "" && strings.Contains(name, "/") {
		return "pkg:" + forge + "/" + name
	}
	u.User = nil
	return u.String()
}
