package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/internal/base/index"
)

// A proof is that a test saw one version of a tool load the patched bytes in one mode.
type proof struct{ tool, mode, version, test string }

func parse(text string) (proofs []proof) {
	for line := range strings.Lines(text) {
		if cells := strings.Split(strings.TrimSpace(line), "\t"); len(cells) == 4 {
			proofs = append(proofs, proof{tool: cells[0], mode: cells[1], version: cells[2], test: cells[3]})
		}
	}
	return proofs
}

func format(proofs []proof) string {
	var lines []string
	for _, p := range proofs {
		lines = append(lines, strings.Join([]string{p.tool, p.mode, p.version, p.test}, "\t")+"\n")
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

const heading = "| Tool | Agent | Vendored | Hosted |\n|---|---|---|---|\n"

// withTable returns the page with the rows that the proofs give.
func withTable(page string, proofs []proof) string {
	byTool := index.By(proofs, func(p proof) string { return p.tool })
	byName := func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }
	table := heading
	for _, tool := range slices.SortedFunc(maps.Keys(byTool), byName) {
		table += "| " + tool
		for _, mode := range []string{"agent", "vendored", "hosted"} {
			table += " | " + versions(index.Filter(byTool[tool], func(p proof) bool { return p.mode == mode }))
		}
		table += " |\n"
	}
	return regexp.MustCompile(regexp.QuoteMeta(heading)+`(\|.*\n)*`).ReplaceAllLiteralString(page, table)
}

func versions(proofs []proof) string {
	if len(proofs) == 0 {
		return "no"
	}
	var all []string
	for _, p := range proofs {
		all = append(all, p.version)
	}
	slices.SortFunc(all, semver.NPM.Compare)
	return strings.Join(slices.Compact(all), ", ")
}
