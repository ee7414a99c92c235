package lock_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/composer"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/lock"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func TestContract(t *testing.T) {
	contract.Run(t, fixture())
}

func BenchmarkPins(b *testing.B) { contract.Growth(b, fixture(), composer.Driver().Examine) }

func fixture() contract.Fixture {
	return contract.Fixture{Format: lock.New(), Generate: generate, Install: install, Respell: respell}
}

func respell(t *rapid.T, pkg ecosystems.Package) ecosystems.Package {
	pkg.Version = rapid.SampledFrom([]string{"", "v"}).Draw(t, "prefix") + strings.TrimPrefix(pkg.Version, "v")
	return pkg
}

// indent lays JSON out as Composer does.
func indent(text string) string {
	out, err := json.MarshalIndent(json.RawMessage(text), "", "    ")
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(out), `\u003e`, ">") + "\n"
}

func generate(t *rapid.T) contract.Project {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	names := []string{"acme/pad", "acme/left-pad", "other/pad", "acme/pad.left"}
	packages := contract.Packages(t, "composer", names, []string{"1.3.0", "v1.3.10", "11.3.0-RC1"})
	// A lock has one version of each package.
	slices.SortStableFunc(packages, func(a, b ecosystems.Package) int { return strings.Compare(a.Name, b.Name) })
	packages = slices.CompactFunc(packages, func(a, b ecosystems.Package) bool { return a.Name == b.Name })

	sections := map[string][]string{}
	for _, pkg := range packages {
		source := `"source":{"type":"git","url":"https://git.example/` + pkg.Name + `.git","reference":"abc123"},`
		dist := `"dist":{"type":"zip","url":"https://registry.example/` + pkg.Name + `.zip","reference":"abc123"` +
			pick("more", "", `,"shasum":""`, `,"mirrors":[{"url":"https://mirror.example","preferred":true}]`) + "},"
		entry := fmt.Sprintf(`{"name":%q,"version":%q,%s"require":{"php":">=8.1"},"type":"library",%s`+
			`"authors":[{"name":"Zoë"}]}`, pkg.Name, pkg.Version,
			pick("origin", source+dist, source+dist, dist, source),
			pick("options", "", `"transport-options":{"ssl":{"verify_peer":true}},`))
		section := pick("section", "packages", "packages-dev")
		sections[section] = append(sections[section], entry)
	}
	awkward := []ecosystems.Package{
		ecosystems.NewPackage("composer", "my/own", "1.0.0"), ecosystems.NewPackage("composer", "acme/all", "1.0.0"),
	}
	sections["packages"] = append(sections["packages"],
		`{"name":"my/own","version":"1.0.0","dist":{"type":"path","url":"own"}}`,
		`{"name":"acme/all","version":"1.0.0","type":"metapackage"}`)

	registry := `{"type":"composer","url":"https://registry.example"}`
	manifest := indent(`{"name":"my/app",` + pick("repositories", "", `"repositories":[],`, `"repositories":{},`,
		`"repositories":[`+registry+`],`, `"repositories":{"main":`+registry+`,"other":false},`) +
		`"require":{"php":">=8.1"}}`)
	text := indent(fmt.Sprintf(`{"content-hash":%q,"packages":[%s],"packages-dev":[%s],"aliases":[]}`,
		pick("hash", lock.ContentHash(manifest), "outdated"),
		strings.Join(sections["packages"], ","), strings.Join(sections["packages-dev"], ",")))
	files := contract.Files{
		"composer.json": strings.ReplaceAll(manifest, "    ", pick("indent", "    ", "\t")),
		"composer.lock": strings.ReplaceAll(text, "/", pick("slash", "/", `\/`)),
	}
	return contract.Project{Files: files, Packages: packages, Awkward: awkward}
}

// install goes by the lock alone, and counts each place that Composer may take a package from.
func install(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, _ error) {
	type place struct {
		URL, Shasum string
		Mirrors     []struct{ URL string }
	}
	type entry struct {
		Name, Version string
		Source, Dist  *place
	}
	var locked struct {
		Packages []entry
		Dev      []entry `json:"packages-dev"`
	}
	err := json.Unmarshal([]byte(files["composer.lock"]), &locked)
	if err != nil || !json.Valid([]byte(files["composer.json"])) {
		return nil, errors.New("a file is not valid JSON")
	}
	for _, e := range append(locked.Packages, locked.Dev...) {
		if e.Name != pkg.Name || e.Version != pkg.Version {
			continue
		}
		if e.Source == nil && e.Dist == nil {
			return nil, errors.New("a package must have a source or a dist")
		}
		if e.Source != nil {
			fetches = append(fetches, contract.Fetch{Location: e.Source.URL})
		}
		if e.Dist != nil {
			fetches = append(fetches, contract.Fetch{Location: e.Dist.URL, Digest: e.Dist.Shasum})
			for _, mirror := range e.Dist.Mirrors {
				fetches = append(fetches, contract.Fetch{Location: mirror.URL})
			}
		}
	}
	return fetches, nil
}
