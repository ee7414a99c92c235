package author

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// A setting maps "name", "name@version" or "name@range" to a diff's path.
type setting struct {
	Patches map[string]string `json:"patchedDependencies" yaml:"patchedDependencies"`
}

// declared reads the patchedDependencies of pnpm and Bun.
func (a *Author) declared() ([]series, error) {
	var manifest struct {
		setting
		PNPM setting `json:"pnpm"`
	}
	if _, err := jsonedit.Decode(a.State.Env.Disk, "package.json", &manifest); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	workspace := manifest.PNPM
	text, err := a.State.Env.Disk.ReadFile("pnpm-workspace.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &workspace)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.New("", "pnpm-workspace.yaml: %w", err).Fix("mend it until pnpm reads it")
	}
	forPNPM, err := a.resolve(PNPM, workspace)
	if err != nil {
		return nil, err
	}
	forBun, err := a.resolve(Bun, manifest.setting)
	return append(forPNPM, forBun...), err
}

// resolve finds the releases that each key stands for. The lock says which
// ones a range took in, so ranges need not be understood.
func (a *Author) resolve(tool string, s setting) (all []series, err error) {
	packages, ranges := a.State.Packages(), map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.Patches)) {
		want, _ := ecosystems.ParsePURL("pkg:npm/" + key) // what does not parse matches nothing
		matched := []ecosystems.Package{want}
		if !a.State.Has(want) {
			if other, ok := ranges[want.Name]; ok {
				return nil, diag.New(codes.ChangeUnsupported, "patchedDependencies has both %q and %q", other, key).Fix("give exact versions there")
			}
			ranges[want.Name] = key
			matched = slices.DeleteFunc(slices.Clone(packages), func(pkg ecosystems.Package) bool {
				exact := s.Patches[pkg.Name+"@"+pkg.Version] != ""
				return pkg.Type != want.Type || pkg.Name != want.Name || exact || !a.State.SelfPatched(pkg)
			})
		}
		if len(matched) == 0 {
			return nil, diag.New(codes.PackageNotFound, "patchedDependencies names %q, which the lockfile does not", key).Fix("run `%s install` first", tool)
		}
		for _, pkg := range matched {
			file := path.Clean(strings.ReplaceAll(s.Patches[key], `\`, "/"))
			all = append(all, series{pkg: pkg, tool: tool, files: []string{file}})
		}
	}
	return all, nil
}
