package drivers_test

import (
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/drivers"
)

// With no git origin, this is the product of a VEX document and of an SBOM.
func TestEveryEcosystemNamesItsProduct(t *testing.T) {
	cases := map[string]struct{ file, text, want string }{
		"npm":    {"package.json", `{"name": "@my/app", "version": "1.2.0"}`, "pkg:npm/%40my/app@1.2.0"},
		"pypi":   {"pyproject.toml", "[project]\nname = 'my-app'\nversion = '1.2.0'\n", "pkg:pypi/my-app@1.2.0"},
		"golang": {"go.mod", "module apps.example/My/app\n", "pkg:golang/apps.example/My/app"},
		"cargo":  {"Cargo.toml", "[package]\nname = 'app'\nversion = '1.2.0'\n", "pkg:cargo/app@1.2.0"},
		"maven": {
			"pom.xml", "<project><groupId>my</groupId><artifactId>app</artifactId><version>1.2</version></project>",
			"pkg:maven/my/app@1.2",
		},
		"gem": {
			"Gemfile.lock", "PATH\n  remote: .\n  specs:\n    app (1.2.0)\n\nDEPENDENCIES\n  app!\n",
			"pkg:gem/app@1.2.0",
		},
		"composer": {"composer.json", `{"name": "my/app", "version": "1.2.0"}`, "pkg:composer/my/app@1.2.0"},
		"nuget": {
			"App.csproj", "<Project><PropertyGroup><Version>1.2.0</Version></PropertyGroup></Project>",
			"pkg:nuget/App@1.2.0",
		},
		"jsr": {"deno.jsonc", `{"name": "@my/app", "version": "1.2.0"} // Ours.`, "pkg:jsr/%40my/app@1.2.0"},
	}
	for _, d := range drivers.All() {
		c := cases[d.Type()]
		pkg, ok := d.Self(fstest.MapFS{"Gemfile": {}, c.file: {Data: []byte(c.text)}})
		if got := attest.PURL(pkg); !ok || got != c.want {
			t.Errorf("a project of type %s is %s, not %q", d.Type(), got, c.want)
		}
	}
}
