package maven

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Where each tool's answer is stored.
const (
	mavenGraph  = ".socket/maven-graph.json"
	gradleGraph = ".socket/gradle-graph.json"
)

const graphVersion = 1

// A graph is what a build resolves when it has no pins.
type graph struct {
	Version int `json:"version"`
	// Build is a digest of the build's files, less our pins.
	Build string `json:"build"`
	// Users has, for each GROUP:ARTIFACT:VERSION, the files of the modules that get it.
	Users map[string][]string `json:"users"`
	// Unsure says why a pin may not reach a release.
	Unsure map[string]obstacle `json:"unsure,omitempty"`

	// unknown is why there is no graph, if there is none.
	unknown *ecosystems.Problem
}

// An obstacle is a way to ask for a release that a pin cannot be shown to cover.
type obstacle string

const (
	inheritedFromOutside obstacle = "inherited"
	otherType            obstacle = "type"
	floating             obstacle = "floating"
)

func newGraph(build string) graph {
	return graph{Version: graphVersion, Build: build, Users: map[string][]string{}, Unsure: map[string]obstacle{}}
}

// readGraph returns the stored graph if it is that of the build's present files.
func readGraph(fsys ecosystems.FS, name, build string) graph {
	var g graph
	data, err := fsys.ReadFile(name)
	if err == nil {
		err = json.Unmarshal([]byte(normalized(string(data))), &g)
	}
	switch {
	case g.Version > graphVersion:
		return graph{unknown: diag.New(codes.StateTooNew, "%s has version %d, and this program knows only %d",
			name, g.Version, graphVersion).Fix("update socket-patch")}
	case err != nil || g.Build != build:
		return graph{unknown: diag.New(codes.PackagesUnlisted,
			"%s does not say what the build resolves as it is now", name).
			Fix("run `socket-patch fix`, which asks the build tool and, if there is a patch, stores that file")}
	}
	return g
}

// needsAsking reports whether a resolver must run the tool.
func (g graph) needsAsking() (bool, error) {
	if g.unknown != nil && g.unknown.Code == codes.StateTooNew {
		return false, g.unknown
	}
	return g.unknown != nil, nil
}

func (g graph) add(r release, user string) {
	users := g.Users[r.String()]
	if i, has := slices.BinarySearch(users, user); !has {
		g.Users[r.String()] = slices.Insert(users, i, user)
	}
}

func (g graph) encode() ([]byte, error) {
	text, err := jsonedit.Encode(g)
	return []byte(text), err
}

func (g graph) releases() (all []release) {
	for _, text := range slices.Sorted(maps.Keys(g.Users)) {
		if r, ok := parseRelease(text); ok {
			all = append(all, r)
		}
	}
	return all
}

func (g graph) has(r release) bool { return len(g.Users[r.String()]) > 0 }

func (g graph) uses(user string, r release) bool { return slices.Contains(g.Users[r.String()], user) }

// obstacleTo returns why a pin may not reach a release, or nil.
func (g graph) obstacleTo(r release) *ecosystems.Problem {
	switch g.Unsure[r.String()] {
	case "":
		return nil
	case inheritedFromOutside:
		return diag.New(codes.PinIgnored, "a module depends on %s, but no pom of this project declares it there", r).
			Fix("declare the dependency in your own pom, which overrides a parent's")
	case floating:
		return diag.New(codes.PinIgnored, "%s is chosen by a dynamic version, which may move at any time", r).
			Fix("turn on Gradle's dependency locking, and write the locks")
	}
	return diag.New(codes.PinIgnored, "%s is asked for with another type than jar", r).
		Fix("exclude that dependency, and declare it with no <type>")
}

// admits answers a pin that the graph stands against, and reports whether it may be written.
func (g graph) admits(pin *ecosystems.Pin) bool {
	r := releaseOf(pin.Package)
	if err := r.check(); err != nil {
		pin.Err = err
		return false
	}
	if problem := cmp.Or(g.unknown, g.obstacleTo(r)); problem != nil {
		pin.Err = problem
		return false
	}
	if !g.has(r) {
		pin.Warn(diag.New(codes.VendorLockEntryNotFound, "the build does not resolve %s", r))
		return false
	}
	if problem := checkOverride(pin); problem != nil {
		pin.Refuse(problem)
		return false
	}
	return true
}

// checkOverride returns what keeps a hosted pin from beating a warm cache.
func checkOverride(pin *ecosystems.Pin) *ecosystems.Problem {
	if pin.Mode != ecosystems.Hosted {
		return nil
	}
	want := releaseOf(pin.Package).suffixed(pin.UUID)
	o := cmp.Or(pin.Override, &ecosystems.Override{})
	served := release{
		group:    cmp.Or(o.Identifiers["mavenGroupId"], want.group),
		artifact: cmp.Or(o.Identifiers["mavenArtifactId"], want.artifact),
		version:  o.Identifiers["mavenSuffixedVersion"],
	}
	unsafe := func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`'"\$<>&`, c) }
	web := strings.HasPrefix(o.IndexURL, "https://") || strings.HasPrefix(o.IndexURL, "http://")
	texts := o.IndexURL + pin.Digests.SHA256 + o.Identifiers[pomDigest]
	switch {
	case o.Kind != "maven2" || served != want:
		return diag.New(codes.NotPinned,
			"the patch server has no repository with %s, and a cache would win over any other", want).
			Fix("use --mode vendored")
	case !web || strings.ContainsFunc(texts, unsafe):
		return diag.New(codes.InvalidURL, "the patch server's repository for %s is not safe in a build file", want).
			Fix("use --mode vendored")
	}
	return nil
}

// pomDigest is the override's identifier for the SHA-256 of the served pom.
const pomDigest = "mavenPomSha256"

// ask runs the project's wrapper if it has one, and else the installed tool.
func ask(p ecosystems.Project, tool driver.Runner, program string, args ...string) (string, error) {
	command := program
	if exists(p.Disk, program+"w") && p.Getenv("SOCKET_NO_WRAPPER") == "" {
		command = "./" + program + "w"
	}
	if tool.Offline {
		args = append(args, "--offline")
	}
	output, err := tool.Run(command, args...)
	if err != nil {
		return "", diag.New(codes.PackagesUnlisted, "%s could not say what the build resolves: %w%s",
			command, err, complaint(output)).
			Fix("make `%s` work here, or leave these packages out with --ecosystems", command)
	}
	return output, nil
}

// complaint picks the first lines of a tool's error from its output.
func complaint(output string) string {
	for _, mark := range []string{"[ERROR] ", "* What went wrong:"} {
		if _, rest, found := strings.Cut(output, mark); found {
			output = rest
			break
		}
	}
	const limit = 60
	words := strings.Fields(output)
	if len(words) == 0 {
		return ""
	}
	return ": " + strings.Join(words[:min(limit, len(words))], " ")
}
