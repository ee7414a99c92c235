package npm

import (
	"io/fs"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/berry"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/bun"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/packagelock"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/pnpm"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarn"
)

// examine returns what stands against hosted and vendored patches.
func examine(p ecosystems.Project, claims []driver.Claim) ([]driver.Doubt, error) {
	return lockkit.Examiner(
		bun.Examine, pnpm.Examine, berry.Examine, yarn.Examine, packagelock.Examine, examineTool, examineMembers,
	)(p, claims)
}

// examineTool doubts the pins of a project that names a package manager and has
// only another one's lock. Bun is left out, as it converts the others' locks.
func examineTool(q *lockkit.Inquiry) error {
	tool, _ := lockkit.PackageManager(q.Manifest)
	reads := map[string][]string{
		"npm":  {"package-lock.json", "npm-shrinkwrap.json"},
		"pnpm": {"pnpm-lock.yaml", "rush.json"},
		"yarn": {"yarn.lock"},
	}[tool]
	if reads == nil || slices.ContainsFunc(reads, func(name string) bool { return exists(q.Disk, name) }) {
		return nil
	}
	for _, claim := range q.PinnedIn(lockNames...) {
		q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
			"package.json names %s as its packageManager, and there is no %s to pin %s in",
			tool, reads[0], claim.Package).Fix("run `%s install`, then `socket-patch fix`", tool))
	}
	return nil
}

// examineMembers reads the locks that workspace members have beside the root's.
// No pin goes into those, and a member that is deployed alone installs from its own.
func examineMembers(q *lockkit.Inquiry) error {
	dirs, err := members.Dirs(q.Disk, members.Patterns(q.Disk))
	for _, dir := range dirs {
		files, _ := q.Disk.ReadDir(dir) // Dirs has just read it
		if ownsItsInstall(files) {
			examineMember(q, dir)
		}
	}
	return err
}

func examineMember(q *lockkit.Inquiry, dir string) {
	const remedy = "delete that lockfile if the workspace's is the one in use, or use --mode agent"
	for _, format := range (eco{}).Formats() {
		lock, err := format.Read(subFS{FS: q.Disk, dir: dir})
		if lock != nil && lock.Opaque != nil {
			err = diag.New(codes.LockUnread, "%s", lock.Opaque.Msg)
		}
		if err != nil {
			for _, claim := range q.Claims {
				q.Doubt(claim, driver.Unreadable, diag.New(codes.LockUnread, "in %s, %w", dir, err).Fix(remedy))
			}
		}
		if lock == nil {
			continue
		}
		for _, e := range lock.Entries {
			claim := q.About(e.Package)
			if claim != nil && e.Origin != ecosystems.Local && (e.Origin != ecosystems.Hosted || e.UUID != claim.UUID) {
				q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
					"%s installs %s without the pin", path.Join(dir, e.File), claim.Package).Fix(remedy))
			}
		}
	}
}

// A subFS shows a directory to a format as if it were the project.
type subFS struct {
	ecosystems.FS
	dir string
}

func (s subFS) Open(name string) (fs.File, error)          { return s.FS.Open(s.in(name)) }
func (s subFS) ReadFile(name string) ([]byte, error)       { return s.FS.ReadFile(s.in(name)) }
func (s subFS) ReadDir(name string) ([]fs.DirEntry, error) { return s.FS.ReadDir(s.in(name)) }
func (s subFS) Stat(name string) (fs.FileInfo, error)      { return s.FS.Stat(s.in(name)) }
func (s subFS) Lstat(name string) (fs.FileInfo, error)     { return s.FS.Lstat(s.in(name)) }
func (s subFS) ReadLink(name string) (string, error)       { return s.FS.ReadLink(s.in(name)) }
func (s subFS) RealPath(name string) (string, error)       { return s.FS.RealPath(s.in(name)) }

func (s subFS) in(name string) string {
	if isAbs(name) {
		return name
	}
	return path.Join(s.dir, name)
}
