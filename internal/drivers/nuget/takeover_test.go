package nuget_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const ownSources = "<packageSources>\n    <add key=\"registry\" value=\"https://registry.example\" />\n" +
	"  </packageSources>"

func TestReferenceClientsVendoringIsTakenOver(t *testing.T) {
	testkit.Slow(t)
	d := newDesk(t, testkit.Files{
		"nuget.config": config(ownSources), "root.csproj": csproj(""), "packages.lock.json": lockWith("1.0.0"),
	})
	const dir = ".nuget/packages/leaf/1.0.0/"
	d.home.Write(testkit.Files{
		dir + "leaf.nuspec": nuspec("Leaf", "1.0.0"), dir + flawName: "flawed",
		dir + "leaf.1.0.0.nupkg": string(testkit.Zip(t, "", d.leaf.Pristine)),
	})
	start := d.Snapshot(".socket")
	d.Run("get", d.leaf.UUID, "--save-only")
	d.Exec(testkit.Reference(t), "vendor", "--vendor-source", "build")
	says(t, d.Try("status"), "the shared cache comes before the pin")
	d.Run("fix", "--yes")
	d.Run("status")
	d.Run("vendor", "--revert", "--yes")
	d.Unchanged(start, ".socket")
}

// The reference client's hosted edits mark nothing, so the catch-all that it adds cannot be told from the user's.
func TestReferenceClientsHostedPinIsTakenOver(t *testing.T) {
	d := newDesk(t, nil)
	key, hash := "socket-patch-"+d.leaf.UUID, strings.TrimPrefix(patch.SRI(d.leaf.Archive.Data), "sha512-")
	address := "https://patches.example/patch-registry/nuget/" + d.leaf.UUID + "/index.json"
	settings := func(source, mapping string) string {
		return config(`<packageSources>` + source + `<add key="registry" value="https://registry.example" />` +
			`</packageSources><packageSourceMapping>` + mapping +
			`<packageSource key="registry"><package pattern="*" /></packageSource></packageSourceMapping>`)
	}
	const ledger = `{"version": 1, "mode": "hosted", "edits": [
		{"path": "nuget.config", "kind": "redirect_nuget_source", "action": "rewritten", "key": %q,
		 "new": {"source": %q, "pattern": "Leaf"}},
		{"path": "src/app/packages.lock.json", "kind": "redirect_nuget_lock", "action": "rewritten", "key": "Leaf",
		 "original": {"resolved": "1.0.0", "contentHash": "leaf=="}, "new": {"resolved": "1.0.0", "contentHash": %q}}]}`
	d.Write(testkit.Files{
		"nuget.config": settings(fmt.Sprintf(`<add key=%q value=%q />`, key, address),
			fmt.Sprintf(`<packageSource key=%q><package pattern="Leaf" /></packageSource>`, key)),
		"src/app/packages.lock.json":         strings.Replace(lockWith("1.0.0"), "leaf==", hash, 1),
		".socket/vendor/redirect-state.json": fmt.Sprintf(ledger, key, address, hash),
	})
	const cached = ".nuget/packages/leaf/1.0.0/.nupkg.metadata"
	d.home.Write(testkit.Files{cached: fmt.Sprintf(`{"contentHash": %q, "source": %q}`, hash, address)})
	says(t, d.Try("status"), "the shared cache comes before the pin")
	if said := d.Run("fix", "--yes").Output(); !strings.Contains(said, "holds a patched package") {
		t.Errorf("the shared cache is not warned of:\n%s", said)
	}
	d.Run("status")
	d.Run("rollback", "--yes")
	if d.Read("nuget.config") != settings("", "") || d.Read("src/app/packages.lock.json") != lockWith("1.0.0") {
		t.Errorf("the way back gives:\n%s%s", d.Read("nuget.config"), d.Read("src/app/packages.lock.json"))
	}
}
