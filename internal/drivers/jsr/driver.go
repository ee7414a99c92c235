package jsr

import (
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Flag:      "deno",
		Canonical: canonical,
		Files: driver.Files{
			Manifests: configNames, Locks: []string{defaultLock},
			// A package in vendor/ may have a deno.json, and lies beside the list of its files.
			InstallMarks: []string{"*.*.*" + listSuffix},
		},
		Self:           self,
		Survey:         survey,
		Confirm:        confirm,
		Members:        members,
		Examine:        examine,
		MergeConflicts: mergeConflicts,
		Tailor:         tailor,
		NoLock:         noLock,
		NoHosting:      noHosting,
		Deploying:      deploying,
		// An install leaves vendor/ alone, and examine sees to it that git does not ignore it.
		AgentPatchesLast:  true,
		Credentials:       credentials,
		CredentialsRemedy: credentialsRemedy,
		Loose:             eco{},
		Authoring:         authoring(),
	}
}

func self(fsys fs.FS) (ecosystems.Package, bool) {
	c, _ := readConfig(fsys, ".", packageConfigNames) // then it declares nothing
	return c.declares()
}

// members returns none for a config that does not parse: reading the lock reports that.
func members(fsys fs.FS) driver.Patterns {
	c, _ := readConfig(fsys, ".", configNames)
	return c.members()
}

func noLock(ecosystems.FS) *ecosystems.Problem {
	return diag.New(codes.VendorLockfileMissing, "there is no %s to pin in", defaultLock).
		Fix(`take any "lock": false out of deno.json, and %s`, installAll)
}

func noHosting(pkg ecosystems.Package) *ecosystems.Problem {
	return diag.New(codes.HostedUnsupported, "%s is not pinned, as Deno takes all JSR packages from one registry", pkg).
		Fix("use --mode vendored")
}

// deploying warns of a container build that runs Deno on the config alone, where a link then leads nowhere.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	if mode != driver.Vendored {
		return nil
	}
	installs := func(words []string) bool {
		readers := []string{"install", "i", "ci", "cache", "compile", "check", "run", "task"}
		return len(words) > 1 && words[0] == "deno" && slices.Contains(readers, words[1])
	}
	return dockerfile.LeavesBehind(p.Disk, dockerfile.Need{Installs: installs, Manifests: configNames, Dir: stateDir})
}
