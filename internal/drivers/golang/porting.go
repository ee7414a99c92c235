package golang

import (
	"os"

	"golang.org/x/mod/modfile"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/source"
	gosource "github.com/socketpatch/socket-patch/internal/source/golang"
)

func porting() driver.Porting {
	return driver.Porting{
		Language: func(driver.Registry, ecosystems.Tree) *source.Language { return gosource.Language() },
		Needs:    needsOf,
		// A requirement is only a minimum.
		Asks:  func(ecosystems.Project, []ecosystems.Copy, string) []string { return []string{""} },
		Build: []string{"go", "build", "-o", os.DevNull, "./..."},
	}
}

func needsOf(files ecosystems.Tree) map[string]string {
	needs := map[string]string{}
	file, err := modfile.ParseLax(goMod, files[goMod].Data, nil)
	if err != nil {
		return needs
	}
	for _, r := range file.Require {
		needs[r.Mod.Path] = r.Mod.Version
	}
	return needs
}
