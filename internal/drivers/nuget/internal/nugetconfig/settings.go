package nugetconfig

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

// A Setting is one item of a section.
type Setting struct {
	Key, Value string
	// File is where it stands.
	File string

	patterns []string
	isOurs   bool
}

// Settings are the sections that hold in one directory, by key in lower case.
type Settings struct {
	Sources, Disabled, Mappings, Fallbacks, Config map[string]Setting
	// HasOwnSource is set if there is a source that is no pin's.
	HasOwnSource bool

	// byPattern has the mappings that hold each pattern, in lower case.
	byPattern map[string][]Setting
}

// Merge gathers files, the farthest first.
func Merge(files ...File) Settings {
	s := Settings{
		Sources:   mergeSection(files, sources),
		Disabled:  mergeSection(files, "disabledPackageSources"),
		Mappings:  mergeSection(files, mappings),
		Fallbacks: mergeSection(files, "fallbackPackageFolders"),
		Config:    mergeSection(files, "config"),
		byPattern: map[string][]Setting{},
	}
	s.HasOwnSource = hasTheirs(s.Sources)
	for _, mapping := range sorted(s.Mappings) {
		for _, pattern := range mapping.patterns {
			s.byPattern[pattern] = append(s.byPattern[pattern], mapping)
		}
	}
	return s
}

func mergeSection(files []File, name string) map[string]Setting {
	merged := map[string]Setting{}
	for _, f := range files {
		for _, e := range cmp.Or(f.Root.Get(name), &xmledit.Element{}).Children {
			if e.Name == "clear" {
				clear(merged)
				continue
			}
			setting := Setting{Key: e.Attr("key"), Value: e.Attr("value"), File: f.Path}
			setting.isOurs = uuidIn(setting.Key) != "" || f.isCatchAll(e)
			for _, pattern := range e.All("package") {
				setting.patterns = append(setting.patterns, strings.ToLower(strings.TrimSpace(pattern.Attr("pattern"))))
			}
			merged[strings.ToLower(setting.Key)] = setting
		}
	}
	return merged
}

func hasTheirs(section map[string]Setting) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(section)), func(item Setting) bool { return !item.isOurs })
}

func sorted(section map[string]Setting) []Setting {
	return slices.SortedFunc(maps.Values(section), func(a, b Setting) int { return strings.Compare(a.Key, b.Key) })
}

// CutOff returns the sources that a pin's mapping keeps NuGet from using. There are none if the user maps packages.
func (s Settings) CutOff() (cut []Setting) {
	if hasTheirs(s.Mappings) {
		return nil
	}
	for _, source := range sorted(s.Sources) {
		if _, mapped := s.Mappings[strings.ToLower(source.Key)]; !mapped && !source.isOurs {
			cut = append(cut, source)
		}
	}
	return cut
}

// Rival returns a mapping that names a pin's very id for another source. NuGet takes whichever answers first.
func (s Settings) Rival(pin Pin) (Setting, bool) {
	for _, mapping := range s.byPattern[strings.ToLower(pin.ID)] {
		if !strings.EqualFold(mapping.Key, pin.Key()) {
			return mapping, true
		}
	}
	return Setting{}, false
}

// Dir returns the directory that a setting of <config> names, or "".
func (s Settings) Dir(key string) string { return s.Config[strings.ToLower(key)].dir() }

// FallbackDirs returns the package folders that NuGet reads after its own, and before any source.
func (s Settings) FallbackDirs() (dirs []string) {
	for _, setting := range sorted(s.Fallbacks) {
		dirs = append(dirs, setting.dir())
	}
	return dirs
}

func (setting Setting) dir() string {
	dir := strings.ReplaceAll(setting.Value, `\`, "/")
	if dir == "" || path.IsAbs(dir) || strings.Index(dir, ":/") == 1 {
		return dir
	}
	return path.Join(path.Dir(setting.File), dir)
}

// Above returns the files of the directories above a project, the farthest first.
func Above(fsys fs.FS, root string) (files []File) {
	for dir := root; dir != path.Dir(dir) && path.Dir(dir) != "."; {
		dir = path.Dir(dir)
		for _, name := range Names() {
			if found := readAll(fsys, path.Join(dir, name)); found != nil {
				files = append(found, files...)
				break
			}
		}
	}
	return files
}

// OfMachine returns the machine's files and then the user's.
func OfMachine(p ecosystems.Project) []File {
	machine := disk.Name(cmp.Or(p.Getenv("ProgramFiles(x86)"), p.Getenv("NUGET_COMMON_APPLICATION_DATA"), "/etc/opt"))
	user := Home(p, "NuGet")
	if appData := p.Getenv("APPDATA"); appData != "" {
		user = path.Join(disk.Name(appData), "NuGet")
	}
	names := listed(p.Disk, path.Join(machine, "NuGet/Config"))
	if user != "" {
		names = append(append(names, listed(p.Disk, user+"/config")...), user+"/NuGet.Config")
	}
	return readAll(p.Disk, names...)
}

// Home returns a directory in the user's .nuget, or "".
func Home(p ecosystems.Project, name string) string {
	if home := p.Getenv("DOTNET_CLI_HOME"); home != "" {
		return path.Join(disk.Name(home), ".nuget", name)
	}
	return login.Home(p, ".nuget/"+name)
}

func listed(fsys fs.FS, dir string) (names []string) {
	entries, _ := fs.ReadDir(fsys, dir) // most machines have no such directory
	for _, entry := range entries {
		if strings.EqualFold(path.Ext(entry.Name()), ".config") {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

// readAll passes over a file outside the project that cannot be read: NuGet stops at it, and installs nothing.
func readAll(fsys fs.FS, names ...string) (files []File) {
	for _, name := range names {
		if f, err := Open(fsys, name); err == nil && f.Exists {
			files = append(files, f)
		}
	}
	return files
}
