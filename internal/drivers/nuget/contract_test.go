package nuget

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func TestContract(t *testing.T) {
	contract.Run(t, contract.Fixture{
		Format: format{}, Generate: generate, Install: install, Publish: publish,
		Respell: func(t *rapid.T, pkg ecosystems.Package) ecosystems.Package {
			pkg.Name = strings.ToUpper(pkg.Name)
			pkg.Version = "0" + pkg.Version + rapid.SampledFrom([]string{"", "+build"}).Draw(t, "metadata")
			return pkg
		},
	})
}

func BenchmarkPins(b *testing.B) {
	contract.Growth(b, contract.Fixture{Format: format{}, Generate: generate, Publish: publish}, examine)
}

func archiveName(pkg ecosystems.Package) string {
	return strings.ToLower(pkg.Name + "." + pkg.Version + ".nupkg")
}

func publish(p *contract.Patch) {
	p.Artifact.Name = archiveName(p.Package)
	p.Artifact.Archive = []byte("the archive of " + p.UUID)
	p.URL = "https://patches.example/patch-registry/nuget/a&b/" + p.UUID + "/index.json"
	p.Override = &ecosystems.Override{Kind: "nuget-v3", IndexURL: p.URL}
}

const (
	ownSource   = "    <add key=\"régistry &amp; co\" value=\"https://registry.example/v3/index.json\" />\n"
	plainConfig = "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<configuration>\n  <packageSources>\n    <clear />\n" +
		ownSource + "  </packageSources>\n</configuration>\n"
	sdkProject = "<Project Sdk=\"Microsoft.NET.Sdk\">\n</Project>\n"
)

// lockOf has each release in two frameworks.
func lockOf(packages ...ecosystems.Package) string {
	var entries []string
	for _, pkg := range packages {
		entries = append(entries, fmt.Sprintf("      %q: {\n        \"type\": \"Transitive\",\n"+
			"        \"resolved\": %q,\n        \"contentHash\": \"published+%s==\"\n      }",
			pkg.Name, pkg.Version, pkg.Name))
	}
	return fmt.Sprintf("{\n  \"version\": 1,\n  \"dependencies\": {\n    \"net8.0\": {\n%s\n    },\n"+
		"    \"net9.0\": {\n%[1]s\n    }\n  }\n}\n", strings.Join(entries, ",\n"))
}

func generate(t *rapid.T) contract.Project {
	names := []string{"Pad", "Left.Pad", "Pad.Left"}
	packages := contract.Packages(t, "nuget", names, []string{"1.3.0", "1.3.0-beta", "1.3.0.1"})
	slices.SortStableFunc(packages, func(a, b ecosystems.Package) int { return strings.Compare(a.Name, b.Name) })
	packages = slices.CompactFunc(packages, func(a, b ecosystems.Package) bool { return a.Name == b.Name })
	twice := ecosystems.NewPackage("nuget", "Twice", "1.0.0")
	files := contract.Files{
		"all.slnx":               "<Solution>\n  <Project Path=\"app/app.csproj\" />\n</Solution>\n",
		"app/app.csproj":         sdkProject,
		"app/packages.lock.json": lockOf(append(slices.Clone(packages), twice)...),
		"lib/lib.fsproj":         sdkProject,
		"lib/packages.lock.json": lockOf(packages[0], ecosystems.NewPackage("nuget", "Twice", "2.0.0")),
	}
	more := rapid.SampledFrom([]string{
		"", "  <packageSourceMapping />\n", "  <!-- <packageSourceMapping></packageSourceMapping> -->\n",
		"  <packageSourceMapping>\n    <clear />\n    <packageSource key=\"régistry &amp; co\">" +
			"<package pattern=\"*\" /></packageSource>\n  </packageSourceMapping>\n",
	}).Draw(t, "mapping")
	config := strings.Replace(plainConfig, "</configuration>", more+"</configuration>", 1)
	switch name := rapid.SampledFrom([]string{"nuget.config", "NuGet.Config", ""}).Draw(t, "config"); name {
	case "":
		nested := strings.Replace(plainConfig, "    <clear />\n", "", 1)
		files["app/nuget.config"] = nested
		files["lib/nuget.config"] = nested
	default:
		files[name] = config
	}
	for _, name := range []string{"Directory.Build.props", "lib/Directory.Build.props"} {
		forms := []string{"", "<Project />\n", "<Project>\n\t<PropertyGroup><A>é</A></PropertyGroup>\n</Project>\n"}
		if text := rapid.SampledFrom(forms).Draw(t, name); text != "" {
			files[name] = text
		}
	}
	return contract.Project{Files: files, Packages: packages, Awkward: []ecosystems.Package{twice}}
}

type modelConfig struct {
	Sources []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:"value,attr"`
	} `xml:"packageSources>add"`
	Mappings []struct {
		Key     string `xml:"key,attr"`
		Package struct {
			Pattern string `xml:"pattern,attr"`
		} `xml:"package"`
	} `xml:"packageSourceMapping>packageSource"`
}

// source returns the one that the closest pattern gives a package.
func (c modelConfig) source(id string) (string, error) {
	if len(c.Mappings) == 0 {
		return "", nil
	}
	for _, pattern := range []string{id, "*"} {
		for _, mapping := range c.Mappings {
			for _, source := range c.Sources {
				if source.Key == mapping.Key && strings.EqualFold(mapping.Package.Pattern, pattern) {
					return source.Value, nil
				}
			}
		}
	}
	return "", errors.New("NU1100: no source is mapped")
}

// install is a restore on a machine whose shared cache has every published package, which is the worst case.
func install(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, _ error) {
	root := files["nuget.config"] + files["NuGet.Config"]
	for _, dir := range []string{"app/", "lib/"} {
		var config modelConfig
		for _, text := range []string{root, files[dir+"nuget.config"]} {
			if err := xml.Unmarshal([]byte(text), &config); text != "" && err != nil {
				return nil, err
			}
		}
		location, err := config.source(pkg.Name)
		if err != nil {
			return nil, err
		}
		props, nested := files[dir+"Directory.Build.props"]
		if !nested {
			props = files["Directory.Build.props"]
		}
		switch {
		case !strings.Contains(props, "<RestorePackagesPath>"):
			location = ""
		case root == "":
			return nil, errors.New("MSB4184: there is no configuration file to read")
		case strings.HasPrefix(location, ".socket/"):
			location += "/" + archiveName(pkg)
		}
		var lock struct {
			Dependencies map[string]map[string]struct{ Resolved, ContentHash string }
		}
		if err := json.Unmarshal([]byte(files[dir+"packages.lock.json"]), &lock); err != nil {
			return nil, err
		}
		for _, framework := range []string{"net8.0", "net9.0"} {
			if entry := lock.Dependencies[framework][pkg.Name]; entry.Resolved == pkg.Version {
				fetches = append(fetches, contract.Fetch{Location: location, Digest: "sha512-" + entry.ContentHash})
			}
		}
	}
	return fetches, nil
}
