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
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile = "pdm", "pdm.lock"

// Format returns the format.
func Format() locks.Format {
	return locks.New(pinning.Format{
		Tool: tool, File: lockfile, Relock: "pdm lock --refresh", Load: load,
		Codes: pinning.Codes{
			Unparseable: codes.PyPIPDMLockParseFailed,
			Vendored: pinning.Refusals{
				OwnSource: codes.PyPIPDMSourceAlreadyExists, NotLocked: codes.PyPIPDMLockPackageMissing,
				BadLocation: codes.PyPIPDMInvalidArtifact, NoDigest: codes.PyPIPDMMissingSHA256,
			},
			Hosted: pinning.Refusals{
				OwnSource: codes.RedirectPDMEntryNotFound, NotLocked: codes.RedirectPDMEntryNotFound,
				BadLocation: codes.RedirectPDMInvalidURL, NoDigest: codes.RedirectPDMMissingSHA256,
			},
		},
	}, codes.RedirectPDMPlatformLocked)
}

type lock struct {
	pinning.Lock
	version  string
	strategy []string
}

func load(p ecosystems.Project) (pinning.Editor, error) {
	l := &lock{strategy: []string{}}
	doc, err := l.ReadTOML(p.Disk, lockfile, "package", describe)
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
	locks.ReadFiles(s, n)
	for _, a := range s.Archives {
		if pep.IsPortable(a.Location) {
			s.Location = a.Location
		}
	}
	if location := cmp.Or(n.Str("path"), n.Str("url")); location != "" {
		locks.Locate(s, strings.TrimPrefix(location, "file:///${PROJECT_ROOT}/")) // PDM fills that in
	} else if cmp.Or(n.Get("git"), n.Get("hg"), n.Get("svn"), n.Get("bzr")) != nil {
		s.Origin = ecosystems.Foreign
	}
}

// Pinned is called for each set of extras too: PDM gives each its own entry.
func (*lock) Pinned(s pinning.Site, pin pinning.Target) (string, ecosystems.Edit, error) {
	field, location := "path", "./"+pin.Location
	if pin.Mode == ecosystems.Hosted {
		field, location = "url", pin.Location
	}
	section, after := pinning.Open(lockfile, s.Text), "requires_python"
	if section.Get(pinning.At(after)...) == nil {
		after = "version"
	}
	section.Insert(tomledit.Quote(location), after, pinning.At(field)...)
	locks.SetFiles(section, pin.Pin)
	return section.Edit(tool, s, pin)
}

func (*lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	return pinning.Open(lockfile, s.Text).Restore(cmp.Or(pinning.Text(original), locks.NoFiles), "files", "path", "url")
}

func (l *lock) Wire(d *ecosystems.Draft, pins []pinning.Target) error {
	project, _ := tomledit.Read(d, locks.Pyproject)
	for _, pin := range pins {
		pinning.Describe(d, pin.Pin, tool, map[string]any{
			"depClass": locks.DepClass(project, pin.Package.Name), "lockVersion": l.version, "strategy": l.strategy,
		})
	}
	return nil
}
