package maven

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// survey says that --global leaves Gradle's cache out: that names each file by its digest, and cannot be patched.
func survey(p ecosystems.Project) (driver.Installs, error) {
	installs, err := driver.CopiesOnly(eco{})(p)
	if !p.Global || p.GlobalPrefix != "" {
		return installs, err
	}
	if dir := cachesOf(p).gradle; dir != "" && exists(p.Disk, dir) {
		installs.Warnings = append(installs.Warnings, diag.New(codes.SharedStore,
			"--global does not reach Gradle's cache in %s", dir).Fix("scan each Gradle build with --mode vendored"))
	}
	return installs, err
}

// globalCopies lists all of Maven's local repository.
func globalCopies(p ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	roots := cachesOf(p).maven
	if p.GlobalPrefix != "" {
		roots = []string{p.GlobalPrefix}
	}
	var walked []string
	for _, root := range roots {
		root, err := p.Disk.RealPath(root)
		if err != nil || slices.Contains(walked, root) {
			continue
		}
		walked = append(walked, root)
		err = fs.WalkDir(p.Disk, root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".jar" {
				return nil // the prefix may be another ecosystem's, with parts that we may not read
			}
			dir := path.Dir(name)
			r := releaseAt(strings.TrimPrefix(dir, root+"/"))
			if _, digits := r.plain(); digits == "" && r.check() == nil && path.Base(name) == r.file(".jar") {
				copies = append(copies, globalCopy(p.Disk, r, dir))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func globalCopy(fsys fs.FS, r release, dir string) ecosystems.Copy {
	if isBuiltHere(fsys, r, dir) {
		why := diag.New(codes.FirstPartySource, "%s in %s was installed from your own build, and is left alone", r, dir)
		return ecosystems.Copy{Package: r.pkg(), Dir: dir, Owner: ecosystems.Source, Why: why}
	}
	return ecosystems.Copy{Package: r.pkg(), Dir: dir, Home: dir, Owner: ecosystems.Private}
}

// isBuiltHere goes by Maven's note of the repository that each file came from, which is none after `mvn install`.
func isBuiltHere(fsys fs.FS, r release, dir string) bool {
	origins, _ := readOptional(fsys, path.Join(dir, "_remote.repositories")) // without it, the origin is unknown
	return slices.Contains(strings.Fields(origins), r.file(".jar")+">=")
}

// confirm need not check the release, since a copy's path holds that.
func confirm(fsys ecosystems.FS, c ecosystems.Copy) error {
	if c.Owner == ecosystems.Private && isBuiltHere(fsys, releaseOf(c.Package), c.Dir) {
		return errors.New("it has since been installed from your own build")
	}
	return nil
}

// Repack keeps the published jar beside the patched one, since no other archive of
// the same members has its bytes or its signature.
func (e eco) Repack(d *ecosystems.Draft, c ecosystems.Copy, members map[string][]byte, opts ...txn.Option) error {
	jar := jarOf(c)
	kept := jar + ".unpatched"
	with := func(more txn.Option) []txn.Option { return append(slices.Clip(opts), more) }
	old, err := d.ReadFile(jar)
	if err != nil {
		return err
	}
	files, err := e.Unpack(c.Package, old)
	if err != nil {
		return err
	}
	for name, data := range members {
		files[name] = ecosystems.File{Data: data, Executable: files[name].Executable}
		if data == nil {
			delete(files, name)
		}
	}
	repacked, err := packUnsigned(files)
	if err != nil {
		return err
	}
	published, err := d.ReadFile(kept)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = d.WriteFile(kept, old, with(txn.InPhase(txn.Add))...)
	case err == nil && isUnsignedCopy(c.Package, repacked, published):
		repacked = published
		err = d.Remove(kept, with(txn.InPhase(txn.Clean))...)
	}
	if err != nil {
		return err
	}
	return d.WriteFile(jar, repacked, with(txn.ReplaceLink())...)
}

// Touched keeps the checksum beside each patched file true.
func (eco) Touched(
	d *ecosystems.Draft, c ecosystems.Copy, names []string, opts ...txn.Option,
) (sidecar ecosystems.Sidecar, _ error) {
	for _, name := range names {
		file := path.Join(c.Dir, name)
		if !exists(d, file) || !exists(d, file+".sha1") {
			continue
		}
		data, err := d.ReadFile(file)
		if err != nil {
			return sidecar, err
		}
		if err := d.WriteFile(file+".sha1", []byte(patch.SHA1(data)), opts...); err != nil {
			return sidecar, err
		}
		sidecar.Rewritten = append(sidecar.Rewritten, name+".sha1")
	}
	return sidecar, nil
}
