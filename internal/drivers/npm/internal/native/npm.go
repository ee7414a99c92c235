package native

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	npmLock = "package-lock.json"
	// firstNPM is the first that applies patches. It then writes a lock of patchedVersion.
	firstNPM       = 12
	patchedVersion = 4
)

type npmTool struct {
	*project
	lock    string
	version int64
	// newerOfItself is set if the lock has the newer version for a reason other than patches.
	newerOfItself bool
	// packages is the lock's table as it was read.
	packages map[string]gjson.Result
	// manager is the packageManager that package.json names.
	manager      string
	managerMajor int
}

func openNPM(j *project) (tool, error) {
	lock, err := jsonedit.Read(j.Disk, npmLock)
	t := &npmTool{project: j, lock: lock, packages: jsonedit.Get(lock, "packages").Map()}
	if len(t.packages) == 0 { // a lock of npm 6
		return nil, err
	}
	t.version = jsonedit.Get(lock, "lockfileVersion").Int()
	t.manager, t.managerMajor = lockkit.PackageManager(t.manifest)
	t.newerOfItself = t.version >= patchedVersion && !t.hasPatches()
	return t, nil
}

func (*npmTool) name() string { return "npm" }

func (t *npmTool) text() string { return t.lock }

// places returns the keys of the lock under which the registry's release is installed.
func (t *npmTool) places(p *driver.NativePatch) (keys []string) {
	for _, e := range p.Entries {
		if e.Origin == ecosystems.Registry && t.packages[e.Key].Exists() {
			keys = append(keys, e.Key)
		}
	}
	return keys
}

// settings has one for each name that the release is installed under, as npm matches an alias by its own.
func (t *npmTool) settings(p *driver.NativePatch) (wanted []setting, refusal *ecosystems.Problem) {
	if major := t.major(p); major != 0 && major < firstNPM {
		return nil, unsupported("npm %d would pass over the patch for %s without a word", major, p.Package).
			Fix("use npm %d and name it as packageManager in package.json, or use --mode vendored", firstNPM)
	}
	var known []string
	for _, key := range t.places(p) {
		const dir = "node_modules/"
		if name := key[max(strings.LastIndex("/"+key, "/"+dir)+len(dir), 0):]; !slices.Contains(known, name) {
			known = append(known, name)
			selector := name + "@" + lockkit.Canonical(p.Package).Version
			wanted = append(wanted, setting{table: patchedTable, key: selector, value: p.Diff})
		}
	}
	return wanted, t.rival(p, known, patchedTable)
}

// major returns the version of the project's npm, or 0 if that is not known or no longer matters.
func (t *npmTool) major(p *driver.NativePatch) int {
	if t.manager == "npm" {
		return t.managerMajor
	}
	if t.version >= patchedVersion || len(t.ours(p)) > 0 {
		return 0
	}
	answer, _ := t.Ask("npm", "--version") // then it is not known
	digits, _, _ := strings.Cut(answer, ".")
	major, _ := strconv.Atoi(digits)
	return major
}

func (t *npmTool) locked(p *driver.NativePatch) bool {
	data, _ := t.Disk.ReadFile(p.Diff) // then no digest matches
	keys := t.places(p)
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool {
		patched := t.packages[key].Get("patched")
		return patched.Get("path").Str != p.Diff || patched.Get("integrity").Str != patch.SRI(data)
	})
}

func (t *npmTool) remember(*driver.NativePatch) {
	if t.newerOfItself {
		t.record(npmLock, kindLock, npmLock, strconv.FormatInt(t.version, 10), "")
	}
}

func (t *npmTool) hasPatches() bool { return strings.Contains(t.lock, `"patched": {`) }

func (t *npmTool) unlock(patches []*driver.NativePatch) error {
	diffs := diffsOf(patches)
	if !diffs.namedIn(t.lock) {
		return nil
	}
	t.lock = jsonedit.Change(t.lock, func(_ string, entry gjson.Result) string {
		if diffs.namedIn(entry.Raw) {
			return jsonedit.Delete(entry.Raw, "patched")
		}
		return entry.Raw
	}, "packages")
	if t.hasPatches() {
		return nil
	}
	if _, keep := t.forget(kindLock, npmLock); !keep && t.version == patchedVersion {
		t.lock = jsonedit.Set(t.lock, "3", "lockfileVersion")
	}
	return nil
}
