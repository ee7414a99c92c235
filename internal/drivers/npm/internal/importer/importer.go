// Package importer finds the diffs that patch-package, pnpm, Bun, npm and Yarn
// apply to a project's packages, and takes away what makes them do so.
package importer

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"
	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch/unified"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	manifestName  = "package.json"
	workspaceName = "pnpm-workspace.yaml"
	settingName   = "patchedDependencies"
)

// What applies a series.
const (
	byPatchPackage = "patch-package"
	byPNPM         = "pnpm's " + settingName
	byManifest     = settingName
	byYarn         = "Yarn's patch: ranges"
)

// Importer is the driver's.
type Importer struct{}

// A search is one look through a project.
type search struct {
	ecosystems.Project
	copies   []ecosystems.Copy
	releases []ecosystems.Package
	warnings []*ecosystems.Problem
}

// Find implements driver.Importer.
func (Importer) Find(
	p ecosystems.Project, copies []ecosystems.Copy, dir string,
) ([]driver.Series, []*ecosystems.Problem, error) {
	s := &search{Project: p, copies: copies}
	for _, c := range copies {
		s.releases = append(s.releases, c.Package)
	}
	for _, e := range p.Entries() {
		s.releases = append(s.releases, e.Package)
	}
	declared, err := s.declared()
	if err != nil {
		return nil, nil, err
	}
	inYarn, err := s.yarn()
	if err != nil {
		return nil, nil, err
	}
	claimed := slices.Concat(declared, inYarn)
	loose, err := s.patchPackage(dir, claimed)
	return append(claimed, loose...), s.warnings, err
}

// A setting maps "name", "name@version" or "name@range" to a diff's path.
type setting struct {
	Patches map[string]string `json:"patchedDependencies" yaml:"patchedDependencies"`
}

// declared reads the patchedDependencies of pnpm, and those that npm and Bun share.
func (s *search) declared() ([]driver.Series, error) {
	var manifest struct {
		setting
		PNPM setting `json:"pnpm"`
	}
	if _, err := jsonedit.Decode(s.Disk, manifestName, &manifest); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	workspace := manifest.PNPM
	text, err := s.Disk.ReadFile(workspaceName)
	if err == nil {
		err = yaml.Unmarshal(text, &workspace)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.New("", "%s: %w", workspaceName, err).Fix("mend it until pnpm reads it")
	}
	forPNPM, err := s.resolve(workspace, driver.Series{Setting: byPNPM, Dialect: unified.Nearby})
	if err != nil {
		return nil, err
	}
	dialect := unified.Upstream // as npm applies them
	if s.has("bun.lock") || s.has("bun.lockb") {
		dialect = unified.ByNumber
	}
	others, err := s.resolve(manifest.setting, driver.Series{Setting: byManifest, Dialect: dialect})
	return append(forPNPM, others...), err
}

func (s *search) has(name string) bool {
	_, err := s.Disk.Stat(name)
	return err == nil
}

// resolve gives each release the diff of the narrowest key that takes it in: its
// version, then a range, then the bare name.
func (s *search) resolve(declared setting, template driver.Series) (all []driver.Series, err error) {
	chosen := map[ecosystems.Package]string{}
	for _, key := range slices.Sorted(maps.Keys(declared.Patches)) {
		matched := false
		for _, pkg := range s.releases {
			rank := narrowness(key, pkg)
			matched = matched || rank > 0
			if rank > narrowness(chosen[pkg], pkg) {
				chosen[pkg] = key
			}
		}
		if !matched {
			return nil, diag.New(codes.PackageNotFound, "%s names %q, which the lockfile does not", settingName, key).
				Fix("install first, or drop that setting")
		}
	}
	for pkg, key := range chosen {
		template.Package = pkg
		template.Files = []string{path.Clean(strings.ReplaceAll(declared.Patches[key], `\`, "/"))}
		all = append(all, template)
	}
	slices.SortFunc(all, func(a, b driver.Series) int {
		return strings.Compare(a.Package.String(),
			b.Package.String())
	})
	return all, nil
}

// narrowness is 0 if a key does not take a release in.
func narrowness(key string, pkg ecosystems.Package) int {
	wanted, named := strings.CutPrefix(key, pkg.Name+"@")
	allowed, err := semver.NPM.ParseConstraint(wanted)
	switch {
	case key == pkg.Name:
		return 1
	case named && wanted == pkg.Version:
		return 3
	case named && err == nil && allowed.Match(pkg.Version):
		return 2
	}
	return 0
}
