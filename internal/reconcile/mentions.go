package reconcile

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// mentions tells which files still name a vendored directory, in any way. It
// reads each file once, so it serves only while they do not change.
type mentions struct {
	fsys  fs.FS
	locks []string
	// tails has, for each file, its text from each mention of the vendor root on, sorted.
	tails map[string][]string
}

func (p *planner) mentionsIn(eco *survey.Ecosystem) *mentions {
	m := &mentions{fsys: p.tx, tails: map[string][]string{}}
	for _, l := range eco.Locks {
		m.locks = append(m.locks, l.Files...)
	}
	return m
}

// of returns a lockfile, or one of more, that names dir, or "".
func (m *mentions) of(dir string, more ...string) string {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.locks, more)))) {
		tails := m.tailsOf(name)
		if i, _ := slices.BinarySearch(tails, dir); i < len(tails) && strings.HasPrefix(tails[i], dir) {
			return name
		}
	}
	return ""
}

func (m *mentions) tailsOf(name string) []string {
	tails, known := m.tails[name]
	if known {
		return tails
	}
	data, _ := fs.ReadFile(m.fsys, name) // a file that is gone names nothing
	text := string(data)
	for i := strings.Index(text, patch.VendorRoot); i >= 0; i = strings.Index(text, patch.VendorRoot) {
		tails = append(tails, text[i:])
		text = text[i+1:]
	}
	slices.Sort(tails)
	m.tails[name] = tails
	return tails
}
