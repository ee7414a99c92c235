package maven

import (
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/scratch"
)

// listScript gives each project a task that prints what its configurations resolve to. It
// reads metadata and downloads no jar. Only a class path must resolve in full.
const listScript = `import org.gradle.api.artifacts.component.*
import org.gradle.api.artifacts.result.*

allprojects { p ->
  p.tasks.register('socketPatchGraph') {
    doLast {
      println "socket-patch project ${p.path}"
      p.configurations.findAll { it.canBeResolved }.each { c ->
        def locked = p.file('gradle.lockfile').exists()
        c.incoming.resolutionResult.allDependencies.each { d ->
          if (d instanceof UnresolvedDependencyResult) {
            if (c.name.toLowerCase().endsWith('classpath')) throw d.failure
          } else if (d.selected.id instanceof ModuleComponentIdentifier) {
            def id = d.selected.id
            def asked = d.requested instanceof ModuleComponentSelector ? d.requested.version : ''
            def floats = !locked && asked =~ /\+$|,|^latest\./
            println "socket-patch ${floats ? 'floating' : 'exact'} ${id.group}:${id.module}:${id.version} ${p.path}"
          }
        }
      }
    }
  }
}
`

// resolveGradle asks Gradle what each project gets, unless the locks say. Our pins change no version but by a suffix.
func resolveGradle(p ecosystems.Project, tool driver.Runner) ([]byte, error) {
	b, err := loadGradle(p.Disk)
	if b == nil {
		return nil, err
	}
	if needed, err := b.graph.needsAsking(); !needed {
		return nil, err
	}
	temp, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer temp.Remove()
	const script = "list.gradle"
	if err := temp.Write(script, listScript); err != nil {
		return nil, err
	}
	output, err := ask(p, tool, "gradle", "--no-daemon", "--quiet", "--console=plain", "--no-parallel",
		"--no-configuration-cache", "--init-script", temp.Path(script), "socketPatchGraph")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(output, "socket-patch project :") {
		return nil, diag.New(codes.PackagesUnlisted, "Gradle listed no project").Fix("lock the dependencies")
	}
	g := newGraph(b.fingerprint)
	for line := range strings.Lines(output) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 4)
		if len(words) < 4 || words[0] != "socket-patch" {
			continue
		}
		resolved, ok := parseRelease(words[2])
		if !ok {
			continue
		}
		r, _ := resolved.plain()
		g.add(r, words[3])
		if words[1] == string(floating) {
			g.Unsure[r.String()] = floating
		}
	}
	return g.encode()
}
