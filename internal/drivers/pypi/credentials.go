package pypi

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// credentials returns what pip or uv would send to an address: the login of an
// index with that origin, or else that of .netrc.
func credentials(p ecosystems.Project, address string) string {
	indexes := slices.Concat(indexesInEnvironment(p), uvIndexes(p), pipIndexes(p))
	if files, err := requirements.Read(p); err == nil {
		for _, address := range files.Indexes {
			indexes = append(indexes, packageIndex{url: expandBraces(p, address)})
		}
	}
	// An index's files often lie beside it and not below it.
	for _, fits := range []func(index, address string) bool{login.Covers, login.SameOrigin} {
		for _, i := range indexes {
			if header := i.header(p); header != "" && fits(i.url, address) {
				return header
			}
		}
	}
	return login.Netrc(p, address)
}

func credentialsRemedy(ecosystems.Project, string) string {
	return "give the index's login in PIP_INDEX_URL, in UV_INDEX_NAME_USERNAME and _PASSWORD, or in .netrc"
}

// A packageIndex is a configured one. Only uv's have names.
type packageIndex struct{ name, url string }

func (i packageIndex) header(p ecosystems.Project) string {
	prefix := "UV_INDEX_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(i.name))
	user, password := p.Getenv(prefix+"_USERNAME"), p.Getenv(prefix+"_PASSWORD")
	if i.name != "" && user+password != "" {
		return login.Basic(user, password)
	}
	if u, err := url.Parse(i.url); err == nil {
		if _, hasPassword := u.User.Password(); !hasPassword && login.Netrc(p, i.url) != "" {
			return login.Netrc(p, i.url)
		}
	}
	return login.InURL(i.url)
}

// expandBraces fills in ${NAME}, the one form of variable that pip knows.
func expandBraces(p ecosystems.Project, text string) string {
	before, rest, _ := strings.Cut(text, "${")
	name, after, found := strings.Cut(rest, "}")
	if !found {
		return text
	}
	return before + p.Getenv(name) + expandBraces(p, after)
}

func indexesInEnvironment(p ecosystems.Project) (indexes []packageIndex) {
	for _, variable := range []string{
		"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL",
	} {
		for _, value := range strings.Fields(p.Getenv(variable)) {
			if name, address, ok := strings.Cut(value, "="); ok && !strings.Contains(name, ":") {
				indexes = append(indexes, packageIndex{name: name, url: address})
			} else {
				indexes = append(indexes, packageIndex{url: value})
			}
		}
	}
	return indexes
}

// settingsDir is where pip and uv keep the user's settings, each in a directory.
func settingsDir(p ecosystems.Project) string {
	return filepath.ToSlash(cmp.Or(p.Getenv("XDG_CONFIG_HOME"), p.Getenv("APPDATA"), login.Home(p, ".config")))
}

func uvIndexes(p ecosystems.Project) (indexes []packageIndex) {
	for _, name := range []string{
		filepath.ToSlash(p.Getenv("UV_CONFIG_FILE")), "uv.toml", locks.Pyproject,
		settingsDir(p) + "/uv/uv.toml", "/etc/uv/uv.toml",
	} {
		doc, err := tomledit.Read(p.Disk, name)
		if err != nil {
			continue
		}
		settings := doc.Node
		if name == locks.Pyproject {
			settings = doc.Get("tool", "uv")
		}
		for _, n := range settings.Get("index").Items() {
			indexes = append(indexes, packageIndex{name: n.Str("name"), url: n.Str("url")})
		}
		for _, table := range []*tomledit.Node{settings, settings.Get("pip")} {
			indexes = append(indexes, packageIndex{url: table.Str("index-url")})
			for _, n := range table.Get("extra-index-url").Items() {
				indexes = append(indexes, packageIndex{url: n.Str()})
			}
		}
	}
	return indexes
}

// pipIndexes takes every address in pip's settings. Whatever the key, a login
// in one is for that address's origin.
func pipIndexes(p ecosystems.Project) (indexes []packageIndex) {
	for _, name := range []string{
		filepath.ToSlash(p.Getenv("PIP_CONFIG_FILE")),
		path.Join(filepath.ToSlash(cmp.Or(p.Getenv("VIRTUAL_ENV"), ".venv")), "pip.conf"),
		settingsDir(p) + "/pip/pip.conf", settingsDir(p) + "/pip/pip.ini", login.Home(p, ".pip/pip.conf"),
		login.Home(p, "Library/Application Support/pip/pip.conf"), "/etc/pip.conf", "/etc/xdg/pip/pip.conf",
	} {
		text, _ := splice.Read(p.Disk, name) // most do not exist
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			start := strings.Index(line, "http")
			if start < 0 || line[0] == '#' || line[0] == ';' {
				continue
			}
			for _, address := range strings.Fields(line[start:]) {
				indexes = append(indexes, packageIndex{url: address})
			}
		}
	}
	return indexes
}
