package golang

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/diag"
)

// Unpack reads a module zip, whose members lie under one PATH@VERSION. The
// patch server's has a path and a version of its own.
func (eco) Unpack(pkg ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("the archive of %s is not a whole zip file: %w", pkg, err)
	}
	files, top, room := ecosystems.Tree{}, "", uint64(modzip.MaxZipFile)
	for _, f := range r.File {
		if strings.HasSuffix(f.Name, "/") {
			continue
		}
		_, versioned, _ := strings.Cut(f.Name, "@")
		_, name, _ := strings.Cut(versioned, "/")
		top = cmp.Or(top, strings.TrimSuffix(f.Name, name))
		if _, twice := files[name]; twice || f.Name != top+name || module.CheckFilePath(name) != nil {
			return nil, fmt.Errorf("the archive of %s has the member %q, which no module may have", pkg, f.Name)
		}
		if f.UncompressedSize64 > room {
			return nil, fmt.Errorf("the archive of %s unpacks to more than the limit of %d MiB", pkg, modzip.MaxZipFile>>20)
		}
		room -= f.UncompressedSize64
		data, err := readMember(f)
		if err != nil {
			return nil, fmt.Errorf("the archive of %s is damaged at %q: %w", pkg, f.Name, err)
		}
		files[name] = ecosystems.File{Data: data}
	}
	return files, nil
}

func readMember(f *zip.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r) // fails past the declared size
}

func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	if c.Dir == "vendor/"+c.Package.Name {
		return nil, c.Why
	}
	return dirtree.Read(fsys, c.Dir)
}

// Pack makes a directory. As a replacement it must have a go.mod.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	if _, _, err := escape(moduleOf(pkg)); err != nil {
		return ecosystems.Artifact{}, err
	}
	whole := ecosystems.Tree{goMod: {Data: []byte("module " + modfile.AutoQuote(pkg.Name) + "\n")}}
	maps.Copy(whole, files)
	return ecosystems.Artifact{Name: moduleOf(pkg).String(), Files: whole}, nil
}

// Published uses the first module proxy, if the go command would.
func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	name, version, err := escape(moduleOf(e.Package))
	if err != nil {
		return "", err
	}
	proxy := cmp.Or(p.Getenv("SOCKET_GOPROXY"), goEnv(p, "GOPROXY"))
	if i := strings.IndexAny(proxy, ",|"); i >= 0 {
		proxy = proxy[:i]
	}
	private := cmp.Or(goEnv(p, "GONOPROXY"), p.Getenv("GOPRIVATE"))
	if !strings.HasPrefix(proxy, "http") || module.MatchPrefixPatterns(private, e.Package.Name) {
		return "", diag.New("", "no module proxy serves %s", e.Package).Fix("run `go mod download %s` first", e.Package.Name)
	}
	return strings.TrimSuffix(proxy, "/") + "/" + name + "/@v/" + version + ".zip", nil
}
