// Package npmrc reads the settings that npm and pnpm take from .npmrc files and
// from the environment.
package npmrc

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Name is the file's, in a project and in the user's home.
const Name = ".npmrc"

// Read returns a file and the way back to its form, as npm also takes a bare
// carriage return for a line's end.
func Read(fsys fs.FS, name string) (text string, encode func(string) []byte, err error) {
	text, err = splice.Read(fsys, name)
	eol := "\n"
	if strings.Contains(text, "\r") && !strings.Contains(text, "\n") {
		eol = "\r"
	}
	encode = func(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", eol)) }
	return strings.ReplaceAll(text, eol, "\n"), encode, err
}

// Value returns a key's last value in a file's text.
func Value(text, key string) (value string, set bool) {
	return expandedValue(text, key, func(word string) string { return word })
}

func expandedValue(text, key string, expand func(string) string) (value string, set bool) {
	for line := range strings.Lines(strings.TrimPrefix(TopLevel(text), splice.BOM)) {
		name, rest, hasValue := strings.Cut(line, "=")
		if expand(unquoted(name)) != key {
			continue
		}
		set = true
		value = "true"
		if hasValue {
			value = expand(unquoted(rest))
		}
	}
	return value, set
}

// unquoted also drops a comment, which cannot begin inside quotes.
func unquoted(word string) string {
	word = strings.TrimSpace(word)
	quoted := len(word) > 1 && strings.ContainsAny(word[:1], `"'`) && word[0] == word[len(word)-1]
	if i := strings.IndexAny(word, ";#"); i >= 0 && !quoted {
		word = strings.TrimSpace(word[:i])
	}
	return strings.Trim(word, `"'`)
}

// variable also takes pnpm's fallback. A dollar sign with no braces is text.
var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(\w+)(?:\?|:?-([^}]*))?\}`) })

// Expand replaces each ${NAME}, as npm, pnpm and Yarn do in their settings.
func Expand(p ecosystems.Project, text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return variable().ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable().FindStringSubmatch(reference)
		return cmp.Or(p.Getenv(parts[1]), parts[2])
	})
}

// TopLevel returns the part of a file before its first [section].
func TopLevel(text string) string {
	end := len(text) - len(strings.TrimPrefix(text, splice.BOM))
	for line := range strings.Lines(text[end:]) {
		if strings.HasPrefix(line, "[") {
			break
		}
		end += len(line)
	}
	return text[:end]
}

// A Setting is a value, and the place that gives it, for a message.
type Setting struct{ Value, Where string }

// Lookup looks where npm does: in the environment, and then in the project's,
// the user's and the machine's file. It returns the zero Setting if none has key.
func Lookup(p ecosystems.Project, key string) Setting {
	if found := InEnvironment(p, "npm_config_", key); found.Value != "" {
		return found
	}
	user := cmp.Or(InEnvironment(p, "npm_config_", "userconfig").Value, path.Join(Home(p), Name))
	if found := InFiles(p, key, Name, user); found.Value != "" {
		return found
	}
	return InFiles(p, key, machineFile(p, user))
}

// InEnvironment looks for a variable such as npm_config_package_lock.
func InEnvironment(p ecosystems.Project, prefix, key string) Setting {
	plain := strings.ReplaceAll(key, "-", "_")
	names := []string{prefix + plain, strings.ToUpper(prefix + plain), strings.ToUpper(prefix) + plain, prefix + key}
	for _, name := range names {
		if value := strings.TrimSpace(p.Getenv(name)); value != "" {
			return Setting{Value: value, Where: "the environment variable " + name}
		}
	}
	return Setting{}
}

// InFiles returns the setting of the first file that has it.
func InFiles(p ecosystems.Project, key string, names ...string) Setting {
	for _, name := range names {
		text, _, _ := Read(p.Disk, filepath.ToSlash(name)) // npm too passes over a file that it cannot read
		if value, _ := expandedValue(text, key, func(word string) string { return Expand(p, word) }); value != "" {
			return Setting{Value: value, Where: name}
		}
	}
	return Setting{}
}

// Home returns the user's home directory.
func Home(p ecosystems.Project) string {
	return filepath.ToSlash(cmp.Or(p.Getenv("HOME"), p.Getenv("USERPROFILE")))
}

// machineFile returns what npm calls the global configuration. Asking npm for
// it would take many times as long as the whole command.
func machineFile(p ecosystems.Project, user string) string {
	setting := func(key string) string {
		return cmp.Or(InEnvironment(p, "npm_config_", key).Value, InFiles(p, key, user).Value)
	}
	if name := setting("globalconfig"); name != "" {
		return name
	}
	prefix := cmp.Or(setting("prefix"), p.Getenv("PREFIX"))
	if rest, ok := strings.CutPrefix(prefix, "~/"); ok {
		prefix = path.Join(Home(p), rest)
	}
	if prefix == "" {
		prefix = defaultPrefix(p)
	}
	return path.Join(filepath.ToSlash(prefix), "etc/npmrc")
}

// defaultPrefix is where Node.js is installed or, on Windows, the user's own place.
func defaultPrefix(p ecosystems.Project) string {
	if data := p.Getenv("APPDATA"); data != "" {
		return filepath.Join(data, "npm")
	}
	for _, dir := range filepath.SplitList(p.Getenv("PATH")) {
		name := path.Join(filepath.ToSlash(dir), "node")
		if _, err := p.Disk.Stat(name); err != nil {
			continue
		}
		if node, err := p.Disk.RealPath(name); err == nil {
			return path.Dir(path.Dir(node))
		}
	}
	return "/usr/local"
}
