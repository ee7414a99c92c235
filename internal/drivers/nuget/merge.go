package nuget

import (
	"regexp"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a patch. If the two sides of a file differ only
// in pins, it takes ours, and `fix` then pins what that lacks.
func mergeConflicts(tx *txn.Tx) ([]string, error) {
	tree, err := msbuild.Walk(tx)
	if tree == nil || err != nil {
		return nil, nil // reading the lock reports an error
	}
	names := []string{configName(tree)}
	for _, dir := range tree.Dirs {
		names = append(names, tree.Locks(dir)...)
	}
	return merging.Settle(tx, names, func(name, conflicted string) (merging.Result, bool) {
		unpinned := withoutHashes
		if name == names[0] {
			unpinned = withoutPins
		}
		text, ok := merging.Ours(conflicted, unpinned)
		return merging.Result{Text: text, Options: []txn.Option{txn.Secret()}}, ok
	})
}

// withoutPins leaves a text that does not parse as it is.
func withoutPins(text string) string {
	config, err := nugetconfig.Parse("", text)
	if err != nil {
		return text
	}
	var uuids []string
	for _, pin := range config.Pins() {
		uuids = append(uuids, pin.UUID)
	}
	if config.Remove(uuids...) != nil {
		return text
	}
	return strings.TrimSpace(config.Text)
}

func withoutHashes(lock string) string {
	return regexp.MustCompile(`"contentHash":\s*"[^"]*"`).ReplaceAllString(lock, "")
}
