package attest

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Product identifies a project by its git origin, or else by the package that
// it declares. It returns "" if there is neither.
func Product(p ecosystems.Project) string {
	if InRepository(p) {
		if origin, err := p.Ask("git", "config", "--local", "--get", "remote.origin.url"); err == nil && origin != "" {
			return repository(origin)
		}
	}
	text, _ := jsonedit.Read(p.Disk, "package.json") // a project need not have one
	python, crate := readTOML(p, "pyproject.toml"), readTOML(p, "Cargo.toml")
	return cmp.Or(
		declared{jsonedit.Get(text, "name").Str, jsonedit.Get(text, "version").Str}.purl("npm"),
		python.Project.purl("pypi"), python.Tool.Poetry.purl("pypi"), crate.Package.purl("cargo"),
	)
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

// A declared version is a table where a Cargo workspace provides it.
type declared struct {
	Name    string
	Version any
}

func (d declared) purl(typ string) string {
	version, _ := d.Version.(string)
	if d.Name == "" || version == "" {
		return ""
	}
	return ecosystems.Package{Type: typ, Name: d.Name, Version: version}.String()
}

func readTOML(p ecosystems.Project, name string) (file struct {
	Project, Package declared
	Tool             struct{ Poetry declared }
},
) {
	if text, err := splice.Read(p.Disk, name); err == nil {
		_ = toml.Unmarshal([]byte(strings.TrimPrefix(text, splice.BOM)), &file) // then it declares nothing
	}
	return file
}
