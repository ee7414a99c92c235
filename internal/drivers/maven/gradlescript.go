package maven

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// scriptPath holds all of a Gradle build's pins. The settings file applies it.
const scriptPath = patch.VendorRoot + "/socket-patch.gradle"

const (
	scriptMark    = "// Written by socket-patch, format "
	scriptVersion = "1."
)

const scriptHead = scriptMark + scriptVersion + ` Do not edit: run socket-patch fix.
// Each pin has a group, an artifact, a version and a patch. A hosted one also has a repository and a digest.
def pins = [
`

// A project that has repositories of its own ignores those of the settings, so both get ours.
// Gradle ranks a suffixed version below the plain one, so a hosted pin substitutes it, and
// stops a build in which a lock or a range has brought the plain one back.
const scriptTail = `]
def vendor = buildscript.sourceFile.parentFile
def suffixed = { v, uuid -> v + '-socket.' + uuid.take(8) }
def wire = { repos ->
  pins.each { g, a, v, uuid, server, sha256 ->
    def address = server ? new URI(server) : new File(vendor, 'maven/' + uuid).toURI()
    repos.exclusiveContent {
      forRepository {
        repos.maven {
          name = 'socket-patch-' + uuid
          url = address
          allowInsecureProtocol = address.host in ['localhost', '127.0.0.1']
        }
      }
      filter { includeVersion(g, a, server ? suffixed(v, uuid) : v) }
    }
  }
}
wire(dependencyResolutionManagement.repositories)
gradle.afterProject { p -> if (!p.repositories.isEmpty()) wire(p.repositories) }
pins.each { g, a, v, uuid, server, sha256 ->
  if (!server) return
  def plain = [g, a, v].join(':')
  def patched = [g, a, suffixed(v, uuid)].join(':')
  gradle.beforeProject { p ->
    p.configurations.configureEach { c ->
      c.resolutionStrategy.dependencySubstitution { s -> s.substitute(s.module(plain)).using(s.module(patched)) }
      c.incoming.afterResolve { r ->
        if (r.resolutionResult.allComponents.any { it.moduleVersion?.toString() == plain })
          throw new GradleException(plain + ' is unpatched in ' + c.name + ': run socket-patch fix')
      }
    }
  }
}
`

// A scriptPin is one line of the script. A vendored one has no server.
type scriptPin struct {
	release
	uuid, server, sha256 string
}

// locked is the release as a lockfile must name it.
func (p scriptPin) locked() release {
	if p.server == "" {
		return p.release
	}
	return p.suffixed(p.uuid)
}

func (p scriptPin) entry(fsys fs.FS, file string) ecosystems.Entry {
	e := ecosystems.Entry{Package: p.pkg(), File: file, Key: p.locked().String(), UUID: p.uuid}
	if p.server == "" {
		e.Origin = ecosystems.Vendored
		e.Location = artifactPath(fsys, p.release, p.uuid)
		return e
	}
	e.Origin = ecosystems.Hosted
	e.Location = p.server
	if p.sha256 != "" {
		e.Integrity = "sha256:" + p.sha256
	}
	return e
}

func inOrder(pins map[release]scriptPin) []scriptPin {
	return slices.SortedFunc(maps.Values(pins), func(a, b scriptPin) int {
		return strings.Compare(a.String(), b.String())
	})
}

func renderScript(pins map[release]scriptPin) string {
	var lines []string
	for _, p := range pins {
		fields := []string{p.group, p.artifact, p.version, p.uuid, p.server, p.sha256}
		lines = append(lines, "  ['"+strings.Join(fields, "', '")+"'],\n")
	}
	slices.Sort(lines)
	return scriptHead + strings.Join(lines, "") + scriptTail
}

func parseScript(text string) (map[release]scriptPin, error) {
	if rest, ours := strings.CutPrefix(normalized(text), scriptMark); ours && !strings.HasPrefix(rest, scriptVersion) {
		return nil, diag.New(codes.StateTooNew, "%s has a newer format than this program knows", scriptPath).
			Fix("update socket-patch")
	}
	pins := map[release]scriptPin{}
	for line := range strings.Lines(text) {
		list, isPin := strings.CutPrefix(strings.TrimSpace(line), "['")
		fields := strings.Split(strings.TrimSuffix(list, "'],"), "', '")
		if !isPin || len(fields) != 6 {
			continue
		}
		r, ok := parseRelease(strings.Join(fields[:3], ":"))
		if ok && patch.IsUUID(fields[3]) {
			pins[r] = scriptPin{release: r, uuid: fields[3], server: fields[4], sha256: fields[5]}
		}
	}
	return pins, nil
}

// applyLine is what a settings file needs, in its own language.
func applyLine(settings string) string {
	script := strings.Repeat("../", strings.Count(settings, "/")) + scriptPath
	if strings.HasSuffix(settings, ".kts") {
		return `apply(from = "` + script + `")`
	}
	return "apply from: '" + script + "'"
}

func withoutApply(name, text string) string { return splice.RemoveLine(text, applyLine(name)) }

func withApply(name, text string) string {
	if applies(name, text) {
		return text
	}
	return splice.AppendLine(withoutApply(name, text), applyLine(name))
}

// applies reports whether the settings run our line. It must stand alone, outside any block or comment.
func applies(name, text string) bool {
	inComment := false
	for line := range strings.SplitSeq(normalized(text), "\n") {
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "/*") || inComment:
			inComment = !strings.Contains(line, "*/")
		case line == applyLine(name):
			return true
		case strings.TrimRight(line, "; ") == "return":
			return false
		}
	}
	return false
}
