package contract

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

// offered returns the patch as the service describes it.
func (p *Patch) offered() patch.Patch {
	before, after := []byte(flaw(p.Package, 0)), []byte(flaw(p.Package, p.Revision))
	return patch.Patch{
		PURL: p.Package.String(),
		Record: patch.Record{
			UUID: p.UUID, Tier: "free", ExportedAt: fmt.Sprintf("Thu, %02d Jan 2026 00:00:00 GMT", 1+7*p.Revision),
			Files:           map[string]patch.Change{flawFile: {Before: patch.Hash(before), After: patch.Hash(after)}},
			Vulnerabilities: map[string]patch.Vulnerability{},
		},
		Blobs: map[string][]byte{patch.Hash(before): before, patch.Hash(after): after},
	}
}

// A service offers a trial's patches, with no network in between.
type service struct{ *trial }

func (s service) find(match func(*Patch) bool) (*Patch, error) {
	for _, patches := range s.patches {
		for _, p := range patches {
			if match(p) {
				return p, nil
			}
		}
	}
	return nil, fs.ErrNotExist
}

func (s service) View(_ context.Context, uuid string) (*patch.Patch, error) {
	p, err := s.find(func(p *Patch) bool { return p.UUID == uuid })
	if err != nil {
		return nil, err
	}
	return new(p.offered()), nil
}

func (s service) Blob(_ context.Context, hash string) ([]byte, error) {
	p, err := s.find(func(p *Patch) bool { return p.offered().Blobs[hash] != nil })
	if err != nil {
		return nil, err
	}
	return p.offered().Blobs[hash], nil
}

func (s service) References(_ context.Context, uuids []string) (map[string]api.Reference, error) {
	references := map[string]api.Reference{}
	for _, uuid := range uuids {
		p, err := s.find(func(p *Patch) bool { return p.UUID == uuid })
		if err != nil {
			return nil, err
		}
		references[uuid] = api.Reference{Status: "granted", PURL: p.Package.String(), URL: p.URL, ArchiveURL: p.URL, Digests: p.Digests, Override: p.Override}
	}
	return references, nil
}

func (s service) Download(_ context.Context, r api.Reference) (name string, data []byte, err error) {
	p, err := s.find(func(p *Patch) bool { return p.URL == r.URL })
	if err != nil {
		return "", nil, err
	}
	return path.Base(p.Artifact.Name), p.download(), nil
}

func (service) Diff(context.Context, string) ([]byte, error)             { return nil, fs.ErrNotExist }
func (service) Fetch(context.Context, string, api.Login) ([]byte, error) { return nil, fs.ErrNotExist }

// installDir holds a copy of each package. Real layouts are not the formats' business.
const installDir = "installed"

func dirOf(pkg ecosystems.Package) string {
	return installDir + "/" + url.PathEscape(pkg.Name+"@"+pkg.Version)
}

// An ecosystem has the one format under test, and archives that the service has.
type ecosystem struct{ service }

func (e ecosystem) Type() string                 { return e.Packages[0].Type }
func (e ecosystem) Formats() []ecosystems.Format { return []ecosystems.Format{e.Format} }

func (e ecosystem) Copies(ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	for _, pkg := range e.Packages {
		copies = append(copies, ecosystems.Copy{Package: pkg, Dir: dirOf(pkg), Home: installDir, Owner: ecosystems.Private})
	}
	return copies, nil
}

func (e ecosystem) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	p, err := e.find(func(p *Patch) bool { return string(p.download()) == string(archive) })
	if err != nil {
		return nil, err
	}
	return maps.Clone(p.Artifact.Files), nil
}

func (e ecosystem) Pack(_ ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	p, err := e.find(func(p *Patch) bool { return flaw(p.Package, p.Revision) == string(files[flawFile].Data) })
	if err != nil {
		return ecosystems.Artifact{}, err
	}
	return p.Artifact, nil
}

func (ecosystem) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	data, err := fsys.ReadFile(c.Dir + "/" + flawFile)
	return ecosystems.Tree{flawFile: {Data: data}}, err
}

func (ecosystem) Published(ecosystems.Project, ecosystems.Entry) (string, error) {
	return "", fs.ErrNotExist
}

// isOwn reports whether a file is one of the user's checkout.
func isOwn(name string) bool {
	return !strings.HasPrefix(name, ".socket/") && !strings.HasPrefix(name, installDir+"/")
}
