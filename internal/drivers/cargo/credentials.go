package cargo

import (
	"cmp"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// credentials returns the token of the registry that replaces the default one,
// for addresses on the origin of its index. Cargo sends a token as it is.
func credentials(p ecosystems.Project, url string) string {
	s, err := readSettings(p)
	if err != nil {
		return "" // the survey has reported it
	}
	name, index := s.mirror(p.Getenv)
	if name == "" || !login.SameOrigin(strings.TrimPrefix(index, "sparse+"), url) {
		return ""
	}
	for _, file := range []string{"credentials.toml", "credentials"} { // the latter is preferred
		if doc, err := tomledit.Read(p.Disk, path.Join(home(p), file)); err == nil {
			s = append(settings{doc}, s...)
		}
	}
	return s.registry(p.Getenv, name, "token")
}

func credentialsRemedy(ecosystems.Project, string) string {
	return "give cargo a token with `cargo login --registry NAME`, or run `cargo fetch` first"
}

// registry returns one setting of a named registry.
func (s settings) registry(getenv func(string) string, name, key string) string {
	variable := "CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")+"_"+key)
	value, _ := s.get("registries", name, key)
	return cmp.Or(getenv(variable), value)
}

// mirror returns the index that replaces the default registry's, if one does,
// and the name by which cargo finds its token.
func (s settings) mirror(getenv func(string) string) (name, index string) {
	sources := s.replacements()
	last := sources[len(sources)-1]
	if last == defaultRegistry {
		return "", ""
	}
	index, _ = s.get("source", last, "registry")
	if index == "" {
		return last, s.registry(getenv, last, "index")
	}
	names := []string{last}
	for _, doc := range s {
		for _, registry := range doc.Get("registries").Items() {
			names = append(names, registry.Key)
		}
	}
	for _, name := range names {
		if s.registry(getenv, name, "index") == index {
			return name, index
		}
	}
	return "", index
}
