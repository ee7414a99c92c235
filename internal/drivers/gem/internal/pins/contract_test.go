package pins

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

const (
	registry = "https://registry.example/"
	private  = "https://private.example/"
)

func TestContract(t *testing.T) { contract.Run(t, Fixture()) }

// Fixture serves the benchmark too, which needs the driver and so lies outside this package.
func Fixture() contract.Fixture {
	return contract.Fixture{
		Format: Format{}, Generate: generate, Install: install, Publish: publish,
		Respell: func(_ *rapid.T, pkg ecosystems.Package) ecosystems.Package {
			pkg.Version = strings.TrimSuffix(pkg.Version, ".0")
			return pkg
		},
	}
}

func publish(p *contract.Patch) {
	p.URL = "https://patches.example/patch-registry/gem/grant/" + p.UUID + "/"
	p.Override = &ecosystems.Override{Kind: "rubygems-compact-index", IndexURL: p.URL}
}

// generate declares each gem in one of the usual ways, or leaves it to a gem that needs it.
func generate(t *rapid.T) contract.Project {
	packages := contract.Packages(t, "gem", []string{"pad", "pad-2", "left_pad", "pad-left"},
		[]string{"1.3.0", "1.3.10", "11.3.0.rc1"})
	slices.SortFunc(packages, func(a, b ecosystems.Package) int { return cmp.Compare(a.Name, b.Name) })
	packages = slices.CompactFunc(packages, func(a, b ecosystems.Package) bool { return a.Name == b.Name })
	gemfile := "# Mine.\nsource 'https://registry.example'\n\ngem 'top'\ngem 'native'\n"
	top := "    top (2.0.0)\n"
	specs := map[string][]string{registry: {"    native (1.0.0-java)\n"}}
	asked := []string{"  top\n", "  native\n"}
	sums := []string{"  native (1.0.0-java) sha256=0f\n", "  top (2.0.0) sha256=0e\n"}
	for n, pkg := range packages {
		way := rapid.SampledFrom([]struct{ declared, locked, remote string }{
			{"", "", registry},
			{"gem 'NAME'\n", "NAME", registry},
			{"gem \"NAME\", \"VERSION\", require: false # why\n", "NAME (= VERSION)", registry},
			{"group :test do\n\tgem('NAME', '>= 1', '< 99')\nend\n", "NAME (>= 1, < 99)", registry},
			{"gem 'NAME',\n    '>= 1.0',\n    :require => 'x'\n", "NAME (>= 1.0)", registry},
			{"source '" + private + "' do\n  gem 'NAME'\nend\n", "NAME!", private},
		}).Draw(t, "declaration")
		fill := strings.NewReplacer("NAME", pkg.Name, "VERSION", pkg.Version).Replace
		gemfile += fill(way.declared)
		if way.locked == "" {
			top += fill("      NAME (>= 1)\n")
		} else {
			asked = append(asked, "  "+fill(way.locked)+"\n")
		}
		specs[way.remote] = append(specs[way.remote], fill("    NAME (VERSION)\n      native\n"))
		sums = append(sums, fill(fmt.Sprintf("  NAME (VERSION) sha256=%064d\n", n)))
	}
	specs[registry] = append(specs[registry], top)
	lock := ""
	for _, remote := range []string{private, registry} {
		fullName := strings.NewReplacer(" (", "-").Replace
		slices.SortFunc(specs[remote], func(a, b string) int { return cmp.Compare(fullName(a), fullName(b)) })
		if specs[remote] != nil {
			lock += "GEM\n  remote: " + remote + "\n  specs:\n" + strings.Join(specs[remote], "") + "\n"
		}
	}
	slices.Sort(asked)
	slices.Sort(sums)
	lock += "PLATFORMS\n  ruby\n\nDEPENDENCIES\n" + strings.Join(asked, "")
	if rapid.Bool().Draw(t, "checksums") {
		lock += "\nCHECKSUMS\n" + strings.Join(sums, "") + "\nBUNDLED WITH\n   2.6.2\n"
	}
	names := rapid.SampledFrom([][2]string{{"Gemfile", "Gemfile.lock"}, {"gems.rb", "gems.locked"}}).Draw(t, "names")
	files := contract.Files{"Gemfile": "gem 'ignored'\n", names[1]: lock}
	files[names[0]] = gemfile
	return contract.Project{
		Files: files, Packages: packages,
		Awkward: []ecosystems.Package{ecosystems.NewPackage("gem", "native", "1.0.0")},
	}
}

// install goes by the Gemfile, and fails if the lock says otherwise.
func install(files contract.Files, pkg ecosystems.Package) ([]contract.Fetch, error) {
	gemfile, lock := files["Gemfile"], files["Gemfile.lock"]
	if files["gems.rb"] != "" {
		gemfile, lock = files["gems.rb"], files["gems.locked"]
	}
	find := func(text, pattern string) string {
		pattern = strings.NewReplacer("NAME", pkg.Name, "VERSION", pkg.Version).Replace(pattern)
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return match[1]
		}
		return ""
	}
	own := cmp.Or(find(gemfile, `gem.['"]NAME['"], ['"]VERSION['"], path: ['"](.*?)['"]`),
		find(gemfile, `source ['"](.*)['"] do\n\s*gem.['"]NAME['"]`))
	fetch := contract.Fetch{Location: cmp.Or(own, registry)}
	locked := find(lock, `remote: (.*)\n(?:  .*\n)*?    NAME \(VERSION\)\n`)
	if locked != fetch.Location || (own != "") != (find(lock, `\n  NAME(?: .*)?(!)\n`) != "") {
		return []contract.Fetch{fetch}, errors.New("the Gemfile has changed, and the lock is frozen")
	}
	fetch.Digest = find(lock, `\n  NAME \(VERSION\) sha256=(\w+)`)
	if strings.Contains(lock, "CHECKSUMS") && (fetch.Digest == "") != strings.HasPrefix(own, ".socket") {
		return []contract.Fetch{fetch}, errors.New("the checksums would change, and the lock is frozen")
	}
	return []contract.Fetch{fetch}, nil
}
