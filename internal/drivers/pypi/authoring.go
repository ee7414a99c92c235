package pypi

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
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

// locateWheel asks pip which wheel it would install, as most locks do not say.
func locateWheel(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	if pep.IsWheel(e.Location) {
		return e, nil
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

func releases(r driver.Registry, e ecosystems.Entry) ([]string, error) {
	listing, err := askPip(r, e.Package, "index", "versions", "--pre", "--", e.Package.Name)
	_, versions, _ := strings.Cut(listing, "Available versions:")
	versions, _, _ = strings.Cut(versions, "\n")
	return strings.Fields(strings.ReplaceAll(versions, ",", " ")), err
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
