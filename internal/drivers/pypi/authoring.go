package pypi

import (
	"cmp"
	"errors"
	"html"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"deps.dev/util/semver"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		Edited:     installedWheel,
		Incidental: incidental,
		Identity:   identity,
		Locate:     locateWheel,
		Releases:   releases,
		Porting:    porting(),
		Versions:   semver.PyPI,
	}
}

func incidental(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return strings.HasSuffix(top, ".dist-info") || strings.HasSuffix(top, ".data") || path.Ext(name) == ".pyc"
}

// metadataOf returns the values of one field of a wheel's METADATA.
func metadataOf(files ecosystems.Tree, field string) (values []string) {
	for name, value := range pep.Headers(strings.NewReader(string(files[infoDir(files)+"/METADATA"].Data))) {
		if name == field {
			values = append(values, value)
		}
	}
	return values
}

func identity(files ecosystems.Tree) string {
	return strings.Join(slices.Concat(metadataOf(files, "name"), metadataOf(files, "version")), "@")
}

// locateWheel asks the index, or else pip, as most locks do not say where a wheel is.
func locateWheel(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	if pep.IsWheel(e.Location) {
		return e, nil
	}
	for _, w := range listedWheels(r, e.Package) {
		if pep.Same(w.Package, e.Package) && pep.IsPortable(w.Location) && strings.Contains(w.Location, "py3-none") {
			e.Location = w.Location
			e.Integrity = cmp.Or(e.Integrity, w.Integrity)
			return e, nil
		}
	}
	report, err := askPip(r, e.Package, "install", "--dry-run", "--quiet", "--report", "-", "--no-deps",
		"--ignore-installed", "--", e.Package.Name+"=="+e.Package.Version)
	found := gjson.Get(report, "install.0.download_info")
	e.Location = found.Get("url").Str
	if sum := found.Get("archive_info.hashes.sha256").Str; sum != "" {
		e.Integrity = cmp.Or(e.Integrity, "sha256:"+sum)
	}
	return e, err
}

func releases(r driver.Registry, e ecosystems.Entry) (all []string, _ error) {
	for _, w := range listedWheels(r, e.Package) {
		all = append(all, w.Package.Version)
	}
	if all != nil {
		return all, nil
	}
	listing, err := askPip(r, e.Package, "index", "versions", "--pre", "--", e.Package.Name)
	_, versions, _ := strings.Cut(listing, "Available versions:")
	versions, _, _ = strings.Cut(versions, "\n")
	return strings.Fields(strings.ReplaceAll(versions, ",", " ")), err
}

// listedWheels reads a package's page, if the settings name just one index. That is
// much faster than pip, and needs none. In any other case it returns nothing.
func listedWheels(r driver.Registry, pkg ecosystems.Package) (wheels []ecosystems.Entry) {
	var addresses []string
	for _, i := range slices.Concat(indexesInEnvironment(r.Project), uvIndexes(r.Project), pipIndexes(r.Project)) {
		if i.url != "" {
			addresses = append(addresses, strings.TrimSuffix(i.url, "/"))
		}
	}
	if addresses := slices.Compact(addresses); len(addresses) != 1 {
		return nil
	}
	base, err := url.Parse(addresses[0] + "/" + pep.Name(pkg.Name) + "/")
	if err != nil {
		return nil
	}
	page, _ := r.Get(base.String()) // pip then says what is wrong
	for _, link := range regexp.MustCompile(`href="([^"#]+\.whl)#sha256=(\w+)"`).FindAllStringSubmatch(string(page),
		-1) {
		address, err := base.Parse(html.UnescapeString(link[1]))
		release, ok := pep.Archive(link[1])
		if err == nil && ok && strings.HasPrefix(address.Scheme, "http") {
			wheels = append(wheels, ecosystems.Entry{Package: release, Location: address.String(),
				Integrity: "sha256:" + link[2]})
		}
	}
	return wheels
}

// askPip runs a query for the package's environment. A later release is only
// read, so it need not run there.
func askPip(r driver.Registry, pkg ecosystems.Package, command string, args ...string) (string, error) {
	if r.Offline != nil {
		return "", r.Offline
	}
	programs := [][]string{{"python3", "-Im", "pip"}}
	if python := interpreterOf(r.Project, r.Copies); python != "" {
		// An environment made by uv or PDM has no pip of its own.
		programs = [][]string{{python, "-Im", "pip"}, {"python3", "-Im", "pip", "--python", python}}
	}
	query := []string{command, "--no-input", "--disable-pip-version-check", "--ignore-requires-python",
		"--only-binary", ":all:"}
	var failures []error
	for _, program := range programs {
		answer, err := r.Ask(program[0], slices.Concat(program[1:], query, args)...)
		if err == nil {
			return answer, nil
		}
		failures = append(failures, err)
	}
	return "", diag.New(codes.WheelNotFound, "pip cannot find a wheel of %s: %v", pkg, errors.Join(failures...)).
		Fix("check that it is published as a wheel, and that pip 22.3 or later is set up for your index")
}

// interpreterOf returns the Python of the virtualenv that has one of the copies, or "".
func interpreterOf(p ecosystems.Project, copies []ecosystems.Copy) string {
	for _, c := range copies {
		for _, relative := range []string{"../../../bin/python", "../../Scripts/python.exe"} {
			if name := path.Join(c.Dir, relative); exists(p.Disk, name) {
				return filepath.FromSlash(absolute(p, name))
			}
		}
	}
	return ""
}
