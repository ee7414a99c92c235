package native

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const bunLock = "bun.lock"

// A bunTool's lock repeats the table of package.json, one member to a line.
type bunTool struct {
	*project
	lock string
}

func openBun(j *project) (tool, error) {
	lock, err := splice.Read(j.Disk, bunLock)
	return &bunTool{project: j, lock: lock}, err
}

func (*bunTool) name() string { return "bun" }

func (t *bunTool) text() string { return t.lock }

func (*bunTool) remember(*driver.NativePatch) {}

func (t *bunTool) settings(p *driver.NativePatch) ([]setting, *ecosystems.Problem) {
	wanted := setting{table: patchedTable, key: lockkit.ReleaseOf(p.Package).String(), value: p.Diff}
	return []setting{wanted}, t.rival(p, []string{p.Package.Name}, patchedTable)
}

func (t *bunTool) locked(p *driver.NativePatch) bool {
	return strings.Contains(t.lock, jsonedit.Quote(lockkit.ReleaseOf(p.Package).String())+": "+jsonedit.Quote(p.Diff))
}

var emptyBunTable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*"patchedDependencies":\s*\{\s*\},?`)
})

func (t *bunTool) unlock(p *driver.NativePatch) error {
	if names(t.lock, p) {
		t.lock = withoutBunPatches(t.lock, p.Diff)
	}
	return nil
}

// withoutBunPatches takes out of a lock the diffs whose paths begin with prefix.
func withoutBunPatches(lock, prefix string) string {
	member := regexp.MustCompile(`\s*"[^"]*":\s*"` + regexp.QuoteMeta(prefix) + `[^"]*",?`)
	return emptyBunTable().ReplaceAllString(member.ReplaceAllString(lock, ""), "")
}

// untag takes Bun's mark off the patched copies. While a copy has it, Bun takes
// the copy for patched by that diff, whatever has become of its files.
func untag(d *ecosystems.Draft, p *driver.NativePatch) error {
	for _, c := range p.Copies {
		files, _ := d.Project.Disk.ReadDir(c.Dir) // then it has no mark
		for _, file := range files {
			if c.Owner != ecosystems.Private || !strings.HasPrefix(file.Name(), ".bun-tag-") {
				continue
			}
			err := d.Remove(path.Join(c.Dir, file.Name()), txn.Reinstallable(p.Package.String()+" at "+c.Dir))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
