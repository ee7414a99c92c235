package author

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
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A patchName is what patch-package says in a file's name, which has the form
// [PARENT++]…[@SCOPE+]NAME+VERSION[+NUMBER[+LABEL]][.dev].patch.
type patchName struct {
	file, dir string
	pkg       ecosystems.Package
	number    int
}

var patchNameForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?)\+(\d+\.\d+\.\d+[^+]*?)(?:\+(\d+)(?:\+[^+]+?)?)?(?:\.dev)?\.patch$`)
})

func parsePatchName(file string) (patchName, bool) {
	m := patchNameForm().FindStringSubmatch(path.Base(file))
	if m == nil {
		return patchName{}, false
	}
	p := patchName{file: file}
	for name := range strings.SplitSeq(m[1], "++") {
		p.pkg = ecosystems.NewPackage("npm", strings.Replace(name, "+", "/", 1), m[2])
		p.dir = path.Join(p.dir, "node_modules", p.pkg.Name)
	}
	p.number, _ = strconv.Atoi(m[3]) // none comes first
	return p, true
}

// patchPackage reads the patches below dir that no other tool has claimed.
func (a *Author) patchPackage(dir string, claimed []series) ([]series, error) {
	byDir := map[string][]patchName{}
	err := fs.WalkDir(a.State.Env.Disk, dir, func(file string, entry fs.DirEntry, err error) error {
		taken := slices.ContainsFunc(claimed, func(s series) bool { return s.files[0] == file })
		if err != nil || entry.IsDir() || taken || path.Ext(file) != ".patch" {
			return err
		}
		if name, ok := parsePatchName(file); ok {
			byDir[name.dir] = append(byDir[name.dir], name)
		} else {
			a.warn(diag.New(codes.PatchNotImported, "%s is passed over: no setting names it, and patch-package would not apply it", file).
				Fix("if you need it, use `create --from`"))
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []series
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		names := byDir[dir]
		slices.SortStableFunc(names, func(a, b patchName) int { return cmp.Compare(a.number, b.number) })
		s, err := a.target(names[0])
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			s.files = append(s.files, name.file)
		}
		all = append(all, s)
	}
	return all, nil
}

// target goes by what is installed at a patch's path, as patch-package does:
// the package may have been upgraded since, or be there under an alias.
func (a *Author) target(name patchName) (series, error) {
	s := series{pkg: name.pkg, tool: PatchPackage, prefix: name.dir + "/"}
	if real, err := a.State.Env.Disk.RealPath(name.dir); err == nil {
		for _, pkg := range a.State.Packages() {
			if slices.ContainsFunc(a.State.Copies(pkg), func(c ecosystems.Copy) bool { return c.Dir == real }) {
				s.pkg, s.dir = pkg, real
			}
		}
	}
	if !a.State.Has(s.pkg) {
		return s, diag.New(codes.PackageNotFound, "%s is for %s, which is not installed", name.file, name.dir).Fix("install first, or delete that file")
	}
	if s.pkg.Version != name.pkg.Version {
		a.warn(diag.New(codes.PatchVersionDiffers, "%s becomes a patch for the installed %s", name.file, s.pkg))
	}
	return s, nil
}
