package gem

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/patch"
)

const useOwnPath = "run `bundle config set --local path vendor/bundle` and install, or use --mode vendored"

// A home is a directory into which RubyGems installs. For a gem's full name it has
// gems/NAME, specifications/NAME.gemspec and cache/NAME.gem.
type home struct {
	// dir is a real path.
	dir string
	// own is set if it is the project's alone.
	own bool
}

func (h home) copyOf(fullName string) string { return path.Join(h.dir, "gems", fullName) }
func (h home) archiveOf(fullName string) string {
	return path.Join(h.dir, "cache", fullName+".gem")
}

func (h home) specOf(fullName string) string {
	return path.Join(h.dir, "specifications", fullName+".gemspec")
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}

// projectHomes returns those from which Bundler may load the project's gems.
func projectHomes(p ecosystems.Project) []home {
	// Deployment mode uses vendor/bundle, though no setting need say so here.
	dirs := homesBelow(p.Disk, config.DeploymentPath)
	if root := config.Read(p).Path(); root != "" {
		dirs = append(dirs, homesBelow(p.Disk, root)...)
	} else {
		dirs = append(dirs, rubysHomes(p)...)
	}
	var homes []home
	for _, dir := range realPaths(p.Disk, dirs) {
		homes = append(homes, home{dir: dir, own: isOwn(p, dir)})
	}
	return homes
}

// isOwn reports whether a real path lies in the project. If the user's home
// directory does too, then so may the gems of all the user's projects.
func isOwn(p ecosystems.Project, dir string) bool {
	holdsUser := strings.HasPrefix(login.Home(p, ".")+"/", strings.TrimSuffix(p.Root, "/")+"/")
	return patch.IsLocal(dir) && (!holdsUser || strings.HasPrefix(dir+"/", config.DeploymentPath+"/"))
}

// hasOwnPath reports whether the next install goes into the project.
func hasOwnPath(p ecosystems.Project) bool {
	root := config.Read(p).Path()
	if real, err := p.Disk.RealPath(root); err == nil && root != "" {
		root = real
	}
	return isOwn(p, root)
}

// homesBelow returns a bundle path's homes: one for each Ruby, at ENGINE/VERSION, or the path itself.
func homesBelow(fsys fs.FS, root string) (dirs []string) {
	if exists(fsys, path.Join(root, "specifications")) {
		dirs = append(dirs, root)
	}
	for _, gems := range glob(fsys, root, "*/*/gems") {
		if !strings.HasPrefix(gems, path.Join(root, "gems")+"/") {
			dirs = append(dirs, path.Dir(gems))
		}
	}
	return dirs
}

// glob returns what fits a pattern below dir, whose own name is no pattern.
func glob(fsys fs.FS, dir, pattern string) []string {
	literal := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
	found, _ := fs.Glob(fsys, path.Join(literal, pattern)) // the pattern is well formed
	return found
}

// rubysHomes returns those that the project's Ruby uses when no bundle path is set.
func rubysHomes(p ecosystems.Project) (dirs []string) {
	answer, _ := p.Ask("gem", "env", "gempath") // without Ruby, only the variables can name any
	for _, list := range []string{answer, p.Getenv("GEM_HOME"), p.Getenv("GEM_PATH")} {
		for _, dir := range filepath.SplitList(list) {
			dirs = append(dirs, filepath.ToSlash(dir))
		}
	}
	return dirs
}

// globalHomes adds those of the other Rubies that version managers and systems install.
func globalHomes(p ecosystems.Project) (homes []home) {
	var dirs []string
	switch prefix := p.GlobalPrefix; {
	case prefix == "":
		dirs = rubysHomes(p)
		for _, pattern := range []string{
			".gem/*/*", ".local/share/gem/*/*", ".rvm/gems/*", ".rbenv/versions/*/lib/ruby/gems/*",
		} {
			dirs = append(dirs, glob(p.Disk, login.Home(p, "."), pattern)...)
		}
		for _, dir := range []string{
			"/opt/homebrew/lib/ruby/gems", "/usr/local/lib/ruby/gems", "/usr/lib/ruby/gems", "/var/lib/gems",
		} {
			dirs = append(dirs, glob(p.Disk, dir, "*")...)
		}
	case path.Base(prefix) == "gems" && !exists(p.Disk, prefix+"/gems"):
		dirs = []string{path.Dir(prefix)}
	default:
		dirs = append(homesBelow(p.Disk, prefix), prefix)
	}
	for _, dir := range realPaths(p.Disk, dirs) {
		homes = append(homes, home{dir: dir, own: true})
	}
	return homes
}

// realPaths has each directory that exists once.
func realPaths(fsys ecosystems.FS, dirs []string) (all []string) {
	for _, dir := range dirs {
		if real, err := fsys.RealPath(dir); err == nil && dir != "" && !slices.Contains(all, real) {
			all = append(all, real)
		}
	}
	return all
}

// isPartOfRuby reports whether the project's Ruby has a gem in its standard library.
func isPartOfRuby(p ecosystems.Project, fullName string) bool {
	// RUBYOPT may load the project's Gemfile.
	dir, err := p.Ask("ruby", "--disable=rubyopt", "-e", "print Gem.default_dir")
	return err == nil && exists(p.Disk, path.Join(filepath.ToSlash(dir), "specifications/default", fullName+".gemspec"))
}
