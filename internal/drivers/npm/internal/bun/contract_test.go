package bun

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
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

// lockOf returns a bun.lock with other top-level members and the given packages.
func lockOf(version int, members string, packages ...string) string {
	return fmt.Sprintf("{\n  \"lockfileVersion\": %d,\n%s  \"packages\": {\n    %s,\n  }\n}\n", version, members, strings.Join(packages, ",\n\n    "))
}

func generate(t *rapid.T) contract.Project {
	packages := contract.NPMPackages(t)
	var lines []string
	for i, p := range packages {
		host := rapid.SampledFrom([]string{"", "https://registry.example/" + p.Name + "/-/a-" + p.Version + ".tgz"}).Draw(t, "host")
		meta := rapid.SampledFrom([]string{`{}`, `{ "dependencies": { "pad": "^1.3.0" }, "bin": { "pad": "cli.js" } }`}).Draw(t, "meta")
		gap := rapid.SampledFrom([]string{" ", "\n      "}).Draw(t, "gap")
		for _, key := range []string{"parent%d/" + p.Name, "alias%d"}[:rapid.IntRange(1, 2).Draw(t, "copies")] {
			lines = append(lines, fmt.Sprintf(`%q: ["%s@%s",%s%q, %s, "sha512-published%d=="]`, fmt.Sprintf(key, i), p.Name, p.Version, gap, host, meta, i))
		}
	}
	lines = append(lines, `"fork": ["fork@github:x/fork#abc", {}, "x-fork-abc"]`, `"member": ["member@workspace:member"]`)
	text := lockOf(rapid.IntRange(1, 2).Draw(t, "version"), "  \"workspaces\": { \"\": { \"name\": \"app\", }, }, // the root\n", lines...)
	return contract.Project{Files: contract.Files{lockName: text}, Packages: packages}
}

func install(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	text, err := hujson.Standardize([]byte(files[lockName]))
	if err != nil {
		return nil, err
	}
	var lock struct{ Packages map[string][]any }
	if err := json.Unmarshal(text, &lock); err != nil {
		return nil, err
	}
	for key, tuple := range lock.Packages {
		place, named := strings.CutPrefix(fmt.Sprint(tuple[0]), pkg.Name+"@")
		switch archive := strings.HasSuffix(place, "-"+pkg.Version+".tgz"); {
		case !named || !archive && place != pkg.Version:
		case archive && len(tuple) == 3:
			fetches = append(fetches, contract.Fetch{Location: place, Digest: fmt.Sprint(tuple[2])})
		case !archive && len(tuple) == 4:
			fetches = append(fetches, contract.Fetch{Location: fmt.Sprint(tuple[1]), Digest: fmt.Sprint(tuple[3])})
		default:
			return nil, fmt.Errorf("%s has %d elements", key, len(tuple))
		}
	}
	return fetches, nil
}
