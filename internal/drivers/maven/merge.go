package maven

import (
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a patch. If the two sides
// of a file differ only in pins, it takes ours, and `fix` then pins what that lacks.
func mergeConflicts(tx *txn.Tx) ([]string, error) {
	unpinned := map[string]func(text string) string{
		rootPom:    unpinnedPomText,
		scriptPath: func(string) string { return "" },
		mavenConfig: func(text string) string {
			text, _ = withoutOurOptions(text)
			return text
		},
		checksums: withoutOurChecksums,
	}
	if settingsOf(tx) != "" {
		found, _ := findGradleFiles(tx) // loading the build reports the error
		for _, name := range found.locks {
			unpinned[name] = unpinnedLock
		}
	}
	names := slices.Sorted(maps.Keys(unpinned))
	return merging.Settle(tx, names, func(name, conflicted string) (merging.Result, bool) {
		text, ok := merging.Ours(conflicted, unpinned[name])
		return merging.Result{Text: text}, ok
	})
}

// unpinnedPomText leaves a text that does not parse as it is.
func unpinnedPomText(text string) string {
	p := &pom{path: rootPom}
	if p.set(text) != nil || p.strip(everyPin()) != nil {
		return text
	}
	return p.text
}

func withoutOurChecksums(text string) string {
	lines := strings.Split(normalized(text), "\n")
	ours := func(line string) bool { return strings.Contains(line, suffixMark) }
	return strings.Join(slices.DeleteFunc(lines, ours), "\n")
}
