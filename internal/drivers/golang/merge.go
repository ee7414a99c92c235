package golang

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a patch:
// both append a directive, and their other lines may be neighbours. A conflict
// over anything else is the user's, and leaves the file as it is.
func mergeConflicts(tx *txn.Tx) ([]string, error) {
	names := []string{goMod, goWork, "go.sum", "go.work.sum", "vendor/modules.txt"}
	return merging.Settle(tx, names, func(name, conflicted string) (merging.Result, bool) {
		pick := bothDirectives
		switch {
		case strings.HasSuffix(name, ".txt"):
			pick = replacedModules
		case strings.HasSuffix(name, ".sum") && strings.Contains(conflicted, hostedPrefix):
			pick = allSums
		}
		text, ok := conflict.Resolve(conflicted, pick)
		return merging.Result{Text: text, Options: []txn.Option{txn.InPhase(directivePhase)}}, ok
	})
}

// replacement returns what precedes the arrow in a line, and whether one of our targets follows.
func replacement(line string) (left string, ok bool) {
	left, target, _ := strings.Cut(line, "=>")
	return strings.TrimSpace(left), isOurTarget(strings.TrimLeft(target, ` "`))
}

// bothDirectives keeps one for each release. If the ledger settles on the other
// branch's patch, the release is pinned again.
func bothDirectives(h conflict.Hunk) (string, bool) {
	var lines []string
	seen := map[string]bool{}
	for i, side := range []string{h.Ours, h.Theirs} {
		for line := range strings.Lines(side) {
			left, ok := replacement(line)
			switch {
			case strings.TrimSpace(line) == "" && i == 0:
				lines = append(lines, line)
			case strings.TrimSpace(line) == "", ok && seen[left]:
			case !ok:
				return "", false
			case i == 1 && len(lines) > 0 && strings.HasPrefix(line, "replace"):
				lines = append(lines, splice.EOL(line), line) // as add sets them apart
			default:
				lines = append(lines, line)
			}
			seen[left] = true
		}
	}
	return strings.Join(lines, ""), true
}

// allSums keeps every line: a hash too many decides nothing.
func allSums(h conflict.Hunk) (string, bool) {
	var lines []sumLine
	for text := range strings.Lines(h.Ours + h.Theirs) {
		line, ok := parseSumLine(text)
		if !ok {
			return "", false
		}
		lines = append(lines, line)
	}
	slices.SortFunc(lines, compareSums)
	var out strings.Builder
	for _, line := range slices.CompactFunc(lines, func(a, b sumLine) bool { return compareSums(a, b) == 0 }) {
		out.WriteString(line.text)
	}
	return out.String(), true
}

// replacedModules takes two sides of modules.txt that differ only in our directives.
func replacedModules(h conflict.Hunk) (string, bool) {
	ours := slices.Collect(strings.Lines(h.Ours))
	theirs := slices.Collect(strings.Lines(h.Theirs))
	if len(ours) != len(theirs) {
		return "", false
	}
	for i := range ours {
		ourModule, wePin := replacement(ours[i])
		theirModule, theyPin := replacement(theirs[i])
		switch {
		case ourModule != theirModule, ours[i] != theirs[i] && !wePin && !theyPin:
			return "", false
		case !wePin:
			ours[i] = theirs[i]
		}
	}
	return strings.Join(ours, ""), true
}
