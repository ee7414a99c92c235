package golang

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: canonical,
		Files: driver.Files{
			Manifests: []string{goMod}, Locks: []string{goWork}, InstallMarks: []string{"modules.txt"},
		},
		Self: self,
		// Every mode is a replace directive, and scanners report the replacement.
		HidesFromScanners: func(driver.Mode, string) bool { return true },
		AgentPatchesLast:  true,
		Survey:            driver.CopiesOnly(eco{}),
		Confirm:           confirm,
		Members:           members,
		Examine:           examine,
		NoLockCode:        codes.RedirectGolangNoLockfile,
		Satisfies:         satisfies,
		Deploying:         deploying,
		Credentials:       credentials,
		CredentialsRemedy: credentialsRemedy,
		MergeConflicts:    mergeConflicts,
		Mirror:            mirror,
		Omits:             omits,
		// Go ignores an outdated replace directive without a word, in any mode.
		DriftCode:  codes.GoRedirectDrift,
		Unsharer:   newBatch,
		Bookkeeper: eco{},
		Authoring:  authoring(),
	}
}

// canonical drops "+incompatible", which says only that a release has no
// go.mod, and supplies the "v" that some package URLs leave out.
func canonical(pkg ecosystems.Package) ecosystems.Package {
	if pkg.Version != "" {
		pkg.Version = "v" + strings.TrimSuffix(strings.TrimPrefix(pkg.Version, "v"), "+incompatible")
	}
	return pkg
}

// members returns none for a go.work that does not parse: reading the lock reports that.
func members(fsys fs.FS) (dirs driver.Patterns) {
	work, err := readModFile(fsys, goWork)
	if work == nil || err != nil {
		return nil
	}
	literal := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "!", `\!`)
	for _, use := range work.uses {
		dirs = append(dirs, literal.Replace(work.resolve(use.Path)))
	}
	return dirs
}

// deploying warns of a container build that runs the go command on go.mod
// alone, where a directive then points at nothing.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	if mode == driver.Hosted || readVendorDir(p.Disk, ".") != nil {
		return nil
	}
	need := dockerfile.Need{Installs: loadsModules, Manifests: []string{goMod, goWork}, Dir: ".socket"}
	return dockerfile.LeavesBehind(p.Disk, need)
}

func loadsModules(words []string) bool {
	if len(words) < 2 || words[0] != "go" {
		return false
	}
	// With a version, these two build another module and read no go.mod.
	if words[1] == "install" || words[1] == "run" {
		return !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "@") })
	}
	return slices.Contains([]string{"mod", "work", "build", "test", "list", "get", "generate", "vet"}, words[1])
}

// confirm has only the directives to check, since a copy's path holds its version.
func confirm(fsys ecosystems.FS) driver.Check {
	loaded := sync.OnceValues(func() (*build, error) { return load(fsys, "") })
	return func(c ecosystems.Copy) error {
		if c.Owner == ecosystems.Private {
			return nil // the whole cache, whatever the project
		}
		b, err := loaded()
		if b == nil || err != nil {
			return err
		}
		if r, ok := b.theirs(moduleOf(c.Package)); ok {
			return fmt.Errorf("%s replaces it with %s", r.file.name, spell(r.New))
		}
		return nil
	}
}

// self returns the main module, which has no version of its own.
func self(fsys fs.FS) (ecosystems.Package, bool) {
	text, _ := fs.ReadFile(fsys, "go.mod") // then there is no module
	name := modfile.ModulePath(text)
	return ecosystems.NewPackage(purlType, name, ""), name != ""
}
