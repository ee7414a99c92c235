package pypi

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Unpack names a wheel's files as they are once installed.
func (eco) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("the archive is not a wheel: %w", err)
	}
	if len(r.File) > tarball.MaxEntries {
		return nil, fmt.Errorf("the wheel has more than the limit of %d entries", tarball.MaxEntries)
	}
	files, room := ecosystems.Tree{}, uint64(tarball.MaxUnpacked)
	for _, member := range r.File {
		name := installedName(member.Name)
		switch _, twice := files[name]; {
		case strings.HasSuffix(member.Name, "/"):
			continue
		case !patch.IsLocal(member.Name):
			return nil, fmt.Errorf("the wheel's member %q is not inside its package", member.Name)
		case twice: // we could check one and the installer keep the other
			return nil, fmt.Errorf("the wheel holds %q twice", name)
		case member.UncompressedSize64 > room:
			return nil, fmt.Errorf("the wheel unpacks to more than the limit of %d MiB", tarball.MaxUnpacked>>20)
		}
		room -= member.UncompressedSize64
		data, err := readMember(member)
		if err != nil {
			return nil, fmt.Errorf("the wheel's member %q is damaged: %w", member.Name, err)
		}
		files[name] = ecosystems.File{Data: data, Executable: member.Mode()&0o111 != 0}
	}
	return files, nil
}

// installedName moves NAME.data/purelib and platlib to the top.
func installedName(member string) string {
	parts := strings.SplitN(member, "/", 3)
	if len(parts) == 3 && strings.HasSuffix(parts[0], ".data") && (parts[1] == "purelib" || parts[1] == "platlib") {
		return parts[2]
	}
	return member
}

func readMember(member *zip.File) ([]byte, error) {
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r) // fails past the size that the header gives
	return data, errors.Join(err, r.Close())
}

// Pack keeps the patch service's wheel, and otherwise writes one.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, served *ecosystems.Artifact) (a ecosystems.Artifact, err error) {
	info := infoDir(files)
	if info == "" {
		return a, diag.New(codes.PyPIMissingWheelMetadata, "%s has no WHEEL file to say where it runs", pkg).Fix("install it from a wheel, or use --mode agent")
	}
	a.Files = maps.Clone(files)
	if served != nil {
		a.Archive = served.Archive
		if named, ok := pep.Archive(served.Name); ok && pep.IsWheel(served.Name) && pep.Same(named, pkg) {
			a.Name = pep.Filename(served.Name)
		}
	} else if a.Archive, err = writeWheel(a.Files, info); err != nil {
		return a, err
	}
	if a.Name == "" {
		a.Name, err = wheelName(pkg, files[info+"/WHEEL"].Data)
	}
	a.PlatformLocked = !pep.IsPortable(a.Name)
	return a, err
}

// infoDir returns the wheel's own .dist-info, or "".
func infoDir(files ecosystems.Tree) string {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if ok, _ := path.Match("*.dist-info/WHEEL", name); ok {
			return path.Dir(name)
		}
	}
	return ""
}

// wheelName folds the Tag lines into the dotted form, which stands for every
// combination of its parts.
func wheelName(pkg ecosystems.Package, wheel []byte) (string, error) {
	var parts [3][]string
	tags := map[string]bool{}
	for header, value := range pep.Headers(bytes.NewReader(wheel)) {
		if tag := strings.Split(value, "-"); header == "tag" && len(tag) == len(parts) {
			tags[value] = true
			for i := range parts {
				if !slices.Contains(parts[i], tag[i]) {
					parts[i] = append(parts[i], tag[i])
				}
			}
		}
	}
	name := strings.ReplaceAll(pkg.Name, "-", "_") + "-" + strings.ReplaceAll(pkg.Version, "-", "_")
	for _, part := range parts {
		name += "-" + strings.Join(part, ".")
	}
	if _, ok := pep.Archive(name + ".whl"); !ok || len(tags) == 0 || len(tags) != len(parts[0])*len(parts[1])*len(parts[2]) {
		return "", diag.New(codes.PyPIWheelTagsUnrecoverable, "the tags in the WHEEL file of %s do not make a file name", pkg).
			Fix("use the patch service's wheel, or --mode agent")
	}
	return name + ".whl", nil
}

// writeWheel gives files a new RECORD and packs them. The bytes depend only on
// the names, the contents and the execute bits.
func writeWheel(files ecosystems.Tree, info string) ([]byte, error) {
	recordName := info + "/RECORD"
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool { return strings.HasPrefix(name, recordName) })
	names := slices.Sorted(maps.Keys(files))
	var rows strings.Builder
	for _, name := range names {
		rows.WriteString(rowFor(name, files[name].Data) + "\n")
	}
	files[recordName] = ecosystems.File{Data: []byte(rows.String() + recordName + ",,\n")}

	var out bytes.Buffer
	w := zip.NewWriter(&out)
	// The standard library's compressor may change with the Go release; this one is pinned.
	deflater, _ := flate.NewWriter(nil, flate.DefaultCompression)
	w.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		deflater.Reset(w)
		return deflater, nil
	})
	for _, name := range append(names, recordName) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(mode(files[name]))
		member, err := w.CreateHeader(header)
		if err == nil {
			_, err = member.Write(files[name].Data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// Published knows a wheel's address only from the lock, as an index has no
// rule for making one.
func (eco) Published(_ ecosystems.Project, e ecosystems.Entry) (string, error) {
	if e.Location == "" {
		return "", fmt.Errorf("%s does not give the address of a wheel of %s for every platform", e.File, e.Package)
	}
	return e.Location, nil
}
