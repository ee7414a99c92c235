package cargo

import (
	"encoding/json"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// Cargo silences the lints of a crate from a registry, but not of one from a
// path. A crate that denies warnings would stop building as soon as it is
// vendored, with a compiler newer than itself. Such a crate is therefore
// pinned to a registry that exists in name only, for which its directory
// stands in. None of its files changes.
const (
	vendoredRegistryPrefix = registryPrefix + "vendored-"
	vendoredIndexPrefix    = "file:///socket-patch/"
)

// growingLints finds those that catch more with each release of the compiler.
var growingLints = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^:\w])(warnings|unused\w*|dead_code|deprecated\w*|future_incompatible|` +
		`rust_20\d\d_\w+|nonstandard_style|bad_style|unexpected_cfgs|unknown_lints|renamed_and_removed_lints)\b`)
})

// denial finds the condition and the lints of an attribute that denies some.
var denial = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*#!?\[\s*(cfg_attr\([^\]]*?,\s*)?(?:deny|forbid)\s*\(([^\]]*)`)
})

func deniesWarnings(files ecosystems.Tree) bool {
	for name, file := range files {
		top, _, _ := strings.Cut(name, "/")
		if path.Ext(name) != ".rs" || top == "tests" || top == "examples" || top == "benches" {
			continue // a dependency's are not built
		}
		text := string(file.Data)
		if !strings.Contains(text, "deny") && !strings.Contains(text, "forbid") {
			continue
		}
		for _, match := range denial().FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "cfg_attr(test,") && growingLints().MatchString(match[2]) {
				return true
			}
		}
	}
	manifest, err := tomledit.Parse(manifestName, string(files[manifestName].Data))
	if err != nil {
		return false
	}
	for _, lint := range manifest.Get("lints", "rust").Items() {
		level := lint.Str() + lint.Str("level") // it has one form or the other
		name := strings.ReplaceAll(lint.Key, "-", "_")
		if (level == "deny" || level == "forbid") && growingLints().MatchString(name) {
			return true
		}
	}
	return false
}

// checksumList returns the file that cargo needs of each crate in a directory
// source. It leaves out git's settings, as `cargo vendor` does.
func checksumList(files ecosystems.Tree) ecosystems.File {
	sums := map[string]string{}
	for name, file := range files {
		if !strings.HasPrefix(path.Base(name), ".git") {
			sums[name] = patch.SHA256(file.Data)
		}
	}
	data, _ := json.Marshal(map[string]any{"files": sums}) // strings always encode
	return ecosystems.File{Data: data}
}

// standIn returns the settings by which a vendored directory stands in for its
// registry: each a value and its keys.
func standIn(uuid string) [][]string {
	name, index := vendoredRegistryPrefix+uuid, vendoredIndexPrefix+uuid
	return [][]string{
		{index, "registries", name, "index"},
		{index, "source", name, "registry"},
		{name + "-files", "source", name, "replace-with"},
		{patch.VendorDir(purlType, uuid), "source", name + "-files", "directory"},
	}
}

// standInSource is what the lock then has for the crate.
func standInSource(uuid string) string { return "registry+" + vendoredIndexPrefix + uuid }

// standInUUID returns the patch of such a source, or "".
func standInUUID(source string) string {
	if uuid, ok := strings.CutPrefix(source, standInSource("")); ok && patch.IsUUID(uuid) {
		return uuid
	}
	return ""
}
