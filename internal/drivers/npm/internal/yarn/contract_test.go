package yarn

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

const header = "# yarn lockfile v1\n\n\n"

func contractFixture() contract.Fixture {
	return contract.Fixture{
		Format: Format{}, Generate: generate, Install: install, Respell: contract.RespellNPM,
	}
}

func TestContract(t *testing.T) { contract.Run(t, contractFixture()) }

func BenchmarkPins(b *testing.B) { contract.Growth(b, contractFixture(), lockkit.Examiner(Examine)) }

func generate(t *rapid.T) contract.Project {
	packages := contract.NPMPackages(t)
	var blocks []string
	for i, pkg := range packages {
		flip := func(what string) bool { return rapid.Bool().Draw(t, pkg.String()+" "+what) }
		body := fmt.Sprintf(":\n  version %q\n  resolved \"https://registry.example/%s/-/%s-%s.tgz#%040d\"\n",
			pkg.Version, pkg.Name, path.Base(pkg.Name), pkg.Version, i)
		if flip("has integrity") {
			body += fmt.Sprintf("  integrity sha512-published%d==\n", i)
		}
		if flip("has dependencies") {
			body += "  dependencies:\n    integrity \"^1.0.0\"\n    resolved \"^1.0.0\"\n    version \"^1.0.0\"\n"
		}
		key := fmt.Sprintf("%q", pkg.Name+"@^"+pkg.Version)
		alias := fmt.Sprintf(`"alias%d@npm:%s@%s"`, i, pkg.Name, pkg.Version)
		switch rapid.SampledFrom([]string{"one", "two", "shared alias", "own alias", "fork"}).Draw(t, "patterns") {
		case "two":
			key += fmt.Sprintf(`, "%s@>= %s"`, pkg.Name, pkg.Version)
		case "shared alias":
			key = alias + ", " + key
		case "own alias":
			blocks = append(blocks, alias+body)
		case "fork":
			blocks = append(blocks, fmt.Sprintf("\"%s@npm:fork@%s\":\n  version %[2]q\n  resolved \"https://registry.example/fork/-/fork-%[2]s.tgz\"\n", pkg.Name, pkg.Version))
		}
		blocks = append(blocks, key+body)
	}
	slices.Sort(blocks)
	return contract.Project{Packages: packages, Files: contract.Files{
		"package.json": "{\n  \"name\": \"app\"\n}\n",
		"yarn.lock":    header + strings.Join(blocks, "\n"),
	}}
}

var blockPattern = regexp.MustCompile(`^"(?:[^":]+@npm:)?(@?[^@]+)@.*:\n  version "(.*)"\n(?:  resolved "([^#"]*)#?(.*)"\n)?(?:  integrity "?([^"\n]*)"?\n)?`)

// install models Yarn 1, which checks both digests of a block.
func install(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	for block := range strings.SplitSeq(strings.TrimPrefix(files["yarn.lock"], header), "\n\n") {
		m := blockPattern.FindStringSubmatch(block + "\n")
		if m == nil {
			return nil, fmt.Errorf("cannot read %q", block)
		}
		if m[1] == pkg.Name && m[2] == pkg.Version {
			location := strings.TrimPrefix(m[3], "file:./")
			fetches = append(fetches, contract.Fetch{Location: location, Digest: m[4]}, contract.Fetch{Location: location, Digest: m[5]})
		}
	}
	return fetches, nil
}
