package composer

import (
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// edited leaves out what an install from source has beyond the archive, such as tests.
func edited(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	files, err := eco{}.Gather(fsys, c)
	attributes := string(files[attributesFile].Data)
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool {
		_, isPublished := published[name]
		return !isPublished && !isExported(attributes, name)
	})
	return files, err
}

// host makes a zip with one top directory. Composer needs no registry for it.
func host(_ ecosystems.Project, pkg ecosystems.Package, _ string, files ecosystems.Tree) (driver.Hosting, error) {
	top := path.Base(pkg.Name) + "-" + pkg.Version
	var members []zipfile.Member
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		members = append(members, zipfile.Member{Name: top + "/" + name, Data: file.Data, Executable: file.Executable})
	}
	archive, err := zipfile.Write(members)
	return driver.Hosting{Name: top + ".zip", Archive: archive}, err
}
