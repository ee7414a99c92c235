// Package composer patches PHP packages.
//
//	agent     in place, wherever Composer has installed the package in the project
//	vendored  a path dist in composer.lock, from which Composer copies
//	hosted    a zip dist in composer.lock, with its sha1
//
// Package lock says what else a pin needs in order to hold.
package composer

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/hook"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/lock"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: release.Canonical,
		Spellings: release.Spellings,
		Files: driver.Files{
			Manifests: []string{config.Manifest}, Locks: []string{config.Lock},
			InstallMarks: []string{installedList}, Settings: []string{config.Auth, config.Manifest},
		},
		Self:              self,
		Members:           members,
		Survey:            survey,
		Confirm:           confirm,
		Examine:           examine,
		MergeConflicts:    lock.MergeConflicts,
		Deploying:         deploying,
		Credentials:       credentials,
		CredentialsRemedy: credentialsRemedy,
		Bookkeeper:        eco{},
		Hooks:             hook.Scripts{},
		Authoring:         driver.Authoring{Edited: edited, Incidental: isGitSetting, Locate: locate, Host: host},
	}
}

type eco struct{}

func (eco) Type() string { return release.Type }

func (eco) Formats() []ecosystems.Format { return []ecosystems.Format{lock.New()} }

func self(fsys fs.FS) (ecosystems.Package, bool) {
	manifest, _ := jsonedit.Read(fsys, config.Manifest) // then it declares nothing
	pkg := release.Of(jsonedit.Get(manifest))
	return pkg, pkg.Name != ""
}

// members are the directories of path repositories, and those of packages that are
// installed outside a vendor directory. Their manifests make no projects.
func members(fsys fs.FS) (patterns driver.Patterns) {
	manifest, _ := jsonedit.Read(fsys, config.Manifest) // whoever needs more of it reports that
	for _, repository := range config.RepositoriesIn(manifest) {
		if repository.Get("type").Str == "path" {
			patterns = append(patterns, repository.Get("url").Str)
		}
	}
	if jsonedit.Get(manifest, "config", "vendor-dir").Str == "." {
		patterns = append(patterns, "*/*/**")
	}
	anyPackage := strings.NewReplacer("{$name}", "*", "{$vendor}", "*", "{$type}", "*")
	for dir := range jsonedit.Get(manifest, "extra", "installer-paths").Map() {
		patterns = append(patterns, anyPackage.Replace(dir)+"/**")
	}
	return patterns
}

// deploying warns of a container build that installs without .socket.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	if mode == driver.Hosted { // whose pins need no file of ours
		return nil
	}
	return dockerfile.LeavesBehind(p.Disk, dockerfile.Need{
		Installs: installs, Manifests: []string{config.Manifest, config.Lock}, Dir: ".socket",
	})
}

// installs reports whether a command installs the project's own dependencies.
func installs(words []string) bool {
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains(wanted, word[strings.LastIndexByte(word, '/')+1:])
		})
	}
	runsComposer := strings.HasPrefix(words[0], "composer") || words[0] == "php" && has("composer", "composer.phar")
	return runsComposer && has("install", "i", "update") && !has("global")
}
