// Package poetry reads and pins poetry.lock. Poetry installs whatever source
// the lock gives a package, so pyproject.toml and the content hash stay.
package poetry

import (
	"cmp"
	"encoding/json"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile = "poetry", "poetry.lock"

// Format returns the format.
func Format() ecosystems.Format {
	return pinning.Format{Tool: tool, File: lockfile, Relock: "poetry update --lock NAME", Load: load}
}

type lock struct {
	pinning.Lock
	version string
}

func load(fsys ecosystems.FS, _ string) (pinning.Editor, error) {
	l := &lock{}
	doc, err := l.ReadTOML(fsys, lockfile, describe)
	if err != nil {
		return nil, err
	}
	if l.version = doc.Str("metadata", "lock-version"); l.version != "2.0" && l.version != "2.1" {
		l.Unsupported = pinning.Unsupported(codes.PyPIPoetryLockVersionUnsupported, lockfile, l.version, "2.0 and 2.1")
	}
	return l, nil
}

func describe(s *pinning.Site, n *tomledit.Node) {
	for _, file := range n.Get("files").Items() {
		s.Accept(file.Str("hash"))
	}
	switch n.Str("source", "type") {
	case "", "legacy": // legacy is any index but the default
	case "directory":
		s.Origin, s.Location = ecosystems.Local, n.Str("source", "url")
	case "file", "url":
		s.Locate(n.Str("source", "url"))
	default:
		s.Origin = ecosystems.Foreign
	}
}

func (*lock) Pinned(s pinning.Site, pin *ecosystems.Pin) (string, ecosystems.Edit, error) {
	kind := "file"
	if pin.Mode == ecosystems.Hosted {
		kind = "url"
	}
	section := pinning.Open(lockfile, s.Text)
	section.SetFiles(pin)
	section.Delete(pinning.At("source")...)
	section.Set(tomledit.Quote(kind), pinning.At("source", "type")...)
	section.Set(tomledit.Quote(pin.Location), pinning.At("source", "url")...)
	return section.Edit(tool, s, pin)
}

func (*lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	return pinning.Open(lockfile, s.Text).Restore(cmp.Or(pinning.Text(original), pinning.NoFiles), "files", "source")
}

func (l *lock) Wire(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	project, _ := tomledit.Read(d, pinning.Pyproject)
	for _, pin := range pins {
		pinning.Describe(d, pin, tool, map[string]any{"depClass": pinning.DepClass(project, pin.Package.Name), "lockVersion": l.version})
	}
	return nil
}
