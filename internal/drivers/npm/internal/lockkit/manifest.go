package lockkit

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// ManifestIn returns a directory's package.json, or "" if it is missing or broken.
func ManifestIn(fsys fs.FS, dir string) string {
	text, _ := jsonedit.Read(fsys, path.Join(dir, "package.json"))
	return text
}

// Dependencies returns by name the specifiers of what is installed for a
// package.json, or for a lock entry that has its shape. Peers are left out:
// whoever provides one chooses its version.
func Dependencies(manifest string) map[string]string {
	specs := map[string]string{}
	for _, group := range []string{"dependencies", "optionalDependencies", "devDependencies"} {
		for name, spec := range jsonedit.Members(jsonedit.Get(manifest, group).Raw) {
			specs[name] = spec.Str
		}
	}
	return specs
}

// Overridden reports whether the root's package.json has a say in the version
// of a name. What the package's dependents ask for then does not count.
func Overridden(manifest, name string) bool {
	for _, table := range []string{"overrides", "resolutions", "packageExtensions"} {
		if selects(jsonedit.Get(manifest, table), name) {
			return true
		}
	}
	return false
}

// selects looks for the name in keys such as NAME@RANGE and PARENT/NAME, at any depth.
func selects(table gjson.Result, name string) bool {
	for key, value := range jsonedit.Members(table.Raw) {
		selector := "/" + strings.ReplaceAll(key, ">", "/") + "@"
		if strings.Contains(selector, "/"+name+"@") || selects(value, name) {
			return true
		}
	}
	return false
}

// Catalogs are the shared ranges of a workspace, in the shape that pnpm, Yarn
// and Bun all give them.
type Catalogs struct {
	Default map[string]string            `yaml:"catalog"`
	Named   map[string]map[string]string `yaml:"catalogs"`
}

// ParseCatalogs takes YAML or JSON. What does not parse defines no range.
func ParseCatalogs(text string) (catalogs Catalogs) {
	if strings.Contains(text, "catalog") {
		_ = yaml.Unmarshal([]byte(text), &catalogs)
	}
	return catalogs
}

// Resolve returns the range that a catalog: specifier stands for, and any other
// specifier as it is.
func (c Catalogs) Resolve(name, spec string) string {
	switch catalog, ok := strings.CutPrefix(spec, "catalog:"); {
	case !ok:
		return spec
	case catalog == "" || catalog == "default":
		return cmp.Or(c.Default[name], c.Named["default"][name], spec)
	default:
		return cmp.Or(c.Named[catalog][name], spec)
	}
}
