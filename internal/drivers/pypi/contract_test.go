package pypi_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func contractFixtures() (all []contract.Fixture) {
	fixtures := map[string]contract.Fixture{
		"uv":           {Generate: generateUV, Install: installUV},
		"poetry":       {Generate: generatePoetry, Install: installTOML("poetry.lock")},
		"pdm":          {Generate: generatePDM, Install: installTOML("pdm.lock")},
		"pipenv":       {Generate: generatePipenv, Install: installPipenv},
		"pylock":       {Generate: generatePylock, Install: installPylock},
		"requirements": {Generate: generateRequirements, Install: installRequirements},
	}
	for _, format := range pypi.New().Formats() {
		fixture := fixtures[format.Flavor()]
		fixture.Format = format
		all = append(all, fixture)
	}
	return all
}

func TestContract(t *testing.T) {
	for _, fixture := range contractFixtures() {
		t.Run(fixture.Format.Flavor(), func(t *testing.T) { contract.Run(t, fixture) })
	}
}

func BenchmarkPins(b *testing.B) {
	for _, fixture := range contractFixtures() {
		b.Run(fixture.Format.Flavor(), func(b *testing.B) { contract.Growth(b, fixture, pypi.Driver().Examine) })
	}
}

// releases draws packages; with forks, a name may come in two versions.
func releases(t *rapid.T, forks bool) []ecosystems.Package {
	seen := map[string]bool{}
	all := contract.Packages(t, "pypi", []string{"pad", "left-pad", "pad-left", "pad2"}, []string{"1.3", "1.3rc1", "1.30", "11.3"})
	return slices.DeleteFunc(all, func(pkg ecosystems.Package) bool {
		defer func() { seen[pkg.Name] = true }()
		return seen[pkg.Name] && !forks
	})
}

func flip(t *rapid.T, pkg ecosystems.Package, what string) bool {
	return rapid.Bool().Draw(t, pkg.String()+" "+what)
}

func wheel(pkg ecosystems.Package) string {
	return strings.ReplaceAll(pkg.Name, "-", "_") + "-" + pkg.Version + "-py3-none-any.whl"
}

func section(pkg ecosystems.Package) string {
	return fmt.Sprintf("\n[[package]]\nname = %q\nversion = %q\n", pkg.Name, pkg.Version)
}

func fileList(pkg ecosystems.Package) string {
	return fmt.Sprintf("files = [\n    {file = %q, hash = \"sha256:01\"},\n    {file = \"x.tar.gz\", hash = \"sha256:02\"},\n]\n", wheel(pkg))
}

func generateUV(t *rapid.T) contract.Project {
	packages := releases(t, false)
	var wanted, requires, sections string
	for _, pkg := range packages {
		if flip(t, pkg, "is direct") {
			wanted += fmt.Sprintf("  \"%s>=1\",\n", pkg.Name)
			requires += fmt.Sprintf("    { name = %q, specifier = \">=1\" },\n", pkg.Name)
		}
		sections += section(pkg) + "source = { registry = \"https://registry.example/simple\" }\n"
		if flip(t, pkg, "has an sdist") {
			sections += "sdist = { url = \"https://registry.example/x.tar.gz\", hash = \"sha256:01\", size = 1 }\n"
		}
		sections += "wheels = [\n" + strings.Repeat("    { url = \"https://registry.example/"+wheel(pkg)+"\", hash = \"sha256:02\" },\n", 2) + "]\n"
	}
	settings := rapid.SampledFrom([]string{
		"", "\n[tool.uv]\n", "\n[tool.uv]\npackage = false # mine\n\n[tool.other]\n", "\n[tool.uv.sources]\nmine = { path = \"mine\" }\n",
		"\n[tool]\nuv.package = false\n", "\n[tool.uv]\nconstraint-dependencies = []\nsources = {}\n", "\n[[tool.uv.index]]\nname = \"x\"\n",
	}).Draw(t, "settings")
	return contract.Project{Packages: packages, Files: contract.Files{
		"pyproject.toml": "[project]\nname = \"app\"\ndependencies = [\n" + wanted + "]\n" + settings,
		"uv.lock": "version = 1\nrevision = 3\n\n[[package]]\nname = \"app\"\nsource = { virtual = \".\" }\n\n[package.metadata]\nrequires-dist = [\n" +
			requires + "]\n" + sections,
	}}
}

type archive struct{ Name, URL, Path, Hash string }

type tomlLock struct {
	Manifest struct{ Constraints []archive }
	Package  []struct {
		Name, Version, Path, URL string
		Source                   archive
		Sdist                    *archive
		Wheels, Files            []archive
		Metadata                 struct {
			Requires []archive `toml:"requires-dist"`
		}
	}
}

// installUV models `uv sync`, which locks again if pyproject.toml disagrees with the lock.
func installUV(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	var lock tomlLock
	var project struct {
		Project struct{ Dependencies []string }
		Tool    struct {
			UV struct {
				Sources     map[string]archive
				Constraints []string `toml:"constraint-dependencies"`
			}
		}
	}
	if err := errors.Join(toml.Unmarshal([]byte(files["uv.lock"]), &lock), toml.Unmarshal([]byte(files["pyproject.toml"]), &project)); err != nil {
		return nil, err
	}
	wanted, locked := "", ""
	if slices.Contains(project.Project.Dependencies, pkg.Name+">=1") || slices.Contains(project.Tool.UV.Constraints, pkg.Name) {
		wanted = project.Tool.UV.Sources[pkg.Name].Path
	}
	for _, r := range append(lock.Package[0].Metadata.Requires, lock.Manifest.Constraints...) {
		if r.Name == pkg.Name {
			locked = r.Path
		}
	}
	for _, p := range lock.Package {
		if p.Name != pkg.Name || p.Version != pkg.Version {
			continue
		}
		if wanted != locked || wanted != p.Source.Path {
			return []contract.Fetch{{Location: wanted}}, errors.New("the lock needs to be updated")
		}
		if p.Sdist != nil {
			p.Wheels = append(p.Wheels, *p.Sdist)
		}
		for _, a := range p.Wheels {
			fetches = append(fetches, contract.Fetch{Location: cmp.Or(p.Source.Path, a.URL), Digest: a.Hash})
		}
		if len(fetches) == 0 {
			fetches = []contract.Fetch{{}}
		}
	}
	return fetches, nil
}

func generatePoetry(t *rapid.T) contract.Project {
	packages, lock := releases(t, true), "# Generated.\n"
	for _, pkg := range packages {
		lock += section(pkg) + fileList(pkg)
		if flip(t, pkg, "has dependencies") {
			lock += "\n[package.dependencies]\nsource = \"*\"\nfiles = \"*\"\n"
		}
		if flip(t, pkg, "is from a private index") {
			lock += "\n[package.source]\ntype = \"legacy\"\nurl = \"https://registry.example/simple\"\nreference = \"x\"\n"
		}
	}
	return contract.Project{Packages: packages, Files: contract.Files{"poetry.lock": lock + "\n[metadata]\nlock-version = \"2.1\"\n"}}
}

func generatePDM(t *rapid.T) contract.Project {
	packages, lock := releases(t, true), "[metadata]\nlock_version = \"4.5.0\"\n"
	for _, pkg := range packages {
		lock += section(pkg) + "requires_python = \">=3\"\n" + fileList(pkg)
		if flip(t, pkg, "has extras") {
			lock += section(pkg) + "extras = [\"x\"]\n" + fileList(pkg)
		}
	}
	return contract.Project{Packages: packages, Files: contract.Files{"pdm.lock": lock}}
}

// installTOML models Poetry and PDM, which accept any of the listed files.
func installTOML(name string) contract.Model {
	return func(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
		var lock tomlLock
		err = toml.Unmarshal([]byte(files[name]), &lock)
		for _, p := range lock.Package {
			for i := 0; p.Name == pkg.Name && p.Version == pkg.Version && i < max(1, len(p.Files)); i++ {
				location := strings.TrimPrefix(cmp.Or(p.Source.URL, p.URL, p.Path), "./")
				fetches = append(fetches, contract.Fetch{Location: location, Digest: append(p.Files, archive{})[i].Hash})
			}
		}
		return fetches, err
	}
}

type pipenvEntry struct {
	File    string   `json:"file,omitempty"`
	Hashes  []string `json:"hashes,omitempty"`
	Index   string   `json:"index,omitempty"`
	Version string   `json:"version,omitempty"`
}

func generatePipenv(t *rapid.T) contract.Project {
	packages := releases(t, false)
	lock := map[string]map[string]any{"_meta": {"pipfile-spec": 6}, "default": {}, "develop": {}, "docs": {}}
	for _, pkg := range packages {
		for _, category := range rapid.SliceOfN(rapid.SampledFrom([]string{"default", "develop", "docs"}), 1, 3).Draw(t, "categories") {
			entry := pipenvEntry{Hashes: []string{"sha256:01", "sha256:02"}, Version: "==" + pkg.Version}
			if flip(t, pkg, "names its index") {
				entry.Index = "x"
			}
			lock[category][pkg.Name] = entry
		}
	}
	text, _ := json.MarshalIndent(lock, "", "    ")
	return contract.Project{Packages: packages, Files: contract.Files{"Pipfile.lock": string(text) + "\n"}}
}

func installPipenv(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	var lock struct{ Default, Develop, Docs map[string]pipenvEntry }
	err = json.Unmarshal([]byte(files["Pipfile.lock"]), &lock)
	for _, e := range []pipenvEntry{lock.Default[pkg.Name], lock.Develop[pkg.Name], lock.Docs[pkg.Name]} {
		if file, _, _ := strings.Cut(e.File, "#"); e.Version == "=="+pkg.Version || strings.HasSuffix(file, "/"+wheel(pkg)) {
			fetches = append(fetches, contract.Fetch{Location: strings.TrimPrefix(file, "./"), Digest: strings.Join(e.Hashes, " ")})
		}
	}
	return fetches, err
}

func generateRequirements(t *rapid.T) contract.Project {
	packages, hashed := releases(t, true), rapid.Bool().Draw(t, "hashed")
	files := contract.Files{"requirements.txt": "-r more/base.txt\n", "more/base.txt": "# pad==1.3\n"}
	for _, pkg := range packages {
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"requirements.txt", "more/base.txt"}), 1, 2).Draw(t, "files") {
			line := rapid.SampledFrom([]string{"%s==%s", "%s[x] == %s", "%s==%s; os_name != 'x'"}).Draw(t, "spelling")
			if hashed {
				line += " \\\n    --hash=sha256:01 \\\n    --hash=sha256:02"
			}
			if flip(t, pkg, "has a comment") {
				line += "  # via x"
			}
			files[name] += fmt.Sprintf(line, strings.ToUpper(pkg.Name), pkg.Version) + "\n"
		}
	}
	return contract.Project{Packages: packages, Files: files}
}

// installRequirements models pip, which wants a hash on every line or on none.
func installRequirements(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	pinned := regexp.MustCompile(`(?i)^` + pkg.Name + `(\[x\])? ?== ?` + regexp.QuoteMeta(pkg.Version) + `([ ;]|$)`)
	located := regexp.MustCompile(`(?:^\./| @ )(\S+/` + regexp.QuoteMeta(wheel(pkg)) + `)(#\S+)?`)
	hashed := map[bool]bool{}
	for line := range strings.Lines(strings.ReplaceAll(files["requirements.txt"]+"\n"+files["more/base.txt"], "\\\n", "")) {
		line, _, _ = strings.Cut(" "+line, " #")
		line, hashes, ok := strings.Cut(strings.TrimSpace(line), " --hash=")
		if m := located.FindStringSubmatch(line); m != nil {
			fetches = append(fetches, contract.Fetch{Location: m[1], Digest: hashes + m[2]})
		} else if pinned.MatchString(line) {
			fetches = append(fetches, contract.Fetch{Digest: hashes})
		}
		if line != "" && line[0] != '-' {
			hashed[ok] = true
		}
	}
	if len(hashed) > 1 {
		err = errors.New("hashes are required")
	}
	return fetches, err
}

func generatePylock(t *rapid.T) contract.Project {
	packages, lock := releases(t, true), "lock-version = \"1.0\"\n"
	for _, pkg := range packages {
		url := "https://registry.example/" + wheel(pkg)
		lock += strings.Replace(section(pkg), "package", "packages", 1)
		if flip(t, pkg, "is written by pip") {
			lock += fmt.Sprintf("\n[[packages.wheels]]\nurl = %q\n\n[packages.wheels.hashes]\nsha256 = \"01\"\n", url)
		} else {
			lock += "sdist = { url = \"https://registry.example/x.tar.gz\", hashes = { sha256 = \"02\" } }\n"
			lock += fmt.Sprintf("wheels = [{ url = %q, hashes = { sha256 = \"01\" } }]\n", url)
		}
	}
	return contract.Project{Packages: packages, Files: contract.Files{"pylock.toml": lock}}
}

func installPylock(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	type file struct {
		URL, Path string
		Hashes    struct{ SHA256 string }
	}
	var lock struct {
		Packages []struct {
			Name, Version string
			Sdist         *file
			Wheels        []file
		}
	}
	err = toml.Unmarshal([]byte(files["pylock.toml"]), &lock)
	for _, p := range lock.Packages {
		if p.Name != pkg.Name || p.Version != pkg.Version {
			continue
		}
		if p.Sdist != nil {
			p.Wheels = append(p.Wheels, *p.Sdist)
		}
		for _, f := range p.Wheels {
			fetches = append(fetches, contract.Fetch{Location: f.URL + f.Path, Digest: "sha256:" + f.Hashes.SHA256})
		}
		if len(fetches) == 0 {
			fetches = []contract.Fetch{{}}
		}
	}
	return fetches, err
}
