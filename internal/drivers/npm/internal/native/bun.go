package native

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const bunLock = "bun.lock"

// A bunTool's lock repeats the table of package.json, one member to a line.
type bunTool struct {
	*project
	lock string
	// listed has the key of each diff that the lock names.
	listed map[string][]string
}

func openBun(j *project) (tool, error) {
	lock, err := splice.Read(j.Disk, bunLock)
	t := &bunTool{project: j, lock: lock, listed: map[string][]string{}}
	_, table, _ := strings.Cut(lock, `"patchedDependencies"`)
	table, _, _ = strings.Cut(table, "}")
	for _, member := range bunMember().FindAllStringSubmatch(table, -1) {
		t.listed[member[2]] = append(t.listed[member[2]], member[1])
	}
	return t, err
}

// bunMember matches a member whose value is the path of a diff.
var bunMember = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*"([^"]*)":\s*"([^"]*` + regexp.QuoteMeta(diffSuffix) + `)",?`)
})

func (*bunTool) name() string { return "bun" }

func (t *bunTool) text() string { return t.lock }

func (*bunTool) remember(*driver.NativePatch) {}

func (t *bunTool) settings(p *driver.NativePatch) ([]setting, *ecosystems.Problem) {
	wanted := setting{table: patchedTable, key: lockkit.ReleaseOf(p.Package).String(), value: p.Diff}
	return []setting{wanted}, t.rival(p, []string{p.Package.Name}, patchedTable)
}

func (t *bunTool) locked(p *driver.NativePatch) bool {
	return slices.Contains(t.listed[p.Diff], lockkit.ReleaseOf(p.Package).String())
}

var emptyBunTable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*"patchedDependencies":\s*\{\s*\},?`)
})

func (t *bunTool) unlock(patches []*driver.NativePatch) error {
	if diffs := diffsOf(patches); diffs.namedIn(t.lock) {
		t.lock = withoutBunPatches(t.lock, diffs.namedIn)
	}
	return nil
}

// withoutBunPatches takes out of a lock the diffs whose paths chosen accepts.
func withoutBunPatches(lock string, chosen func(diff string) bool) string {
	lock = bunMember().ReplaceAllStringFunc(lock, func(member string) string {
		if chosen(bunMember().FindStringSubmatch(member)[2]) {
			return ""
		}
		return member
	})
	return emptyBunTable().ReplaceAllString(lock, "")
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
