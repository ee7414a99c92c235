// Package pdm reads and pins pdm.lock. PDM installs from the path or URL that
// the lock gives a package, so pyproject.toml and the content hash stay.
package pdm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile = "pdm", "pdm.lock"

// Format returns the format.
func Format() ecosystems.Format {
	return pinning.Format{Tool: tool, File: lockfile, Relock: "pdm lock --refresh", Load: load}
}

type lock struct {
	pinning.Lock
	version  string
	strategy []string
}

func load(fsys ecosystems.FS, _ string) (pinning.Editor, error) {
	l := &lock{strategy: []string{}}
	doc, err := l.ReadTOML(fsys, lockfile, describe)
	if err != nil {
		return nil, err
	}
	for _, n := range doc.Get("metadata", "strategy").Items() {
		l.strategy = append(l.strategy, n.Str())
		if !slices.Contains([]string{"inherit_metadata", "static_urls", "cross_platform", "direct_minimal_versions"}, n.Str()) {
			l.Unsupported = diag.New(codes.PyPIPDMLockStrategyUnsupported, "%s was written with the unknown strategy %q", lockfile, n.Str()).
				Fix("lock without it, or use --mode agent")
		}
	}
	l.version = doc.Str("metadata", "lock_version")
	if series := l.version + "."; !strings.HasPrefix(series, "4.4.") && !strings.HasPrefix(series, "4.5.") {
		l.Unsupported = pinning.Unsupported(codes.PyPIPDMLockVersionUnsupported, lockfile, l.version, "4.4 and 4.5")
	}
	return l, nil
}

func describe(s *pinning.Site, n *tomledit.Node) {
	for _, file := range n.Get("files").Items() {
		s.Accept(file.Str("hash"))
		if url := file.Str("url"); pep.IsPortable(url) {
			s.Location = url
		}
	}
	if location := cmp.Or(n.Str("path"), n.Str("url")); location != "" {
		s.Locate(location)
	} else if cmp.Or(n.Get("git"), n.Get("hg"), n.Get("svn"), n.Get("bzr")) != nil {
		s.Origin = ecosystems.Foreign
	}
}

// Pinned is called for each set of extras too: PDM gives each its own entry.
func (*lock) Pinned(s pinning.Site, pin *ecosystems.Pin) (string, ecosystems.Edit, error) {
	field, location := "path", "./"+pin.Location
	if pin.Mode == ecosystems.Hosted {
		field, location = "url", pin.Location
	}
	section, after := pinning.Open(lockfile, s.Text), "requires_python"
	if section.Get(pinning.At(after)...) == nil {
		after = "version"
	}
	section.Insert(tomledit.Quote(location), after, pinning.At(field)...)
	section.SetFiles(pin)
	return section.Edit(tool, s, pin)
}

func (*lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	return pinning.Open(lockfile, s.Text).Restore(cmp.Or(pinning.Text(original), pinning.NoFiles), "files", "path", "url")
}

func (l *lock) Wire(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	project, _ := tomledit.Read(d, pinning.Pyproject)
	for _, pin := range pins {
		pinning.Describe(d, pin, tool, map[string]any{
			"depClass": pinning.DepClass(project, pin.Package.Name), "lockVersion": l.version, "strategy": l.strategy,
		})
	}
	return nil
}
