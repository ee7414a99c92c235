package ecosystems

import (
	"fmt"
	"net/url"
	"strings"
)

// A Package is one release. Two spellings of a release give equal values.
type Package struct{ Type, Name, Version string }

// NewPackage normalises the name as the purl specification does for its type.
func NewPackage(typ, name, version string) Package {
	if typ == "pypi" {
		words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
		name = strings.ToLower(strings.Join(words, "-"))
	}
	return Package{typ, name, version}
}

// ParsePURL reads a package URL, encoded or plain, and drops its qualifiers.
// The version may be absent. Case is kept, as Go module paths need.
func ParsePURL(purl string) (Package, error) {
	rest, ok := strings.CutPrefix(purl, "pkg:")
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest = rest[:i]
	}
	rest, err := url.PathUnescape(rest)
	typ, name, _ := strings.Cut(rest, "/")
	version := ""
	if i := strings.LastIndexByte(name, '@'); i > 0 {
		name, version = name[:i], name[i+1:]
	}
	if !ok || err != nil || typ == "" || name == "" {
		return Package{}, fmt.Errorf("%q is not a package URL such as pkg:npm/name@1.0.0", purl)
	}
	return NewPackage(strings.ToLower(typ), name, version), nil
}

// String returns the plain package URL, as the patch API is asked for it.
func (p Package) String() string {
	if p.Version == "" {
		return "pkg:" + p.Type + "/" + p.Name
	}
	return "pkg:" + p.Type + "/" + p.Name + "@" + p.Version
}
