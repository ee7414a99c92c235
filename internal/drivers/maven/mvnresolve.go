package maven

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/scratch"
)

// treeGoal names its version, so that its output has one form. It reads poms and downloads no jar.
const treeGoal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:tree"

// resolveMaven asks Maven what each module would get without our pins.
func resolveMaven(p ecosystems.Project, tool driver.Runner) ([]byte, error) {
	b, err := pomFormat{graphPath: mavenGraph}.load(p.Disk)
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
	pom, err := b.unpinnedPom(p, temp)
	if err != nil {
		return nil, err
	}
	trees := temp.Path("trees")
	output, err := ask(p, tool, "mvn", "--batch-mode", "--threads", "1", "--file", pom, treeGoal,
		"-DoutputFile="+trees, "-DappendOutput=true", "-DoutputType=text", "-DoutputEncoding=UTF-8")
	if err != nil {
		return nil, err
	}
	// Maven only warns of a pom that it lacks, and leaves out what that depends on.
	for line := range strings.Lines(output) {
		if strings.Contains(line, "is missing, no dependency information available") {
			return nil, diag.New(codes.PackagesUnlisted, "Maven knows only part of the graph: %s",
				strings.TrimSpace(line)).Fix("make that pom available, and run this without --offline")
		}
	}
	text, err := os.ReadFile(trees)
	if err != nil {
		return nil, diag.New(codes.PackagesUnlisted, "Maven listed no dependencies: %w", err).
			Fix("do not have the pom skip or redirect dependency:tree")
	}
	g, err := b.readTrees(string(text))
	if err != nil {
		return nil, err
	}
	return g.encode()
}

// unpinnedPom returns the root pom to resolve. A pin would hide the version that
// the build asks for, so a pinned project is laid out again in temp: its poms
// without the pins, and a link to everything else.
func (b *mavenBuild) unpinnedPom(p ecosystems.Project, temp scratch.Dir) (string, error) {
	const dir = "project/"
	unpinned, err := b.poms.unpinned()
	if err != nil || slices.EqualFunc(b.poms, unpinned, func(a, b *pom) bool { return a.text == b.text }) {
		return rootPom, err
	}
	made := map[string]bool{}
	for _, pom := range unpinned {
		if err := temp.Write(dir+pom.path, pom.text); err != nil {
			return "", err
		}
		for name := pom.path; name != "."; name = path.Dir(name) {
			made[name] = true
		}
	}
	linked := map[string]bool{}
	for name := range made {
		parent := path.Dir(name)
		if linked[parent] {
			continue
		}
		linked[parent] = true
		entries, err := p.Disk.ReadDir(parent)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if other := path.Join(parent, entry.Name()); !made[other] {
				// Where links are not allowed, Maven says so if it needs the file.
				_ = temp.Link(dir+other, filepath.Join(p.Root, other))
			}
		}
	}
	return temp.Path(dir + rootPom), nil
}

// readTrees reads dependency:tree's text. A module's line is GROUP:ARTIFACT:PACKAGING:VERSION,
// and each of its dependencies "+- GROUP:ARTIFACT:TYPE[:CLASSIFIER]:VERSION:SCOPE", indented by depth.
func (b *mavenBuild) readTrees(text string) (graph, error) {
	lines := strings.Split(normalized(text), "\n")
	own := map[string]bool{}
	for _, line := range lines {
		if fields := strings.Split(line, ":"); len(fields) == 4 && !strings.Contains(line, " ") {
			own[fields[0]+":"+fields[1]+":"+fields[3]] = true
		}
	}
	g := newGraph(b.fingerprint)
	var module *pom
	for _, line := range lines {
		indent, coordinates, isDependency := strings.Cut(line, "- ")
		if !isDependency {
			module = b.moduleNamed(line)
		}
		if module == nil {
			return g, diag.New(codes.PackagesUnlisted, "Maven lists %q, which is none of this project's poms", line).
				Fix("write each module's artifactId out plainly")
		}
		coordinates, _, _ = strings.Cut(coordinates, " ")
		fields := strings.Split(coordinates, ":")
		if len(fields) != 5 || fields[4] == "system" {
			continue // a classifier's jar is another file than the one that a patch is for
		}
		r, _ := release{group: fields[0], artifact: fields[1], version: fields[3]}.plain()
		if own[r.String()] || !slices.Contains([]string{"jar", "bundle", "ejb", "maven-plugin"}, fields[2]) {
			continue
		}
		g.add(r, module.path)
		declared := func(d declaration) bool { return !d.managed }
		if fields[2] != "jar" {
			g.Unsure[r.String()] = otherType
		} else if len(indent) == 1 && !slices.ContainsFunc(module.declarationsOf(r), declared) {
			g.Unsure[r.String()] = inheritedFromOutside
		}
	}
	return g, nil
}

// moduleNamed returns the pom that heads a tree, or nil.
func (b *mavenBuild) moduleNamed(line string) (found *pom) {
	group, rest, _ := strings.Cut(line, ":")
	artifact, _, _ := strings.Cut(rest, ":")
	for _, p := range b.poms {
		if r := p.coordinates(); r.artifact == artifact && (r.group == group || found == nil) {
			found = p
		}
	}
	return found
}
