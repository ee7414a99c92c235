package pypi

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

// Unpack names a wheel's files as they are once installed.
func (eco) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	members, err := zipfile.Read(archive)
	if err != nil {
		return nil, fmt.Errorf("the archive is not a wheel: %w", err)
	}
	files := ecosystems.Tree{}
	for _, member := range members {
		name := installedName(member.Name)
		if _, twice := files[name]; twice { // we could check one and the installer keep the other
			return nil, fmt.Errorf("the wheel holds %q twice", name)
		}
		files[name] = ecosystems.File{Data: member.Data, Executable: member.Executable}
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
		rows.WriteString(pep.RecordRow(name, files[name].Data) + "\n")
	}
	files[recordName] = ecosystems.File{Data: []byte(rows.String() + recordName + ",,\n")}

	var members []zipfile.Member
	for _, name := range append(names, recordName) {
		members = append(members, zipfile.Member{Name: name, Data: files[name].Data, Executable: files[name].Executable})
	}
	return zipfile.Write(members)
}

// Published knows a wheel's address only from the lock, as an index has no
// rule for making one.
func (eco) Published(_ ecosystems.Project, e ecosystems.Entry) (string, error) {
	if e.Location == "" {
		return "", fmt.Errorf("%s does not give the address of a wheel of %s for every platform", e.File, e.Package)
	}
	return e.Location, nil
}
