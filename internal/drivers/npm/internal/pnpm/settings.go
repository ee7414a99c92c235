package pnpm

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	manifestName  = "package.json"
	workspaceName = "pnpm-workspace.yaml"
	trustKey      = "trustLockfile"
	// scaffold starts a new workspace file: pnpm 9 refuses one without packages.
	scaffold = "packages:\n  - '.'\n"
)

// settings are the two files that configure pnpm. Up to version 10 it reads
// overrides from package.json, and from version 10 on from the workspace file.
type settings struct {
	manifest       string // "" if there is none
	workspace      *document
	hasWorkspace   bool
	lockPerProject bool
	created        created
}

func loadSettings(fsys fs.FS) (*settings, error) {
	manifest, err := jsonedit.Read(fsys, manifestName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, err := splice.Read(fsys, workspaceName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &settings{manifest: manifest, hasWorkspace: err == nil}
	if s.workspace, err = newDocument(workspaceName, text); err != nil {
		return nil, err
	}
	if s.hasWorkspace {
		rc, _ := splice.Read(fsys, ".npmrc") // pnpm too passes over a file it cannot read
		s.lockPerProject = s.workspace.root.get("sharedWorkspaceLockfile").str() == "false" ||
			strings.Contains("\n"+strings.ReplaceAll(strings.TrimPrefix(rc, splice.BOM), " ", ""), "\nshared-workspace-lockfile=false")
	}
	return s, nil
}

// major returns the major version of the pnpm that package.json names, or 0.
func (s *settings) major() int {
	if tool, major := lockkit.PackageManager(s.manifest); tool == "pnpm" {
		return major
	}
	return 0
}

func (s *settings) needWorkspace() (err error) {
	if !s.hasWorkspace {
		s.workspace, err = newDocument(workspaceName, scaffold)
		s.hasWorkspace, s.created.WorkspaceFile = true, true
	}
	return err
}

// dropScaffold gives up a workspace file of ours that has nothing left to say.
func (s *settings) dropScaffold() {
	if s.created.WorkspaceFile && isScaffold(s.workspace.text) {
		s.hasWorkspace, s.created.WorkspaceFile = false, false
	}
}

func isScaffold(text string) bool { return strings.ReplaceAll(text, "\r", "") == scaffold }

// trust lets pnpm 11 and later install a registry's release from another host.
func (s *settings) trust(d *ecosystems.Draft, rush bool) error {
	const code = codes.RedirectPNPMTrustLockfile
	const cause = "pnpm 11 and later reject hosted pins unless " + trustKey + " is on"
	switch set := s.workspace.root.get(trustKey); {
	case set.str() == "true":
		return nil
	case set != nil || rush || d.KeepTrustSettings:
		if !slices.ContainsFunc(d.Warnings, func(w *ecosystems.Problem) bool { return w.Code == code }) {
			d.Warn(diag.New(code, cause).Fix("install with `pnpm install --trust-lockfile`; rebuilding the lock, as pnpm suggests, drops the patches"))
		}
		return nil
	}
	if err := s.needWorkspace(); err != nil {
		return err
	}
	d.Ledger.Hosted = append(slices.DeleteFunc(d.Ledger.Hosted, isTrustEdit),
		ecosystems.Edit{File: workspaceName, Kind: kindTrust, Action: "added", Key: trustKey, New: json.RawMessage(`"true"`)})
	d.Warn(diag.New(code, "%s, so %s gains `%s: true`; pnpm then checks digests, but no longer minimumReleaseAge or trustPolicy, for all that is locked", cause, workspaceName, trustKey).
		Fix("commit it with the lockfile, or use --mode vendored to keep those checks"))
	s.workspace.appendLines(trustKey + ": true")
	return s.workspace.settle()
}

// distrust takes back what trust did. If no ledger records the pins, the line
// goes only with a file that is just as trust would have created it.
func (s *settings) distrust(d *ecosystems.Draft, unrecorded bool) error {
	ours := slices.ContainsFunc(d.Ledger.Hosted, isTrustEdit)
	d.Ledger.Hosted = slices.DeleteFunc(d.Ledger.Hosted, isTrustEdit)
	if !ours && unrecorded && isScaffold(splice.RemoveLine(s.workspace.text, trustKey+": true")) {
		ours, s.created.WorkspaceFile = true, true
	}
	set := s.workspace.root.get(trustKey)
	if !ours || set.str() != "true" {
		return nil
	}
	s.workspace.remove(set)
	err := s.workspace.settle()
	s.dropScaffold()
	return err
}

func (s *settings) save(d *ecosystems.Draft) error {
	s.created.handOn(d.Ledger)
	if s.manifest != "" {
		if err := d.WriteFile(manifestName, []byte(s.manifest), phase(d, manifestName, s.manifest)); err != nil {
			return err
		}
	}
	switch {
	case s.hasWorkspace:
		return d.WriteFile(workspaceName, []byte(s.workspace.text), phase(d, workspaceName, s.workspace.text))
	case exists(d, workspaceName):
		return d.Remove(workspaceName, txn.InPhase(ecosystems.After))
	}
	return nil
}

// phase keeps an override in force for as long as the lock may need it. With
// an override that the lock lacks, a frozen install fails and a plain one
// installs the patch; the other way round, a plain install would drop it. So
// overrides decide, also when the trust line changes in the same file.
func phase(d *ecosystems.Draft, name, text string) txn.Option {
	data, _ := d.Project.Disk.ReadFile(name) // a new file holds nothing
	old := string(data)
	if hasMoreArtifacts(text, old) || !hasMoreArtifacts(old, text) && strings.Contains(text, trustKey) {
		return txn.InPhase(ecosystems.Before)
	}
	return txn.InPhase(ecosystems.After)
}

// hasMoreArtifacts reports whether text names an artifact that other does not.
func hasMoreArtifacts(text, other string) bool {
	return slices.ContainsFunc(strings.Split(text, "file:"+patch.VendorRoot)[1:], func(rest string) bool {
		artifact, _, _ := strings.Cut(rest, ".tgz")
		return !strings.Contains(other, artifact)
	})
}
