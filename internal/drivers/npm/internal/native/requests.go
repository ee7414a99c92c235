package native

import (
	"path"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A request is a dependency of one of the workspace's own packages.
type request struct{ file, spec string }

// requests finds the upgrades that a manifest asks for and the lock lacks.
type requests struct {
	entries func() []ecosystems.Entry
	byName  func() map[string][]request
}

func newRequests(p ecosystems.Project) requests {
	return requests{entries: sync.OnceValue(p.Entries), byName: sync.OnceValue(func() map[string][]request {
		root := lockkit.ManifestIn(p.Disk, ".")
		workspace, _ := splice.Read(p.Disk, workspaceName) // then there is no catalog
		catalogs := lockkit.ParseCatalogs(workspace)
		dirs, _ := members.Dirs(p.Disk, members.Patterns(p.Disk)) // the survey reports a failure
		overrides := overridesIn(workspace)
		byName := map[string][]request{}
		for _, dir := range append([]string{"."}, dirs...) {
			for name, spec := range lockkit.Dependencies(lockkit.ManifestIn(p.Disk, dir)) {
				if !lockkit.Overridden(root, name) && !lockkit.Overridden(overrides, name) {
					asked := request{file: path.Join(dir, manifestName), spec: catalogs.Resolve(name, spec)}
					byName[name] = append(byName[name], asked)
				}
			}
		}
		return byName
	})}
}

// blockedBy returns an upgrade that would fail because it leaves the patch unused.
func (r requests) blockedBy(p *driver.NativePatch, tool string) *ecosystems.Problem {
	for _, asked := range r.byName()[p.Package.Name] {
		answers := func(e ecosystems.Entry) bool {
			sameName := e.Package.Name == p.Package.Name
			return sameName && (e.Origin == ecosystems.Local || lockkit.Admits(asked.spec, e.Package))
		}
		if lockkit.Excludes(asked.spec, p.Package) && !slices.ContainsFunc(r.entries(), answers) {
			return diag.New(codes.PinHoldsBack, "%s asks for %s %s, and %s will not leave the patched %s behind",
				asked.file, p.Package.Name, asked.spec, tool, p.Package.Version)
		}
	}
	return nil
}

// overridesIn returns the workspace file's overrides as a package.json would have them.
func overridesIn(workspace string) string {
	var file struct {
		Overrides map[string]string `json:"overrides"`
	}
	_ = yaml.Unmarshal([]byte(workspace), &file) // whatever parses is of use
	text, _ := jsonedit.Encode(file)             // strings always encode
	return text
}
