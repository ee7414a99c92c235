package contract

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// flawFile is the file that every patch changes.
const flawFile = "flaw.txt"

// A Patch is one revision of a package's fix, as the service offers it.
type Patch struct {
	Package  ecosystems.Package
	Revision int
	UUID     string
	// Artifact is what gets vendored. It starts as a directory of the patched
	// files, or as their tarball or wheel.
	Artifact ecosystems.Artifact
	// URL is what gets hosted. It and the digests of the archive are worked
	// out after Fixture.Publish, if they are still empty.
	URL      string
	Digests  ecosystems.Digests
	Override *ecosystems.Override
}

// flaw returns the contents of flawFile. Revision 0 is the published release.
func flaw(pkg ecosystems.Package, revision int) string {
	return fmt.Sprintf("%s at revision %d\n", pkg, revision)
}

// NewPatch makes a patch that depends on its arguments alone. publish may be nil.
func NewPatch(pkg ecosystems.Package, revision int, publish func(*Patch)) *Patch {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(flaw(pkg, revision))))
	p := &Patch{Package: pkg, Revision: revision, Artifact: pack(pkg, revision)}
	p.UUID = id[:8] + "-" + id[8:12] + "-4" + id[12:15] + "-8" + id[15:18] + "-" + id[18:30]
	if publish != nil {
		publish(p)
	}
	p.URL = cmp.Or(p.URL, fmt.Sprintf("https://patches.example/patch/%s/%s/%s", pkg.Type, p.UUID, path.Base(p.Artifact.Name)))
	d, data := &p.Digests, p.download()
	d.SHA512, d.SHA256, d.SHA1 = cmp.Or(d.SHA512, patch.SRI(data)), cmp.Or(d.SHA256, patch.SHA256(data)), cmp.Or(d.SHA1, patch.SHA1(data))
	return p
}

// download stands in for the archive of a package that is vendored as a directory.
func (p *Patch) download() []byte {
	if p.Artifact.Archive == nil {
		return []byte(p.UUID)
	}
	return p.Artifact.Archive
}

func pack(pkg ecosystems.Package, revision int) ecosystems.Artifact {
	a := ecosystems.Artifact{Name: pkg.Name + "-" + pkg.Version, Files: ecosystems.Tree{flawFile: {Data: []byte(flaw(pkg, revision))}}}
	switch pkg.Type {
	case "npm":
		a.Files["package.json"] = ecosystems.File{Data: fmt.Appendf(nil, `{"name":%q,"version":%q}`, pkg.Name, pkg.Version)}
		a.Name, a.Archive = a.Name+".tgz", must(tarball.Write("package", members(a.Files)))
	case "pypi":
		stem := strings.ReplaceAll(pkg.Name, "-", "_") + "-" + pkg.Version
		a.Files[stem+".dist-info/METADATA"] = ecosystems.File{Data: fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", pkg.Name, pkg.Version)}
		a.Name, a.Archive = stem+"-py3-none-any.whl", zipped(a.Files)
	}
	return a
}

func members(files ecosystems.Tree) (list []tarball.Member) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		list = append(list, tarball.Member{Name: name, Data: files[name].Data})
	}
	return list
}

func zipped(files ecosystems.Tree) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members(files) {
		must(must(w.CreateHeader(&zip.FileHeader{Name: m.Name})).Write(m.Data))
	}
	must(0, w.Close())
	return out.Bytes()
}

// must is for calls that only write to memory.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Path returns where the artifact is vendored.
func (p *Patch) Path() string {
	return path.Join(patch.VendorDir(p.Package.Type, p.UUID), p.Artifact.Name)
}

// Pin returns the patch as Format.Pin gets it.
func (p *Patch) Pin(mode ecosystems.Origin) *ecosystems.Pin {
	pin := &ecosystems.Pin{Package: p.Package, Mode: mode, UUID: p.UUID, Digests: p.Digests, Changed: []string{flawFile}}
	if mode == ecosystems.Hosted {
		pin.Location, pin.Override = p.URL, p.Override
	} else {
		pin.Location, pin.Artifact = p.Path(), p.Artifact
	}
	return pin
}

// vendored returns the files that make up the artifact.
func (p *Patch) vendored() Files {
	if p.Artifact.Archive != nil {
		return Files{p.Path(): string(p.Artifact.Archive)}
	}
	files := Files{}
	for name, f := range p.Artifact.Files {
		files[p.Path()+"/"+name] = string(f.Data)
	}
	return files
}

// satisfies reports whether a lock's digest text holds one of the patch's.
func (p *Patch) satisfies(digest string) bool {
	d := p.Digests
	spellings := []string{d.SHA512, d.SHA256, d.SHA1, d.DirhashH1, d.YarnBerry10c0, fmt.Sprintf("%x", sha512.Sum512(p.download()))[:6]}
	return slices.ContainsFunc(spellings, func(s string) bool { return s != "" && strings.Contains(digest, s) })
}
