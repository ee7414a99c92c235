// Package pep reads the notations that all Python packaging tools share:
// names, versions, requirements, archive names and metadata headers.
package pep

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"iter"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
)

const (
	digits    = "0123456789"
	nameChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_." + digits
)

// Package returns the release with that name, however it is spelled.
func Package(name, version string) ecosystems.Package {
	return ecosystems.NewPackage("pypi", name, version)
}

// Name normalises the name of a project or an extra.
func Name(name string) string { return Package(name, "").Name }

// A Requirement is a dependency as PEP 508 writes it.
type Requirement struct {
	// Name keeps its spelling.
	Name   string
	Extras []string
	// Specifier has no blanks or parentheses.
	Specifier, URL, Marker string
}

// ParseRequirement reports false if s does not start like a requirement.
func ParseRequirement(s string) (Requirement, bool) {
	s = strings.TrimSpace(s)
	rest := strings.TrimLeft(s, nameChars)
	r := Requirement{Name: s[:len(s)-len(rest)]}
	rest = strings.TrimSpace(rest)
	if list, after, ok := strings.Cut(rest, "]"); ok && rest[0] == '[' {
		r.Extras = strings.Fields(strings.ReplaceAll(list[1:], ",", " "))
		rest = strings.TrimSpace(after)
	}
	if r.Name == "" || strings.ContainsAny(r.Name[:1], "-_.") || rest != "" && !strings.ContainsAny(rest[:1], "@(<>=!~;") {
		return Requirement{}, false
	}
	if location, ok := strings.CutPrefix(rest, "@"); ok {
		r.URL, r.Marker = CutMarker(location)
		return r, true
	}
	specifier, marker, _ := strings.Cut(rest, ";")
	r.Specifier = strings.Trim(strings.Join(strings.Fields(specifier), ""), "()")
	r.Marker = strings.TrimSpace(marker)
	return r, true
}

// CutMarker splits a URL or a path from its marker. A semicolon with no blank
// beside it is part of the URL.
func CutMarker(s string) (location, marker string) {
	location, marker, ok := strings.Cut(s, "; ")
	if !ok {
		location, marker, _ = strings.Cut(s, " ;")
	}
	return strings.TrimSpace(location), strings.TrimSpace(marker)
}

// Brackets writes extras as they follow a name.
func Brackets(extras []string) string {
	if len(extras) == 0 {
		return ""
	}
	return "[" + strings.Join(extras, ",") + "]"
}

// Filename returns the last part of a URL or a path, decoded.
func Filename(location string) string {
	if i := strings.IndexAny(location, "?#"); i >= 0 {
		location = location[:i]
	}
	name, err := url.PathUnescape(path.Base(location))
	if err != nil {
		return ""
	}
	return name
}

// Archive returns the release that the wheel or sdist at location is named for.
func Archive(location string) (ecosystems.Package, bool) {
	file := Filename(location)
	if strings.Trim(file, nameChars+"+!") != "" {
		return ecosystems.Package{}, false
	}
	if parts := strings.Split(file, "-"); IsWheel(file) && len(parts) >= 5 {
		return Package(parts[0], parts[1]), true
	}
	for _, suffix := range []string{".tar.gz", ".zip"} {
		if stem, ok := strings.CutSuffix(file, suffix); ok {
			return Stem(stem), true
		}
	}
	return ecosystems.Package{}, false
}

// IsWheel reports whether location names a wheel.
func IsWheel(location string) bool { return strings.HasSuffix(Filename(location), ".whl") }

// IsPortable reports whether location names a wheel for every platform.
func IsPortable(location string) bool { return strings.HasSuffix(Filename(location), "-none-any.whl") }

// Stem reads NAME-VERSION.
func Stem(stem string) ecosystems.Package {
	i := strings.LastIndexByte(stem, '-')
	if i < 0 {
		return Package(stem, "")
	}
	return Package(stem[:i], stem[i+1:])
}

// Headers yields the headers of a METADATA or WHEEL file with their names in
// lower case, up to the first blank line. A folded value yields its first line.
func Headers(r io.Reader) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		lines := bufio.NewReaderSize(r, 512)
		for {
			line, _ := lines.ReadString('\n') // a failed read ends the headers
			if strings.TrimRight(line, "\r\n") == "" {
				return
			}
			name, value, _ := strings.Cut(line, ":")
			if !yield(strings.ToLower(name), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// RecordRow returns the row of RECORD that describes a file, without a line ending.
func RecordRow(name string, data []byte) string {
	digest := sha256.Sum256(data)
	if strings.ContainsAny(name, ",\"\r\n") {
		name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name + ",sha256=" + base64.RawURLEncoding.EncodeToString(digest[:]) + "," + strconv.Itoa(len(data))
}
