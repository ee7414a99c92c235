package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch/unified"
)

// A patchName is what patch-package reads from a file's path below its directory:
// [PARENT++]…[@SCOPE+]NAME+VERSION[+NUMBER[+LABEL]][.dev].patch. A slash may stand
// for the + after a scope and, up to patch-package 7, a colon for the one before
// the version, which then may also be partial or have build metadata.
type patchName struct {
	file, dir string
	pkg       ecosystems.Package
	number    int
}

func parsePatchName(name string) (p patchName, ok bool) {
	const onePackage = `(?:@[^+/]+[+/])?[^+/:]+`
	form := regexp.MustCompile(`^(?:[^@][^/]*/)*?((?:` + onePackage + `(?:\+\d[^+]*)?\+\+)*` + onePackage + `)` +
		`[+:](\d[^+/]*?)(?:\+(\d+)[^+/]*?(?:\+[^+/]+?)?|\+[^/]+?)?(?:\.dev)?\.patch$`)
	m := form.FindStringSubmatch(name)
	if m == nil {
		return p, false
	}
	for part := range strings.SplitSeq(m[1], "++") {
		if strings.HasPrefix(part, "@") && !strings.Contains(part, "/") {
			part = strings.Replace(part, "+", "/", 1)
		}
		part, _, _ = strings.Cut(part, "+") // a parent's version does not count
		p.pkg = ecosystems.NewPackage("npm", part, m[2])
		p.dir = path.Join(p.dir, "node_modules", part)
	}
	p.number, _ = strconv.Atoi(m[3]) // none comes first
	return p, true
}

// patchPackage reads the patches below dir that no other tool has claimed.
func (s *search) patchPackage(dir string, claimed []driver.Series) (all []driver.Series, err error) {
	byDir := map[string][]patchName{}
	err = fs.WalkDir(s.Disk, dir, func(file string, entry fs.DirEntry, err error) error {
		taken := slices.ContainsFunc(claimed, func(c driver.Series) bool { return slices.Contains(c.Files, file) })
		if err != nil || entry.IsDir() || taken || path.Ext(file) != ".patch" {
			return err
		}
		name, ok := parsePatchName(strings.TrimPrefix(file, dir+"/"))
		name.file = file
		if ok {
			byDir[name.dir] = append(byDir[name.dir], name)
			return nil
		}
		s.warnings = append(s.warnings, diag.New(codes.PatchNotImported,
			"%s is passed over: no setting names it, and patch-package would not apply it", file).
			Fix("if you need it, use `create --from`"))
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		names := byDir[dir]
		slices.SortStableFunc(names, func(a, b patchName) int { return cmp.Compare(a.number, b.number) })
		series, err := s.target(names[0])
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			series.Files = append(series.Files, name.file)
		}
		all = append(all, series)
	}
	return all, nil
}

// target goes by what is installed at a patch's path, as patch-package does:
// the package may have been upgraded since, or be there under an alias.
func (s *search) target(name patchName) (driver.Series, error) {
	series := driver.Series{Package: name.pkg, Setting: byPatchPackage, Dialect: unified.Nearby, Prefix: name.dir + "/"}
	real, _ := s.Disk.RealPath(name.dir) // what is not there is no copy
	if i := slices.IndexFunc(s.copies, func(c ecosystems.Copy) bool { return c.Dir == real }); i >= 0 {
		series.Package = s.copies[i].Package
		series.Dir = real
	}
	if !slices.Contains(s.releases, series.Package) {
		return series, diag.New(codes.PackageNotFound, "%s is for %s, which is not installed", name.file, name.dir).
			Fix("install first, or delete that file")
	}
	if series.Package.Version != name.pkg.Version {
		s.warnings = append(s.warnings,
			diag.New(codes.PatchVersionDiffers, "%s becomes a patch for the installed %s", name.file, series.Package))
	}
	return series, nil
}
