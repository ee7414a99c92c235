// Package plugin plans the Bundler plugin that patches again after each install.
// It lies in the project, so it is there before any gem is.
package plugin

import (
	_ "embed"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	dir       = ".socket/bundler-plugin"
	codeFile  = dir + "/plugins.rb"
	specFile  = dir + "/socket-patch.gemspec"
	indexFile = ".bundle/plugin/index"
	// stampFile is what the reference client's plugin remembers.
	stampFile = ".socket/gem-plugin-stamp"

	openingMark = "# >>> socket-patch:managed (added by `socket-patch setup`; do not edit) >>>"
	declaration = "plugin 'socket-patch', path: File.expand_path('" + dir + "', __dir__)"
	closingMark = "# <<< socket-patch:managed <<<"

	spec = `Gem::Specification.new do |s|
  s.name = "socket-patch"
  s.version = "0.0.0"
  s.summary = "Applies this project's patches after each install"
  s.authors = ["socket-patch setup"]
  s.files = ["plugins.rb"]
  s.require_paths = ["."]
end
`
)

//go:embed plugins.rb
var code string

// Hooks implements driver.Hooks.
type Hooks struct{}

// Running implements driver.Hooks.
func (Hooks) Running(getenv func(string) string) bool { return getenv("SOCKET_PATCH_IN_HOOK") != "" }

// Plan implements driver.Hooks.
func (Hooks) Plan(fsys fs.FS, r driver.HookRequest) (plan driver.HookPlan) {
	name, lock := pins.Names(fsys)
	text, err := splice.Read(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return plan
	}
	file := driver.HookFile{Kind: "gemfile", Path: name, Old: text, New: text, Err: err}
	switch {
	case err != nil:
	case r.Goal == driver.RemoveHook:
		file.New, file.Err = without(name, text)
	case !isNamed(text):
		file.New, file.Err = with(name, text)
		if problem := checkBundler(fsys, lock); problem != nil {
			file.Err = problem
		}
	}
	plan.Files = []driver.HookFile{file}
	if file.Err != nil {
		return plan
	}
	plan.Support = support(fsys, r.Goal)
	if index := read(fsys, indexFile); r.Goal == driver.RemoveHook && unregistered(index) != index {
		plan.Files = append(plan.Files,
			driver.HookFile{Kind: "gem_plugin_registration", Path: indexFile, Old: index, New: unregistered(index)})
	}
	return plan
}

// read returns "" for a file that is not there.
func read(fsys fs.FS, name string) string {
	data, _ := fs.ReadFile(fsys, name)
	return string(data)
}

// support keeps a plugin that is there, which may be the reference client's, unless the goal is to replace it.
func support(fsys fs.FS, goal driver.HookGoal) (files []driver.HookFile) {
	for _, f := range []driver.HookFile{{Path: codeFile, New: code}, {Path: specFile, New: spec}, {Path: stampFile}} {
		f.Old = read(fsys, f.Path)
		if goal == driver.RemoveHook {
			f.New = ""
		} else if goal == driver.AddHook && f.Old != "" {
			f.New = f.Old
		}
		files = append(files, f)
	}
	return files
}

func isNamed(text string) bool {
	for line := range strings.Lines(strings.TrimPrefix(text, splice.BOM)) {
		if strings.HasPrefix(strings.TrimSpace(line), "plugin") && strings.Contains(line, dir) {
			return true
		}
	}
	return false
}

func with(name, text string) (string, error) {
	f := gemfile.Parse(text)
	if f.Unclear {
		return text, diag.New(codes.HookUnsupported, "%s has a string or a block that is not closed", name).
			Fix("check it with `ruby -c %s`", name)
	}
	f.Append("\n" + openingMark + "\n" + declaration + "\n" + closingMark)
	return f.String(), nil
}

// without takes out our lines, and the blank one before them.
func without(name, text string) (string, error) {
	eol := splice.EOL(text)
	rest := strings.Replace(text, eol+eol+openingMark, eol+openingMark, 1)
	if body := strings.TrimPrefix(text, splice.BOM); strings.HasPrefix(body, eol+openingMark) {
		rest = strings.Replace(text, eol, "", 1)
	}
	for _, line := range []string{openingMark, declaration, closingMark} {
		rest = splice.RemoveLine(rest, line)
	}
	if isNamed(rest) {
		return text, diag.New(codes.HookUnsupported, "the plugin's line in %s has been edited", name).
			Fix("take it out by hand, and run this again")
	}
	return rest, nil
}

// checkBundler passes a project whose lock does not say which Bundler it uses.
func checkBundler(fsys fs.FS, lock string) *ecosystems.Problem {
	text := read(fsys, lock) // only its end is parsed, as this is asked for every gem that is patched
	used := lockfile.Parse(text[max(0, strings.LastIndex(text, "\nBUNDLED WITH")):]).BundledWith
	if used == "" || version.Accepts([]string{">= 2.2.a"}, used) {
		return nil
	}
	return diag.New(codes.HookUnsupported, "%s is for Bundler %s, and the plugin needs 2.2", lock, used).
		Fix("run `bundle update --bundler`, or use --mode vendored")
}

// Check implements driver.Hooks.
func (Hooks) Check(p ecosystems.Project) (named bool, broken *ecosystems.Problem) {
	name, lock := pins.Names(p.Disk)
	switch {
	case !isNamed(read(p.Disk, name)):
		return false, nil
	case read(p.Disk, codeFile) == "" || read(p.Disk, specFile) == "":
		return true, diag.New(codes.HookDependencyMissing, "%s names a plugin that is missing from %s", name, dir).
			Fix("run `socket-patch setup`")
	case config.Read(p).IsOff("plugins"):
		return true, diag.New(codes.HookUnsupported, "Bundler is set to load no plugin, so no install is patched").
			Fix("run `bundle config unset plugins`, and unset BUNDLE_PLUGINS")
	}
	return true, checkBundler(p.Disk, lock)
}

// unregistered returns Bundler's index of plugins without ours. Bundler would go
// on looking for a plugin that it lists, and cannot read an event with no plugin.
func unregistered(index string) string {
	if !strings.Contains(index, "socket-patch") {
		return index
	}
	var kept []string
	ours := false
	for line := range strings.Lines(index) {
		item := strings.Trim(line, " -\"\r\n")
		if !strings.HasPrefix(line, "  - ") {
			ours = strings.HasPrefix(item, "socket-patch:")
		}
		if !ours && item != "socket-patch" {
			kept = append(kept, line)
		}
	}
	for i, line := range slices.Backward(kept) {
		hasItems := i+1 < len(kept) && strings.HasPrefix(kept[i+1], "  - ")
		if strings.HasPrefix(line, "  ") && strings.HasSuffix(strings.TrimSpace(line), ":") && !hasItems {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return strings.Join(kept, "")
}
