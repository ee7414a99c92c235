package pypi

import (
	"runtime"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

// A graph is what the packages in a project's own environments require.
type graph struct {
	dists map[string]dist
	// variables are those of markers that can be told without starting Python.
	variables map[string]string
	requires  map[string][]pep.Requirement
}

func readGraph(p ecosystems.Project) *graph {
	g := &graph{dists: map[string]dist{}, requires: map[string][]pep.Requirement{}, variables: machineVariables()}
	if p.Global || p.GlobalPrefix != "" {
		return g
	}
	for _, s := range ownSites(p) {
		entries, _ := p.Disk.ReadDir(s.dir) // the survey reports one that cannot be listed
		for _, entry := range entries {
			if d, ok := readDist(p.Disk, s.dir, entry.Name()); ok {
				g.dists[d.Name] = d
			}
		}
		if version := s.pythonVersion(); version != "" {
			g.variables["python_version"] = version
			g.variables["python_full_version"] = version + ".99" // markers seldom name a bugfix release
		}
	}
	return g
}

func machineVariables() map[string]string {
	switch runtime.GOOS {
	case "linux":
		return map[string]string{"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
	case "darwin":
		return map[string]string{"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"}
	case "windows":
		return map[string]string{"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}
	}
	return map[string]string{}
}

// Has reports whether a release is installed.
func (g *graph) Has(pkg ecosystems.Package) bool { return pep.Same(g.dists[pkg.Name].Package, pkg) }

// requirementsOf returns all that an installed package declares, with normalised names.
func (g *graph) requirementsOf(name string) []pep.Requirement {
	d, installed := g.dists[name]
	if all, known := g.requires[name]; known || !installed {
		return all
	}
	var all []pep.Requirement
	if file, err := d.fsys.Open(d.path("METADATA")); err == nil {
		for header, value := range pep.Headers(file) {
			if r, ok := pep.ParseRequirement(value); ok && header == "requires-dist" {
				r.Name = pep.Name(r.Name)
				all = append(all, r)
			}
		}
		_ = file.Close() // it was only read
	}
	g.requires[name] = all
	return all
}

// applies returns whether a marker holds here, for an extra or for "".
func (g *graph) applies(marker, extra string) pep.Truth {
	g.variables["extra"] = pep.Name(extra)
	return pep.Evaluate(marker, g.variables)
}

// Reach returns the names of all that installing wanted may bring. It is whole
// if each of them is installed, so that nothing is known to be missing from it.
func (g *graph) Reach(wanted []pep.Requirement) (reached map[string]bool, whole bool) {
	reached = map[string]bool{}
	whole = true
	g.follow(wanted, func(_ string, r pep.Requirement, _ pep.Truth) {
		_, installed := g.dists[r.Name]
		reached[r.Name] = true
		whole = whole && installed
	})
	return reached, whole
}

// follow visits wanted, and each requirement that may come of it with the name
// of the package that has it.
func (g *graph) follow(wanted []pep.Requirement, visit func(by string, r pep.Requirement, applies pep.Truth)) {
	type feature struct{ name, extra string }
	seen := map[feature]bool{}
	var take func(by, extra string, r pep.Requirement)
	take = func(by, extra string, r pep.Requirement) {
		applies := g.applies(r.Marker, extra)
		if applies == pep.False {
			return
		}
		visit(by, r, applies)
		for _, extra := range append([]string{""}, r.Extras...) {
			if seen[feature{name: r.Name, extra: extra}] {
				continue
			}
			seen[feature{name: r.Name, extra: extra}] = true
			for _, next := range g.requirementsOf(r.Name) {
				take(r.Name, extra, next)
			}
		}
	}
	for _, r := range wanted {
		take("", "", r)
	}
}
