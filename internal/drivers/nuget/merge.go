package nuget

import (
	"errors"
	"regexp"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a patch. If the two sides of a file differ only
// in pins, it takes ours, and `fix` then pins what that lacks.
func mergeConflicts(tx *txn.Tx) (merged []string, _ error) {
	tree, err := msbuild.Walk(tx)
	if tree == nil || err != nil {
		return nil, nil // reading the lock reports an error
	}
	names := []string{configName(tree)}
	for _, dir := range tree.Dirs {
		names = append(names, tree.Locks(dir)...)
	}
	for i, name := range names {
		_, err := splice.Read(tx, name)
		conflicted, ok := errors.AsType[*conflict.Error](err)
		if !ok {
			continue
		}
		unpinned := withoutHashes
		if i == 0 {
			unpinned = withoutPins
		}
		ours, theirs, ok := conflict.Sides(conflicted.Text)
		if !ok || unpinned(ours) != unpinned(theirs) {
			continue
		}
		if err := tx.WriteFile(name, []byte(ours), txn.Secret()); err != nil {
			return nil, err
		}
		merged = append(merged, name)
	}
	return merged, nil
}

// withoutPins leaves a text that does not parse as it is.
func withoutPins(text string) string {
	config, err := nugetconfig.Parse("", text)
	if err != nil {
		return text
	}
	for _, pin := range config.Pins() {
		if config.Remove(pin.UUID) != nil {
			return text
		}
	}
	return strings.TrimSpace(config.Text)
}

func withoutHashes(lock string) string {
	return regexp.MustCompile(`"contentHash":\s*"[^"]*"`).ReplaceAllString(lock, "")
}
