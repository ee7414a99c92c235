// Package berry reads and pins the yarn.lock of Yarn 2 and later.
//
// An immutable install writes the lock again and compares the texts, so every
// edit must be the one that Yarn would make: one block for each resolution, in
// sorted order. A hosted pin changes a block's resolution and checksum. A
// vendored pin also needs "resolutions" in package.json, which changes its key.
package berry

import (
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/patch"
)

const newestVersion = 10

// Format is the ecosystems.Format of Yarn berry.
type Format struct{}

// Flavor implements ecosystems.Format.
func (Format) Flavor() string { return "yarn-berry" }

// Read implements ecosystems.Format.
func (Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	l, err := load(fsys)
	if l == nil {
		return nil, err
	}
	if err := l.markStale(fsys); err != nil {
		return nil, err
	}
	return &ecosystems.Lock{Files: []string{yarnlock.Name}, Entries: l.packages(), Opaque: l.tooNew()}, nil
}

// A lock is the file with an entry for each block.
type lock struct {
	*yarnlock.File
	entries  []ecosystems.Entry
	metadata yarnlock.Block
	root     string // the root workspace's resolution
}

func load(fsys fs.FS) (*lock, error) {
	f, err := yarnlock.Load(fsys, yarnlock.Berry)
	if f == nil || err != nil {
		return nil, err
	}
	l := &lock{File: f, entries: make([]ecosystems.Entry, len(f.Blocks))}
	for i, b := range f.Blocks {
		e := entry(b)
		switch {
		case e.Key == yarnlock.Metadata:
			l.metadata = b
		case e.Package.Name == "":
			return nil, diag.New("", "%s gives no resolution for %s", yarnlock.Name, e.Key).Fix("run yarn install")
		case e.Origin == ecosystems.Local && strings.HasSuffix(b.Get("resolution"), "@workspace:."):
			l.root = b.Get("resolution")
		default:
			yarnlock.Identify(fsys, &e)
			l.entries[i] = e
		}
	}
	return l, nil
}

// packages leaves out the blocks of the metadata and of the project itself.
func (l *lock) packages() []ecosystems.Entry {
	entries := make([]ecosystems.Entry, 0, len(l.entries))
	for _, e := range l.entries {
		if e.File != "" {
			entries = append(entries, e)
		}
	}
	return entries
}

// answers has the entry that each pattern comes to, by name and then by pattern.
type answers map[string]map[string]ecosystems.Entry

func (l *lock) answers() answers {
	all := answers{}
	for i, b := range l.Blocks {
		for _, pattern := range b.Patterns() {
			name, _ := lockkit.Split(pattern)
			if all[name] == nil {
				all[name] = map[string]ecosystems.Entry{}
			}
			pattern, _, _ = strings.Cut(pattern, "::locator=")
			all[name][pattern] = l.entries[i]
		}
	}
	return all
}

func (l *lock) tooNew() *ecosystems.Problem {
	version := l.metadata.Get("version")
	if n, err := strconv.Atoi(version); err == nil && n <= newestVersion {
		return nil
	}
	return diag.New(codes.VendorLockfileVersionUnsupported, "%s has version %s, and the newest known is %d", yarnlock.Name, version, newestVersion).
		Fix("upgrade socket-patch, or use --mode agent")
}

// markStale finds the vendored entries that Yarn would drop.
func (l *lock) markStale(fsys fs.FS) (err error) {
	var m *manifest
	for i, e := range l.entries {
		if e.Origin != ecosystems.Vendored || e.SelfPatched {
			continue
		}
		if m == nil {
			if m, err = readManifest(fsys); err != nil {
				return err
			}
		}
		if !m.leadsTo(requested(l.Blocks[i]), e.Location) {
			l.entries[i].Stale = `no member of "resolutions" in package.json leads to it`
		}
	}
	return nil
}

// requested returns the name in a block's first pattern.
func requested(b yarnlock.Block) string {
	name, _ := lockkit.Split(b.Patterns()[0])
	return name
}

func entry(b yarnlock.Block) ecosystems.Entry {
	e := ecosystems.Entry{File: yarnlock.Name, Key: b.Key()}
	locate(&e, b.Get("resolution"), b.Get("version"))
	return e
}

// locate reads a resolution: NAME@PROTOCOL:SOURCE[#SELECTOR][::PARAMETERS].
func locate(e *ecosystems.Entry, resolution, version string) {
	name, reference := lockkit.Split(resolution)
	address, parameters, _ := strings.Cut(reference, "::")
	protocol, source, _ := strings.Cut(address, ":")
	source, _, _ = strings.Cut(source, "#")
	source = decode(source)
	e.Package = lockkit.Package(name, version)
	switch protocol {
	case "npm":
		// Any address here is the registry's own word, unless it is a pin.
		e.Package.Version, e.Location = source, parameter(parameters, "__archiveUrl")
		if e.UUID = patch.HostedUUID(e.Location); e.UUID != "" {
			e.Origin = ecosystems.Hosted
		}
	case "patch":
		e.SelfPatched = true
		if strings.Count(source, "patch") <= maxPatchDepth {
			locate(e, source, version)
		}
	case "file":
		lockkit.Locate(e, "file:"+fromRoot(source, parameters))
		if e.Origin == ecosystems.Vendored {
			e.Package = vendoredPackage(e.Location, version)
		}
	case "workspace", "link", "portal":
		e.Origin, e.Location = ecosystems.Local, fromRoot(source, parameters)
	default:
		e.Origin, e.Location = ecosystems.Foreign, address
	}
}

// maxPatchDepth limits how many patches, one upon another, locate looks through.
const maxPatchDepth = 100

// fromRoot resolves a path against the workspace that asked for it.
func fromRoot(name, parameters string) string {
	if _, dir, ok := strings.Cut(parameter(parameters, "locator"), "@workspace:"); ok && !path.IsAbs(name) {
		return path.Join(dir, name)
	}
	return path.Clean(name)
}

// vendoredPackage goes by the artifact's name, as the block's may be an alias.
func vendoredPackage(artifact, version string) ecosystems.Package {
	for _, name := range namesOf(artifact) {
		if pkg := lockkit.Package(name, version); lockkit.Holds(artifact, pkg) {
			return pkg
		}
	}
	return lockkit.Package(path.Base(artifact), version)
}

// namesOf returns the names that an artifact's package may have. The file is
// NAME-VERSION.tgz, and either part may have dashes.
func namesOf(artifact string) (names []string) {
	file := path.Base(artifact)
	if scope := path.Base(path.Dir(artifact)); strings.HasPrefix(scope, "@") {
		file = scope + "/" + file
	}
	for i, c := range file {
		if c == '-' {
			names = append(names, file[:i])
		}
	}
	return names
}

func parameter(parameters, name string) string {
	for pair := range strings.SplitSeq(parameters, "&") {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return decode(value)
		}
	}
	return ""
}

func decode(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}
