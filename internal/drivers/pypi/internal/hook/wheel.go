package hook

import (
	"bytes"
	_ "embed"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

const (
	// name is not registered with any index, so it is never written without a
	// path, or without the version: no public index takes a local one.
	name = driver.HookPackage + "-hook"
	// version must rise with each change to hook.py, as locks hold the wheel's digest.
	version = "1+local"
	module  = "socket_patch_go_hook"

	dir       = ".socket/hook"
	wheelPath = dir + "/" + module + "-" + version + "-py3-none-any.whl"
)

//go:embed hook.py
var script string

// Members returns the files that the hook adds to site-packages.
func Members() []zipfile.Member {
	return []zipfile.Member{
		{Name: module + ".py", Data: []byte(strings.ReplaceAll(script, "\r\n", "\n"))},
		{Name: module + ".pth", Data: []byte("import " + module + "\n")},
	}
}

// PackagedMembers is Members for the hook that is installed by name. That one
// has always let Python start where there is no manifest.
func PackagedMembers() []zipfile.Member {
	members := Members()
	members[0].Data = bytes.Replace(members[0].Data, []byte("REQUIRED = True"), []byte("REQUIRED = False"), 1)
	return members
}

// wheel always has the same bytes.
var wheel = sync.OnceValue(func() string {
	info := module + "-" + version + ".dist-info/"
	members := append(Members(),
		zipfile.Member{
			Name: info + "METADATA",
			Data: []byte("Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n"),
		},
		zipfile.Member{
			Name: info + "WHEEL",
			Data: []byte("Wheel-Version: 1.0\nGenerator: socket-patch\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
		})
	record := ""
	for _, m := range members {
		record += pep.RecordRow(m.Name, m.Data) + "\n"
	}
	members = append(members, zipfile.Member{Name: info + "RECORD", Data: []byte(record + info + "RECORD,,\n")})
	data, _ := zipfile.Write(members) // it writes to memory
	return string(data)
})

// supportFiles returns what the hook needs under .socket.
func supportFiles(fsys fs.FS, wanted bool) (files []driver.HookFile) {
	contents := map[string]string{
		wheelPath:               wheel(),
		dir + "/.gitignore":     "!*\n",
		dir + "/.gitattributes": "* -text\n",
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		old, _ := fs.ReadFile(fsys, name) // what cannot be read is written
		f := driver.HookFile{Path: name, Old: string(old)}
		if wanted {
			f.New = contents[name]
		}
		files = append(files, f)
	}
	return files
}
