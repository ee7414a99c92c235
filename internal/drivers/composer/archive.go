package composer

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
)

const gzipMark = "\x1f\x8b"

// Unpack leaves out the top directory if everything is in one, as Composer does.
func (eco) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	if bytes.HasPrefix(archive, []byte(gzipMark)) {
		return tarball.Unpack(archive)
	}
	members, err := zipfile.Read(archive)
	if err != nil {
		return nil, err
	}
	top := sharedTop(members)
	files := ecosystems.Tree{}
	for _, m := range members {
		files[strings.TrimPrefix(m.Name, top)] = ecosystems.File{Data: m.Data, Executable: m.Executable}
	}
	return files, followLinks(archive, top, files)
}

func sharedTop(members []zipfile.Member) (top string) {
	for _, m := range members {
		dir, _, nested := strings.Cut(m.Name, "/")
		if !nested || top != "" && top != dir+"/" {
			return ""
		}
		top = dir + "/"
	}
	return top
}

// followLinks makes a link to a file into that file, and drops any other, as Gather does.
func followLinks(archive []byte, top string, files ecosystems.Tree) error {
	entries, err := zipfile.Entries(archive)
	targets := map[string]string{}
	for _, entry := range entries {
		if name := strings.TrimPrefix(entry.Name, top); entry.Mode()&fs.ModeSymlink != 0 {
			targets[name] = path.Join(path.Dir(name), string(files[name].Data))
			delete(files, name)
		}
	}
	for name, target := range targets {
		if file, found := files[target]; found && targets[target] == "" {
			files[name] = file
		}
	}
	return err
}

// Gather leaves out the repository of a package that was installed from source.
func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	return dirtree.Read(fsys, c.Dir, ".git", ".hg", ".svn")
}

// Pack makes a directory, for a path dist to point at.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	files = dirtree.Committable(files)
	if attributes, found := files[attributesFile]; found {
		attributes.Data = []byte(exportEverything(string(attributes.Data)))
		files[attributesFile] = attributes
	}
	return ecosystems.Artifact{Name: pkg.Name + "@" + pkg.Version, Files: files}, release.Check(pkg)
}

// Published is the lock's address. Composer keeps no other.
func (eco) Published(_ ecosystems.Project, e ecosystems.Entry) (string, error) {
	if !strings.HasPrefix(e.Location, "http") {
		return "", diag.New("", "no lock has an address to download %s from", e.Package).
			Fix("run `composer install` first")
	}
	return e.Location, nil
}
