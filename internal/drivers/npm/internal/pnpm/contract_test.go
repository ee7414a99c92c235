package pnpm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func contractFixture() contract.Fixture {
	return contract.Fixture{
		Format: Format{}, Generate: generate, Install: install, Respell: contract.RespellNPM,
	}
}

func TestContract(t *testing.T) { contract.Run(t, contractFixture()) }

func BenchmarkPins(b *testing.B) { contract.Growth(b, contractFixture(), lockkit.Examiner(Examine)) }

func TestContractOfOlderLocks(t *testing.T) {
	contract.Run(t, contract.Fixture{
		Format: Format{}, Generate: generateOlder, Install: installOlder, Respell: contract.RespellNPM,
	})
}

func BenchmarkPinsOfOlderLocks(b *testing.B) {
	contract.Growth(b, contract.Fixture{Format: Format{}, Generate: generateOlder}, lockkit.Examiner(Examine))
}

func spelled(s string) string {
	if s[0] == '@' || strings.HasSuffix(s, ":") {
		return "'" + s + "'"
	}
	return s
}

// generate gives each package a workspace project that asks for it, and the
// package before it as a dependent.
func generate(t *rapid.T) contract.Project {
	flip := func(label string) bool { return rapid.Bool().Draw(t, label) }
	packages, files := contract.NPMPackages(t), contract.Files{}
	var importers, entries, snapshots strings.Builder
	for i, p := range packages {
		id, dir := p.Name+"@"+p.Version, fmt.Sprint("apps/app", i)
		name, spec, version := p.Name, p.Version, p.Version
		if flip("alias") {
			name, spec, version = "alias", "npm:"+id, id
		}
		files[dir+"/package.json"] = fmt.Sprintf("{\n  \"name\": \"app%d\",\n  \"dependencies\": {%q: %q}\n}\n", i, name, spec)
		fmt.Fprintf(&importers, "\n  %s:\n    dependencies:\n      %s:\n        specifier: %s\n        version: %s\n", dir, spelled(name), spec, spelled(version))
		fmt.Fprintf(&entries, "\n  %s:\n    resolution: {integrity: sha512-published%d==}\n", spelled(id), i)
		entries.WriteString(rapid.SampledFrom([]string{"", "    deprecated: 'use: #1'\n", "    engines: {node: '>=4'}\n    deprecated: |-\n      old\n      old: yes\n    hasBin: true\n"}).Draw(t, "fields"))
		next := packages[(i+1)%len(packages)]
		fmt.Fprintf(&snapshots, "\n  %s:\n    dependencies:\n      %s: %s\n", spelled(id), spelled(next.Name), next.Version)
		if flip("peers") {
			fmt.Fprintf(&snapshots, "\n  %s: {}\n", spelled(id+"("+next.Name+"@"+next.Version+")"))
		}
	}
	// No selector can match a tag in a project that has no name.
	files["apps/nameless/package.json"] = `{"dependencies": {"tagged": "latest"}}` + "\n"
	importers.WriteString("\n  apps/nameless:\n    dependencies:\n      tagged:\n")
	importers.WriteString("        specifier: latest\n        version: 1.0.0\n")
	entries.WriteString("\n  tagged@1.0.0:\n    resolution: {integrity: sha512-tagged==}\n")
	snapshots.WriteString("\n  tagged@1.0.0: {}\n")
	awkward := []ecosystems.Package{ecosystems.NewPackage("npm", "tagged", "1.0.0")}
	major, field, overrides := rapid.SampledFrom([]string{"10", "11"}).Draw(t, "pnpm"), "", ""
	workspace := rapid.SampledFrom([]string{"", scaffold, "packages:\n- apps/* # all\n\n# end\n"}).Draw(t, "workspace")
	switch {
	case !flip("own overrides"):
	case major == "10" && flip("in package.json"):
		overrides, field = "overrides:\n  other: 1.0.0\n\n", ",\n  \"pnpm\": {\n    \"overrides\": {\n      \"other\": \"1.0.0\"\n    }\n  }"
	default:
		overrides = "overrides:\n  other: 1.0.0\n\n"
		workspace = "overrides:\n    other: 1.0.0 # ours\n" + workspace
	}
	if workspace != "" {
		files[workspaceName] = workspace
	}
	files[manifestName] = "{\n  \"packageManager\": \"" + major + "\"" + field + "\n}\n"
	files[lockName] = "lockfileVersion: '9.0'\n\nsettings:\n  autoInstallPeers: true\n\n" + overrides +
		"importers:\n\n  .: {}\n" + importers.String() + "\npackages:\n" + entries.String() + "\nsnapshots:\n" + snapshots.String()
	return contract.Project{Files: files, Packages: packages, Awkward: awkward}
}

type modelEntry struct {
	Version    string
	Resolution struct{ Integrity, Tarball string }
}

func (e modelEntry) fetch() contract.Fetch {
	return contract.Fetch{Location: strings.TrimPrefix(e.Resolution.Tarball, "file:"), Digest: e.Resolution.Integrity}
}

type modelLock struct {
	Overrides map[string]string
	Importers map[string]struct {
		Dependencies map[string]struct{ Specifier, Version string }
	}
	Packages  map[string]modelEntry
	Snapshots map[string]struct{ Dependencies map[string]string }
}

// install is pnpm 10 or 11, as package.json says.
func install(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	var (
		lock     modelLock
		manifest struct {
			PackageManager string
			Pnpm           struct{ Overrides map[string]string }
		}
		workspace struct {
			Overrides map[string]string
			Trust     bool `yaml:"trustLockfile"`
		}
	)
	if err := errors.Join(yaml.Unmarshal([]byte(files[lockName]), &lock), yaml.Unmarshal([]byte(files[workspaceName]), &workspace),
		json.Unmarshal([]byte(files[manifestName]), &manifest)); err != nil {
		return nil, err
	}
	overrides := workspace.Overrides
	if manifest.PackageManager == "10" && len(manifest.Pnpm.Overrides) > 0 {
		overrides = manifest.Pnpm.Overrides
	}
	id, outdated := pkg.Name+"@"+pkg.Version, !maps.Equal(overrides, lock.Overrides)
	overridden := ""
	for _, value := range overrides {
		if parts := strings.SplitN(value, "/", 5); len(parts) == 5 && parts[4] == pkg.Name+"-"+pkg.Version+".tgz" {
			overridden = strings.TrimPrefix(value, "file:")
		}
	}
	for key, e := range lock.Packages {
		switch renamed := strings.HasPrefix(key, pkg.Name+"@file:") && e.Version == pkg.Version; {
		case strings.HasPrefix(e.Resolution.Tarball, "http") && manifest.PackageManager == "11" && !workspace.Trust:
			return nil, errors.New("the lock is not trusted")
		case key != id && !renamed:
		case outdated && (renamed || overridden != ""):
			fetches = append(fetches, contract.Fetch{Location: overridden})
		default:
			fetches = append(fetches, e.fetch())
		}
	}
	if outdated {
		return fetches, errors.New("the overrides differ from the lock's")
	}
	return fetches, lock.check(files)
}

// check follows every dependency, and holds each project against its package.json.
func (l modelLock) check(files contract.Files) (err error) {
	follow := func(name, version string) {
		key := name + "@" + version
		if name == "alias" {
			key = version
		}
		if _, ok := l.Snapshots[key]; !ok || !slices.Contains(slices.Collect(maps.Keys(l.Packages)), key) {
			err = fmt.Errorf("nothing is locked for %s@%s", name, version)
		}
	}
	for _, snapshot := range l.Snapshots {
		for name, version := range snapshot.Dependencies {
			follow(name, version)
		}
	}
	for dir, importer := range l.Importers {
		var manifest struct {
			Name         string
			Dependencies map[string]string
		}
		_ = json.Unmarshal([]byte(files[path.Join(dir, manifestName)]), &manifest)
		for name, dep := range importer.Dependencies {
			follow(name, dep.Version)
			spec := manifest.Dependencies[name]
			own := manifest.Name + ">" + name
			want := cmp.Or(l.Overrides[own], l.Overrides[own+"@"+spec], l.Overrides[name+"@"+spec], spec)
			if dep.Specifier != strings.Replace(want, "file:", "file:../../", 1) {
				err = fmt.Errorf("%s has %s locked as %s, not %s", dir, name, dep.Specifier, want)
			}
		}
	}
	return err
}

func generateOlder(t *rapid.T) contract.Project {
	packages := contract.NPMPackages(t)
	shape := rapid.SampledFrom([][3]string{{"5.4", "/", "_@x+peer@1.0.0"}, {"'6.0'", "@", "(@x/peer@1.0.0(a@2.0.0))"}}).Draw(t, "version")
	text := "lockfileVersion: " + shape[0] + "\n\npackages:\n"
	for i, p := range packages {
		for _, peers := range []string{"", shape[2]}[:rapid.IntRange(1, 2).Draw(t, "variants")] {
			text += fmt.Sprintf("\n  /%s%s%s%s:\n    resolution: {integrity: sha512-published%d==}\n    dev: false\n", p.Name, shape[1], p.Version, peers, i)
		}
	}
	return contract.Project{Files: contract.Files{lockName: text}, Packages: packages}
}

func installOlder(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	var lock modelLock
	err = yaml.Unmarshal([]byte(files[lockName]), &lock)
	for key, e := range lock.Packages {
		id := strings.FieldsFunc(key, func(r rune) bool { return r == '_' || r == '(' })[0]
		if id == "/"+pkg.Name+"/"+pkg.Version || id == "/"+pkg.Name+"@"+pkg.Version {
			fetches = append(fetches, e.fetch())
		}
	}
	return fetches, err
}
