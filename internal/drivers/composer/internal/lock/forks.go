package lock

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
)

// forks are the places besides registries that a manifest takes packages from. A
// lock does not say which repository an entry is from, and a fork keeps the name
// and the versions of its original.
type forks struct {
	repositories []string
	archiveDirs  []string
	inline       []ecosystems.Package
}

func forksIn(manifest string) (f forks) {
	for _, repository := range config.RepositoriesIn(manifest) {
		url := repository.Get("url").Str
		switch repository.Get("type").Str {
		case "composer", "path":
		case "artifact":
			f.archiveDirs = append(f.archiveDirs, path.Clean(url)+"/")
		case "package":
			for _, definition := range repository.Get("package").Array() {
				if !isPin(definition) {
					f.inline = append(f.inline, release.Canonical(release.Of(definition)))
				}
			}
		default:
			f.repositories = append(f.repositories, repositoryKey(url))
		}
	}
	return f
}

// supply reports whether a lock's entry is from one of them.
func (f forks) supply(entry gjson.Result) bool {
	source := entry.Get("source.url").Str
	holdsArchive := func(dir string) bool { return strings.HasPrefix(path.Clean(entry.Get("dist.url").Str), dir) }
	return source != "" && slices.Contains(f.repositories, repositoryKey(source)) ||
		slices.ContainsFunc(f.archiveDirs, holdsArchive) ||
		slices.Contains(f.inline, release.Canonical(release.Of(entry)))
}

// repositoryKey is the same for a repository's addresses over HTTP and over SSH.
func repositoryKey(url string) string {
	for _, prefixEnd := range []string{"://", "@"} {
		if _, rest, found := strings.Cut(url, prefixEnd); found {
			url = rest
		}
	}
	return strings.TrimSuffix(path.Clean(strings.ToLower(strings.Replace(url, ":", "/", 1))), ".git")
}
