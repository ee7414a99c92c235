package jsr

import (
	"maps"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		Incidental: func(name string) bool { return name == exportsFile || isRewritten(name) },
		Edited:     edited,
		Versions:   semver.NPM,
	}
}

// edited allows for vendor/, which has only the files in use, some under other names.
func edited(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	stored, err := eco{}.Gather(fsys, c)
	if err != nil {
		return nil, err
	}
	whole := maps.Clone(published)
	for name := range published {
		if file, ok := stored[eco{}.NameIn(c, name)]; ok {
			whole[name] = file
			delete(stored, eco{}.NameIn(c, name))
		}
	}
	for name, file := range stored { // which the user has added
		if strings.Contains(name, "#") {
			return nil, diag.New(codes.ChangeUnsupported, "the name of the new file %s cannot be told", name).
				Fix("give the change as a diff, with --from")
		}
		whole[name] = file
	}
	return whole, nil
}
