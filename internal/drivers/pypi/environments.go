package pypi

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// A site is a site-packages directory, by its real path.
type site struct {
	dir string
	// own is set if it is this project's, or was asked for with --global.
	own bool
}

// A finder collects the sites of a project.
type finder struct {
	ecosystems.Project
	sites []site
	// ownOnly keeps it from asking the interpreter.
	ownOnly bool
}

func findSites(p ecosystems.Project) []site {
	f := &finder{Project: p}
	switch {
	case p.GlobalPrefix != "":
		f.add(true, p.GlobalPrefix)
	case p.Global:
		f.add(true, f.interpreterSites()...)
		f.add(true, f.wellKnownSites()...)
	default:
		f.project()
	}
	return f.sites
}

// ownSites returns the sites of the project's own environments.
func ownSites(p ecosystems.Project) []site {
	f := &finder{Project: p, ownOnly: true}
	f.project()
	return slices.DeleteFunc(f.sites, func(s site) bool { return !s.own })
}

// pythonVersion returns the one in the site's path, such as 3.11, or "".
func (s site) pythonVersion() string {
	version := strings.TrimSuffix(strings.TrimLeft(path.Base(path.Dir(s.dir)), "python"), "t")
	if !strings.HasPrefix(version, "3.") {
		return ""
	}
	return version
}

func (f *finder) add(own bool, dirs ...string) {
	for _, dir := range dirs {
		dir, err := f.Disk.RealPath(dir)
		if err == nil && !slices.ContainsFunc(f.sites, func(s site) bool { return s.dir == dir }) {
			f.sites = append(f.sites, site{dir, own})
		}
	}
}

// addEnvironment adds the sites of a virtual environment. Only those that
// really lie in home are the project's.
func (f *finder) addEnvironment(prefix, home string) {
	for _, dir := range slices.Concat(expand(f.Disk, prefix, "lib*/py*3*/site-packages"), expand(f.Disk, prefix, "Lib/site-packages")) {
		f.addWithin(dir, home)
	}
}

func (f *finder) addWithin(dir, home string) {
	realDir, _ := f.Disk.RealPath(dir)
	realHome, err := f.Disk.RealPath(home)
	f.add(err == nil && within(absolute(f.Project, realHome), absolute(f.Project, realDir)), dir)
}

// addNamed adds the environment that the user names in a variable.
func (f *finder) addNamed(variable string) {
	if prefix := f.Getenv(variable); prefix != "" {
		f.addEnvironment(absolute(f.Project, prefix), absolute(f.Project, prefix))
	}
}

func (f *finder) project() {
	f.addNamed("VIRTUAL_ENV")
	if len(f.sites) > 0 {
		return
	}
	has := map[string]bool{}
	entries, _ := f.Disk.ReadDir(".") // a project that cannot be listed fails elsewhere
	for _, entry := range entries {
		has[entry.Name()] = true
	}
	for _, name := range []string{".venv", "venv"} {
		if has[name] {
			f.addEnvironment(name, ".")
		}
	}
	if has["__pypackages__"] {
		for _, dir := range expand(f.Disk, "__pypackages__", "*/lib") {
			f.addWithin(dir, ".")
		}
	}
	if has["pyproject.toml"] {
		f.addNamed("UV_PROJECT_ENVIRONMENT")
		f.poetry()
		f.pdm()
	}
	if has["Pipfile"] {
		f.pipenv()
	}
	markers := slices.Concat(projectLocks(), requirements.Patterns(),
		[]string{"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.y*ml", "requirements"})
	isPython := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return slices.ContainsFunc(markers, matcher(entry.Name()))
	})
	if len(f.sites) == 0 && f.inCondaEnvironment() {
		f.addNamed("CONDA_PREFIX")
	}
	if len(f.sites) == 0 && isPython && !f.ownOnly {
		f.add(false, f.interpreterSites()...)
	}
}

// inCondaEnvironment reports whether one is activated. The base environment
// does not count: conda activates it in every shell, so it is the machine's.
func (f *finder) inCondaEnvironment() bool {
	prefix := f.Getenv("CONDA_PREFIX")
	return prefix != "" && f.Getenv("CONDA_DEFAULT_ENV") != "base" &&
		!exists(f.Disk, absolute(f.Project, prefix)+"/condabin")
}

// Poetry, PDM and Pipenv put a hash of the project's path in the name of an
// environment that they keep elsewhere. That finds it without starting the
// tool, and proves whose it is.
func pathHash(digest []byte) string { return base64.URLEncoding.EncodeToString(digest)[:8] }

func (f *finder) addMatching(dir, pattern string) {
	for _, prefix := range expand(f.Disk, absolute(f.Project, dir), pattern) {
		f.addEnvironment(prefix, path.Dir(prefix))
	}
}

func (f *finder) poetry() {
	root := f.Root
	if runtime.GOOS == "windows" {
		root = strings.ToLower(filepath.FromSlash(root))
	}
	digest := sha256.Sum256([]byte(root))
	cache := cmp.Or(f.poetrySetting("POETRY_CACHE_DIR", "cache-dir"), f.userDir("XDG_CACHE_HOME", ".cache/pypoetry", "Library/Caches/pypoetry", "AppData/Local/pypoetry/Cache"))
	dir := cmp.Or(f.poetrySetting("POETRY_VIRTUALENVS_PATH", "virtualenvs", "path"), "{cache-dir}/virtualenvs")
	dir = strings.NewReplacer("{cache-dir}", cache, "{project-dir}", f.Root).Replace(dir)
	f.addMatching(f.expandHome(dir), "*-"+pathHash(digest[:])+"-py*")
}

func (f *finder) poetrySetting(variable string, key ...string) string {
	value := f.Getenv(variable)
	config := cmp.Or(f.Getenv("POETRY_CONFIG_DIR"), f.userDir("XDG_CONFIG_HOME", ".config/pypoetry", "Library/Application Support/pypoetry", "AppData/Roaming/pypoetry"))
	for _, name := range []string{"poetry.toml", absolute(f.Project, config+"/config.toml")} {
		if doc, err := tomledit.Read(f.Disk, name); err == nil {
			value = cmp.Or(value, doc.Str(key...))
		}
	}
	return value
}

// pdm follows .pdm-python, which a cloned repository could point anywhere.
func (f *finder) pdm() {
	python, err := f.Disk.ReadFile(".pdm-python")
	prefix := path.Dir(path.Dir(absolute(f.Project, strings.TrimSpace(string(python)))))
	if err != nil || !exists(f.Disk, prefix+"/pyvenv.cfg") {
		return
	}
	if digest := md5.Sum([]byte(f.Root)); strings.Contains(path.Base(prefix), "-"+pathHash(digest[:])+"-") {
		f.addEnvironment(prefix, prefix)
	} else {
		f.addEnvironment(prefix, ".")
	}
}

func (f *finder) pipenv() {
	dir := path.Join(cmp.Or(f.Getenv("XDG_DATA_HOME"), "~/.local/share"), "virtualenvs")
	if runtime.GOOS == "windows" {
		dir = "~/.virtualenvs"
	}
	digest := sha256.Sum256([]byte(filepath.FromSlash(f.Root + "/Pipfile")))
	f.addMatching(f.expandHome(cmp.Or(f.Getenv("WORKON_HOME"), dir)), cmp.Or(f.Getenv("PIPENV_CUSTOM_VENV_NAME"), "*-"+pathHash(digest[:])+"*"))
}

func (f *finder) home() string { return cmp.Or(f.Getenv("HOME"), f.Getenv("USERPROFILE")) }

func (f *finder) expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return f.home() + "/" + rest
	}
	return name
}

// userDir returns a tool's directory, given its place below the home directory
// on each system and the variable that moves it on Linux.
func (f *finder) userDir(xdg, linux, darwin, windows string) string {
	switch {
	case runtime.GOOS == "darwin":
		return f.home() + "/" + darwin
	case runtime.GOOS == "windows":
		return f.home() + "/" + windows
	case f.Getenv(xdg) != "":
		return f.Getenv(xdg) + "/" + path.Base(linux)
	}
	return f.home() + "/" + linux
}
