package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

const backlogFile = "internal/tools/rules/backlog.txt"

const backlogHeading = "# Findings in code that is older than the rules: file, rule, count. Never add to this list.\n" +
	"# After mending some, run `go run ./internal/tools/rules -shrink`.\n"

// A backlog counts findings by file and rule. It stands in for version history, which CI may not have.
type backlog map[fileRule]int

type fileRule struct{ file, rule string }

func readBacklog(name string) (backlog, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	b := backlog{}
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' {
			continue
		}
		var key fileRule
		var count int
		if _, err := fmt.Sscan(line, &key.file, &key.rule, &count); err != nil {
			return nil, fmt.Errorf("%s: %q: %w", name, line, err)
		}
		b[key] = count
	}
	return b, nil
}

func countOf(findings []finding) backlog {
	b := backlog{}
	for _, f := range findings {
		b[fileRule{file: f.file, rule: f.rule}]++
	}
	return b
}

// excess returns all of a file's findings under a rule if they are too many, as it cannot tell which are new.
func (b backlog) excess(findings []finding) (excess []finding) {
	counts := countOf(findings)
	for _, f := range findings {
		key := fileRule{file: f.file, rule: f.rule}
		if counts[key] <= b[key] {
			continue
		}
		if b[key] > 0 {
			f.message += fmt.Sprintf("; the file may have %d of its %d", b[key], counts[key])
		}
		excess = append(excess, f)
	}
	return excess
}

func (b backlog) shrunkTo(findings []finding) backlog {
	left := countOf(findings)
	for key := range left {
		left[key] = min(left[key], b[key])
	}
	return left
}

func (b backlog) String() string {
	var lines []string
	for key, count := range b {
		if count > 0 {
			lines = append(lines, fmt.Sprintln(key.file, key.rule, count))
		}
	}
	slices.Sort(lines)
	return backlogHeading + strings.Join(lines, "")
}
