// Package npm is the ecosystem of npm, pnpm, Yarn, Bun, vlt and Deno.
//
// A copy is a directory that Node can reach from one of the project's
// node_modules directories. Its package.json says what it is, and so does the
// lock that puts a release there. Its real path says whose it is.
package npm

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
)

type eco struct{}

// New returns the npm ecosystem.
func New() ecosystems.Ecosystem { return eco{} }

func (eco) Type() string { return "npm" }

// A manifest is the text of a package.json.
type manifest []byte

func readManifest(fsys ecosystems.FS, dir string) (manifest, error) {
	data, err := fsys.ReadFile(join(dir, "package.json"))
	return newManifest(data), err
}

func newManifest(data []byte) manifest {
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

func (m manifest) get(path string) gjson.Result { return gjson.GetBytes(m, path) }

// release returns the package's identity.
func (m manifest) release() (pkg ecosystems.Package, ok bool) {
	name, version := m.get("name").Str, m.get("version").Str
	return ecosystems.NewPackage("npm", name, version), name != "" && version != ""
}

// needs returns the names and specifiers of what the package loads at run time.
func (m manifest) needs() map[string]string {
	needs := map[string]string{}
	for _, field := range []string{"peerDependencies", "dependencies", "optionalDependencies"} {
		for name, spec := range m.get(field).Map() {
			needs[name] = spec.Str
		}
	}
	return needs
}

// specifier returns what the package asks for under a name, or "".
func (m manifest) specifier(name string) string {
	return cmp.Or(m.needs()[name], m.get("devDependencies").Map()[name].Str)
}
