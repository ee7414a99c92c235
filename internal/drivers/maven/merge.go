package maven

import (
	"errors"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a patch. If the two sides
// of a file differ only in pins, it takes ours, and `fix` then pins what that lacks.
func mergeConflicts(tx *txn.Tx) (merged []string, _ error) {
	files := []struct {
		name     string
		unpinned func(text string) string
	}{
		{name: rootPom, unpinned: unpinnedPomText},
		{name: scriptPath, unpinned: func(string) string { return "" }},
		{name: mavenConfig, unpinned: func(text string) string {
			text, _ = withoutOurOptions(text)
			return text
		}},
		{name: checksums, unpinned: withoutOurChecksums},
	}
	for _, file := range files {
		_, err := splice.Read(tx, file.name)
		conflicted, ok := errors.AsType[*conflict.Error](err)
		if !ok {
			continue // reading the lock reports any other error
		}
		ours, theirs, ok := conflict.Sides(conflicted.Text)
		if !ok || file.unpinned(ours) != file.unpinned(theirs) {
			continue
		}
		if err := tx.WriteFile(file.name, []byte(ours)); err != nil {
			return nil, err
		}
		merged = append(merged, file.name)
	}
	return merged, nil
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
