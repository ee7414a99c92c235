// Package config reads Bundler's settings: the project's, then the environment's, then the user's.
package config

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Settings are the levels of configuration, the strongest first.
type Settings struct {
	p      ecosystems.Project
	levels []func(variable string) string
}

// Read takes a file that cannot be read for an empty one, as Bundler could not run with it.
func Read(p ecosystems.Project) Settings {
	s := Settings{p: p}
	if p.Getenv("BUNDLE_IGNORE_CONFIG") != "" {
		s.levels = append(s.levels, p.Getenv)
		return s
	}
	local := path.Join(s.Resolve(cmp.Or(p.Getenv("BUNDLE_APP_CONFIG"), ".bundle")), "config")
	user := login.Home(p, ".bundle/config")
	if home := p.Getenv("BUNDLE_USER_HOME"); home != "" {
		user = path.Join(filepath.ToSlash(home), "config")
	}
	user = filepath.ToSlash(cmp.Or(p.Getenv("BUNDLE_CONFIG"), p.Getenv("BUNDLE_USER_CONFIG"), user))
	s.levels = append(s.levels, s.readFile(local), p.Getenv, s.readFile(user))
	return s
}

// readFile reads lines of KEY: "value". Bundler's own reader is no stricter, and
// takes files that are not YAML.
func (s Settings) readFile(name string) func(string) string {
	text, _ := splice.Read(s.p.Disk, name)
	values := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, splice.BOM)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		value = strings.TrimSpace(value)
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			value = value[1:max(1, strings.LastIndexByte(value, value[0]))]
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		if name, ok := strings.CutPrefix(strings.Trim(key, `"'`), "BUNDLE_"); ok {
			values[Variable(name)] = value
		}
	}
	return func(variable string) string { return values[variable] }
}

// Variable returns a setting's name in the environment and in the files.
func Variable(key string) string {
	if strings.Contains(key, "://") {
		key = strings.TrimSuffix(key, "/") + "/"
	}
	return "BUNDLE_" + strings.ToUpper(strings.NewReplacer(".", "__", "-", "___").Replace(key))
}

// Get returns a setting, such as "path.system", or "".
func (s Settings) Get(key string) string {
	for _, level := range s.levels {
		if value := level(Variable(key)); value != "" {
			return value
		}
	}
	return ""
}

// IsOff reports whether a switch has been turned off.
func (s Settings) IsOff(key string) bool { return isFalse(s.Get(key)) }

func isFalse(value string) bool {
	return slices.Contains([]string{"false", "f", "no", "n", "0"}, strings.ToLower(value))
}

func isTrue(value string) bool { return value != "" && !isFalse(value) }

// Groups returns a setting that lists groups, such as "without".
func (s Settings) Groups(key string) []string {
	return strings.FieldsFunc(s.Get(key), func(r rune) bool { return r == ':' || r == ' ' })
}

// Resolve makes a setting's path one that the project's disk can open.
func (s Settings) Resolve(name string) string {
	name = filepath.ToSlash(name)
	if rest, ok := strings.CutPrefix(name+"/", "~/"); ok {
		return login.Home(s.p, rest)
	}
	if !filepath.IsAbs(name) && !filepath.IsLocal(name) {
		return path.Join(s.p.Root, name)
	}
	return path.Clean(name)
}

// DeploymentPath is where gems go in deployment mode, and by convention.
const DeploymentPath = "vendor/bundle"

// Path returns the directory into which Bundler installs, or "" if it uses Ruby's own gems.
func (s Settings) Path() string {
	for _, level := range s.levels {
		dir, system, private := level("BUNDLE_PATH"), level("BUNDLE_PATH__SYSTEM"), level("BUNDLE_DISABLE_SHARED_GEMS")
		switch {
		case dir+system+private == "":
		case dir == "" || isTrue(system) || isFalse(private):
			return ""
		default:
			return s.Resolve(dir)
		}
	}
	if isTrue(s.Get("deployment")) {
		return DeploymentPath
	}
	return ""
}

// CachePath returns the directory that `bundle cache` fills.
func (s Settings) CachePath() string { return s.Resolve(cmp.Or(s.Get("cache_path"), "vendor/cache")) }

// Mirror returns the address that Bundler asks in place of a registry's. It ends in a slash.
func (s Settings) Mirror(remote string) string {
	byHost := ""
	if u, err := url.Parse(remote); err == nil && u.Host != "" {
		byHost = s.Get("mirror." + u.Hostname())
	}
	return strings.TrimSuffix(cmp.Or(s.Get("mirror.all"), s.Get("mirror."+remote), byHost, remote), "/") + "/"
}

// Authorization returns the header that Bundler would send to an address of one of these registries, or "".
func (s Settings) Authorization(remotes []string, address string) string {
	for _, remote := range remotes {
		remote = s.Mirror(remote)
		if !login.SameOrigin(remote, address) {
			continue
		}
		u, _ := url.Parse(remote) // it has an origin
		secret := s.Get(u.Hostname())
		if login.Covers(remote, address) {
			if header := login.InURL(remote); header != "" {
				return header
			}
			secret = cmp.Or(s.Get(remote), secret)
		}
		if secret != "" {
			user, password, _ := strings.Cut(secret, ":")
			return login.Basic(unescape(user), unescape(password))
		}
	}
	return ""
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
