package cargo

import (
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		Incidental: incidental,
		Locate:     locate,
		Releases:   releases,
		Host:       host,
		Porting:    porting(),
		Versions:   semver.Cargo,
	}
}

// incidental has what `cargo vendor` leaves out, and what packaging writes.
func incidental(name string) bool {
	base := path.Base(name)
	return slices.Contains([]string{".gitignore", ".gitattributes", ".cargo_vcs_info.json", lockName}, base) ||
		path.Ext(base) == ".orig" || path.Ext(base) == ".rej"
}

// sparseIndex returns the address of the index that cargo uses: the configured
// mirror, or else the one that it has fetched from, whose cache is named after its host.
func sparseIndex(p ecosystems.Project) (string, error) {
	s, err := readSettings(p)
	if err != nil {
		return "", err
	}
	if _, index := s.mirror(p.Getenv); isSparse(index) {
		return strings.TrimSuffix(strings.TrimPrefix(index, "sparse+"), "/"), nil
	}
	for _, c := range caches(p) {
		if end := strings.LastIndexByte(c.name, '-'); end > 0 && c.download != "" && !c.servesPatch() {
			return "https://" + c.name[:end], nil
		}
	}
	return "", diag.New(codes.DownloadFailed, "found no sparse index to ask for a crate's releases").
		Fix("run `cargo fetch` first")
}

// indexed returns a crate's rows in the index, one for each release.
func indexed(r driver.Registry, pkg ecosystems.Package) (rows []gjson.Result, err error) {
	if err := checkCoordinates(pkg); err != nil {
		return nil, err
	}
	index, err := sparseIndex(r.Project)
	if err != nil {
		return nil, err
	}
	text, err := r.Get(index + "/" + indexPath(pkg.Name))
	for line := range strings.Lines(string(text)) {
		rows = append(rows, gjson.Parse(line))
	}
	return rows, err
}

func indexPath(name string) string { return strings.ToLower(indexPrefix(name) + "/" + name) }

func releases(r driver.Registry, e ecosystems.Entry) (all []string, err error) {
	rows, err := indexed(r, e.Package)
	for _, row := range rows {
		all = append(all, row.Get("vers").Str)
	}
	return all, err
}

// locate takes the digest from the index, if the lock has none.
func locate(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	if e.Integrity != "" {
		return e, nil
	}
	rows, err := indexed(r, e.Package)
	for _, row := range rows {
		if row.Get("vers").Str == e.Package.Version {
			e.Integrity = "sha256:" + row.Get("cksum").Str
		}
	}
	if e.Integrity != "" || r.Locked {
		return e, nil
	}
	if err != nil {
		return e, err
	}
	return e, diag.New(codes.PackageNotPublished, "the registry has no %s", e.Package).Fix("check the version")
}
