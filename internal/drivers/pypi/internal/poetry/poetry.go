// Package poetry reads and pins poetry.lock. Poetry installs whatever source
// the lock gives a package, so pyproject.toml and the content hash stay.
package poetry

import (
	"cmp"
	"encoding/json"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile = "poetry", "poetry.lock"

// Format returns the format.
func Format() locks.Format {
	return locks.New(pinning.Format{
		Tool: tool, File: lockfile, Relock: "poetry update --lock NAME", Load: load,
		Codes: pinning.Codes{
			Unparseable: codes.PyPIPoetryLockParseFailed,
			Vendored: pinning.Refusals{
				OwnSource: codes.PyPIPoetrySourceAlreadyExists, NotLocked: codes.PyPIPoetryLockPackageMissing,
				BadLocation: codes.PyPIPoetryInvalidArtifact, NoDigest: codes.PyPIPoetryMissingSHA256,
			},
			Hosted: pinning.Refusals{
				OwnSource: codes.RedirectPoetryEntryNotFound, NotLocked: codes.RedirectPoetryEntryNotFound,
				BadLocation: codes.RedirectPoetryInvalidURL, NoDigest: codes.RedirectPoetryMissingSHA256,
			},
		},
	}, codes.RedirectPoetryPlatformLocked)
}

type lock struct {
	pinning.Lock
	version string
}

func load(p ecosystems.Project) (pinning.Editor, error) {
	l := &lock{}
	doc, err := l.ReadTOML(p.Disk, lockfile, "package", describe)
	if err != nil {
		return nil, err
	}
	l.version = doc.Str("metadata", "lock-version")
	if l.version != "2.0" && l.version != "2.1" {
		l.Unsupported = pinning.Unsupported(codes.PyPIPoetryLockVersionUnsupported, lockfile, l.version, "2.0 and 2.1")
	}
	return l, nil
}

func describe(s *pinning.Site, n *tomledit.Node) {
	locks.ReadFiles(s, n)
	switch n.Str("source", "type") {
	case "", "legacy": // legacy is any index but the default
	case "directory":
		s.Origin, s.Location = ecosystems.Local, n.Str("source", "url")
	case "file", "url":
		locks.Locate(s, n.Str("source", "url"))
	default:
		s.Origin = ecosystems.Foreign
	}
}

func (*lock) Pinned(s pinning.Site, pin pinning.Target) (string, ecosystems.Edit, error) {
	kind := "file"
	if pin.Mode == ecosystems.Hosted {
		kind = "url"
	}
	section := pinning.Open(lockfile, s.Text)
	locks.SetFiles(section, pin.Pin)
	section.Delete(pinning.At("source")...)
	section.Set(tomledit.Quote(kind), pinning.At("source", "type")...)
	section.Set(tomledit.Quote(pin.Location), pinning.At("source", "url")...)
	return section.Edit(tool, s, pin)
}

func (*lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	return pinning.Open(lockfile, s.Text).Restore(cmp.Or(pinning.Text(original), locks.NoFiles), "files", "source")
}

func (l *lock) Wire(d *ecosystems.Draft, pins []pinning.Target) error {
	project, _ := tomledit.Read(d, locks.Pyproject)
	for _, pin := range pins {
		pinning.Describe(d, pin.Pin, tool, map[string]any{
			"depClass": locks.DepClass(project, pin.Package.Name), "lockVersion": l.version,
		})
	}
	return nil
}
