package pypi

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/source/python"
)

func porting() driver.Porting {
	return driver.Porting{
		Language: func(r driver.Registry, _ ecosystems.Tree) *source.Language {
			return python.Language(cmp.Or(interpreterOf(r.Project, r.Copies), "python3"))
		},
		Needs: needsOf,
		Asks:  rangesFor,
	}
}

// anyVersion stands for a requirement that has no specifier.
const anyVersion = ">=0"

func needsOf(files ecosystems.Tree) map[string]string {
	needs := map[string]string{}
	for _, line := range metadataOf(files, "requires-dist") {
		if r, ok := pep.ParseRequirement(line); ok && !strings.Contains(r.Marker, "extra") {
			needs[pep.Name(r.Name)] = cmp.Or(r.Specifier, anyVersion)
		}
	}
	return needs
}

// rangesFor needs an install, as few locks say what their packages ask for.
func rangesFor(p ecosystems.Project, copies []ecosystems.Copy, name string) (ranges []string) {
	if len(copies) == 0 {
		return nil
	}
	asks := projectAsks(p.Disk, "pyproject.toml")
	// A compiled file pins what its input allows.
	lists, _ := fs.Glob(p.Disk, "requirements*.in") // the patterns are well formed
	if len(lists) == 0 {
		lists, _ = fs.Glob(p.Disk, "requirements*.txt")
	}
	for _, list := range lists {
		text, _ := p.Disk.ReadFile(list) // then it asks for nothing
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			line, _, _ = strings.Cut(line, " --")
			if r, ok := pep.ParseRequirement(strings.Trim(line, "\ufeff \t\r\n\\")); ok {
				asks = append(asks, ask{Requirement: r})
			}
		}
	}
	installed := readGraph(p)
	for _, c := range copies {
		for _, r := range installed.requirementsOf(pep.Name(c.Package.Name)) {
			if !strings.Contains(r.Marker, "extra") {
				asks = append(asks, ask{Requirement: r})
			}
		}
	}
	for _, a := range slices.DeleteFunc(asks, func(a ask) bool { return pep.Name(a.Name) != pep.Name(name) }) {
		ranges = append(ranges, a.asRanges()...)
	}
	return ranges
}

// asRanges spells an ask as a specifier. Of Poetry's notation, a caret or a tilde
// allows what ~= does with the digits that may move.
func (a ask) asRanges() []string {
	version := strings.TrimLeft(a.Specifier, "^~")
	numbers := strings.Split(version, ".")
	switch {
	case a.Specifier == "" || a.Specifier == "*":
		return []string{anyVersion}
	case !a.poetry || strings.ContainsAny(version, "<>=!"):
		return []string{a.Specifier}
	case version == a.Specifier:
		return []string{"==" + version}
	case a.Specifier[0] == '^' && numbers[0] != "0", len(numbers) == 1:
		return []string{">=" + version, "==" + numbers[0] + ".*"}
	}
	return []string{">=" + version, "==" + numbers[0] + "." + numbers[1] + ".*"}
}
