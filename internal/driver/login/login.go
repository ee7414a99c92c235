// Package login has what drivers share in finding a registry's credentials.
package login

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Basic returns the Authorization header for a user and a password.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// InURL returns the Authorization header for an address's user info, or "".
func InURL(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return ""
	}
	password, _ := u.User.Password()
	return Basic(u.User.Username(), password)
}

// Host returns an address's host in lower case, with its port unless that is
// the scheme's usual one.
func Host(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}
	return strings.TrimSuffix(strings.ToLower(u.Host), usual[u.Scheme])
}

// SameOrigin reports whether two addresses have one scheme, host and port.
func SameOrigin(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	if firstErr != nil || secondErr != nil || first.Host == "" {
		return false
	}
	return first.Scheme == second.Scheme && Host(first) == Host(second)
}

// Covers reports whether an address has the origin of base, and lies at or below its path.
func Covers(base, address string) bool {
	return SameOrigin(base, address) && strings.HasPrefix(asDirectory(address), asDirectory(base))
}

func asDirectory(address string) string {
	u, _ := url.Parse(address) // it has parsed before
	return strings.TrimSuffix(path.Clean("/"+u.Path), "/") + "/"
}

// Home returns the slash-separated path of a file in the user's home, or "" if there is no home.
func Home(p ecosystems.Project, name string) string {
	home := cmp.Or(p.Getenv("HOME"), p.Getenv("USERPROFILE"))
	if home == "" {
		return ""
	}
	return path.Join(filepath.ToSlash(home), name)
}

var netrcWord = sync.OnceValue(func() *regexp.Regexp {
	// A comment, a macro up to its blank line, a quoted word, or a plain one.
	return regexp.MustCompile(`#.*|macdef\s(?s:.*?)(?:\n\r?\n|$)|"((?:[^"\\]|\\.)*)"|(\S+)`)
})

// Netrc returns the Authorization header that the user's .netrc has for an
// address, or "". Its default entry names no host, so it is never used.
func Netrc(p ecosystems.Project, address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	machines := netrcMachines(readNetrc(p))
	for _, name := range []string{Host(u), strings.ToLower(u.Hostname())} {
		if m := machines[name]; m["login"] != "" || m["password"] != "" {
			return Basic(m["login"], m["password"])
		}
	}
	return ""
}

func readNetrc(p ecosystems.Project) string {
	names := []string{Home(p, ".netrc"), Home(p, "_netrc")}
	if name := p.Getenv("NETRC"); name != "" {
		names = []string{filepath.ToSlash(name)}
	}
	for _, name := range names {
		if text, err := splice.Read(p.Disk, name); err == nil {
			return strings.TrimPrefix(text, splice.BOM)
		}
	}
	return ""
}

// netrcMachines returns the fields of each machine's first entry.
func netrcMachines(text string) map[string]map[string]string {
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	var words []string
	for _, match := range netrcWord().FindAllStringSubmatch(text, -1) {
		if match[2] != "" || match[0][0] == '"' {
			words = append(words, match[2]+unescape.Replace(match[1]))
		}
	}
	machines := map[string]map[string]string{}
	fields := map[string]string{}
	for ; len(words) >= 2 && words[0] != "default"; words = words[2:] {
		if words[0] != "machine" {
			fields[words[0]] = words[1]
			continue
		}
		fields = map[string]string{}
		if name := strings.ToLower(words[1]); machines[name] == nil {
			machines[name] = fields
		}
	}
	return machines
}
