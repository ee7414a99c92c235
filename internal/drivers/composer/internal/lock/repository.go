package lock

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/jsonlist"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// This file edits our repository in a manifest. It comes first, since of equal
// versions Composer takes the first. It is not canonical, so a newer release
// from a later repository still wins.

const (
	repositoryName = "socket-patch"
	repositoryHead = `"_comment":"Written by socket-patch, so that composer update keeps these patches",` +
		`"type":"package","canonical":false`
	// emptyKey holds the text of an empty "repositories", to tell it from one that we added.
	emptyKey = "_replaces"
)

// definitions are the packages of our repository, by canonical release.
type definitions map[ecosystems.Package]gjson.Result

func isPin(entry gjson.Result) bool { return Describe(entry).UUID != "" }

// isOurs goes by the contents, as `composer config` renames and renumbers repositories.
func isOurs(repository gjson.Result) bool {
	packages := repository.Get("package").Array()
	return repository.Get("type").Str == "package" && len(packages) > 0 &&
		!slices.ContainsFunc(packages, func(entry gjson.Result) bool { return !isPin(entry) })
}

func comesFirst(manifest string) bool {
	repositories := config.RepositoriesIn(manifest)
	return len(repositories) > 0 && isOurs(repositories[0])
}

func definitionsIn(manifest string) definitions {
	defined := definitions{}
	for _, repository := range slices.Backward(config.RepositoriesIn(manifest)) {
		if !isOurs(repository) {
			continue
		}
		for _, definition := range repository.Get("package").Array() {
			defined[release.Canonical(release.Of(definition))] = definition
		}
	}
	return defined
}

// define keeps what an install needs of a lock's entry. Composer holds a manifest
// to a stricter schema than a lock, and an author without a name would stop it.
func define(entry gjson.Result) gjson.Result {
	needed := []string{
		"version", "target-dir", "dist", "transport-options", "require", "conflict", "provide", "replace", "bin",
		"type", "extra", "autoload", "include-path", "notification-url", "license", "abandoned", "time",
	}
	members := []string{`"name":` + jsonedit.Quote(release.Of(entry).Name)}
	for key, value := range jsonedit.Members(entry.Raw) {
		text := compact(value)
		if key == "autoload" {
			text = jsonedit.Change(text, withoutEmptyList)
		}
		if slices.Contains(needed, key) && text != "[]" {
			members = append(members, jsonedit.Quote(key)+":"+text)
		}
	}
	return gjson.Parse("{" + strings.Join(members, ",") + "}")
}

// withoutEmptyList drops what PHP has written for an empty object.
func withoutEmptyList(_ string, value gjson.Result) string {
	if value.Raw == "[]" {
		return ""
	}
	return value.Raw
}

// withDefinitions returns a manifest whose repository has exactly these.
func withDefinitions(manifest string, wanted definitions) string {
	inPlace := len(wanted) == 0 || comesFirst(manifest)
	if inPlace && maps.EqualFunc(definitionsIn(manifest), wanted, jsonedit.Equal) {
		return manifest
	}
	if len(wanted) == 0 {
		return withoutOurs(manifest)
	}
	var texts []string
	for _, definition := range wanted {
		texts = append(texts, compact(definition))
	}
	slices.Sort(texts) // by name, which comes first
	packages := `"package":[` + strings.Join(texts, ",") + "]"

	bare := withoutOurs(manifest)
	list := jsonedit.Get(bare, "repositories")
	if len(jsonlist.Items(list.Raw)) > 0 {
		return jsonedit.Set(bare, prepend(bare, list, "{"+repositoryHead+","+packages+"}"), "repositories")
	}
	if list.Exists() {
		packages = `"` + emptyKey + `":` + jsonedit.Quote(strings.ReplaceAll(list.Raw, "\r", "")) + "," + packages
	}
	return jsonedit.Insert(manifest, "repositories", "[{"+repositoryHead+","+packages+"}]", "")
}

// prepend adds a repository to the user's list or object, laid out as the manifest is.
func prepend(manifest string, list gjson.Result, repository string) string {
	wrapped := "[" + repository + "]"
	if list.IsObject() {
		wrapped = `{"` + repositoryName + `":` + repository + "}"
	}
	laidOut := jsonedit.Get(jsonedit.Insert(manifest, "repositories", wrapped, ""), "repositories").Raw
	return jsonlist.Prepend(list.Raw, strings.TrimSpace(laidOut[1:len(laidOut)-1]))
}

// withoutOurs returns the user's part of a manifest.
func withoutOurs(manifest string) string {
	list := jsonedit.Get(manifest, "repositories").Raw
	items := jsonlist.Items(list)
	i := slices.IndexFunc(items, func(item jsonlist.Item) bool { return isOurs(item.Value) })
	if i < 0 {
		return manifest
	}
	if len(items) > 1 {
		return withoutOurs(jsonedit.Set(manifest, jsonlist.Remove(list, i), "repositories"))
	}
	empty := items[0].Value.Get(emptyKey).Str
	if !gjson.Valid(empty) {
		return jsonedit.Delete(manifest, "repositories")
	}
	return jsonedit.Set(manifest, strings.ReplaceAll(empty, "\n", splice.EOL(manifest)), "repositories")
}
