// Package uv reads and pins uv.lock.
//
// A hosted pin changes only the addresses of a package's archives, and lasts
// until uv next resolves. A vendored pin changes the package's source, which uv
// keeps as long as pyproject.toml says the same.
package uv

import (
	"cmp"
	"errors"
	"io/fs"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile = "uv", "uv.lock"

// Format returns the format.
func Format() ecosystems.Format {
	return pinning.Format{Tool: tool, File: lockfile, Relock: "uv lock --upgrade-package NAME", Load: load}
}

type lock struct {
	pinning.Lock
	doc *tomledit.Doc
	// project is nil if there is no pyproject.toml.
	project *tomledit.Doc
}

func load(fsys ecosystems.FS, _ string) (pinning.Editor, error) {
	l := &lock{}
	var err error
	if l.project, err = tomledit.Read(fsys, pinning.Pyproject); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if l.doc, err = l.ReadTOML(fsys, lockfile, l.describe); err != nil {
		return nil, err
	}
	if version := l.doc.Str("version"); version != "1" {
		l.Unsupported = pinning.Unsupported(codes.PyPIUVLockVersionUnsupported, lockfile, version, "1")
	}
	return l, nil
}

func (l *lock) describe(s *pinning.Site, n *tomledit.Node) {
	for _, a := range archives(n) {
		s.Accept(a.Str("hash"))
	}
	switch source := n.Get("source"); {
	case source.Get("registry") != nil:
		describeRegistry(s, n)
	case directory(n) != "":
		s.Origin, s.Location = ecosystems.Local, path.Clean(directory(n))
	case source.Get("path") != nil:
		s.Locate(source.Str("path"))
		if s.Ours() && path.Clean(l.source(s.Package.Name).Str("path")) != s.Location {
			s.Stale = pinning.Pyproject + " does not name this wheel under [tool.uv.sources], so uv would lock the package again"
		}
	default:
		s.Origin = ecosystems.Foreign
	}
}

func describeRegistry(s *pinning.Site, n *tomledit.Node) {
	upstream := false
	for _, a := range archives(n) {
		switch url := a.Str("url"); {
		case patch.HostedUUID(url) != "":
			s.Locate(url)
		case pep.IsPortable(url) && !s.Ours():
			s.Location = url
			fallthrough
		default:
			upstream = true
		}
	}
	if s.Ours() && upstream {
		s.Stale = "uv may prefer the index's archive, which is still listed"
	}
}

// archives returns a package's sdist and wheels.
func archives(n *tomledit.Node) []*tomledit.Node {
	var all []*tomledit.Node
	if sdist := n.Get("sdist"); sdist != nil {
		all = append(all, sdist)
	}
	return append(all, n.Get("wheels").Items()...)
}

// directory returns the source tree of a package that has one.
func directory(n *tomledit.Node) string {
	return cmp.Or(n.Str("source", "editable"), n.Str("source", "virtual"), n.Str("source", "directory"))
}

// source returns the package's entry under [tool.uv.sources], or nil.
func (l *lock) source(name string) *tomledit.Node {
	if l.project == nil {
		return nil
	}
	for _, n := range l.project.Get(sources()...).Items() {
		if pep.Name(n.Key) == name {
			return n
		}
	}
	return nil
}

func sources(key ...string) []string { return append([]string{"tool", "uv", "sources"}, key...) }

func overrides() []string { return []string{"tool", "uv", "override-dependencies"} }

// isVendored reports whether a source or a requirement names a vendored wheel.
func isVendored(n *tomledit.Node) bool { return patch.VendoredUUID(path.Clean(n.Str("path"))) != "" }
