package cargo

import (
	"cmp"
	"io/fs"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/source"
	"github.com/socketpatch/socket-patch/internal/source/rust"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

func porting() driver.Porting {
	return driver.Porting{
		Language: func(_ driver.Registry, files ecosystems.Tree) *source.Language {
			return rust.Language(cmp.Or(manifestIn(files).Str("package", "edition"), "2015"))
		},
		Needs: func(files ecosystems.Tree) map[string]string {
			needs := map[string]string{}
			for _, need := range needsOf(manifestIn(files)) {
				needs[cmp.Or(need.Package, need.Name)] = need.Range
			}
			return needs
		},
		Asks:  asks,
		Build: []string{"cargo", "check", "--locked", "--quiet"},
	}
}

// manifestIn returns an empty manifest for one that cargo could not read either.
func manifestIn(files ecosystems.Tree) *tomledit.Doc {
	manifest, err := tomledit.Parse(manifestName, string(files[manifestName].Data))
	if err != nil {
		manifest, _ = tomledit.Parse(manifestName, "")
	}
	return manifest
}

// asks reads the manifests of the workspace, and of the crates that cargo has unpacked.
func asks(p ecosystems.Project, copies []ecosystems.Copy, name string) (ranges []string) {
	own := []string{"."}
	for _, pattern := range memberPatterns(p.Disk) {
		dirs, _ := fs.Glob(p.Disk, pattern) // a pattern that cargo refuses has no member
		own = append(own, dirs...)
	}
	dirs := slices.Clone(own)
	for _, c := range copies {
		dirs = append(dirs, c.Dir)
	}
	for _, dir := range dirs {
		manifest, err := tomledit.Read(p.Disk, path.Join(dir, manifestName))
		if err != nil {
			continue
		}
		for _, need := range needsOf(manifest) {
			if cmp.Or(need.Package, need.Name) == name {
				ranges = append(ranges, need.Range)
			}
		}
		for _, n := range []*tomledit.Node{
			manifest.Get("workspace", "dependencies", name), manifest.Get("dev-dependencies", name),
		} {
			if n != nil && slices.Contains(own, dir) {
				ranges = append(ranges, cmp.Or(n.Str("version"), n.Str(), "*"))
			}
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return ranges
}
