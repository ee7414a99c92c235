package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func vendoredDesk(t *testing.T) *desk {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode vendored")
	d.ok("fix")
	return d
}

func TestVEXProducts(t *testing.T) {
	d := vendoredDesk(t)
	const products = `statements.0.products.#.\@id=`
	digest := "registry.example/team/app@sha256:" + strings.Repeat("a", 64)
	d.ok("vex").has(products+`["pkg:npm/app@1.0.0"]`, "author=Socket")
	d.ok("vex --for-scanner --author Acme").has(products+`["pkg:npm/app@1.0.0","`+leftPURL+`"]`, "author=Acme")
	d.ok("vex --product registry.example/app:1.0 --product " + digest).never("not an IRI").
		says(`"@id": "pkg:oci/app?repository_url=registry.example%2Fapp&tag=1.0"`).
		says(`"@id": "pkg:oci/app@sha256:` + strings.Repeat("a", 64) + `"`)

	for origin, want := range map[string]string{
		"git@github.com:team/app.git":                "pkg:github/team/app",
		"https://me:secret@git.example/team/app.git": "https://git.example/team/app.git",
		"git@git.example:team/app.git":               "ssh://git.example/team/app.git",
		"/srv/app.git":                               "pkg:npm/app@1.0.0",
	} {
		d.Write(testkit.Files{
			".git":                       "gitdir: ../m/worktrees/a\n",
			"../m/worktrees/a/commondir": "../..\n",
			"../m/config":                "[core]\r\n\tbare\r\n[remote \"origin\"]\r\n\turl = " + origin + "\r\n",
		})
		d.ok("vex").has(products + `["` + want + `"]`)
	}
}

func TestDocumentsAreReproducible(t *testing.T) {
	d := vendoredDesk(t)
	for _, command := range []string{"vex", "sbom"} {
		fixed := d.with("SOURCE_DATE_EPOCH=86400")
		if first := fixed.ok(command).says("1970-01-02T00:00:00Z"); first.stdout != fixed.ok(command).stdout {
			t.Errorf("a second run differs from %s", first)
		}
		if first := d.ok(command); first.stdout == d.ok(command).stdout {
			t.Errorf("a second run has the identifier of %s", first)
		}
		d.with("SOURCE_DATE_EPOCH=soon").try(command).says("number of seconds")
	}
}

func TestAnOwnPatchIsOneStatementOfItsOwn(t *testing.T) {
	t.Parallel()
	d, _ := ownDesk(t)
	d.ok("create left --vuln CVE-2099-0001 --vuln GHSA-2222-3333-4444")
	d.ok("vex").never("Socket").says("own patch").
		has(`statements.#.vulnerability=[{"name":"GHSA-2222-3333-4444","aliases":["CVE-2099-0001"]}]`)
}

func TestSBOMHasEveryPackageAndOnlyPatchesInEffect(t *testing.T) {
	d := vendoredDesk(t)
	const resolved = "components.0.pedigree.patches.0.resolves.0.id="
	r := d.ok("sbom").has("specVersion=1.6", `components.#.purl=["`+leftPURL+`","pkg:npm/right@1.0.0"]`,
		resolved+d.fix.GHSA, "components.1.pedigree=", "compositions=")
	validCycloneDX(t, r.stdout)

	d.Write(testkit.Files{"api/package.json": d.Read("package.json"), "api/" + lockfile: `{"lockfileVersion": 3,
		"packages": {"node_modules/left": {"version": "1.0.0"}, "node_modules/@a/b": {"version": "2.0.0"}}}`})
	r = d.ok("sbom").says("api").has(resolved+d.fix.GHSA, "compositions.0.aggregate=incomplete")
	validCycloneDX(t, r.stdout)
	d.ok("sbom --recursive").has("components.0.purl=pkg:npm/%40a/b@2.0.0", "components.1.pedigree=", "compositions=")

	d.Write(testkit.Files{left + "/index.js": d.fix.Pristine["index.js"]})
	d.ok("sbom").has(resolved)
	d.ok("sbom --json -O " + d.Path("../sbom.json")).has("events.0.details.components=2")
}

// validCycloneDX holds a document against the schema that comes with the format's library.
func validCycloneDX(t *testing.T, text string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	must(err)
	const base = "http://cyclonedx.org/schema/"
	compiler := jsonschema.NewCompiler()
	for name, file := range map[string]string{
		"bom-1.6.schema.json":  "bom-1.6.schema.json",
		"spdx.schema.json":     "spdx.schema.json",
		"jsf-0.82.schema.json": "jsf-0.82.schemax.json",
	} {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema", file))
		must(err)
		must(compiler.AddResource(base+name, gjson.ParseBytes(data).Value()))
	}
	schema, err := compiler.Compile(base + "bom-1.6.schema.json")
	must(err)
	must(schema.Validate(gjson.Parse(text).Value()))
}
