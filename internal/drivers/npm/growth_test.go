package npm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

// locksOfMany returns each format's lock of n direct dependencies, in the order of Formats.
func locksOfMany(n int) []contract.Files {
	each := func(template, separator string) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = strings.ReplaceAll(template, "NAME", fmt.Sprintf("p%05d", i))
		}
		return strings.Join(parts, separator)
	}
	manifest := `{"name": "app", "dependencies": {` + each(`"NAME": "1.0.0"`, ", ") + "}}"
	with := func(name, lock string) contract.Files { return contract.Files{"package.json": manifest, name: lock} }
	return []contract.Files{
		with("bun.lock", `{"lockfileVersion": 1, "packages": {`+
			each("\n"+`  "NAME": ["NAME@1.0.0", "", {}, "sha512-NAME"],`, "")+"\n}}"),
		with("pnpm-lock.yaml", "lockfileVersion: '9.0'\n\nimporters:\n\n  .:\n    dependencies:\n"+
			each("      NAME:\n        specifier: 1.0.0\n        version: 1.0.0\n", "")+
			"\npackages:\n"+each("\n  NAME@1.0.0:\n    resolution: {integrity: sha512-NAME}\n", "")+
			"\nsnapshots:\n"+each("\n  NAME@1.0.0: {}\n", "")),
		with("yarn.lock", "__metadata:\n  version: 8\n  cacheKey: 10c0\n\n\"app@workspace:.\":\n  version: 0.0.0\n"+
			"  resolution: \"app@workspace:.\"\n  dependencies:\n"+each("    NAME: \"npm:1.0.0\"\n", "")+
			each("\n\"NAME@npm:1.0.0\":\n  version: 1.0.0\n  resolution: \"NAME@npm:1.0.0\"\n"+
				"  checksum: 10c0/0\n", "")),
		with("yarn.lock", each("NAME@1.0.0:\n  version \"1.0.0\"\n  integrity sha512-NAME\n", "\n")),
		with("package-lock.json", `{"lockfileVersion": 3, "packages": {`+
			each(`"node_modules/NAME": {"version": "1.0.0", "integrity": "sha512-NAME"}`, ",\n")+"}}"),
	}
}

// BenchmarkUnpin takes every pin out of a lock. Four times the pins should take
// about four times as long.
func BenchmarkUnpin(b *testing.B) {
	modes := map[string]ecosystems.Origin{"hosted": ecosystems.Hosted, "vendored": ecosystems.Vendored}
	for i, format := range (eco{}).Formats() {
		for name, mode := range modes {
			for _, n := range []int{250, 1000} {
				b.Run(fmt.Sprintf("%s/%s/%d", format.Flavor(), name, n), func(b *testing.B) {
					pins := make([]*ecosystems.Pin, n)
					for p := range pins {
						pins[p] = contract.NewPatch(lockkit.Package(fmt.Sprintf("p%05d", p), "1.0.0"), 1, nil).Pin(mode)
						pins[p].Digests.YarnBerry10c0 = "10c0/1"
					}
					pinned := contract.NewDesk(b, format, locksOfMany(n)[i])
					pinned.Pin(pins...)
					for b.Loop() {
						desk := *pinned
						desk.Unpin(pins...)
					}
				})
			}
		}
	}
}
