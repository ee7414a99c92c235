// Package gem patches the gems of a Ruby project that Bundler installs.
//
//	agent     in place, in the project's own bundle path
//	vendored  a directory, which the Gemfile and its lock name by its path
//	hosted    a registry of one gem, which they name by its address
//
// Bundler knows an installed or cached gem by its name and version alone, and
// takes it whatever the source. So a hosted pin is in effect only while none of
// those is unpatched: mirror replaces the project's own, and examine finds the rest.
package gem

import (
	"io/fs"
	"net/url"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/plugin"
	"github.com/socketpatch/socket-patch/txn"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: pins.Canonical,
		Files: driver.Files{
			Manifests: []string{"Gemfile", "gems.rb"},
			Locks:     []string{"Gemfile.lock", "gems.locked"},
			InstallPaths: []string{
				"**/" + config.DeploymentPath, "**/vendor/cache", "**/*ruby/[0-9]*.*/{gems,bundler}", "**/.bundle",
			},
		},
		Self:              self,
		Survey:            survey,
		Confirm:           confirm,
		Examine:           examine,
		Mirror:            mirror,
		MergeConflicts:    pins.MergeConflicts,
		NoLock:            noLock,
		Deploying:         deploying,
		CheckVariant:      checkVariant,
		Credentials:       credentials,
		CredentialsRemedy: credentialsRemedy,
		Bookkeeper:        eco{},
		Hooks:             plugin.Hooks{},
		Authoring:         authoring(),
	}
}

type eco struct{}

func (eco) Type() string { return pins.Type }

func (eco) Formats() []ecosystems.Format { return []ecosystems.Format{pins.Format{}} }

// Touched has no file to keep true, since nothing checks an installed gem.
func (eco) Touched(d *ecosystems.Draft, c ecosystems.Copy, _ []string, _ ...txn.Option) (ecosystems.Sidecar, error) {
	if hooked, _ := (plugin.Hooks{}).Check(d.Project); hooked || d.Project.Global {
		return ecosystems.Sidecar{}, nil
	}
	advice := diag.New(codes.GemBundleInstallReverts,
		"`bundle pristine` or a fresh install gives the published %s", c.Package).
		Fix("to keep a patch, run `socket-patch setup`")
	return ecosystems.Sidecar{Advice: advice}, nil
}

// self goes by the lock, since a gemspec mostly computes its version.
func self(fsys fs.FS) (ecosystems.Package, bool) {
	project, err := pins.Load(fsys)
	if err != nil {
		return ecosystems.Package{}, false
	}
	if own := project.Lock.Find(lockfile.Path, "."); own != nil && len(own.Specs) == 1 {
		return pins.Release(own.Specs[0]), true
	}
	return ecosystems.Package{}, false
}

func noLock(fsys ecosystems.FS) *ecosystems.Problem {
	_, lock := pins.Names(fsys)
	return diag.New(codes.VendorLockfileMissing, "there is no %s to pin a gem in", lock).Fix("run `bundle lock`")
}

func checkVariant(pkg ecosystems.Package, qualifiers string) error {
	values, _ := url.ParseQuery(qualifiers) // what cannot be read names no platform
	if platform := values.Get("platform"); platform != "" && platform != "ruby" {
		return diag.New(codes.PlatformGemUnsupported,
			"the patch is for the %s gem of %s, and a pin serves every platform", platform, pkg).
			Fix("use --mode agent")
	}
	return nil
}

// deploying names the installs that would lack .socket, or spread a hosted gem to other projects.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	hooked, _ := plugin.Hooks{}.Check(p)
	switch {
	case mode == driver.Hosted && !hasOwnPath(p):
		return []*ecosystems.Problem{diag.New(codes.SharedStore,
			"Bundler installs outside this project, where one copy of a gem serves every project, patched or not").
			Fix(useOwnPath)}
	case mode == driver.Vendored, mode == driver.Agent && hooked:
		manifest, lock := pins.Names(p.Disk)
		need := dockerfile.Need{Installs: installs, Manifests: []string{manifest, lock}, Dir: ".socket"}
		return dockerfile.LeavesBehind(p.Disk, need)
	}
	return nil
}

// installs reports whether a command installs the project's gems.
func installs(words []string) bool {
	if len(words) == 0 || words[0] != "bundle" {
		return false
	}
	return len(words) == 1 || words[1] == "install" || strings.HasPrefix(words[1], "-j") || words[1] == "--jobs"
}

func credentials(p ecosystems.Project, address string) string {
	project, err := pins.Load(p.Disk)
	if err != nil {
		return "" // the survey has reported it
	}
	// Bundler keeps a password in the Gemfile's address out of the lock.
	remotes := []string{project.Gemfile.Source}
	for _, d := range project.Gemfile.Gems() {
		remotes = append(remotes, d.Source)
	}
	return config.Read(p).Authorization(append(remotes, project.Registries()...), address)
}

func credentialsRemedy(_ ecosystems.Project, address string) string {
	host := "HOST"
	if u, err := url.Parse(address); err == nil {
		host = u.Hostname()
	}
	return "give Bundler a login with `bundle config set --global " + host + " USER:PASSWORD`"
}
