package golang

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func contractFixture() contract.Fixture {
	return contract.Fixture{Format: format{}, Generate: generate, Install: install, Publish: publish}
}

func TestContract(t *testing.T) { contract.Run(t, contractFixture()) }

func BenchmarkPins(b *testing.B) { contract.Growth(b, contractFixture(), examine) }

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}

func publish(p *contract.Patch) {
	p.Artifact.Name = p.Package.Name + "@" + p.Package.Version
	p.URL = "patch.socket.dev/gopatch/" + p.UUID
	p.Digests.DirhashH1, p.Digests.GoModH1 = hashOf(p.UUID), hashOf(p.URL)
	p.Override = &ecosystems.Override{Kind: "goproxy", Identifiers: map[string]string{
		"goModulePath": p.URL, "goModuleVersion": p.Package.Version + "-socketpatch.1",
	}}
}

func generate(t *rapid.T) contract.Project {
	names := []string{"m.example/pad", "m.example/Pad", "m.example/pad/sub", "z.example/pad"}
	packages := contract.Packages(t, "golang", names, []string{"v1.3.0", "v1.3.0-beta", "v1.3.10"})
	slices.SortStableFunc(packages, func(a, b ecosystems.Package) int { return strings.Compare(a.Name, b.Name) })
	packages = slices.CompactFunc(packages, func(a, b ecosystems.Package) bool { return a.Name == b.Name })
	mod, sums := "module app\n\ngo 1.21\n\nrequire (\n", "a.example/old v0.1.0/go.mod h1:a\n"
	for _, pkg := range packages {
		release := pkg.Name + " " + pkg.Version
		mod += "\t" + release + rapid.SampledFrom([]string{"", " // indirect"}).Draw(t, "comment") + "\n"
		sums += pkg.Name + " v1.0.0/go.mod h1:b\n" + release + " " + hashOf(release) + "\n" + release + "/go.mod h1:c\n"
	}
	mod += ")\n" + rapid.SampledFrom([]string{"", "\n// The end.\n", "\nreplace (\n\tm.example/pad v1.0.0 => ./old\n)\n", "replace a.example/old => ./old\n"}).Draw(t, "end")
	if rapid.Bool().Draw(t, "go.sum was merged by hand") {
		sums += "b.example/late v0.1.0/go.mod h1:d\n"
	}
	return contract.Project{Files: contract.Files{"go.mod": mod, "go.sum": sums}, Packages: packages}
}

// install is `go build -mod=readonly`, which is also the ordinary build.
func install(files contract.Files, pkg ecosystems.Package) ([]contract.Fetch, error) {
	release, location := pkg.Name+" "+pkg.Version, ""
	if _, rest, replaced := strings.Cut(files["go.mod"], release+" => "); replaced {
		if strings.Contains(rest, release+" => ") {
			return nil, fmt.Errorf("conflicting replacements for %s", release)
		}
		release, _, _ = strings.Cut(rest, "\n")
		if dir, ok := strings.CutPrefix(release, "./"); ok {
			return []contract.Fetch{{Location: dir}}, nil
		}
		location = strings.Fields(release)[0]
	}
	_, rest, found := strings.Cut("\n"+files["go.sum"], "\n"+release+" ")
	if !found || !strings.Contains(files["go.sum"], release+"/go.mod h1:") {
		return nil, fmt.Errorf("missing go.sum entry for %s", release)
	}
	return []contract.Fetch{{Location: location, Digest: strings.Fields(rest)[0]}}, nil
}

// The go command moves directives into blocks, and people comment on them.
func TestDirectiveIsFoundWhereverItWent(t *testing.T) {
	const head = "module app\n\ngo 1.21\n\nrequire m.example/a v1.0.0\n"
	fix := contract.NewPatch(packageOf(module.Version{Path: "m.example/a", Version: "v1.0.0"}), 1, publish)
	for layout, want := range map[string]string{
		"replace (\n\t%s\n\tm.example/b => ./b\n)\n":  "replace (\n\tm.example/b => ./b\n)\n",
		"\nreplace %s // for the audit\n":             "\n// for the audit\n",
		"\n// Why.\nreplace %s\n\ntool m.example/a\n": "\n// Why.\n\ntool m.example/a\n",
		"\nreplace %s\ntool m.example/a\n":            "\ntool m.example/a\n",
	} {
		desk := contract.NewDesk(t, format{}, contract.Files{"go.mod": head + fmt.Sprintf(layout, "m.example/a v1.0.0 => ./"+fix.Path())})
		if desk.Unpin(fix.Pin(ecosystems.Vendored)); desk.Files["go.mod"] != head+want {
			t.Errorf("%q became %q", layout, desk.Files["go.mod"])
		}
	}
}

func TestMixedLineEndingsComeBack(t *testing.T) {
	files := contract.Files{"go.mod": "module app\r\n\ngo 1.21\r\nrequire m.example/a v1.0.0\n"}
	pin := contract.NewPatch(packageOf(module.Version{Path: "m.example/a", Version: "v1.0.0"}), 1, publish).Pin(ecosystems.Vendored)
	desk := contract.NewDesk(t, format{}, files)
	desk.Pin(pin)
	if desk.Unpin(pin); files.Diff(desk.Files) != "" {
		t.Error(files.Diff(desk.Files))
	}
}
