package native

import (
	"bytes"
	"cmp"
	"crypto/md5" //nolint:gosec // pnpm 9 names a diff by it
	"encoding/base32"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/pnpm"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const pnpmLock = "pnpm-lock.yaml"

type pnpmTool struct {
	*project
	lock *pnpm.PatchedLock
	// homes are the tables that the project's pnpm reads patches from.
	homes []table
}

func openPNPM(j *project) (tool, error) {
	lock, err := pnpm.ReadPatched(j.Disk)
	if lock == nil {
		return nil, err
	}
	t := &pnpmTool{project: j, lock: lock}
	t.homes = t.findHomes()
	return t, nil
}

// findHomes never starts a second table, since one would hide the other.
// Up to 10.4 pnpm reads only package.json, and from 11 on only the workspace file.
func (t *pnpmTool) findHomes() (homes []table) {
	major, minor := t.version()
	switch {
	case major >= 11:
		return []table{workspaceTable}
	case t.lock.Legacy() || major != 0 && (major < 10 || minor < 5):
		return []table{pnpmTable}
	}
	for _, home := range []table{pnpmTable, workspaceTable} {
		if len(t.members(home)) > 0 {
			homes = append(homes, home)
		}
	}
	switch {
	case len(homes) > 0:
		return homes
	case major == 0:
		t.scaffold = "packages:\n  - '.'\n" // pnpm 9 refuses the file without
		return []table{pnpmTable, workspaceTable}
	case t.hasWorkspace:
		return []table{workspaceTable}
	}
	return []table{pnpmTable}
}

// version is the one that the project names or was installed with, or else 0.
func (t *pnpmTool) version() (major, minor int) {
	installed, _ := splice.Read(t.Disk, "node_modules/.modules.yaml") // YAML or JSON, if anything is installed
	_, installed, _ = strings.Cut(installed, "packageManager")
	_, version, _ := strings.Cut(cmp.Or(jsonedit.Get(t.manifest, "packageManager").Str, installed), "pnpm@")
	parts := append(strings.SplitN(version, ".", 3), "")
	major, _ = strconv.Atoi(parts[0])
	minor, _ = strconv.Atoi(parts[1])
	return major, minor
}

func (*pnpmTool) name() string { return "pnpm" }

func (t *pnpmTool) text() string { return t.lock.Text() }

func (*pnpmTool) remember(*driver.NativePatch) {}

func (t *pnpmTool) settings(p *driver.NativePatch) (wanted []setting, refusal *ecosystems.Problem) {
	refusal = t.rival(p, []string{p.Package.Name}, pnpmTable, workspaceTable)
	key := lockkit.ReleaseOf(p.Package).String()
	for _, home := range t.homes {
		wanted = append(wanted, setting{table: home, key: key, value: p.Diff})
	}
	// A teammate's other version of pnpm may read the other table.
	for _, s := range t.ours(p) {
		if s.key == key && s.value == p.Diff {
			wanted = append(wanted, s)
		}
	}
	return wanted, refusal
}

func (t *pnpmTool) locked(p *driver.NativePatch) bool {
	return slices.Contains(pnpmHashes(t.Disk, p.Diff), t.lock.Applied(lockkit.ReleaseOf(p.Package).String()))
}

// pnpmHashes returns what pnpm calls a diff, from version 10 on and before it.
func pnpmHashes(fsys fs.FS, diff string) []string {
	data, _ := fs.ReadFile(fsys, diff) // then no hash matches
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	short := md5.Sum(data) //nolint:gosec // as above
	older := base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(short[:])
	return []string{patch.SHA256(data), strings.ToLower(older)}
}

func (t *pnpmTool) unlock(patches []*driver.NativePatch) error {
	var ids []string
	for _, p := range patches {
		// From pnpm 11 on the lock does not say whose patch it is.
		if t.rival(p, []string{p.Package.Name}, pnpmTable, workspaceTable) == nil || len(t.ours(p)) > 0 {
			ids = append(ids, lockkit.ReleaseOf(p.Package).String())
		}
	}
	return t.lock.Drop(ids...)
}
