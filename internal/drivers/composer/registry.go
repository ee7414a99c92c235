package composer

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/lock"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// locate asks the project's registries for a release whose address no lock has.
func locate(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	if e.Location != "" {
		return e, nil
	}
	if err := release.Check(e.Package); err != nil {
		return e, err
	}
	var failure error
	for _, registry := range registries(r.Project, e.Package.Name) {
		dist, err := distIn(r, registry, e.Package)
		if dist.Location != "" {
			e.Location = dist.Location
			e.Integrity = dist.Integrity
			return e, nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure != nil {
		return e, failure
	}
	return e, diag.New(codes.PackageNotPublished, "no registry of this project has an archive of %s", e.Package).
		Fix("check the version")
}

// registries returns the address of each one's index, in Composer's order. No setting
// names the default registry, but it leaves its address in the entries that it supplies.
func registries(p ecosystems.Project, name string) (indexes []string) {
	const index = "/packages.json"
	for _, repository := range config.Read(p).Repositories() {
		address := strings.TrimSuffix(repository.Get("url").Str, "/")
		if !strings.HasSuffix(address, ".json") {
			address += index
		}
		if repository.Get("type").Str == "composer" && strings.HasPrefix(address, "http") {
			indexes = append(indexes, address)
		}
	}
	text, _ := jsonedit.Read(p.Disk, config.LockOf(config.ManifestName(p))) // the survey has reported it
	for _, entry := range lock.Entries(text) {
		address := resolveURL(entry.Get("notification-url").Str, index)
		if release.Of(entry).Name == strings.ToLower(name) && address != "" && !slices.Contains(indexes, address) {
			indexes = append(indexes, address)
		}
	}
	return indexes
}

// distIn returns a registry's entry for a release, or one with no Location.
func distIn(r driver.Registry, index string, pkg ecosystems.Package) (ecosystems.Entry, error) {
	name := strings.ToLower(pkg.Name)
	text, err := r.Get(index)
	versions := jsonedit.Get(string(text), "packages", name)
	if template := jsonedit.Get(string(text), "metadata-url").Str; !versions.Exists() && template != "" {
		text, err = r.Get(resolveURL(index, strings.ReplaceAll(template, "%package%", name)))
		versions = jsonedit.Get(string(text), "packages", name)
	}
	for _, version := range versions.ForEach {
		// A minified list leaves out what repeats, such as the name, but never a version's own archive.
		found := lock.Describe(version)
		found.Package.Name = name
		if release.Same(found.Package, pkg) && version.Get("dist.url").Type == gjson.String {
			found.Location = resolveURL(index, found.Location)
			return found, nil
		}
	}
	return ecosystems.Entry{}, err
}

// resolveURL returns "" unless base is an absolute address.
func resolveURL(base, reference string) string {
	from, err := url.Parse(base)
	if err != nil || from.Host == "" {
		return ""
	}
	resolved, err := from.Parse(reference)
	if err != nil {
		return ""
	}
	return resolved.String()
}
