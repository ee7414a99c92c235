// Package uv reads and pins uv.lock.
//
// A hosted pin changes only the addresses of a package's archives, and lasts
// until uv next resolves. A vendored pin changes the package's source, which uv
// keeps as long as pyproject.toml says the same: under [tool.uv.sources] or, for
// what a source cannot express, under find-links.
package uv

import (
	"cmp"
	"errors"
	"io/fs"
	"path"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile = "uv", "uv.lock"

// Format returns the format.
func Format() locks.Format {
	return locks.New(pinning.Format{
		Tool: tool, File: lockfile, Relock: "uv lock --upgrade-package NAME", Load: load, SeveralArchives: true,
		Codes: pinning.Codes{
			Unparseable: codes.PyPIUVLockParseFailed,
			Vendored: pinning.Refusals{
				OwnSource: codes.PyPIUVSourceAlreadyExists, NotLocked: codes.PyPIUVLockPackageMissing,
				BadLocation: codes.PyPIUVInvalidArtifact, NoDigest: codes.PyPIUVMissingSHA256,
			},
			Hosted: pinning.Refusals{
				OwnSource: codes.RedirectUVEntryNotFound, NotLocked: codes.RedirectUVEntryNotFound,
				BadLocation: codes.RedirectUVInvalidURL, NoDigest: codes.RedirectUVMissingSHA256,
			},
		},
	}, codes.RedirectUVPlatformLocked)
}

type lock struct {
	pinning.Lock
	doc *tomledit.Doc
	// project is nil if there is no pyproject.toml.
	project *tomledit.Doc
	// ownSettings is set if uv.toml takes the place of the settings under [tool.uv].
	ownSettings bool
}

func load(p ecosystems.Project) (pinning.Editor, error) {
	_, err := p.Disk.Stat("uv.toml")
	l := &lock{ownSettings: err == nil}
	l.project, err = tomledit.Read(p.Disk, locks.Pyproject)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.doc, err = l.ReadTOML(p.Disk, lockfile, "package", l.describe)
	if err != nil {
		return nil, err
	}
	l.markUnwired()
	if version := l.doc.Str("version"); version != "1" {
		l.Unsupported = pinning.Unsupported(codes.PyPIUVLockVersionUnsupported, lockfile, version, "1")
	}
	return l, nil
}

func (l *lock) describe(s *pinning.Site, n *tomledit.Node) {
	s.Package = pep.Package(n.Str("name"), n.Str("version"))
	for _, a := range archives(n) {
		name := cmp.Or(a.Str("filename"), a.Str("path"))
		locks.List(s, pinning.Archive{Name: name, Location: a.Str("url"), Digest: a.Str("hash")})
	}
	switch source := n.Get("source"); {
	case vendoredDir(source.Str("registry")) != "":
		l.describeLinked(s, source.Str("registry"))
	case source.Get("registry") != nil:
		locks.LocateArchives(s)
	case directory(n) != "":
		s.Origin = ecosystems.Local
		s.Location = path.Clean(directory(n))
	case source.Get("path") != nil:
		locks.Locate(s, source.Str("path"))
		if s.Ours() && path.Clean(l.source(s.Package.Name).Str("path")) != s.Location {
			s.Stale = locks.Pyproject + " does not name this wheel under [tool.uv.sources]," +
				" so uv would lock the package again"
		}
	default:
		s.Origin = ecosystems.Foreign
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
	return cmp.Or(l.project.Find(sourcesByName, name)...)
}

var sourcesByName = &tomledit.Index{
	List: func(project *tomledit.Doc) []*tomledit.Node { return project.Get(sources()...).Items() },
	Name: func(n *tomledit.Node) string { return pep.Name(n.Key) },
}

func sources(key ...string) []string { return append([]string{"tool", "uv", "sources"}, key...) }

func constraints() []string { return []string{"tool", "uv", "constraint-dependencies"} }

func overrides() []string { return []string{"tool", "uv", "override-dependencies"} }

// isVendored reports whether a source or a requirement names a vendored wheel.
func isVendored(n *tomledit.Node) bool {
	name, _ := locks.Vendored(n.Str("path"))
	return name != ""
}

// Members returns the directories of the workspace's members.
func Members(fsys fs.FS) (dirs []string) {
	patterns := driver.MembersInTOML(fsys, locks.Pyproject, "tool", "uv", "workspace")
	for _, pattern := range patterns {
		found, _ := doublestar.Glob(fsys, path.Join(pattern, locks.Pyproject)) // a bad pattern has no members
		for _, name := range found {
			if patterns.Match(path.Dir(name)) {
				dirs = append(dirs, path.Dir(name))
			}
		}
	}
	return dirs
}
