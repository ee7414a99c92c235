package pypi

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Gather reads the files that RECORD lists.
func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	const remedy = "use the patch service's wheel, or --mode agent"
	d, err := findDist(fsys, c)
	if err != nil {
		return nil, err
	}
	if d.editable() != "" {
		return nil, diag.New(codes.PyPIEditableInstall, "%s is an editable install of your own source", c.Package).Fix("fix it there")
	}
	r, err := d.record()
	if err != nil {
		return nil, diag.New(codes.PyPIMissingRecord, "nothing lists the files of %s: %w", c.Package, err).Fix(remedy)
	}
	files, scripts := ecosystems.Tree{}, d.scripts()
	for _, row := range r.rows {
		switch outside := !patch.IsLocal(row.name); {
		case d.isInstallers(row.name), outside && isScript(row.name, scripts):
		case outside:
			return nil, diag.New(codes.PyPIOutOfTreeFiles, "%s has the file %s outside site-packages, so no wheel can be made from it", c.Package, row.name).Fix(remedy)
		default:
			if err := d.gather(files, row.name); err != nil {
				return nil, diag.New("", "%s is not whole: %w", c.Package, err).Fix("install it again")
			}
		}
	}
	return files, nil
}

// gather adds a file or, where PDM lists a link to one, a directory.
func (d dist) gather(files ecosystems.Tree, name string) error {
	return fs.WalkDir(d.fsys, path.Join(d.site, name), func(full string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(full, d.site+"/"); err == nil && !entry.IsDir() && !d.isInstallers(name) {
			files[name], err = readFile(d.fsys, full)
		}
		return err
	})
}

func readFile(fsys ecosystems.FS, name string) (ecosystems.File, error) {
	info, err := fsys.Stat(name)
	if err != nil {
		return ecosystems.File{}, err
	}
	data, err := fsys.ReadFile(name)
	return ecosystems.File{Data: data, Executable: info.Mode()&0o111 != 0}, err
}

func mode(file ecosystems.File) fs.FileMode {
	if file.Executable {
		return 0o777
	}
	return 0o666
}

// isInstallers reports whether a file did not come from the wheel.
func (d dist) isInstallers(name string) bool {
	own, _ := strings.CutPrefix(name, d.info+"/")
	added := []string{"INSTALLER", "REQUESTED", "REFER_TO", "direct_url.json", "uv_cache.json", "uv_build.json", "RECORD", "RECORD.jws", "RECORD.p7s"}
	return strings.HasSuffix(name, ".pyc") || strings.Contains("/"+name+"/", "/"+pycache+"/") || own != name && slices.Contains(added, own)
}

// scripts returns the names of the programs that an installer makes for d.
func (d dist) scripts() (names []string) {
	data, _ := d.fsys.ReadFile(d.path("entry_points.txt")) // most have none
	section := ""
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			section = line
		} else if name, _, ok := strings.Cut(line, "="); ok && (section == "[console_scripts]" || section == "[gui_scripts]") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func isScript(name string, scripts []string) bool {
	return slices.Contains(scripts, strings.TrimSuffix(strings.TrimSuffix(path.Base(name), ".exe"), "-script.py"))
}
