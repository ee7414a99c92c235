package cargo

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func contractFixture() contract.Fixture {
	return contract.Fixture{Format: format{}, Generate: generate, Install: install, Publish: publish}
}

func TestContract(t *testing.T) { contract.Run(t, contractFixture()) }

func BenchmarkPins(b *testing.B) { contract.Growth(b, contractFixture(), examine) }

func publish(p *contract.Patch) {
	p.URL = "sparse+https://patches.example/patch-registry/cargo/grant/" + p.UUID + "/index/"
	p.Override = &ecosystems.Override{Kind: "cargo-sparse", IndexURL: p.URL}
}

// generate makes a workspace of two packages. Each requirement is a whole version.
func generate(t *rapid.T) contract.Project {
	packages := contract.Packages(t, "cargo", []string{"pad", "left-pad", "pad_left"}, []string{"0.1.3", "1.3.0", "11.3.0-beta"})
	files := contract.Files{"Cargo.lock": "# Generated.\nversion = 4\n"}
	for i, name := range []string{"Cargo.toml", "member/Cargo.toml"} {
		pairs, tables, references := "", "", ""
		for n, pkg := range packages {
			if i > 0 && rapid.Bool().Draw(t, "only at the top") {
				continue
			}
			spellings := []string{
				"%[1]s = { package = %[2]q, version = %[3]q } # why\n",
				"%[1]s.package = %[2]q\n%[1]s.version = %[3]q\n",
				"\n[dev-dependencies.%[1]s] # why\nversion = %[3]q\npackage = %[2]q\n",
			}
			if slices.IndexFunc(packages, func(p ecosystems.Package) bool { return p.Name == pkg.Name }) == n {
				spellings = append(spellings, "%[2]s = %[3]q\n", "%[2]s = { version = %[3]q }\n")
			}
			if text := fmt.Sprintf(rapid.SampledFrom(spellings).Draw(t, "spelling"), fmt.Sprint("alias", n), pkg.Name, pkg.Version); text[0] == '\n' {
				tables += text
			} else {
				pairs += text
			}
			references += fmt.Sprintf(" \"%s %s\",\n", pkg.Name, pkg.Version)
		}
		files[name] = fmt.Sprintf("[package]\nname = \"app%d\"\n\n[dependencies]\n%s%s", i, pairs, tables)
		files["Cargo.lock"] += fmt.Sprintf("\n[[package]]\nname = \"app%d\"\nversion = \"0.0.0\"\ndependencies = [\n%s]\n", i, references)
	}
	files["Cargo.toml"] += "\n[workspace]\nmembers = [\"member\"]\n"
	for n, pkg := range packages {
		files["Cargo.lock"] += fmt.Sprintf("\n[[package]]\nname = %q\nversion = %q\nsource = %q\nchecksum = \"%064d\"\n", pkg.Name, pkg.Version, testSource, n)
	}
	if name := rapid.SampledFrom([]string{"", ".cargo/config", ".cargo/config.toml"}).Draw(t, "config"); name != "" {
		files[name] = "# Mine.\n[patch.crates-io]\nmine = { path = \"mine\" }\n\n[build]\njobs = 1\n"
	}
	return contract.Project{Files: files, Packages: packages}
}

type modelConfig struct {
	Registries map[string]struct{ Index string }
	Patch      map[string]map[string]struct{ Path string }
	top        struct {
		Patch map[string]map[string]struct{ Package, Version, Registry string }
	}
}

// install resolves from the manifests and the configuration, as a build without
// --locked does, and then holds the lock against the result.
func install(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	var config modelConfig
	var lock struct {
		Package []struct{ Name, Version, Source, Checksum string }
	}
	if err := errors.Join(toml.Unmarshal([]byte(cmp.Or(files[".cargo/config"], files[".cargo/config.toml"])), &config),
		toml.Unmarshal([]byte(files["Cargo.lock"]), &lock)); err != nil {
		return nil, err
	}
	if err := toml.Unmarshal([]byte(files["Cargo.toml"]), &config.top); err != nil {
		return nil, err
	}
	for _, name := range []string{"Cargo.toml", "member/Cargo.toml"} {
		locations, err := config.resolve(files[name], pkg)
		if err != nil {
			return nil, err
		}
		for _, location := range locations {
			fetches = append(fetches, contract.Fetch{Location: location})
		}
	}
	for _, locked := range lock.Package {
		for i, f := range fetches {
			switch {
			case locked.Name != pkg.Name || locked.Version != pkg.Version:
			case locked.Source == f.Location, locked.Source == "" && strings.HasPrefix(f.Location, ".socket"):
				fetches[i].Digest = locked.Checksum
			default:
				err = errors.New("the lock file needs to be updated")
			}
		}
	}
	return fetches, err
}

func (c modelConfig) resolve(text string, pkg ecosystems.Package) (locations []string, _ error) {
	var manifest map[string]map[string]any
	if err := toml.Unmarshal([]byte(text), &manifest); err != nil {
		return nil, err
	}
	for _, table := range []string{"dependencies", "dev-dependencies"} {
		for key, value := range manifest[table] {
			fields, isTable := value.(map[string]any)
			if !isTable {
				fields = map[string]any{"version": value}
			}
			location := testSource
			for _, override := range c.Patch["crates-io"] {
				if path.Base(override.Path) == pkg.Name+"-"+pkg.Version {
					location = override.Path
				}
			}
			for key, override := range c.top.Patch["crates-io"] {
				index := c.Registries[override.Registry].Index
				if index == "" {
					return nil, fmt.Errorf("no registry %s in any configuration", override.Registry)
				}
				if cmp.Or(override.Package, key) == pkg.Name && override.Version == "="+canonical(pkg).Version {
					location = index
				}
			}
			if cmp.Or(fields["package"], any(key)) == pkg.Name && fields["version"] == pkg.Version {
				locations = append(locations, location)
			}
		}
	}
	return locations, nil
}
